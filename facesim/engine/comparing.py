"""From the search for a face to the decision on it, for still photos and live frames alike."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from facesim.gallery.person import name_key
from facesim.gallery.search.searcher import SearchResult
from facesim.matching.candidates import Candidate, Identity
from facesim.matching.comparisons import Comparisons
from facesim.matching.decision import Decision, admission, decide
from facesim.matching.policy import Policy
from facesim.results import Face, Portrait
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
    _live: bool | None

    @classmethod
    def of(cls, policy: Policy, found: SearchResult, row: int, face: F, live: bool | None) -> "SearchedFace[F]":
        """The face that was searched for as `row`."""
        # Judging a crop takes time, and the verdict counts only against a person whose photos are obscured too.
        is_asked = any(one.closest_is_obscured(row) for one in (found, found.expired) if one)
        probe = policy.traits(face.vector, face.norm, is_asked and face.obscured)
        current, expired = found.rankings[row], found.expired.rankings[row] if found.expired else []
        is_closer = bool(expired) and (not current or expired[0].score > current[0].score)
        with_expired = found.among_the_expired(policy, row, probe) if is_closer else None
        return cls(face, current, found.comparison(policy, row, probe), expired, with_expired, found.groups(row), live)

    def closest(self, policy: Policy, *, liveness: bool) -> Closest:
        def decided(ranking: list[Candidate], comparison: Comparisons) -> Closest:
            checked = replace(comparison, liveness_checked=True, live=self._live) if liveness else comparison
            return Closest(ranking, checked, decide(policy, checked)[0])

        if self._with_expired:
            # Even if the expired person falls short, the face is not given to a runner-up.
            return decided(self._expired + self._current, self._with_expired)
        return decided(self._current + self._expired, self._with_current)

    def answer(
        self,
        closest: Closest,
        identified: Candidate | None,
        warnings: list[str],
        top: int,
        allowed: Collection[str] = (),
    ) -> Face:
        """`identified` is who the face is taken for. On video, that and its `warnings` depend on earlier frames too."""
        decision, candidates = closest.decision, self._current[:top]
        if decision.refused:
            # A refused face gets no name, not even as a candidate.
            outcome, scored, identified, candidates = (
                decision.outcome,
                identified or next(iter(candidates), None),
                None,
                [],
            )
        elif identified:
            groups, doors = (
                {name_key(group) for group in own} for own in (self._groups.get(identified.id, ()), allowed)
            )
            outcome, scored = admission(expired=identified in self._expired, groups=groups, allowed=doors), identified
        else:
            outcome, scored = "unknown", next(iter(candidates), None)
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
            liveness_checked=closest.comparison.liveness_checked,
            live=closest.comparison.live,
            outcome=outcome,
            warnings=list(warnings) if identified else [],
            person=Identity(identified.name, identified.id, identified.external_id)
            if identified and not named
            else None,
        )
