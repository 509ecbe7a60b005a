"""Which rows of a batch need a person's look, why, and which first."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.arrays import Doubles, Flags, Integers
from facesim.batch.journal import BatchInput
from facesim.gallery.sample import Sample
from facesim.matching.decision import Decisions, match
from facesim.matching.pairs import Verdict
from facesim.matching.policy import Policy
from facesim.reasons import Reason
from facesim.recognition.verifying import copies_one_of
from facesim.vision.copies import is_a_copy, lowest_score_of_a_copy

NEAR = 0.05
UNUSABLE = {
    "missing": "photo not found",
    "unreadable": "unreadable photo",
    "no_face": "no face",
    "unknown_person": "not in the gallery",
}


@dataclass(frozen=True)
class Remarks:
    statuses: list[str]
    reviews: list[str]
    reasons: list[str]
    """The code of why each pair is no match: its `Reason` or, if it has no score, its status. Empty for a match."""
    order: Doubles
    """The lower, the more doubtful."""


def remarks_on(
    sides: list[BatchInput],
    first: Integers,
    second: Integers,
    decisions: Decisions,
    findings: dict[str, Flags],
    other_faces: tuple[Flags, Flags],
    verdicts: Mapping[int, Verdict],
) -> Remarks:
    """`findings` are the rows that are wrong if the answer is right.

    `other_faces` says, for each side, where another face of the photo could have changed the answer.
    """
    several = {column: rows.tolist() for column, rows in zip("ab", other_faces, strict=True)}
    of_a, of_b = ([[f"{trouble} ({column})" for trouble in _troubles(side)] for side in sides] for column in "ab")
    distance = np.abs(decisions.scores - decisions.thresholds)
    grave = findings | {caution.label: rows for caution, rows in decisions.cautions.items()}
    grave |= _obstacles_in(verdicts, len(first))
    raised = {
        text: rows.tolist() for text, rows in ({"near the threshold": distance < NEAR} | grave).items() if rows.any()
    }
    statuses, reviews, distinct = [], [], dict[str, str]()
    for row, (a, b) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        if sides[a].expired:
            status, reasons = "expired", ["enrollment expired (a)"]
        else:
            status = sides[b if sides[a].status == "ok" else a].status
            reasons = [text for text, rows in raised.items() if rows[row]]
        for column, troubles in (("a", of_a[a]), ("b", of_b[b])):
            if several[column][row]:
                reasons.append(f"several faces ({column})")
            reasons += troubles
        review = "; ".join(reasons)
        statuses.append(status)
        # A million pairs have only a few different reviews, so each text is held once.
        reviews.append(distinct.setdefault(review, review))
    # An answer that may be wrong comes first, then the narrow ones, then the rows that have no answer.
    order = np.nan_to_num(distance, nan=NEAR) - 2 * np.any([*grave.values(), *other_faces], axis=0)
    return Remarks(statuses, reviews, _reasons_for(statuses, decisions, verdicts), order)


def _obstacles_in(verdicts: Mapping[int, Verdict], count: int) -> dict[str, Flags]:
    """The rows that a photo keeps from matching, under a text such as "not live (a)"."""
    found: dict[str, Flags] = defaultdict(lambda: np.zeros(count, bool))
    for row, verdict in verdicts.items():
        for column, reason in zip("ab", verdict.reasons_by_side, strict=True):
            if reason is Reason.NOT_LIVE or (reason and reason in verdict.doubts):
                found[f"{reason.label} ({column})"][row] = True
    return found


def _reasons_for(statuses: list[str], decisions: Decisions, verdicts: Mapping[int, Verdict]) -> list[str]:
    reasons = np.full(len(statuses), Reason.LOW_SCORE.value, object)
    reasons[decisions.matches] = ""
    # A pair's first doubt is its reason, so that one is written last.
    for caution, rows in reversed(decisions.cautions.items()):
        reasons[rows] = caution.value
    for row, verdict in verdicts.items():
        reasons[row] = verdict.reason.value if verdict.reason else ""
    return [reason if status == "ok" else status for reason, status in zip(reasons.tolist(), statuses, strict=True)]


def _troubles(side: BatchInput) -> list[str]:
    troubles = [side.remark] if side.remark else []
    if side.vector is None:
        troubles.insert(0, UNUSABLE[side.status])
    if side.poor:
        troubles.append("poor quality")
    return troubles


def could_change_the_answer(
    policy: Policy,
    sides: list[BatchInput],
    pairs: tuple[Integers, Integers],
    decisions: Decisions,
) -> tuple[Flags, Flags]:
    """A flag for each side of each pair.

    A pair that does not match changes if another face does. One that matches changes if another face, which could as
    well have been meant, does not. The faint second portrait of an ID card is neither.
    """
    usable, matches, lowest = ~np.isnan(decisions.scores), decisions.matches, policy.threshold(1).cosine
    others = {
        place: side.other_faces
        for place, side in enumerate(sides)
        if side.other_faces is not None and len(side.other_faces)
    }
    flags = np.zeros((2, len(usable)), bool)
    for column, (own, opposite) in enumerate((pairs, pairs[::-1])):
        for row in np.flatnonzero(np.isin(own, list(others)) & usable).tolist():
            alternatives, other_side = others[int(own[row])], int(opposite[row])
            if matches[row] and sides[own[row]].stands_out:
                continue
            against = np.array([sides[other_side].vector], np.float32)
            if not matches[row] and other_side in others and not sides[other_side].stands_out:
                against = np.concatenate([against, others[other_side]])
            scores = alternatives @ against.T
            # No threshold is lower than this, and most other faces are far below it.
            if matches[row] or scores.max() >= lowest:
                traits = policy.traits_of_bare(alternatives), policy.traits_of_bare(against[scores.argmax(axis=1)])
                flags[column, row] = (match(policy, scores.max(axis=1), *traits, None).matches != matches[row]).any()
    return flags[0], flags[1]


def copies_among(
    policy: Policy,
    sides: list[BatchInput],
    pairs: tuple[Integers, Integers],
    scores: Doubles,
    on_file: Callable[[int], list[Sample]],
) -> dict[str, Flags]:
    """The pairs whose two sides are one file, and those whose second is a copy of the first."""

    @cache
    def is_copied(first: int, second: int, score: float) -> bool:
        a, b = sides[first], sides[second]
        if a.person_id is not None and b.vector is not None:
            return copies_one_of(on_file(a.person_id), b.vector, b.sketch, policy)
        return is_a_copy(a.sketch, b.sketch, score)

    files = np.unique([side.content_hash or f"none {place}" for place, side in enumerate(sides)], return_inverse=True)[
        1
    ]
    same_file, copied = (files[pairs[0]] == files[pairs[1]]) & ~np.isnan(scores), np.zeros(len(scores), bool)
    for row in np.flatnonzero((scores >= lowest_score_of_a_copy(policy.threshold(1).cosine)) & ~same_file).tolist():
        copied[row] = is_copied(int(pairs[0][row]), int(pairs[1][row]), float(scores[row]))
    return {"same file on both sides": same_file, "same picture on both sides": copied}
