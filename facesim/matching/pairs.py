"""The verdict on two photos: the decision on their score, with what else is known about each photo."""

from collections.abc import Sequence
from dataclasses import dataclass

from facesim.arrays import Floats
from facesim.matching.comparisons import Liveness
from facesim.matching.decision import Decision, Outcome, match
from facesim.matching.policy import Policy
from facesim.reasons import Reason

# A passer-by whose face is less than this share of the main face's size is too far behind to count.
_FAR_BEHIND = 1 / 3
# With a poor photo, a score that no more than this share of strangers reaches may well be the right person's.
_UNCERTAIN_FOR_A_POOR_PHOTO = 0.2


@dataclass(frozen=True)
class Side:
    """One photo of a pair, or the enrolled person whom a photo is compared with."""

    vector: Floats
    other_faces: Sequence[Floats] = ()
    """The vectors of the photo's other faces that are large enough to count."""
    flaw: Reason | None = None
    liveness: Liveness | None = None
    """None if a live face is not asked for."""
    must_show_one_person: bool = False


@dataclass(frozen=True)
class Verdict:
    reason: Reason | None
    """None for a match."""
    doubts: tuple[Reason, ...]
    """Why the pair is uncertain. Any other pair has none."""
    reasons_by_side: tuple[Reason | None, Reason | None]
    other_people: tuple[list[int], list[int]]
    """For each side, which of its `other_faces` are somebody else and stand in the way of a match."""

    @property
    def outcome(self) -> Outcome:
        if self.doubts:
            return "uncertain"
        if self.reason is Reason.NOT_LIVE:
            return "not_live"
        return "unknown" if self.reason else "named"


def size_that_counts(*, must_show_one_person: bool) -> float:
    """A second face counts if it is more than so many times the size of the main one."""
    return _FAR_BEHIND if must_show_one_person else 1.0


def verdict_on(policy: Policy, decision: Decision, first: Side, second: Side) -> Verdict:
    """`decision` is on the score of the two main faces, without liveness."""
    other_people = _other_people(policy, decision, first, second), _other_people(policy, decision, second, first)
    obstacles = _obstacle(first, other_people[0]), _obstacle(second, other_people[1])
    if Reason.NOT_LIVE in obstacles and Reason.SEVERAL_PEOPLE not in obstacles:
        return Verdict(Reason.NOT_LIVE, (), obstacles, other_people)
    if any(obstacles):
        unsettled = [reason for reason in obstacles if reason and reason is not Reason.NOT_LIVE]
        return Verdict(unsettled[0], tuple(dict.fromkeys(unsettled)), obstacles, other_people)
    if decision.matches:
        return Verdict(None, (), (None, None), other_people)

    # A poor photo is the likeliest cause of a low or doubtful score, and the one that the user can mend.
    flaw = first.flaw or second.flaw
    doubts = decision.cautions
    if flaw and not doubts and _is_above_most_strangers(policy, decision):
        doubts = (flaw,)
    reason = flaw or next(iter(doubts), Reason.LOW_SCORE)
    return Verdict(reason, doubts, (first.flaw, second.flaw), other_people)


def resemble(policy: Policy, first: Floats, second: Floats) -> bool:
    """Whether two bare vectors score higher than two strangers are likely to."""
    return match(policy, first @ second, policy.traits_of_bare(first), policy.traits_of_bare(second), None)[0].resembles


def _obstacle(side: Side, other_people: list[int]) -> Reason | None:
    """What forbids a match, whatever the score."""
    if other_people:
        return Reason.SEVERAL_PEOPLE
    return side.liveness.reason if side.liveness else None


def _other_people(policy: Policy, decision: Decision, side: Side, opposite: Side) -> list[int]:
    """A stranger can hold up the owner's card. The owner with their own card, or its second portrait, is one person."""
    found = []
    for index, face in enumerate(side.other_faces):
        if resemble(policy, face, side.vector):
            continue
        resembles_the_opposite = resemble(policy, face, opposite.vector)
        if resembles_the_opposite and decision.resembles:
            continue
        # Otherwise the answer is no, whichever face was meant.
        if side.must_show_one_person or resembles_the_opposite or decision.resembles:
            found.append(index)
    return found


def _is_above_most_strangers(policy: Policy, decision: Decision) -> bool:
    if policy.rule.threshold is not None or decision.score_fmr is None:
        return False
    return decision.score_fmr < _UNCERTAIN_FOR_A_POOR_PHOTO
