"""Scoring pairs, and flagging those that need manual review."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, product

import numpy as np

from facesim.arrays import Doubles, Flags, Floats, Integers
from facesim.batch.duplicates import NO_ROW, RepeatSearch, check_size, groups_of
from facesim.batch.examining import Examiner, other_faces_in
from facesim.batch.journal import BatchInput, Journal
from facesim.batch.pairs import SAME, UNLABELLED, Pairs
from facesim.batch.reviews import Remarks, copies_among, could_change_the_answer, remarks_on
from facesim.batch.verdicts import verdicts_on
from facesim.errors import NotFoundError
from facesim.gallery.mark import Mark
from facesim.gallery.sample import Sample
from facesim.matching.clustering import Faces
from facesim.matching.comparisons import Traits
from facesim.matching.decision import Decisions, match
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule, Threshold
from facesim.matching.vectors import anchored_scores, row_scores
from facesim.recognizer import Recognizer
from facesim.tables.locating import Location, Photos, locate
from facesim.words import counted

_PAIRS_AT_ONCE = 20_000
_HASH_DIGITS = 32
Dismissal = tuple[str, str, str]
"""A dismissed pair's two cells and its status. Such a pair may have no photos whose hashes could identify it."""


@dataclass(frozen=True)
class Scored:
    """The result of a batch, with a row for each pair."""

    pairs: Pairs
    decisions: Decisions
    remarks: Remarks
    threshold: Threshold
    """The threshold for ordinary faces. The one that each pair was held to is in `decisions`."""
    pack: str
    inputs: list[BatchInput]
    places: tuple[Integers, Integers]
    """For each pair, where its two sides are in `inputs`."""
    photos_searched: int | None = None
    """Set if this is a search for people who appear twice, and not a list of pairs."""
    marks: Mapping[int, Mark] = field(default_factory=dict)
    """The reviewers' marks, keyed by row."""
    run_notes: tuple[str, ...] = ()
    dismissed: frozenset[int] = frozenset()
    """The rows without a score that a reviewer has taken off the review list."""
    folder: "_SearchedFolder | None" = None
    """What a search for repeats needs to add the row of a marked pair that it did not list."""

    def photo_hashes(self, row: int) -> str | None:
        """Return the key that a mark is stored under, or None for a pair that nobody can look at."""
        hash_a = self.input_at(row, 0).content_hash
        hash_b = self.input_at(row, 1).content_hash
        if not hash_a or not hash_b:
            return None
        return " ".join(sorted((hash_a[:_HASH_DIGITS], hash_b[:_HASH_DIGITS])))

    def with_marks(self, marks: Mapping[str, Mark]) -> "Scored":
        """Return a copy with those of the `marks` that apply to its rows. They are keyed by their photos' hashes.

        A search for repeats gains a row, at its end, for each marked pair of its faces that it did not list.
        """
        result = replace(self.folder.result_with(marks), run_notes=self.run_notes) if self.folder else self
        return replace(result, marks=result.marks_by_row(marks), dismissed=self.dismissed)

    def marks_by_row(self, marks: Mapping[str, Mark]) -> dict[int, Mark]:
        known = {digest for photos in marks for digest in photos.split()}
        seen = np.array([(side.content_hash or "")[:_HASH_DIGITS] in known for side in self.inputs])
        first, second = self.places
        marks_by_row = {}
        for row in np.flatnonzero(seen[first] & seen[second]).tolist():
            mark = marks.get(self.photo_hashes(row) or "")
            if mark:
                marks_by_row[row] = mark
        return marks_by_row

    def dismissal_of(self, row: int) -> Dismissal:
        return self.pairs.a[row], self.pairs.b[row], self.statuses[row]

    def with_dismissals(self, dismissals: Collection[Dismissal]) -> "Scored":
        """Return a copy with those of the `dismissals` that apply. Add the marks first, as they take precedence."""
        if not dismissals:
            return replace(self, dismissed=frozenset())
        rows = [row for row in self.dismissible if self.dismissal_of(row) in dismissals]
        return replace(self, dismissed=frozenset(rows))

    @property
    def dismissible(self) -> list[int]:
        """The rows that have neither a score nor a mark."""
        return [row for row in np.flatnonzero(~self.usable).tolist() if row not in self.marks]

    def is_reviewed(self, row: int) -> bool:
        return row in self.marks or row in self.dismissed

    def noting(self, *remarks: str) -> "Scored":
        return replace(self, run_notes=(*self.run_notes, *remarks))

    def input_at(self, row: int, side: int) -> BatchInput:
        return self.inputs[int(self.places[side][row])]

    @property
    def scores(self) -> Doubles:
        """The scores, to six decimals as they are written and decided. NaN where a side could not be used."""
        return self.decisions.scores

    @property
    def statuses(self) -> list[str]:
        return self.remarks.statuses

    @property
    def reviews(self) -> list[str]:
        return self.remarks.reviews

    @property
    def usable(self) -> Flags:
        return ~np.isnan(self.scores)

    @property
    def matches(self) -> Flags:
        return self.decisions.matches

    @property
    def uncertain(self) -> Flags:
        return self.decisions.having("uncertain")

    @cached_property
    def doubtful(self) -> Integers:
        return np.flatnonzero(list(map(bool, self.reviews)))

    @property
    def most_doubtful_first(self) -> Integers:
        doubtful = self.doubtful
        return doubtful[np.argsort(self.remarks.order[doubtful], kind="stable")]

    @property
    def left_to_review(self) -> int:
        return int(np.isin(self.doubtful, [*self.marks, *self.dismissed], invert=True).sum())

    @property
    def unexplained_mismatches(self) -> Integers:
        """A table's pairs without a label that do not match, the furthest first."""
        mismatches = self.usable & ~self.matches & ~self.uncertain
        rows = np.flatnonzero(mismatches & (self.pairs.labels == UNLABELLED) & self.pairs.is_of_a_table)
        return rows[np.argsort(self.scores[rows], kind="stable")]

    @property
    def rows_to_review(self) -> Integers:
        """The doubtful rows, and the mismatches that no label explains, in the table's order."""
        return np.union1d(self.doubtful, self.unexplained_mismatches)

    @property
    def decided(self) -> Flags:
        """Whether each pair is one person: by its reviewer if it has one, and otherwise by the model."""
        same = self.matches.copy()
        same[list(self.marks)] = [mark.verdict == "same" for mark in self.marks.values()]
        return same

    @property
    def notes(self) -> list[str]:
        notes = list(self.run_notes)
        if self.photos_searched is not None:
            people = counted(len(self._groups), "person appears", "people appear")
            notes.append(
                f"In {self.photos_searched:,} photos, {people} more than once. "
                "Only the closest pairs and the marked ones are listed."
            )
        if unread := self.pairs.unread_labels:
            notes.append(f"Ignored the known answer in {counted(unread, 'row')}, because it is neither yes nor no.")
        if totals := self.pairs.totals:
            notes.append(f"Skipped {counted(len(totals), 'row')} of totals, starting at row {totals[0]}.")
        if not self.pairs.claims_identity and (mismatches := len(self.unexplained_mismatches)):
            notes.append(
                f"{counted(mismatches, 'pair without a known answer does', 'pairs without a known answer do')} "
                "not match. To have such pairs listed for review, add a column such as Name or Badge to the table."
            )
        notes += self._contradictions
        if self.marks:
            same = sum(mark.verdict == "same" for mark in self.marks.values())
            notes.append(
                f"Reviewers marked {counted(len(self.marks), 'pair')}: {same:,} as the same person and "
                f"{len(self.marks) - same:,} as different people."
            )
        if changed := int((self.decided != self.matches).sum()):
            notes.append(
                f"{counted(changed, 'mark overrules', 'marks overrule')} the automatic result, "
                f"so it is the same person in {self.decided.sum():,} of {counted(len(self.pairs), 'pair')}."
            )
        return notes

    @property
    def _contradictions(self) -> list[str]:
        """A note for each pair that was marked as different people, but is still joined through a third photo."""
        if self.photos_searched is None:
            return []
        notes = []
        for row, mark in self.marks.items():
            if mark.verdict != "different":
                continue
            faces = {int(side[row]) for side in self.places}
            if any(faces <= group for group in self._groups):
                notes.append(
                    f"{self.pairs.a[row]} and {self.pairs.b[row]} are marked as different people, "
                    "but are still listed as one person, because other photos link them. Mark those pairs too."
                )
        return notes

    @cached_property
    def _groups(self) -> list[set[int]]:
        first, second = self.places
        same = self.decided
        return groups_of(zip(first[same].tolist(), second[same].tolist(), strict=True))

    @cached_property
    def repeated_faces(self) -> list[list[tuple[str, int]]]:
        """For a folder without names: the faces of each person who appears more than once.

        A face is its photo's path, and its place in `inputs`.
        """
        paths = dict(zip(np.concatenate(self.places).tolist(), self.pairs.a + self.pairs.b, strict=True))
        return sorted(sorted((paths[face], face) for face in group) for group in self._groups)

    @cached_property
    def repeated(self) -> list[list[str]]:
        """The photos of each person in `repeated_faces`."""
        return [list(dict.fromkeys(path for path, _ in faces)) for faces in self.repeated_faces]


