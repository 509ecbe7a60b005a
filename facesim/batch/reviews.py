"""Deciding which rows of a batch need manual review, why, and in what order."""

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
"""A score within this of its threshold is reviewed. It is multiplied by the policy's `scale`."""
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
    """A sort key for each row. The lower it is, the more doubtful the row."""


def remarks_on(
    policy: Policy,
    sides: list[BatchInput],
    first: Integers,
    second: Integers,
    decisions: Decisions,
    findings: dict[str, Flags],
    other_faces: tuple[Flags, Flags],
    verdicts: Mapping[int, Verdict],
    confirmed: Flags | None = None,
) -> Remarks:
    """Work out each row's status, review text, reason and position in the review order.

    `findings` flags, under a text for each problem, the rows that are wrong if the decision is right.
    `other_faces` says, for each side, where another face of the photo could have changed the decision.
    `confirmed` flags the matches that other photos bear out. A narrow score or a poor photo is no doubt about them.
    """
    if confirmed is None:
        confirmed = np.zeros(len(first), bool)
    is_confirmed = confirmed.tolist()
    several_faces = {"a": other_faces[0].tolist(), "b": other_faces[1].tolist()}
    troubles_as_a = [_troubles(side, "a") for side in sides]
    troubles_as_b = [_troubles(side, "b") for side in sides]
    distance = np.abs(decisions.scores - decisions.thresholds)
    near = policy.scale * NEAR
    serious = findings | {caution.label: rows for caution, rows in decisions.cautions.items()}
    serious |= _obstacles_in(verdicts, len(first))
    all_flags = {"near the threshold": (distance < near) & ~confirmed} | serious
    raised = {text: rows.tolist() for text, rows in all_flags.items() if rows.any()}

    statuses = []
    reviews = []
    distinct: dict[str, str] = {}
    for row, (a, b) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        if sides[a].expired:
            status = "expired"
            reasons = ["enrollment expired (a)"]
        else:
            status = sides[b].status if sides[a].status == "ok" else sides[a].status
            reasons = [text for text, rows in raised.items() if rows[row]]
        for column, troubles in (("a", troubles_as_a[a]), ("b", troubles_as_b[b])):
            if several_faces[column][row]:
                reasons.append(f"several faces ({column})")
            if not is_confirmed[row]:
                reasons += troubles
        review = "; ".join(reasons)
        statuses.append(status)
        # A million pairs have only a few different reviews, so each text is held once.
        reviews.append(distinct.setdefault(review, review))
    # An answer that may be wrong comes first, then the narrow ones, then the rows that have no answer.
    may_be_wrong = np.any([*serious.values(), *other_faces], axis=0)
    order = np.nan_to_num(distance, nan=near) - 2 * may_be_wrong
    return Remarks(statuses, reviews, _reasons_for(statuses, decisions, verdicts), order)


def _obstacles_in(verdicts: Mapping[int, Verdict], count: int) -> dict[str, Flags]:
    """Flag the rows that a photo keeps from matching, under a text such as "not live (a)"."""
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


def _troubles(side: BatchInput, column: str) -> list[str]:
    """List what is wrong with one side of a pair, in texts such as "no face (a)"."""
    troubles = []
    if side.vector is None:
        troubles.append(UNUSABLE[side.status])
    if side.remark:
        troubles.append(side.remark)
    if side.poor:
        troubles.append("poor quality")
    return [f"{trouble} ({column})" for trouble in troubles]


def could_change_the_answer(
    policy: Policy,
    sides: list[BatchInput],
    pairs: tuple[Integers, Integers],
    decisions: Decisions,
) -> tuple[Flags, Flags]:
    """Flag, for each side of each pair, whether another face in that photo could change the decision.

    A pair that does not match changes if another face does. One that matches changes if another face, which could as
    well have been meant, does not. The faint second portrait of an ID card is neither.
    """
    usable = ~np.isnan(decisions.scores)
    matches = decisions.matches
    lowest = policy.threshold(1).cosine
    other_faces = {
        index: side.other_faces
        for index, side in enumerate(sides)
        if side.other_faces is not None and len(side.other_faces)
    }
    flags = np.zeros((2, len(usable)), bool)
    for column, (this_column, opposite_column) in enumerate((pairs, pairs[::-1])):
        has_other_faces = np.isin(this_column, list(other_faces))
        for row in np.flatnonzero(has_other_faces & usable).tolist():
            this_side = int(this_column[row])
            opposite_side = int(opposite_column[row])
            if matches[row] and sides[this_side].stands_out:
                continue
            alternatives = other_faces[this_side]
            against = np.array([sides[opposite_side].vector], np.float32)
            if not matches[row] and opposite_side in other_faces and not sides[opposite_side].stands_out:
                against = np.concatenate([against, other_faces[opposite_side]])
            scores = alternatives @ against.T
            # No threshold is lower than this, and most other faces are far below it.
            if matches[row] or scores.max() >= lowest:
                alternative_traits = policy.traits_of_bare(alternatives)
                closest_traits = policy.traits_of_bare(against[scores.argmax(axis=1)])
                redecided = match(policy, scores.max(axis=1), alternative_traits, closest_traits, None)
                flags[column, row] = (redecided.matches != matches[row]).any()
    return flags[0], flags[1]


def copies_among(
    policy: Policy,
    sides: list[BatchInput],
    pairs: tuple[Integers, Integers],
    scores: Doubles,
    on_file: Callable[[int], list[Sample]],
) -> dict[str, Flags]:
    """Flag the pairs whose two sides are one file, and those whose second side is a copy of the first."""

    @cache
    def is_copied(first: int, second: int, score: float) -> bool:
        a = sides[first]
        b = sides[second]
        if a.person_id is not None and b.vector is not None:
            return copies_one_of(on_file(a.person_id), b.vector, b.sketch, policy)
        return is_a_copy(a.sketch, b.sketch, score, policy.reach)

    firsts, seconds = pairs
    # A side without a hash gets a placeholder that equals no other side's.
    hashes = [side.content_hash or f"none {index}" for index, side in enumerate(sides)]
    _, file_ids = np.unique(hashes, return_inverse=True)
    same_file = (file_ids[firsts] == file_ids[seconds]) & ~np.isnan(scores)
    may_be_a_copy = scores >= lowest_score_of_a_copy(policy.threshold(1).cosine)
    copied = np.zeros(len(scores), bool)
    for row in np.flatnonzero(may_be_a_copy & ~same_file).tolist():
        copied[row] = is_copied(int(firsts[row]), int(seconds[row]), float(scores[row]))
    return {"same file on both sides": same_file, "same picture on both sides": copied}
