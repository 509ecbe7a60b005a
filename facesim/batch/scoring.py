"""Scoring pairs, and saying which need a person's look."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesim.arrays import Doubles, Flags, Floats, Integers
from facesim.batch.duplicates import check_size, close_pairs, groups_of
from facesim.batch.examining import Examiner
from facesim.batch.journal import BatchInput, Journal
from facesim.batch.pairs import SAME, UNLABELLED, Pairs
from facesim.batch.reviews import Remarks, could_change_the_answer, remarks_on
from facesim.matching.comparisons import Traits
from facesim.matching.decision import Decisions, match
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule, Threshold
from facesim.matching.vectors import anchored_scores, row_scores
from facesim.recognizer import Recognizer
from facesim.tables.locating import Location, Photos, locate
from facesim.words import counted

_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Scored:
    pairs: Pairs
    decisions: Decisions
    remarks: Remarks
    threshold: Threshold
    """For ordinary faces. Each pair's own is in `decisions`."""
    pack: str
    inputs: list[BatchInput]
    places: tuple[Integers, Integers]
    """For each pair, where its two sides are in `inputs`."""
    photos_searched: int | None = None
    """Set if this is a search for people who appear twice, and not a list of pairs."""

    def input_at(self, row: int, side: int) -> BatchInput:
        return self.inputs[int(self.places[side][row])]

    @property
    def scores(self) -> Doubles:
        """To six decimals, as they are written and decided. NaN where a side could not be used."""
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
    def notes(self) -> list[str]:
        if self.photos_searched is not None:
            people = counted(len(self.repeated), "person appears", "people appear")
            return [f"Among {self.photos_searched:,} photos, {people} more than once. Only close pairs are listed."]
        unread = self.pairs.unread_labels
        return [f"Taken as unlabelled, for a label such as n/a: {counted(unread, 'row')}."] if unread else []

    @cached_property
    def repeated(self) -> list[list[str]]:
        """For a folder without names: the photos of each person who appears more than once."""
        return groups_of((self.pairs.a[row], self.pairs.b[row]) for row in np.flatnonzero(self.matches))


def score_pairs(
    recognizer: Recognizer,
    pairs: Pairs,
    photos: Photos,
    progress: Callable[[int, int], None],
    journal: Journal | None = None,
    rule: Rule | None = None,
) -> Scored:
    policy, located = recognizer.policy(**vars(rule or Rule())), locate(pairs.paths, photos)
    locations = list(dict.fromkeys(located.values()))
    examiner = Examiner(recognizer, photos, progress, journal)
    sides = examiner.inputs_at(locations, with_other_faces=True)
    places = {location: place for place, location in enumerate(locations)}
    place_of = {typed: places[location] for typed, location in located.items()}
    second = np.array([place_of[typed] for typed in pairs.b])
    if pairs.a_holds == "photo":
        first = np.array([place_of[typed] for typed in pairs.a])
    else:
        enrolled = {who: place for place, who in enumerate(dict.fromkeys(pairs.a), len(sides))}
        sides += [examiner.enrolled(who, by_name=pairs.a_holds == "name") for who in enrolled]
        first = np.array([enrolled[who] for who in pairs.a])
    expired = np.array([side.expired for side in sides])[first]
    vectors, traits = _vectors_and_traits(recognizer, policy, sides)
    scores = np.where(expired, np.nan, _scores(vectors, _anchors(vectors, sides), first, second))
    decisions = match(policy, scores, traits[second], traits[first], None)
    changeable = could_change_the_answer(policy, sides, (first, second), decisions)
    disagrees = ~np.isnan(scores) & (pairs.labels != UNLABELLED) & (decisions.matches != (pairs.labels == SAME))
    remarks = remarks_on(sides, first, second, decisions, disagrees, changeable)
    return Scored(pairs, decisions, remarks, policy.threshold(1), recognizer.pack, sides, (first, second))


def find_duplicates(
    recognizer: Recognizer,
    paths: list[str],
    photos: Photos,
    progress: Callable[[int, int], None],
    journal: Journal | None = None,
    rule: Rule | None = None,
) -> Scored:
    """A row for each pair of photos that matches or nearly does, and then one for each photo that cannot be used."""
    check_size(len(paths))
    policy = recognizer.policy(**vars(rule or Rule()))
    locations = [Location(photos.find(path)) for path in paths]
    sides = Examiner(recognizer, photos, progress, journal).inputs_at(locations, with_other_faces=False)
    usable = np.array([side.vector is not None for side in sides])
    rows, (vectors, traits) = np.flatnonzero(usable), _vectors_and_traits(recognizer, policy, sides)
    first, second, decisions = close_pairs(policy, vectors[rows], traits[rows], padding=int((~usable).sum()))
    # A photo that cannot be used is paired with nothing, which is the last of the sides.
    first = np.concatenate([rows[first], np.flatnonzero(~usable)])
    second = np.concatenate([rows[second], np.full((~usable).sum(), len(sides))])
    typed, none = [*paths, ""], np.zeros(len(first), bool)
    sides.append(BatchInput("ok", vectors[0]))
    remarks = remarks_on(sides, first, second, decisions, none, (none, none))
    pairs = Pairs(
        [typed[row] for row in first], [typed[row] for row in second], np.full(len(first), UNLABELLED, np.int8)
    )
    threshold = policy.threshold(max(len(rows) - 1, 1))
    return Scored(pairs, decisions, remarks, threshold, recognizer.pack, sides, (first, second), len(paths))


def _vectors_and_traits(recognizer: Recognizer, policy: Policy, sides: list[BatchInput]) -> tuple[Floats, Traits]:
    nothing = np.full(recognizer.models.dimension, np.nan)
    vectors = np.array([nothing if side.vector is None else side.vector for side in sides], np.float32)
    return vectors, policy.traits(vectors, [side.norm for side in sides], [side.obscured for side in sides])


def _anchors(vectors: Floats, sides: list[BatchInput]) -> Floats | None:
    """None if nobody has a learned photo."""
    if all(side.anchor is None for side in sides):
        return None
    return np.array([own if side.anchor is None else side.anchor for own, side in zip(vectors, sides, strict=True)])


def _scores(vectors: Floats, anchors: Floats | None, first: Integers, second: Integers) -> Doubles:
    def of(part: slice) -> Floats:
        pairs = vectors[second[part]], vectors[first[part]]
        return row_scores(*pairs) if anchors is None else anchored_scores(*pairs, anchors[first[part]])

    parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(first), _PAIRS_AT_ONCE))
    return np.concatenate(list(map(of, parts)), dtype=np.float64).round(6)