def score_pairs(
    recognizer: Recognizer,
    pairs: Pairs,
    photos: Photos,
    progress: Callable[[int, int], None],
    journal: Journal | None = None,
    rule: Rule | None = None,
) -> Scored:
    """Embed each photo once, decide every pair, and flag the rows that need review."""
    policy = recognizer.policy(**vars(rule or Rule()))
    located = locate(pairs.paths, photos)
    locations = list(dict.fromkeys(located.values()))
    examiner = Examiner(recognizer, photos, progress, journal)
    selfies = [located[typed] for typed in pairs.a] if pairs.selfies_must_be_live else []
    sides = examiner.inputs_at(locations, every_face=pairs.has_documents, selfies=selfies)

    # `first` and `second` hold, for each pair, the index of that side in `sides`.
    index_of_location = {location: index for index, location in enumerate(locations)}
    index_of_path = {typed: index_of_location[location] for typed, location in located.items()}
    second = np.array([index_of_path[typed] for typed in pairs.b])
    if pairs.a_holds == "photo":
        first = np.array([index_of_path[typed] for typed in pairs.a])
    else:
        enrolled = {who: index for index, who in enumerate(dict.fromkeys(pairs.a), len(sides))}
        sides += [examiner.enrolled(who, by_name=pairs.a_holds == "name") for who in enrolled]
        first = np.array([enrolled[who] for who in pairs.a])

    expired = np.array([side.expired for side in sides])[first]
    vectors, traits = _vectors_and_traits(recognizer, policy, sides)
    scores = _scores(vectors, _anchors(vectors, sides), first, second, recognizer.models.last_pack.scale)
    scores = np.where(expired, np.nan, scores)
    decisions = match(policy, scores, traits[second], traits[first], None)
    changeable = could_change_the_answer(policy, sides, (first, second), decisions)
    verdicts = verdicts_on(policy, pairs, sides, (first, second), decisions)
    decisions = decisions.overruled({row: verdict.outcome for row, verdict in verdicts.items()})

    has_score = ~np.isnan(scores)
    is_labelled = pairs.labels != UNLABELLED
    contradicts_label = decisions.matches != (pairs.labels == SAME)
    findings = {
        "disagrees with its label": has_score & is_labelled & contradicts_label,
        "should match, and does not": has_score & ~decisions.resembles & ~is_labelled & pairs.claims_identity,
    }
    findings |= copies_among(
        policy, sides, (first, second), scores, lambda person_id: _photos_of(recognizer, person_id)
    )
    remarks = remarks_on(policy, sides, first, second, decisions, findings, changeable, verdicts)
    return Scored(pairs, decisions, remarks, policy.threshold(1), recognizer.pack, sides, (first, second))


