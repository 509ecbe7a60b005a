"""Scoring pairs, with each photo embedded once, and saying which need a person's look."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from facesim.arrays import Doubles, Flags, Floats, Integers
from facesim.batch.duplicates import check_size, close_pairs, groups_of
from facesim.batch.journal import BatchInput, Journal
from facesim.batch.other_faces import OtherFaces, could_change_the_answer
from facesim.batch.pairs import SAME, UNLABELLED, Pairs
from facesim.batch.reviews import remarks_on
from facesim.errors import ConflictError, NotFoundError, PhotoError
from facesim.matching.cautions import Caution
from facesim.matching.comparisons import Comparisons, Traits
from facesim.matching.decision import Decisions, decide
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule, Threshold
from facesim.matching.vectors import row_scores
from facesim.recognizer import Recognizer
from facesim.tables.locating import Location, Photos, locate
from facesim.words import counted

_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Scored:
    pairs: Pairs
    scores: Doubles
    """To six decimals, as they are written and decided. NaN where a side could not be used."""
    decisions: Decisions
    statuses: list[str]
    reviews: list[str]
    threshold: Threshold
    """For ordinary faces. Each pair's own is in `decisions`."""
    pack: str
    doubt_order: Doubles
    photos_searched: int | None = None
    """Set if this is a search for people who appear twice, and not a list of pairs."""

    @property
    def usable(self) -> Flags:
        return ~np.isnan(self.scores)

    @property
    def matches(self) -> Flags:
        return self.decisions.matches

    @property
    def warned(self) -> int:
        """For how many pairs the error rate cannot be promised."""
        return int((self.usable & self.decisions.warned).sum())

    @property
    def promise(self) -> str:
        return self.threshold.statement(self.warned, int(self.usable.sum()), "pair")

    @property
    def doubtful(self) -> Integers:
        return np.flatnonzero(list(map(bool, self.reviews)))

    @property
    def most_doubtful_first(self) -> Integers:
        doubtful = self.doubtful
        return doubtful[np.argsort(self.doubt_order[doubtful], kind="stable")]

    @property
    def notes(self) -> list[str]:
        if self.photos_searched is not None:
            people = counted(len(self.repeated), "person appears", "people appear")
            return [f"Among {self.photos_searched:,} photos, {people} more than once. Only close pairs are listed."]
        unread = self.pairs.unread_labels
        return [f"Taken as unlabelled, for a label such as n/a: {counted(unread, 'row')}."] if unread else []

    @property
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
    sides = _inputs_at(recognizer, locations, photos, progress, journal)
    places = {location: place for place, location in enumerate(locations)}
    place_of = {typed: places[location] for typed, location in located.items()}
    second = np.array([place_of[typed] for typed in pairs.b])
    if pairs.a_holds == "photo":
        first = np.array([place_of[typed] for typed in pairs.a])
    else:
        enrolled = {who: place for place, who in enumerate(dict.fromkeys(pairs.a), len(sides))}
        sides += [_enrolled(recognizer, who, by_name=pairs.a_holds == "name") for who in enrolled]
        first = np.array([enrolled[who] for who in pairs.a])
    expired = np.array([side.expired for side in sides])[first]
    vectors, traits = _vectors_and_traits(recognizer, policy, sides)
    decisions = decide(
        policy, Comparisons(_scores(vectors, first, second), 1, traits[second], traits[first], expired=expired)
    )
    scores = np.where(decisions.having("expired"), np.nan, decisions.scores)
    crowded = {
        place: key for place, location in enumerate(locations) if sides[place].several_faces and (key := location.key)
    }
    others = _other_faces(recognizer, crowded, photos)
    changeable = could_change_the_answer(policy, sides, (first, second), decisions, others)
    disagrees = ~np.isnan(scores) & (pairs.labels != UNLABELLED) & (decisions.matches != (pairs.labels == SAME))
    remarks = remarks_on(sides, first, second, decisions, disagrees, changeable)
    return Scored(
        pairs, scores, decisions, remarks.statuses, remarks.reviews, policy.threshold(1), recognizer.pack, remarks.order
    )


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
    sides = _inputs_at(recognizer, [Location(photos.find(path)) for path in paths], photos, progress, journal)
    usable = np.array([side.vector is not None for side in sides])
    rows, (vectors, traits) = np.flatnonzero(usable), _vectors_and_traits(recognizer, policy, sides)
    first, second, comparisons = close_pairs(policy, vectors[rows], traits[rows], padding=int((~usable).sum()))
    # A photo that cannot be used is paired with nothing, which is the last of the sides.
    first = np.concatenate([rows[first], np.flatnonzero(~usable)])
    second = np.concatenate([rows[second], np.full((~usable).sum(), len(sides))])
    decisions, typed = decide(policy, comparisons), [*paths, ""]
    # Here a third photo of the same person is no surprise.
    decisions.warnings.pop(Caution.ANOTHER_PERSON_MATCHES)
    none = np.zeros(len(first), bool)
    remarks = remarks_on([*sides, BatchInput("ok", vectors[0])], first, second, decisions, none, (none, none))
    pairs = Pairs(
        [typed[row] for row in first], [typed[row] for row in second], np.full(len(first), UNLABELLED, np.int8)
    )
    threshold = policy.threshold(comparisons.people)
    return Scored(
        pairs,
        decisions.scores,
        decisions,
        remarks.statuses,
        remarks.reviews,
        threshold,
        recognizer.pack,
        remarks.order,
        len(paths),
    )


