"""Naming and correcting clusters before they are enrolled. Every change can be undone, and nothing is stored."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from facesim.errors import ConflictError, NotFoundError, SharedNameError
from facesim.person import Identity, Person, cleaned, name_key
from facesim.recognition.clusters import ClusteredFace, ClusteredFaces

Named = Identity | str
"""A member, or the name of a new person."""


@dataclass(frozen=True)
class Cluster:
    number: int
    faces: tuple[ClusteredFace, ...]
    """The best face comes first."""
    who: Named | None = None
    match: Identity | None = None
    """The enrolled person whom the faces match."""
    is_skipped: bool = False
    is_single: bool = False
    """Whether it stands for a face that is in no cluster."""

    @property
    def photos(self) -> set[int]:
        return {face.photo for face in self.faces}

    @property
    def is_to_be_saved(self) -> bool:
        return self.who is not None and not self.is_skipped


@dataclass(frozen=True)
class Change:
    description: str
    number: int
    """The cluster that shows the result."""
    before: dict[int, Cluster | None]


class Naming:
    """Clusters under review. A change that would put one person into a photo twice raises `ConflictError`."""

    def __init__(self, found: ClusteredFaces, photo_names: list[str]) -> None:
        self.edition = 0
        """A counter that rises with every change."""
        self._photo_names = photo_names
        self._changes: list[Change] = []
        self._clusters: dict[int, Cluster] = {}
        for number, faces in enumerate(found.clusters, 1):
            person = faces[0].person
            self._clusters[number] = Cluster(number, tuple(faces), who=person, match=person)
        single_faces = _best_first(face for face in found if face.cluster is None and not face.is_a_copy)
        for number, face in enumerate(single_faces, len(self._clusters) + 1):
            self._clusters[number] = Cluster(number, (face,), is_single=True)
        self._last_number = len(self._clusters)

    @property
    def clusters(self) -> list[Cluster]:
        """All clusters and single faces. Each keeps its place while others change."""
        return [self._clusters[number] for number in sorted(self._clusters)]

    @property
    def last_change(self) -> Change | None:
        return self._changes[-1] if self._changes else None

    @property
    def member_ids(self) -> set[int]:
        """The ids of all members who are chosen or matched."""
        mentioned = (who for cluster in self.clusters for who in (cluster.who, cluster.match))
        return {who.id for who in mentioned if isinstance(who, Identity)}

    @property
    def typed_names(self) -> set[str]:
        """The names that stand for new people."""
        return {cluster.who for cluster in self.clusters if isinstance(cluster.who, str)}

    def count_unnamed(self) -> int:
        """Count the clusters that are neither named nor skipped. Single faces do not count."""
        return sum(not (cluster.who or cluster.is_skipped or cluster.is_single) for cluster in self._clusters.values())

    def cluster(self, number: int) -> Cluster:
        if number not in self._clusters:
            raise NotFoundError(f"Cluster {number} was merged with another one.")
        return self._clusters[number]

    def face(self, number: int, photo: int) -> ClusteredFace:
        for face in self.cluster(number).faces:
            if face.photo == photo:
                return face
        raise NotFoundError(f"That face is no longer in cluster {number}.")

    def faces_by_person(self) -> dict[Named, list[ClusteredFace]]:
        """Return the faces of the clusters that are named and not skipped. One person's clusters are pooled."""
        first_spellings: dict[int | str, Named] = {}
        faces: dict[Named, list[ClusteredFace]] = {}
        for cluster in self.clusters:
            if cluster.who is not None and cluster.is_to_be_saved:
                key = cluster.who.id if isinstance(cluster.who, Identity) else name_key(cluster.who)
                who = first_spellings.setdefault(key, cluster.who)
                faces.setdefault(who, []).extend(cluster.faces)
        return faces

    def name(self, number: int, who: Named | None) -> None:
        """Say who a cluster is. None takes its name away."""
        cluster = self.cluster(number)
        if who != cluster.who:
            description = f"Named {label_of(who)}." if who else "Removed the name."
            self._change(description, replace(cluster, who=who))

    def skip(self, number: int, is_skipped: bool = True) -> None:
        cluster = self.cluster(number)
        if is_skipped != cluster.is_skipped:
            self._change("Skipped." if is_skipped else "Included again.", replace(cluster, is_skipped=is_skipped))

    def split_off(self, number: int, photo: int) -> None:
        """Move the cluster's face in that photo to the single faces, without a name."""
        cluster = self.cluster(number)
        wrong = self.face(number, photo)
        others = tuple(face for face in cluster.faces if face is not wrong)
        if not others:
            raise ConflictError("This is the only face of the cluster. Skip the cluster to leave it out.")
        self._last_number += 1
        single = Cluster(self._last_number, (wrong,), is_single=True)
        self._change("Moved a face to “Faces in no cluster”.", replace(cluster, faces=others), added=single)

    def merge(self, first_number: int, second_number: int) -> None:
        """Join two clusters, in the place of the earlier one."""
        if first_number == second_number:
            raise ConflictError("Choose another cluster to merge this one with.")
        kept = self.cluster(min(first_number, second_number))
        other = self.cluster(max(first_number, second_number))
        if photo := self._shared_photo(kept, other):
            raise ConflictError(f"Not merged. Both have a face in {photo}, so they are two people.")
        if kept.who and other.who and not _are_one_person(kept.who, other.who):
            raise ConflictError(
                f"Not merged. One is named {label_of(kept.who)} and the other {label_of(other.who)}. "
                "Remove the wrong name first."
            )
        faces = _best_first([*kept.faces, *other.faces])
        merged = Cluster(kept.number, faces, who=kept.who or other.who, match=kept.match or other.match)
        self._change(f"Merged with cluster {other.number}.", merged, removed=other)

    def undo(self) -> None:
        if not self._changes:
            return
        for number, before in self._changes.pop().before.items():
            if before is None:
                del self._clusters[number]
            else:
                self._clusters[number] = before
        self.edition += 1

    def forget_members(self, erased_ids: Collection[int]) -> int:
        """Take erased members off their clusters, so that none is enrolled anew. Return how many lost their name."""

        def is_erased(who: Named | None) -> bool:
            return isinstance(who, Identity) and who.id in erased_ids

        unnamed = 0
        for cluster in self.clusters:
            if is_erased(cluster.match):
                cluster = replace(cluster, match=None)
            if is_erased(cluster.who):
                cluster = replace(cluster, who=None)
                unnamed += 1
            self._clusters[cluster.number] = cluster
        self.edition += 1
        return unnamed

    def note_members(self, members_by_text: Mapping[str, Identity]) -> None:
        """Replace typed names and ids with the members who have them by now, for example after a roster was loaded."""
        for cluster in self.clusters:
            if not isinstance(cluster.who, str) or cluster.who not in members_by_text:
                continue
            changed = replace(cluster, who=members_by_text[cluster.who])
            try:
                self._check_nobody_is_doubled(changed, ignoring={cluster.number})
            except ConflictError:
                # Another face of the same photo is that member already.
                changed = replace(cluster, who=None)
            self._clusters[cluster.number] = changed
            self.edition += 1

    def note_saved(self, ids_by_name: Mapping[str, int]) -> None:
        """Replace the new names with the members that they have become. Earlier changes can no longer be undone."""
        members = {name_key(name): Identity(name, person_id, None) for name, person_id in ids_by_name.items()}
        self.note_members({text: members[name_key(text)] for text in self.typed_names if name_key(text) in members})
        self._changes.clear()
        self.edition += 1

    def _change(
        self, description: str, changed: Cluster, *, added: Cluster | None = None, removed: Cluster | None = None
    ) -> None:
        before = {
            cluster.number: self._clusters.get(cluster.number) for cluster in (changed, added, removed) if cluster
        }
        self._check_nobody_is_doubled(changed, ignoring=before)
        self._clusters[changed.number] = changed
        if added:
            self._clusters[added.number] = added
        if removed:
            del self._clusters[removed.number]
        self._changes.append(Change(description, changed.number, before))
        self.edition += 1

    def _check_nobody_is_doubled(self, changed: Cluster, ignoring: Collection[int]) -> None:
        if changed.who is None or changed.is_skipped:
            return
        for other in self.clusters:
            if other.who is None or other.is_skipped or other.number in ignoring:
                continue
            if _are_one_person(changed.who, other.who) and (photo := self._shared_photo(changed, other)):
                raise ConflictError(
                    f"Cluster {other.number} is already {label_of(other.who)}. "
                    f"Both have a face in {photo}, so they are two people."
                )

    def _shared_photo(self, first: Cluster, second: Cluster) -> str | None:
        shared = first.photos & second.photos
        return self._photo_names[min(shared)] if shared else None


def identity_of(person: Person) -> Identity:
    return Identity(person.name, person.id, person.external_id)


def label_of(who: Named | Person) -> str:
    return who if isinstance(who, str) else who.label


def meant_by(typed: str, candidates: Iterable[Person]) -> Named:
    """Return the one candidate with exactly this name or external id, or else the text as a new name."""
    name: str = cleaned({"name": typed})["name"]
    meant = [
        person for person in candidates if name_key(name) in (name_key(person.name), name_key(person.external_id or ""))
    ]
    if len(meant) > 1:
        raise SharedNameError(f"Several members fit “{name}”. Pick one from the list.")
    return identity_of(meant[0]) if meant else name


def _are_one_person(first: Named, second: Named) -> bool:
    if isinstance(first, Identity) and isinstance(second, Identity):
        return first.id == second.id
    # A name that was new when it was typed may be a member's by now.
    names = {name_key(who if isinstance(who, str) else who.name) for who in (first, second)}
    return len(names) == 1


def _best_first(faces: Iterable[ClusteredFace]) -> tuple[ClusteredFace, ...]:
    return tuple(sorted(faces, key=lambda face: -face.quality))