def find_duplicates(
    recognizer: Recognizer,
    paths: list[str],
    photos: Photos,
    progress: Callable[[int, int], None],
    journal: Journal | None = None,
    rule: Rule | None = None,
) -> Scored:
    """Search a folder for people who appear more than once.

    The result has a row for each pair that `RepeatSearch` lists, and then one for each unusable photo.
    """
    check_size(len(paths))
    policy = recognizer.policy(**vars(rule or Rule()))
    locations = [Location(photos.find(path)) for path in paths]
    sides = Examiner(recognizer, photos, progress, journal).inputs_at(locations, every_face=True)

    other_faces = [other_faces_in(side, policy.threshold(1).cosine) for side in sides]
    too_poor = sum(list(side.other_norms).count(0) for side in sides)
    sides += chain.from_iterable(other_faces)
    # The sides are the main faces, and then the other faces.
    photos_of_other_faces = [photo for photo, faces in enumerate(other_faces) for _ in faces]
    photo_of = np.array([*range(len(paths)), *photos_of_other_faces])

    usable = [side for side in sides if side.vector is not None]
    faces = Faces(
        vectors=np.array([side.vector for side in usable], np.float32).reshape(-1, recognizer.models.dimension),
        norms=np.array([side.norm for side in usable], np.float32),
        obscured=np.array([side.obscured for side in usable], bool),
        photos=photo_of[[side.vector is not None for side in sides]],
    )
    search = RepeatSearch(policy, faces, between_steps=lambda: progress(len(paths), len(paths)))
    result = _SearchedFolder(policy, recognizer.pack, paths, sides, photo_of, search).result_with(())
    skipped = counted(too_poor, "background face that was", "background faces that were")
    left_out = f"Skipped {skipped} too small, blurred or covered."
    return result.noting(left_out) if too_poor else result


