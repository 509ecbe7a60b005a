"""Whether a pair would have been decided otherwise with another face of one of its photos."""

from dataclasses import dataclass

import numpy as np

from facesim.arrays import Flags, Floats, Integers
from facesim.batch.journal import BatchInput
from facesim.matching.comparisons import Comparisons
from facesim.matching.decision import Decisions, decide
from facesim.matching.policy import Policy
from facesim.results import Portrait


@dataclass(frozen=True)
class OtherFaces:
    vectors: Floats
    could_be_meant: bool
    """Whether the main face does not clearly stand out from them."""

    @classmethod
    def of(cls, faces: list[Portrait]) -> "OtherFaces":
        return cls(np.array([face.vector for face in faces[1:]]), not faces[0].stands_out)


def could_change_the_answer(
    policy: Policy,
    sides: list[BatchInput],
    pairs: tuple[Integers, Integers],
    decisions: Decisions,
    others: dict[int, OtherFaces],
) -> tuple[Flags, Flags]:
    """A flag for each side of each pair.

    A pair that does not match changes if another face does. One that matches changes if another face, which could as
    well have been meant, does not. The faint second portrait of an ID card is neither.
    """
    usable, matches, lowest = ~np.isnan(decisions.scores), decisions.matches, policy.threshold(1).cosine
    flags = np.zeros((2, len(usable)), bool)
    for column, (own, opposite) in enumerate((pairs, pairs[::-1])):
        for row in np.flatnonzero(np.isin(own, list(others)) & usable).tolist():
            alternatives, other_side = others[int(own[row])], int(opposite[row])
            if matches[row] and not alternatives.could_be_meant:
                continue
            against = np.array([sides[other_side].vector], np.float32)
            if not matches[row] and other_side in others and others[other_side].could_be_meant:
                against = np.concatenate([against, others[other_side].vectors])
            scores = alternatives.vectors @ against.T
            # No threshold is lower than this, and most other faces are far below it.
            if matches[row] or scores.max() >= lowest:
                traits = policy.traits(alternatives.vectors), policy.traits(against[scores.argmax(axis=1)])
                flags[column, row] = (
                    decide(policy, Comparisons(scores.max(axis=1), 1, *traits)).matches != matches[row]
                ).any()
    return flags[0], flags[1]
