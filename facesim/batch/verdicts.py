"""Applying to a batch what `verify` knows beside the score: other people in a photo, liveness and poor photos."""

import numpy as np

from facesim.arrays import Integers
from facesim.batch.journal import BatchInput
from facesim.batch.pairs import Pairs
from facesim.matching.decision import Decisions
from facesim.matching.pairs import Side, Verdict, size_that_counts, verdict_on
from facesim.matching.policy import Policy


def verdicts_on(
    policy: Policy, pairs: Pairs, inputs: list[BatchInput], places: tuple[Integers, Integers], decisions: Decisions
) -> dict[int, Verdict]:
    """Return the verdicts by row, leaving out the rows that their score alone decides."""
    firsts = [_side_of(photo, pairs, must_be_live=pairs.selfies_must_be_live) for photo in inputs]
    seconds = [_side_of(photo, pairs, must_be_live=False) for photo in inputs]
    first, second = places
    needs_verdict = np.array([_can_affect_verdict(side) for side in firsts])[first]
    needs_verdict |= np.array([_can_affect_verdict(side) for side in seconds])[second]
    rows = np.flatnonzero(needs_verdict & ~np.isnan(decisions.scores)).tolist()
    return {row: verdict_on(policy, decisions[row], firsts[first[row]], seconds[second[row]]) for row in rows}


def _side_of(photo: BatchInput, pairs: Pairs, *, must_be_live: bool) -> Side:
    min_size = size_that_counts(must_show_one_person=pairs.has_documents)
    others = [] if photo.other_faces is None else zip(photo.other_faces, photo.other_sizes, strict=True)
    return Side(
        vector=np.empty(0, np.float32) if photo.vector is None else photo.vector,
        other_faces=[vector for vector, size in others if size > min_size],
        flaw=photo.flaw,
        liveness=photo.liveness if must_be_live else None,
        must_show_one_person=pairs.has_documents,
    )


def _can_affect_verdict(side: Side) -> bool:
    return bool(side.other_faces or side.flaw or side.liveness)