class _SearchedFolder:
    """Turns a search for repeats into rows. A pair is two places in the list of sides."""

    def __init__(
        self,
        policy: Policy,
        pack: str,
        paths: list[str],
        sides: list[BatchInput],
        photo_of: Integers,
        search: RepeatSearch,
    ) -> None:
        self._policy = policy
        self._pack = pack
        self._search = search
        self._photo_count = len(paths)
        # A photo that cannot be used is paired with a placeholder, which is the last side and has an empty path.
        self._sides = [*sides, BatchInput("ok", np.empty(0, np.float32))]
        self._paths = [*(paths[photo] for photo in photo_of.tolist()), ""]

        is_usable = np.array([side.vector is not None for side in sides])
        usable = np.flatnonzero(is_usable)
        unusable = np.flatnonzero(~is_usable)
        self._rows_in_search = np.full(len(self._sides), NO_ROW)
        self._rows_in_search[usable] = np.arange(len(usable))
        with_the_placeholder = np.column_stack([unusable, np.full(len(unusable), len(sides))])
        self._listed = np.concatenate([usable[search.pairs], with_the_placeholder])

        self._sides_by_hash: dict[str, list[int]] = defaultdict(list)
        for place, side in enumerate(sides):
            if side.content_hash:
                self._sides_by_hash[side.content_hash[:_HASH_DIGITS]].append(place)
        # Copies of one file share their marks, so the first of them stands for all.
        self._originals = np.arange(len(self._sides))
        for places in self._sides_by_hash.values():
            self._originals[places] = places[0]
        self._listed_codes = np.sort(self._codes_of(self._listed))
        self._latest: tuple[list[tuple[int, int]], Scored] | None = None

    def result_with(self, marked: Iterable[str]) -> Scored:
        """Return the listed pairs, followed by any other pairs of the folder that have these photo hashes."""
        unlisted = sorted(pair for pair in map(self._pair_with, marked) if pair and not self._is_listed(pair))
        # A page asks at every click, and the answer rarely changes.
        latest = self._latest
        if latest is None or latest[0] != unlisted:
            pairs = np.concatenate([self._listed, np.array(unlisted, np.int64).reshape(-1, 2)])
            latest = unlisted, self._result_of(pairs)
            self._latest = latest
        return replace(latest[1], folder=self)

    def _pair_with(self, photo_hashes: str) -> tuple[int, int] | None:
        hash_a, _, hash_b = photo_hashes.partition(" ")
        for first, second in product(self._sides_by_hash.get(hash_a, ()), self._sides_by_hash.get(hash_b, ())):
            if self._paths[first] != self._paths[second]:
                return min(first, second), max(first, second)
        return None

    def _is_listed(self, pair: tuple[int, int]) -> bool:
        [code] = self._codes_of(np.array([pair]))
        position = np.searchsorted(self._listed_codes, code)
        return code in self._listed_codes[position : position + 1]

    def _codes_of(self, pairs: Integers) -> Integers:
        """Return a number for each pair, which is the same for the pairs that share a mark."""
        originals = self._originals[pairs]
        codes: Integers = originals.min(axis=1) * len(self._sides) + originals.max(axis=1)
        return codes

    def _result_of(self, places: Integers) -> Scored:
        sides = self._sides
        first, second = places.T
        faces = self._rows_in_search[places]
        decisions = self._search.decide(faces)
        confirmed = self._search.are_confirmed(faces) & decisions.matches
        copies = copies_among(self._policy, sides, (first, second), decisions.scores, lambda person_id: [])
        no_flags = np.zeros(len(first), bool)
        remarks = remarks_on(self._policy, sides, first, second, decisions, copies, (no_flags, no_flags), {}, confirmed)
        paths_a = [self._paths[place] for place in first.tolist()]
        paths_b = [self._paths[place] for place in second.tolist()]
        pairs = Pairs(paths_a, paths_b, np.full(len(first), UNLABELLED, np.int8))
        threshold = self._policy.threshold(max(len(self._search.groups) - 1, 1))
        return Scored(pairs, decisions, remarks, threshold, self._pack, sides, (first, second), self._photo_count)


