"""Interpreting a calibration: whether the promised error rate holds, and whether to apply the calibration."""

from dataclasses import dataclass
from typing import Literal

from facesim.evaluation.calibration import Calibration
from facesim.evaluation.rates import Rate
from facesim.matching.policy import Policy
from facesim.matching.thresholds import DEFAULT_FMR, Rule
from facesim.words import counted, one_in

Promise = Literal["kept", "not_disproved", "broken", "clouded", "none"]
# Thresholds that are closer than this decide alike.
_SAME_COSINE = 0.002
_MANY_MISSED = 0.25
_PAIRS_NAMED = 3


@dataclass(frozen=True)
class Outcomes:
    """What one policy does to the people who were measured."""

    cosine: float
    promised: float | None
    named: Rate
    missed: Rate | None
    mean_threshold: float
    """The mean threshold with each face's offset. A calibration can move it although `cosine` stays."""

    @classmethod
    def of(cls, calibration: Calibration, policy: Policy) -> "Outcomes":
        threshold = policy.threshold(calibration.people)
        # A fixed threshold's rate is only an estimate of its effect, and not a promise.
        promised = None if threshold.basis == "fixed" else threshold.fmr
        return cls(threshold.cosine, promised, *calibration.rates(policy), calibration.mean_threshold(policy))


@dataclass(frozen=True)
class Conclusion:
    calibration: Calibration
    now: Outcomes
    named_apart_from_mix_ups: Rate | None
    rule: Rule
    """The error rate to decide by with the calibration. A fixed threshold would ignore it."""
    applied: Outcomes | None
    """None if there is no curve to apply."""
    confused: list[tuple[int, int]]
    """The pairs of people who are taken for each other now."""

    @classmethod
    def of(cls, calibration: Calibration, policy: Policy) -> "Conclusion":
        """Compare the `policy` in use with the one that the calibration would give."""
        rule = Rule(fmr=policy.rule.fmr or DEFAULT_FMR)
        applied = Outcomes.of(calibration, calibration.policy(rule)) if calibration.curve else None
        return cls(
            calibration=calibration,
            now=Outcomes.of(calibration, policy),
            named_apart_from_mix_ups=calibration.named_apart_from_mix_ups(policy),
            rule=rule,
            applied=applied,
            confused=calibration.confused_pairs(policy),
        )

    @property
    def promise(self) -> Promise:
        promised = self.now.promised
        named = self.now.named
        clear = self.named_apart_from_mix_ups
        if self.calibration.mix_ups and named.value > max(promised or 0, clear.value if clear else 0):
            return "clouded"
        if promised is None:
            return "none"
        # Two people who are taken for each other are two errors, but only one piece of evidence.
        if Rate.of(named.value, self.calibration.people // 2).low > promised:
            return "broken"
        return "kept" if named.high <= promised else "not_disproved"

    @property
    def changes_the_threshold(self) -> bool:
        return self.applied is not None and abs(self.applied.mean_threshold - self.now.mean_threshold) >= _SAME_COSINE

    @property
    def stops_strangers(self) -> bool:
        """Whether applying it would stop at least half of the strangers who are named now, or keep the promise."""
        if self.applied is None or self.applied.named.value >= self.now.named.value:
            return False
        return self.applied.named.value <= max(self.now.named.value / 2, self.applied.promised or 0)

    @property
    def should_apply(self) -> bool:
        if self.applied is None or self.promise == "clouded" or not self.changes_the_threshold:
            return False
        if self.applied.mean_threshold > self.now.mean_threshold:
            names_too_many = self.now.named.value > (self.applied.promised or 0)
            return self.stops_strangers and (self.promise == "broken" or (self.promise == "none" and names_too_many))
        # A looser threshold is worth having only if fewer people are missed, and strangers stay within the promise.
        before = self.now.missed
        after = self.applied.missed
        finds_more = before is not None and after is not None and after.value < before.value
        return finds_more and self.applied.named.value <= (self.applied.promised or 0)

    @property
    def headline(self) -> str:
        headlines = {
            "kept": "The chosen error rate holds for these people",
            "not_disproved": "There are too few people to tell",
            "broken": "The chosen error rate does not hold for these people",
            "clouded": f"Sort out {counted(len(self.calibration.mix_ups), 'mix-up')} first",
            "none": "A fixed threshold does not keep to an error rate",
        }
        headline = headlines[self.promise]
        return f"{headline}, but many enrolled people are missed" if self.misses_many else headline

    @property
    def misses_many(self) -> bool:
        """Whether the promise holds, but at the cost of missing many enrolled people."""
        if self.promise not in ("kept", "not_disproved") or self.now.missed is None:
            return False
        return bool(self.now.missed.value > _MANY_MISSED)

    @property
    def evidence(self) -> str:
        named = self.now.named
        people = self.calibration.people
        clear = self.named_apart_from_mix_ups
        seen = f"Each of the {people:,} people was tested as a stranger, and {_how_many(named)} got a wrong name."
        promised = f" The chosen rate is {one_in(self.now.promised)}." if self.now.promised else ""
        if self.promise == "clouded":
            rest = f" Of the people without a mix-up, {_how_many(clear)} got a wrong name." if clear else ""
            return f"{seen}{promised} A person under two names, or a misfiled photo, is counted as such an error.{rest}"
        if self.promise == "not_disproved":
            return f"{seen}{promised} More people are needed to confirm that rate or to disprove it.{self._pairs}"
        return f"{seen}{promised}{self._pairs}"

    @property
    def _pairs(self) -> str:
        names = self.calibration.names
        if not self.confused or not names:
            return ""
        listed = "; ".join(f"{names[first]} and {names[second]}" for first, second in self.confused[:_PAIRS_NAMED])
        more = len(self.confused) - _PAIRS_NAMED
        if more > 0:
            listed += f"; and {more:,} more"
        return f" Taken for each other: {listed}."

    @property
    def advice(self) -> str:
        if self.applied is None:
            return "There is nothing to apply."
        if self.promise == "clouded":
            return "Do not apply this calibration yet. Sort out the mix-ups, and measure again."
        if self.promise == "broken" and not self.should_apply:
            return (
                "Do not apply this calibration: the model can hardly tell these people apart, and it would not help. "
                "Keep both of each pair enrolled, so that a doubtful face is uncertain, or check them in another way."
            )
        if not self.changes_the_threshold:
            return "There is no need to apply this calibration. It would leave the threshold as it is."
        start = "Apply this calibration." if self.should_apply else "There is no need to apply this calibration."
        direction = "stricter" if self.applied.mean_threshold > self.now.mean_threshold else "less strict"
        return f"{start} It would make facesim {direction}. {self._effect_on_misses(self.applied)}"

    def _effect_on_misses(self, applied: Outcomes) -> str:
        if self.now.missed is None or applied.missed is None:
            return "What that costs in missed people is unknown, because nobody has two photos."
        before = _how_many(self.now.missed)
        after = _how_many(applied.missed)
        if before == after:
            return f"Enrolled people would be missed as often as now: {before}."
        return f"Enrolled people missed would go from {before} to {after}."


def _how_many(rate: Rate) -> str:
    return one_in(rate.value) if rate.value else "none"
