"""Scoring pairs, with each photo embedded once, and saying which need a person's look."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facesim.arrays import Doubles, Flags, Integers
from facesim.batch.journal import Journal, Side
from facesim.batch.pairs import Pairs
from facesim.errors import NotFoundError, PhotoError
from facesim.matching.thresholds import Rule, Threshold
from facesim.matching.vectors import row_scores
from facesim.recognizer import Recognizer
from facesim.tables.locating import Photos

NEAR_THRESHOLD = 0.05
_PAIRS_AT_ONCE = 20_000
_UNUSABLE = {
    "missing": "photo not found",
    "unreadable": "unreadable photo",
    "no_face": "no face",
    "unknown_person": "not in the gallery",
    "expired": "enrollment expired",
}


@dataclass(frozen=True)
class Scored:
    pairs: Pairs
    scores: Doubles
    """To six decimals, as they are written and decided. NaN where a side could not be used."""
    statuses: list[str]
    reviews: list[str]
    threshold: Threshold
    pack: str

    @property
    def usable(self) -> Flags:
        return ~np.isnan(self.scores)

    @property
    def matches(self) -> Flags:
        return self.scores >= self.threshold.cosine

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
    threshold = recognizer.threshold(1, **vars(rule or Rule()))
    keys = {typed: photos.find(typed) for typed in pairs.paths}
    found = _examine(recognizer, list(dict.fromkeys(filter(None, keys.values()))), photos, progress, journal)
    sides = [Side("missing"), *found.values()]
    places = {key: place for place, key in enumerate([None, *found])}
    second = np.array([places[keys[typed]] for typed in pairs.b])
    if pairs.a_holds == "photo":
        first = np.array([places[keys[typed]] for typed in pairs.a])
    else:
        enrolled = {who: place for place, who in enumerate(dict.fromkeys(pairs.a), len(sides))}
        sides += [_enrolled(recognizer, who, by_name=pairs.a_holds == "name") for who in enrolled]
        first = np.array([enrolled[who] for who in pairs.a])
    scores = _scores(sides, first, second)
    statuses, reviews = _remarks(sides, first, second, np.abs(scores - threshold.cosine) < NEAR_THRESHOLD)
    return Scored(pairs, scores, statuses, reviews, threshold, recognizer.pack)


def _examine(
    recognizer: Recognizer,
    keys: list[str],
    photos: Photos,
    progress: Callable[[int, int], None],
    journal: Journal | None,
) -> dict[str, Side]:
    sides = {key: side for key in keys if journal and (side := journal.recall(key))}
    pending = [key for key in keys if key not in sides]
    for key, found in zip(pending, recognizer.portrait_many(map(photos.open, pending)), strict=True):
        if isinstance(found, PhotoError):
            sides[key] = Side(found.code)
        else:
            sides[key] = Side("ok", found.vector, found.faces > 1, bool(found.problem), found.content_hash)
        # What could not be read is tried again: a network drive may be back by then.
        if journal and sides[key].status != "unreadable":
            journal.note(key, sides[key])
        progress(len(sides), len(keys))
    return sides


def _enrolled(recognizer: Recognizer, who: str, *, by_name: bool) -> Side:
    gallery = recognizer.gallery
    try:
        person = gallery.person(who) if by_name else gallery.person_with(who)
        return Side("expired") if person.expired else Side("ok", gallery.template(person.id))
    except NotFoundError:
        return Side("unknown_person")


def _scores(sides: list[Side], first: Integers, second: Integers) -> Doubles:
    nothing = np.full(max((len(side.vector) for side in sides if side.vector is not None), default=1), np.nan)
    vectors = np.array([nothing if side.vector is None else side.vector for side in sides], np.float32)
    parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(first), _PAIRS_AT_ONCE))
    scores = [row_scores(vectors[first[part]], vectors[second[part]]) for part in parts]
    return np.concatenate(scores, dtype=np.float64).round(6)


def _remarks(sides: list[Side], first: Integers, second: Integers, near: Flags) -> tuple[list[str], list[str]]:
    troubles = [
        ((_UNUSABLE[side.status],) if side.vector is None else ())
        + ("several faces",) * side.several_faces
        + ("poor quality",) * side.poor
        for side in sides
    ]
    of_a, of_b = ([tuple(f"{trouble} ({name})" for trouble in own) for own in troubles] for name in "ab")
    statuses, reviews, known = [], [], dict[str, str]()
    for a, b, is_near in zip(first.tolist(), second.tolist(), near.tolist(), strict=True):
        same_file = sides[a].content_hash is not None and sides[a].content_hash == sides[b].content_hash
        review = "; ".join(
            ("near the threshold",) * is_near + ("same file on both sides",) * same_file + of_a[a] + of_b[b]
        )
        statuses.append(sides[b if sides[a].status == "ok" else a].status)
        reviews.append(known.setdefault(review, review))
    return statuses, reviews
