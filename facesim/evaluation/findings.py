"""All that a calibration has to tell, as figures, as tables and as a report."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from facesim.evaluation import charts, reports
from facesim.evaluation.calibration import Calibration, EqualFooting
from facesim.evaluation.conclusion import Conclusion
from facesim.evaluation.rates import Rate, percent
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.words import one_in

_RATES = (1e-1, 1e-2, 1e-3, 1e-4)
_BOTH_RATES = ("Strangers named", "Enrolled missed")


class Listing(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]


@dataclass(frozen=True)
class Findings:
    pack: str
    calibration: Calibration
    policy: Policy
    """The one in use."""
    asked: Rule
    others: dict[str, Calibration]
    """Other packs on the same photos, by name."""

    @cached_property
    def conclusion(self) -> Conclusion:
        return Conclusion.of(self.calibration, self.policy)

    @cached_property
    def _points(self) -> list[tuple[str, float, Rate, Rate | None]]:
        result, policies = self.calibration, {"now": self.policy}
        if result.curve:
            rules = ({"asked": self.asked} if self.asked else {}) | {one_in(rate): Rule(fmr=rate) for rate in _RATES}
            policies |= {title: result.policy(rule) for title, rule in rules.items()}
        return [(title, one.threshold(result.people).cosine, *result.rates(one)) for title, one in policies.items()]

    @cached_property
    def _groups(self) -> dict[str, tuple[int, Rate, Rate | None]]:
        return self.calibration.rates_by_group(self._policy_for_groups)

    @property
    def _policy_for_groups(self) -> Policy:
        """A rate that is asked for counts, where the pack can keep one."""
        if self.asked.threshold is not None or (self.asked and self.policy.curve):
            return replace(self.policy, rule=self.asked)
        return self.calibration.policy(self.asked) if self.asked and self.calibration.curve else self.policy

    @cached_property
    def _comparison(self) -> list[tuple[float, str, EqualFooting]]:
        """Only at the rates that so many people can show."""
        packs = {self.pack: self.calibration} | self.others if self.others else {}
        shares = {
            _RATES[0],
            *(rate for rate in (*_RATES, self.asked.fmr) if rate and rate * self.calibration.people >= 1),
        }
        return [
            (share, name, one.at_strangers(share))
            for share in sorted(shares, reverse=True)
            for name, one in packs.items()
        ]

    def as_json(self) -> dict[str, Any]:
        result = self.calibration
        return {key: getattr(result, key) for key in ("people", "photos", "measures", "notes")} | {
            "promise": self.conclusion.promise,
            "should_apply": self.conclusion.should_apply,
            "mix_ups": [mix_up.description for mix_up in result.mix_ups],
            "points": [{"rule": title, "threshold": cosine} | _both(*rates) for title, cosine, *rates in self._points],
            "groups": {name: {"people": people} | _both(*rates) for name, (people, *rates) in self._groups.items()},
            "comparison": [
                {"strangers": share, "pack": name, "threshold": one.cosine} | _both(one.named, one.missed)
                for share, name, one in self._comparison
            ],
            "det": [
                {"pack": name} | point.as_json()
                for name, one in ({self.pack: result} | self.others).items()
                for point in one.rows
            ],
        }

    def listings(self) -> list[Listing]:
        groups = [(name or "(empty)", *own) for name, own in self._groups.items()]
        compared = [
            (one_in(share), name, f"{one.cosine:.3f}", one.named, one.missed) for share, name, one in self._comparison
        ]
        rule = "as it is now" if self._policy_for_groups is self.policy else "as asked"
        listings = [
            Listing(
                "Now, and at each rate once this is applied",
                ("Rule", "Threshold", *_BOTH_RATES),
                [(title, f"{cosine:.3f}", *rates) for title, cosine, *rates in self._points],
            ),
            Listing(
                f"By group, each against everybody, {rule}",
                ("Group", "People", *_BOTH_RATES),
                list(groups),
            ),
            Listing(
                "Each pack at the fixed threshold that names as many of these strangers",
                ("At most", "Pack", "Threshold", *_BOTH_RATES),
                list(compared),
            ),
            Listing(
                "Similarity measures on the raw embeddings",
                ("Measure", "Equal error rate"),
                [(name, percent(eer)) for name, eer in self.calibration.measures.items()],
            ),
        ]
        return [listing for listing in listings if listing.rows]

    def report(self, source: str) -> bytes:
        result = self.calibration
        series = [("Different people", "different", result.different), ("Same person", "same", result.same)]
        curves = {
            "DET": {name: one.tradeoff for name, one in ({self.pack: result} | self.others).items()},
            "DET by group": {group or "(empty)": result.tradeoff_of(group) for group in result.groups},
        }
        known = {title: {name: curve for name, curve in own.items() if curve} for title, own in curves.items()}
        drawn = [charts.det(own, title) for title, own in known.items() if own]
        drawn.append(charts.distribution(series, self.conclusion.now.cosine))
        return reports.render("evaluation/report.html", source=source, findings=self, charts=drawn)


def _both(named: Rate | None, missed: Rate | None) -> dict[str, Any]:
    return {"strangers_named": named and vars(named), "missed": missed and vars(missed)}
