"""Which rows of a batch need a person's look, why, and which first."""

from dataclasses import dataclass

import numpy as np

from facesim.arrays import Doubles, Flags, Integers
from facesim.batch.journal import BatchInput
from facesim.matching.decision import Decisions, match
from facesim.matching.policy import Policy
from facesim.recognition.results import CAUTIONS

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
    order: Doubles
    """The lower, the more doubtful."""


def remarks_on(
    sides: list[BatchInput],
    first: Integers,
    second: Integers,
    decisions: Decisions,
    disagrees: Flags,
    other_faces: tuple[Flags, Flags],
) -> Remarks:
    """`other_faces` says, for each side, where another face of the photo could have changed the answer."""
    several = {column: rows.tolist() for column, rows in zip("ab", other_faces, strict=True)}
    of_a, of_b = ([[f"{trouble} ({column})" for trouble in _troubles(side)] for side in sides] for column in "ab")
    distance = np.abs(decisions.scores - decisions.thresholds)
    grave = {"disagrees with its label": disagrees} | {
        CAUTIONS[caution].label: rows for caution, rows in decisions.cautions.items()
    }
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
        if sides[a].content_hash is not None and sides[a].content_hash == sides[b].content_hash:
            reasons.append("same file on both sides")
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
    return Remarks(statuses, reviews, order)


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
