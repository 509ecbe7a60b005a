"""Turning a face's search results into a decision and a `Face`, for still photos and live frames alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

import numpy as np

from facesim.access_policy import AccessPolicy
from facesim.gallery.search.searcher import Neighbour, Ranking, SearchResult
from facesim.matching.comparisons import COHORT_SIZE, NO_FACE, Cohort, Liveness, Traits
from facesim.matching.decision import Decision, Outcome, match
from facesim.matching.explanation import Shift
from facesim.matching.offsets import is_unclear
from facesim.matching.policy import Policy
from facesim.matching.vectors import highest
from facesim.person import Candidate, Identity
from facesim.reasons import Reason
from facesim.recognition.admission import admit
from facesim.recognition.results import Face, Portrait
from facesim.vision.faces import EmbeddedFace

F = TypeVar("F", bound=EmbeddedFace | Portrait)
_REFUSALS: dict[Outcome, Reason] = {
    "expired": Reason.EXPIRED,
    "not_allowed": Reason.NOT_ALLOWED,
    "not_live": Reason.NOT_LIVE,
    "too_small": Reason.TOO_SMALL,
}


@dataclass(frozen=True)
class Comparison:
    """One face against one enrolled person."""

    score: float
    probe: Traits
    reference: Traits
    cohort: Cohort
    tries: int = 1
    """How many attempts share the false match rate. A photo is one attempt, and a face on video has several."""

    @classmethod
    def with_current(cls, policy: Policy, probe: Traits, current: Ranking, expired: Ranking, rank: int = 0) -> Self:
        """Compare the probe with the person at `rank` among those who have not expired."""
        cohort = Cohort.of(current.cohort_scores[None], current.people)
        if not current.neighbours:
            return cls(math.nan, NO_FACE, NO_FACE, cohort)
        # Somebody who has expired must not pass as their twin.
        expired_scores = [neighbour.score for neighbour in expired.neighbours]
        runner_up = max([*current.cohort_scores[:1], *expired_scores], default=-1)
        _, score, reference = current.neighbours[rank]
        return cls(score, probe, reference.traits(policy), replace(cohort, runner_up=runner_up))

    @classmethod
    def with_expired(cls, policy: Policy, probe: Traits, current: Ranking, expired: Ranking) -> Self:
        """Compare the probe with the closest expired person. Everybody else in the gallery is in the cohort."""
        best_current = [neighbour.score for neighbour in current.neighbours[:1]]
        others = [*expired.cohort_scores, *best_current, *current.cohort_scores]
        cohort = Cohort.of(highest(np.array([others], np.float32), COHORT_SIZE), current.people + expired.people)
        _, score, reference = expired.neighbours[0]
        return cls(score, probe, reference.traits(policy), cohort)

    def decide(self, policy: Policy, liveness: Liveness | None = None) -> Decision:
        shared = policy.shared_by(self.tries)
        decision = match(shared, self.score, self.probe, self.reference, self.cohort, liveness)[0]
        if shared is policy:
            return decision
        # The usual threshold is that of a photo. Whichever raises it more, the attempts or an offset, is the reason.
        of_a_photo = policy.threshold(self.cohort.gallery_size).cosine
        by_the_attempts = decision.usual_threshold - of_a_photo
        by_an_offset = decision.threshold - decision.usual_threshold
        shift = Shift.VIDEO if by_the_attempts > abs(by_an_offset) else decision.shift
        return replace(decision, usual_threshold=of_a_photo, shift=shift)


Decide = Callable[[Comparison, Policy, Liveness | None], Decision]


@dataclass(frozen=True)
class Closest:
    """The decision on whether a face is the person who comes first in the `ranking`."""

    ranking: list[Neighbour]
    comparison: Comparison
    liveness: Liveness | None
    """None if a live face is not asked for."""
    decision: Decision


@dataclass(frozen=True)
class SearchedFace(Generic[F]):
    """A face with its search results.

    The face is first identified, among expired people too. Only then is it asked whether that person may pass.
    """

    face: F
    _liveness: Liveness | None
    _current: list[Neighbour]
    _ranking: list[Neighbour]
    _comparison: Comparison

    @classmethod
    def of(cls, policy: Policy, found: SearchResult, row: int, face: F, liveness: Liveness | None) -> "SearchedFace[F]":
        """Take the results of the face that was searched for as `row`."""
        rankings = found.current[row], found.expired[row]
        current, expired = (ranking.neighbours for ranking in rankings)
        # Finding out whether a crop is obscured takes time, so it is done only where it can change the decision.
        probe = policy.traits(face.vector, face.norm, False)
        if is_unclear(policy, probe) or any(neighbour.reference.obscured for neighbour in current[:1] + expired[:1]):
            probe = replace(probe, obscured=face.obscured)
        if expired and (not current or expired[0].score > current[0].score):
            # Even if the expired person falls short, the face is not given to a runner-up.
            return cls(face, liveness, current, expired + current, Comparison.with_expired(policy, probe, *rankings))
        return cls(face, liveness, current, current + expired, Comparison.with_current(policy, probe, *rankings))

    def with_attempts(self, tries: int) -> Self:
        """Return a copy that shares the false match rate with this many attempts."""
        return replace(self, _comparison=replace(self._comparison, tries=tries))

    def closest(self, policy: Policy, access_policy: AccessPolicy, decide: Decide = Comparison.decide) -> Closest:
        liveness = self._liveness if access_policy.liveness else None
        return Closest(self._ranking, self._comparison, liveness, decide(self._comparison, policy, liveness))

    def answer(
        self,
        closest: Closest,
        identified: Neighbour | None,
        cautions: Sequence[Reason],
        top: int,
        access_policy: AccessPolicy,
    ) -> Face:
        """Build the result for this face.

        `identified` is who the face may be. On video, that and the `cautions` depend on earlier frames too.
        """
        decision = closest.decision
        candidates = self._current[:top]
        scored = identified or next(iter(candidates), None)
        outcome: Outcome
        if decision.refused:
            # A refused face gets no name, not even as a candidate.
            outcome = decision.outcome
            identified = None
            candidates = []
        elif cautions:
            outcome = "uncertain"
        elif identified is None:
            outcome = "unknown"
        else:
            outcome = admit(access_policy, identified.person)
        doubts = tuple(cautions) if outcome == "uncertain" else ()
        who = identified.person if identified else None
        named = who if outcome == "named" else None
        return Face(
            box=self.face.box,
            name=named.name if named else None,
            id=named.id if named else None,
            external_id=named.external_id if named else None,
            score=scored.score if scored else None,
            threshold=decision.threshold,
            candidates=[
                Candidate(person.name, person.id, person.external_id, score) for person, score, _ in candidates
            ],
            crop=self.face.crop,
            page=self.face.page,
            liveness_checked=closest.liveness is not None,
            live=closest.liveness.live if closest.liveness else None,
            outcome=outcome,
            warnings=[doubt.message for doubt in doubts],
            doubts=doubts,
            person=Identity(who.name, who.id, who.external_id) if who and not named else None,
            reason=doubts[0] if doubts else self._reason_for(outcome, closest),
            score_fmr=decision.scale.rate_at(scored.score) if scored else None,
            liveness_score=closest.liveness.score if closest.liveness else None,
            explanation=decision.explanation_of(scored.score) if scored else None,
        )

    def _reason_for(self, outcome: Outcome, closest: Closest) -> Reason | None:
        if outcome != "unknown":
            return _REFUSALS.get(outcome)
        if not closest.ranking:
            return Reason.NOBODY_ENROLLED
        liveness_doubt = closest.liveness.doubt if closest.liveness else None
        return liveness_doubt or self.face.flaw or Reason.LOW_SCORE
