"""From the search for a face to the decision on it, for still photos and live frames alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from facesim.gallery.callers import Caller
from facesim.gallery.person import Candidate, Identity, name_key
from facesim.gallery.search.searcher import SearchResult
from facesim.matching.cautions import Caution
from facesim.matching.comparisons import Comparisons, Liveness, is_live
from facesim.matching.decision import Decision, Outcome, admission, decide
from facesim.matching.offsets import is_unclear
from facesim.matching.policy import Policy
from facesim.recognition.results import Face, Portrait
from facesim.vision.faces import EmbeddedFace

F = TypeVar("F", bound=EmbeddedFace | Portrait)


@dataclass(frozen=True)
class Closest:
    """The decision on whether a face is the person who comes first in the `ranking`."""

    ranking: list[Candidate]
    comparison: Comparisons
    decision: Decision


@dataclass(frozen=True)
class SearchedFace(Generic[F]):
    """A face is first identified, among expired people too. Only then is it asked whether that person may pass."""

    face: F
    _current: list[Candidate]
    _with_current: Comparisons
    _expired: list[Candidate]
    _with_expired: Comparisons | None
    _groups: dict[int, tuple[str, ...]]
    liveness: Liveness | None

    @classmethod
    def of(cls, policy: Policy, found: SearchResult, row: int, face: F, liveness: Liveness | None) -> "SearchedFace[F]":
        """The face that was searched for as `row`."""
        # Judging a crop takes time, and the verdict seldom counts.
        probe = policy.traits(face.vector, face.norm)
        if is_unclear(probe) or any(one.obscured for one in found.closest(row)):
            probe = replace(probe, obscured=face.obscured)
        current, expired = found.rankings[row], found.expired.rankings[row] if found.expired else []
        is_closer = bool(expired) and (not current or expired[0].score > current[0].score)
        with_expired = found.among_the_expired(policy, row, probe) if is_closer else None
        with_current = found.comparison(policy, row, probe)
        return cls(face, current, with_current, expired, with_expired, found.groups(row), liveness)

    def closest(self, policy: Policy, *, liveness: bool) -> Closest:
        def decided(ranking: list[Candidate], comparison: Comparisons) -> Closest:
            checked = replace(comparison, liveness=self.liveness) if liveness else comparison
            return Closest(ranking, checked, decide(policy, checked)[0])

        if self._with_expired:
            # Even if the expired person falls short, the face is not given to a runner-up.
            return decided(self._expired + self._current, self._with_expired)
        return decided(self._current + self._expired, self._with_current)

    def answer(
        self,
        closest: Closest,
        identified: Candidate | None,
        cautions: Sequence[Caution],
        top: int,
        allowed: Collection[str],
    ) -> Face:
        """`identified` is who the face may be. On video, that and its `cautions` depend on earlier frames too."""
        decision, candidates = closest.decision, self._current[:top]
        scored = identified or next(iter(candidates), None)
        outcome: Outcome
        if decision.refused:
            # A refused face gets no name, not even as a candidate.
            outcome, identified, candidates = decision.outcome, None, []
        elif identified is None:
            outcome = "unknown"
        elif cautions:
            outcome = "uncertain"
        else:
            groups, doors = (
                {name_key(group) for group in own} for own in (self._groups.get(identified.id, ()), allowed)
            )
            outcome = admission(expired=identified in self._expired, groups=groups, allowed=doors)
        named = identified if outcome == "named" else None
        return Face(
            box=self.face.box,
            name=named.name if named else None,
            id=named.id if named else None,
            external_id=named.external_id if named else None,
            score=scored.score if scored else None,
            threshold=decision.threshold,
            candidates=candidates,
            crop=self.face.crop,
            page=self.face.page,
            liveness_checked=closest.comparison.liveness is not None,
            live=is_live(closest.comparison.liveness),
            outcome=outcome,
            warnings=[caution.message for caution in cautions] if outcome == "uncertain" else [],
            person=Identity(identified.name, identified.id, identified.external_id)
            if identified and not named
            else None,
        )


def as_told_to(caller: Caller, faces: list[Face]) -> list[Face]:
    """A key at a door is not told whom a face resembles, and a kiosk not even who an uncertain face may be."""
    if not caller.is_at_a_door:
        return faces
    is_a_kiosk = caller.role == "kiosk"
    return [
        replace(face, candidates=[], person=None if is_a_kiosk and face.outcome == "uncertain" else face.person)
        for face in faces
    ]