def _inputs_at(
    recognizer: Recognizer,
    locations: list[Location],
    photos: Photos,
    progress: Callable[[int, int], None],
    journal: Journal | None,
) -> list[BatchInput]:
    found = _examine(
        recognizer, list(dict.fromkeys(filter(None, (one.key for one in locations)))), photos, progress, journal
    )
    return [replace(found[one.key] if one.key else BatchInput("missing"), remark=one.remark) for one in locations]


def _other_faces(recognizer: Recognizer, keys: dict[int, str], photos: Photos) -> dict[int, OtherFaces]:
    found = recognizer.all_portraits_many(map(photos.open, keys.values()))
    return {
        place: OtherFaces.of(faces)
        for place, faces in zip(keys, found, strict=True)
        if isinstance(faces, list) and faces[1:]
    }


def _examine(
    recognizer: Recognizer,
    keys: list[str],
    photos: Photos,
    progress: Callable[[int, int], None],
    journal: Journal | None,
) -> dict[str, BatchInput]:
    sides = {key: side for key in keys if journal and (side := journal.recall(key))}
    pending = [key for key in keys if key not in sides]
    for key, found in zip(pending, recognizer.portrait_many(map(photos.open, pending)), strict=True):
        if isinstance(found, PhotoError):
            sides[key] = BatchInput(found.code)
        else:
            sides[key] = BatchInput(
                "ok",
                found.vector,
                found.faces > 1,
                bool(found.problem),
                found.content_hash,
                norm=found.norm,
                obscured=found.obscured,
            )
        # What could not be read is tried again: a network drive may be back by then.
        if journal and sides[key].status != "unreadable":
            journal.note(key, sides[key])
        progress(len(sides), len(keys))
    return sides


def _enrolled(recognizer: Recognizer, who: str, *, by_name: bool) -> BatchInput:
    gallery = recognizer.gallery
    try:
        person = gallery.person(who) if by_name else gallery.person_with(who)
        reference = gallery.reference(person.id)
        return BatchInput(
            "ok", reference.template, expired=person.expired, norm=reference.norm, obscured=reference.obscured
        )
    except NotFoundError:
        return BatchInput("unknown_person")
    except ConflictError:
        return BatchInput("unknown_person", remark="several people have this name; use external ids")


def _vectors_and_traits(recognizer: Recognizer, policy: Policy, sides: list[BatchInput]) -> tuple[Floats, Traits]:
    nothing = np.full(recognizer.models.dimension, np.nan)
    vectors = np.array([nothing if side.vector is None else side.vector for side in sides], np.float32)
    return vectors, policy.traits(vectors, [side.norm for side in sides], [side.obscured for side in sides])


def _scores(vectors: Floats, first: Integers, second: Integers) -> Doubles:
    parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(first), _PAIRS_AT_ONCE))
    scores = [row_scores(vectors[first[part]], vectors[second[part]]) for part in parts]
    return np.concatenate(scores, dtype=np.float64).round(6)
