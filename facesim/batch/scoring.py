"""Scoring pairs, with each photo embedded once, and saying which need a person's look."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from facesim.arrays import Doubles, Flags, Floats, Integers
from facesim.batch.journal import BatchInput, Journal
from facesim.batch.pairs import Pairs
from facesim.errors import NotFoundError, PhotoError
from facesim.matching.comparisons import Comparisons
from facesim.matching.decision import Decisions, decide
from facesim.matching.thresholds import Rule, Threshold
from facesim.matching.vectors import row_scores
from facesim.recognizer import Recognizer
from facesim.tables.locating import Photos

_PAIRS_AT_ONCE = 20_000
_NEAR = 0.05
_UNUSABLE = {
    "missing": "photo not found",
    "unreadable": "unreadable photo",
    "no_face": "no face",
    "unknown_person": "not in the gallery",
}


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

    @property
    def usable(self) -> Flags:
        return ~np.isnan(self.scores)

    @property
    def matches(self) -> Flags:
        return self.decisions.matches

    @property
    def warned(self) -> int:
        """For how many pairs the error rate cannot be promised."""
        return int((self.usable & np.any(list(self.decisions.warnings.values()), axis=0)).sum())

    @property
    def promise(self) -> str:
        return self.threshold.statement(self.warned, int(self.usable.sum()), "pair")

    @property
    def doubtful(self) -> Integers:
        return np.flatnonzero(list(map(bool, self.reviews)))


def score_pairs(
    recognizer: Recognizer,
    pairs: Pairs,
    photos: Photos,
    progress: Callable[[int, int], None],
    journal: Journal | None = None,
    rule: Rule | None = None,
) -> Scored:
    policy = recognizer.policy(**vars(rule or Rule()))
    keys = {typed: photos.find(typed) for typed in pairs.paths}
    found = _examine(recognizer, list(dict.fromkeys(filter(None, keys.values()))), photos, progress, journal)
    sides = [BatchInput("missing"), *found.values()]
    places = {key: place for place, key in enumerate([None, *found])}
    second = np.array([places[keys[typed]] for typed in pairs.b])
    if pairs.a_holds == "photo":
        first = np.array([places[keys[typed]] for typed in pairs.a])
    else:
        enrolled = {who: place for place, who in enumerate(dict.fromkeys(pairs.a), len(sides))}
        sides += [_enrolled(recognizer, who, by_name=pairs.a_holds == "name") for who in enrolled]
        first = np.array([enrolled[who] for who in pairs.a])
    expired = np.array([side.expired for side in sides])[first]
    vectors = _vectors(sides, recognizer.models.dimension)
    traits = policy.traits(vectors, [side.norm for side in sides], [side.obscured for side in sides])
    decisions = decide(
        policy, Comparisons(_scores(vectors, first, second), 1, traits[second], traits[first], expired=expired)
    )
    scores = np.where(decisions.having("expired"), np.nan, decisions.scores)
    statuses, reviews = _remarks(sides, first, second, decisions)
    return Scored(pairs, scores, decisions, statuses, reviews, policy.threshold(1), recognizer.pack)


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


def _vectors(sides: list[BatchInput], dimension: int) -> Floats:
    nothing = np.full(dimension, np.nan)
    return np.array([nothing if side.vector is None else side.vector for side in sides], np.float32)


def _scores(vectors: Floats, first: Integers, second: Integers) -> Doubles:
    parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(first), _PAIRS_AT_ONCE))
    scores = [row_scores(vectors[first[part]], vectors[second[part]]) for part in parts]
    return np.concatenate(scores, dtype=np.float64).round(6)


def _remarks(
    sides: list[BatchInput], first: Integers, second: Integers, decisions: Decisions
) -> tuple[list[str], list[str]]:
    """Each pair's status, and its reasons for a review."""
    of_a, of_b = ([[f"{trouble} ({column})" for trouble in _troubles(side)] for side in sides] for column in "ab")
    warnings = {"near the threshold": (np.abs(decisions.scores - decisions.thresholds) < _NEAR).tolist()}
    warnings |= {caution.label: flags.tolist() for caution, flags in decisions.warnings.items() if flags.any()}
    expired = decisions.having("expired").tolist()
    statuses, reviews, distinct = [], [], dict[str, str]()
    for row, (a, b) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        if expired[row]:
            status, reasons = "expired", ["enrollment expired (a)"]
        else:
            status = sides[b if sides[a].status == "ok" else a].status
            reasons = [text for text, flags in warnings.items() if flags[row]]
        if sides[a].content_hash is not None and sides[a].content_hash == sides[b].content_hash:
            reasons.append("same file on both sides")
        review = "; ".join(reasons + of_a[a] + of_b[b])
        statuses.append(status)
        # A million pairs have only a few different reviews, so each text is held once.
        reviews.append(distinct.setdefault(review, review))
    return statuses, reviews


def _troubles(side: BatchInput) -> Iterator[str]:
    if side.vector is None:
        yield _UNUSABLE[side.status]
    if side.several_faces:
        yield "several faces"
    if side.poor:
        yield "poor quality"
