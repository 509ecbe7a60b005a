"""Whether a pair would have been decided otherwise with another face of one of its photos."""

import numpy as np

from facesim.arrays import Flags, Integers
from facesim.batch.journal import BatchInput
from facesim.matching.comparisons import Comparisons
from facesim.matching.decision import Decisions, decide
from facesim.matching.policy import Policy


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
                traits = policy.traits(alternatives), policy.traits(against[scores.argmax(axis=1)])
                flags[column, row] = (
                    decide(policy, Comparisons(scores.max(axis=1), 1, *traits)).matches != matches[row]
                ).any()
    return flags[0], flags[1]