def _photos_of(recognizer: Recognizer, person_id: int) -> list[Sample]:
    """Return a person's photos, or an empty list if they were erased during the run."""
    with suppress(NotFoundError):
        return recognizer.gallery.photos(person_id)
    return []


def _vectors_and_traits(recognizer: Recognizer, policy: Policy, sides: list[BatchInput]) -> tuple[Floats, Traits]:
    nothing = np.full(recognizer.models.dimension, np.nan)
    vectors = np.array([nothing if side.vector is None else side.vector for side in sides], np.float32)
    return vectors, policy.traits(vectors, [side.norm for side in sides], [side.obscured for side in sides])


def _anchors(vectors: Floats, sides: list[BatchInput]) -> Floats | None:
    """Return each side's anchor, or its vector if it has none. Return None if nobody has a learned photo."""
    if all(side.anchor is None for side in sides):
        return None
    anchors = [vector if side.anchor is None else side.anchor for vector, side in zip(vectors, sides, strict=True)]
    return np.array(anchors)


def _scores(vectors: Floats, anchors: Floats | None, first: Integers, second: Integers, scale: float) -> Doubles:
    def score_chunk(chunk: slice) -> Floats:
        probes = vectors[second[chunk]]
        references = vectors[first[chunk]]
        if anchors is None:
            return row_scores(probes, references)
        return anchored_scores(probes, references, anchors[first[chunk]], scale)

    chunks = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(first), _PAIRS_AT_ONCE))
    return np.concatenate([score_chunk(chunk) for chunk in chunks], dtype=np.float64).round(6)
