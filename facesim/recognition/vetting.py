"""The enrollment check. Every photo is judged and stored here, whichever front end it comes from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import PurePath

import numpy as np

from facesim.arrays import Floats
from facesim.errors import FacesimError, ForbiddenError, NotOnePersonError, WrongEmbedderError, WrongPersonError
from facesim.gallery.enrollees import Enrollee, GalleryEntry, entry_of
from facesim.gallery.people import withdrawn_consent_error
from facesim.gallery.sample import Sample
from facesim.gallery.store import Store
from facesim.images.photos import encode
from facesim.matching.belonging import Belonging, RefusedPhoto, belonging
from facesim.matching.comparisons import COHORT_SIZE, Cohort, Traits
from facesim.matching.decision import match
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import highest, template_of
from facesim.packs.catalog import Pack
from facesim.person import Person, has_expired, storable
from facesim.recognition.comparing import Comparison
from facesim.recognition.context import Context
from facesim.recognition.results import Portrait

_OWNERS_NAMED = 3
_HOW_TO_FORCE = "If you are sure that it is the right person, use the force option."
_HOW_TO_CLUSTER = "To sort them by person, run `facesim cluster` on them."
_ONLY_AN_OWNER = "Only an owner can enroll it anyway."


@dataclass
class Verdict:
    """The enrollment check's decision on one photo."""

    refusal: FacesimError | None = None
    is_held: bool = False
    """Whether the person has this very photo already."""
    warnings: list[str] = field(default_factory=list)
    is_forced: bool = False
    """Whether it is taken although it seems to be somebody else."""
    is_surplus: bool = False
    """Whether it is left out only because other photos were chosen."""
    owners: list["Owner"] = field(default_factory=list)

    @property
    def is_new(self) -> bool:
        return self.refusal is None and not (self.is_held or self.is_surplus)


@dataclass(frozen=True)
class Owner:
    """Somebody whose face a new photo shows."""

    id: int | None
    description: str


Review = Callable[[GalleryEntry, list[Verdict]], bool]
"""A callback that may change the verdicts before saving. It returns whether anything is to be saved."""


