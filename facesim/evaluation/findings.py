"""Presenting a calibration as JSON, as tables and as a report."""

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
_BOTH_RATES = ("Strangers accepted", "Members missed")


class Listing(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]


@dataclass(frozen=True)
class Findings:
    pack: str
    calibration: Calibration
    policy: Policy
    """The policy in use."""
    asked: Rule
    others: dict[str, Calibration]
    """Other packs on the same photos, by name."""

    @cached_property
    def conclusion(self) -> Conclusion:
        return Conclusion.of(self.calibration, self.policy)

    @cached_property
    def _points(self) -> list[tuple[str, float, Rate, Rate | None]]:
        """The title, the threshold and both rates of the policy in use, and then of each rule under the calibration."""
        result = self.calibration
        policies = {"now": self.policy}
        if result.curve:
            if self.asked:
                policies["asked"] = result.policy(self.asked)
            for rate in _RATES:
                policies[one_in(rate)] = result.policy(Rule(fmr=rate))
        return [
            (title, policy.threshold(result.people).cosine, *result.rates(policy)) for title, policy in policies.items()
        ]

    @property
    def _by_pack(self) -> dict[str, Calibration]:
        return {self.pack: self.calibration} | self.others

    @cached_property
    def _groups(self) -> dict[str, tuple[int, Rate, Rate | None]]:
        return self.calibration.rates_by_group(self._policy_for_groups)

    @property
    def _policy_for_groups(self) -> Policy:
        """The policy with the rule that was asked for, if a curve can support that rule, or else the one in use."""
        if self.asked.threshold is not None or (self.asked and self.policy.curve):
            return replace(self.policy, rule=self.asked)
        if self.asked and self.calibration.curve:
            return self.calibration.policy(self.asked)
        return self.policy

    @cached_property
    def _comparison(self) -> list[tuple[float, str, EqualFooting]]:
        """Each pack at equal shares of strangers named, down to the lowest that this many people can measure."""
        if not self.others:
            return []
        shares = {_RATES[0]}
        for rate in (*_RATES, self.asked.fmr):
            if rate and rate * self.calibration.people >= 1:
                shares.add(rate)
        return [
            (share, name, calibration.at_strangers(share))
            for share in sorted(shares, reverse=True)
            for name, calibration in self._by_pack.items()
        ]

    def as_json(self) -> dict[str, Any]:
        result = self.calibration
        return {
            "people": result.people,
            "photos": result.photos,
            "measures": result.measures,
            "notes": result.notes,
            "promise": self.conclusion.promise,
            "should_apply": self.conclusion.should_apply,
            "mix_ups": [mix_up.description for mix_up in result.mix_ups],
            "points": [
                {"rule": title, "threshold": cosine} | _rates_json(*rates) for title, cosine, *rates in self._points
            ],
            "groups": {
                name: {"people": people} | _rates_json(*rates) for name, (people, *rates) in self._groups.items()
            },
            "comparison": [
                {"strangers": share, "pack": name, "threshold": footing.cosine}
                | _rates_json(footing.named, footing.missed)
                for share, name, footing in self._comparison
            ],
            "det": [
                {"pack": name} | point.as_json()
                for name, calibration in self._by_pack.items()
                for point in calibration.rows
            ],
        }

    def listings(self) -> list[Listing]:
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
                [(name or "(empty)", *figures) for name, figures in self._groups.items()],
            ),
            Listing(
                "Each pack at the fixed threshold that names as many of these strangers",
                ("At most", "Pack", "Threshold", *_BOTH_RATES),
                [
                    (one_in(share), name, f"{footing.cosine:.3f}", footing.named, footing.missed)
                    for share, name, footing in self._comparison
                ],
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
            "DET": {name: calibration.tradeoff for name, calibration in self._by_pack.items()},
            "DET by group": {group or "(empty)": result.tradeoff_of(group) for group in result.groups},
        }
        drawn = []
        for title, tradeoffs in curves.items():
            measured = {name: tradeoff for name, tradeoff in tradeoffs.items() if tradeoff}
            if measured:
                drawn.append(charts.det(measured, title))
        drawn.append(charts.distribution(series, self.conclusion.now.cosine))
        return reports.render("evaluation/report.html", source=source, findings=self, charts=drawn)


def _rates_json(named: Rate | None, missed: Rate | None) -> dict[str, Any]:
    return {"strangers_named": vars(named) if named else None, "missed": vars(missed) if missed else None}