class Enroller:
    """Checks and stores the photos of one run of enrollments. A `preview` judges the same way, and stores nothing."""

    def __init__(self, context: Context, store: Store, *, force: bool, preview: bool) -> None:
        self._context = context
        self._store = store
        self._force = force
        self._preview = preview
        self._unstored: list[Owner] = []
        """The people who get their first photos in a preview, whom a search does not find."""
        self._templates: Floats = np.empty((0, 0), np.float32)
        """The templates of those newcomers, followed by spare rows."""

    def enroll(
        self, enrollee: Enrollee, portraits: Sequence[Portrait], review: Review
    ) -> tuple[Person | None, Person | None, list[Verdict]]:
        """Judge and store one person's photos. Returns the person before and after, and a verdict on each photo."""
        pack = self._context.models.last_pack
        # Searching and encoding take time, so they are done before other writers have to wait.
        owners = self._owners(pack, portraits) if portraits else []
        faces = [] if self._preview else [sample_of(portrait) for portrait in portraits]
        with entry_of(self._store, enrollee, to_save=not self._preview) as entry:
            verdicts = self._verdicts(pack, entry, portraits, owners)
            person = entry.person
            is_to_be_saved = review(entry, verdicts)
            new = [row for row, verdict in enumerate(verdicts) if verdict.is_new]
            if is_to_be_saved and not self._preview:
                is_forced = any(verdicts[row].is_forced for row in new)
                person = entry.save(pack, [faces[row] for row in new], is_forced=is_forced)
        if self._preview and new and not (person and person.photos):
            self._note_unstored(enrollee.name, [portraits[row] for row in new])
        return entry.person, person, verdicts

    def _owners(self, pack: Pack, portraits: Sequence[Portrait]) -> list[list[Owner]]:
        """Find, for each portrait, the people who are already enrolled with that face."""
        if any(portrait.embedder != pack.embedder_id for portrait in portraits):
            raise WrongEmbedderError(f"The gallery uses another model pack now, {pack.name}. Add the photo again.")
        found = self._store.search(pack, [portrait.vector for portrait in portraits], _OWNERS_NAMED)
        policy = self._context.policy(pack, found.settings, Rule())
        owners_by_portrait = []
        for portrait, current, expired in zip(portraits, found.current, found.expired, strict=True):
            traits = portrait.traits(policy)
            owners = []
            for rank, neighbour in enumerate(current.neighbours):
                comparison = Comparison.with_current(policy, traits, current, expired, rank)
                if not comparison.decide(policy).resembles:
                    break
                person = neighbour.person
                owners.append(Owner(person.id, f"already belongs to {person.label}"))
            if expired.neighbours:
                comparison = Comparison.with_expired(policy, traits, current, expired)
                if comparison.decide(policy).resembles:
                    person = expired.neighbours[0].person
                    owners.append(Owner(person.id, f"already belongs to {person.label}, who has expired"))
            newcomer = self._unstored_owner(policy, portrait, traits, found.people)
            if newcomer:
                owners.append(newcomer)
            owners_by_portrait.append(owners)
        return owners_by_portrait

    def _unstored_owner(self, policy: Policy, portrait: Portrait, traits: Traits, enrolled_people: int) -> Owner | None:
        """Return the newcomer of this preview whom the face resembles, if there is one."""
        count = len(self._unstored)
        if not count:
            return None
        scores = np.einsum("ij,j->i", self._templates[:count], portrait.vector)
        best = int(scores.argmax())
        runners_up = highest(scores, 1 + COHORT_SIZE)[None, 1:]
        cohort = replace(Cohort.of(runners_up, count), gallery_size=enrolled_people + count)
        decision = match(policy, scores[best], traits, policy.traits_of_bare(self._templates[best]), cohort)[0]
        return self._unstored[best] if decision.resembles else None

    def _note_unstored(self, name: str, portraits: Sequence[Portrait]) -> None:
        """Remember a preview's newcomer, so that the same face under a second name is noticed without storing it."""
        count = len(self._unstored)
        if count == len(self._templates):
            self._templates = np.resize(self._templates, (2 * count + 1, len(portraits[0].vector)))
        self._templates[count] = template_of(np.array([portrait.vector for portrait in portraits]))
        self._unstored.append(Owner(None, f"is also about to be enrolled as {name}"))

    def _verdicts(
        self, pack: Pack, entry: GalleryEntry, portraits: Sequence[Portrait], owners: list[list[Owner]]
    ) -> list[Verdict]:
        person = entry.person
        if person and person.refuses and not entry.enrollee.renews_consent_of(person):
            return [Verdict(withdrawn_consent_error(person)) for _ in portraits]
        if person and person.refuses and not self._context.caller.has("owner"):
            withdrawal = f"{person.name} withdrew their consent on {person.refuses}."
            raise ForbiddenError(f"{withdrawal} Only an owner can record that they agree again.")

        # First check each photo alone. A photo that is given twice is judged once, at its first row.
        verdicts = [Verdict(owners=owners_of_face) for owners_of_face in owners]
        first_rows: dict[str, int] = {}
        refused: dict[str, RefusedPhoto] = {}
        for row, (portrait, verdict) in enumerate(zip(portraits, verdicts, strict=True)):
            verdict.is_held = entry.holds(portrait.content_hash)
            verdict.refusal = None if self._force or verdict.is_held else portrait.refusal
            if verdict.is_new:
                first_rows.setdefault(portrait.content_hash, row)
            elif verdict.refusal:
                refused[portrait.content_hash] = _as_refused(portrait)

        # Then check that the new photos show the same person as each other and as the stored ones.
        new_vectors = np.array([portraits[row].vector for row in first_rows.values()])
        policy = pack.policy(Rule(), entry.settings.calibration)
        judged = belonging(policy, entry.vectors(), new_vectors, list(refused.values()))
        fits = dict(zip(first_rows, judged, strict=True))
        name = (person or entry.enrollee).name
        expiry = entry.enrollee.expiry_of(person)
        for row, (portrait, verdict) in enumerate(zip(portraits, verdicts, strict=True)):
            if not verdict.is_new:
                continue
            fit = fits[portrait.content_hash]
            objection = _objection(fit, f"the enrolled photos of {name}" if person else "the other photos")
            verdict.is_forced = fit.verdict in ("somebody_else", "no_majority")
            if verdict.is_forced and not self._force:
                advice = _HOW_TO_FORCE if self._context.caller.has("owner") else _ONLY_AN_OWNER
                if fit.verdict == "no_majority":
                    verdict.refusal = NotOnePersonError(objection, flags=f"{_HOW_TO_CLUSTER} {advice}")
                else:
                    verdict.refusal = WrongPersonError(objection, flags=advice)
            elif verdict.is_forced and not self._context.caller.has("owner"):
                verdict.refusal = ForbiddenError(f"{objection} {_ONLY_AN_OWNER}")
            elif first_rows[portrait.content_hash] != row:
                verdict.is_held = True
            else:
                if objection:
                    verdict.warnings.append(objection)
                for owner in verdict.owners:
                    if not (person and owner.id == person.id):
                        verdict.warnings.append(f"This face {owner.description}.")
                if person:
                    verdict.warnings += _warnings_about(person, entry.enrollee, expiry)
        return verdicts


def _as_refused(portrait: Portrait) -> RefusedPhoto:
    vectors = [portrait.vector, *(face.vector for face in portrait.other_faces)]
    return RefusedPhoto(np.array(vectors), is_a_group=not portrait.stands_out)


def _warnings_about(person: Person, enrollee: Enrollee, expiry: date | None) -> list[str]:
    """Return the warnings that apply to any new photo of this enrolled person."""
    warnings = []
    if person.refuses and enrollee.may_renew_consent:
        warnings.append(
            f"{person.name} withdrew their consent on {person.refuses}. This records that they agree again."
        )
    elif _gives_access_unchecked(person) and enrollee.is_known_by_name_alone:
        warnings.append(_about_a_first_photo(person))
    if has_expired(expiry):
        warnings.append(f"{person.name} expired on {expiry}, and will not be recognised until they are renewed.")
    return warnings


def _gives_access_unchecked(person: Person) -> bool:
    """Return whether a new face would get this person's id or groups, with no photo to compare it with."""
    return not person.photos and bool(person.external_id or person.groups)


def _about_a_first_photo(person: Person) -> str:
    groups = f", in {', '.join(person.groups)}" if person.groups else ""
    return (
        f"{person.label} is already a member{groups}, and has no photo to compare this one with. "
        "Make sure that this is the same person."
    )


def _objection(fit: Belonging, photos: str) -> str | None:
    return {
        "belongs": None,
        "doubtful": f"This may not be the same person as in {photos} (score {fit.score:.2f}).",
        "somebody_else": f"This is not the same person as in {photos} (score {fit.score:.2f}).",
        "no_majority": "These photos show different people, and it is not clear which one is meant.",
    }[fit.verdict]


def sample_of(portrait: Portrait) -> Sample:
    source = portrait.path
    if source:
        source = storable(PurePath(source).name)
    return Sample(
        portrait.vector,
        portrait.norm,
        encode(portrait.crop, ".png"),
        portrait.quality,
        source,
        portrait.content_hash,
        recipe=portrait.recipe,
    )
