"""The promise: how often strangers are named as the gallery grows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.faces import People, lfw, orl, without_repeats
from benchmarks.measuring import table
from benchmarks.populations import identified
from facesim.evaluation.rates import Rate, percent
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from scripts.halves import is_fitted_person
from tests.support import assets
from tests.support.made_up import SFACE

SIZES = (10, 100, 1000, 3000)
RULES = {"Asked 1 in 100": {"fmr": 0.01}, "Asked 1 in 1,000": {"fmr": 0.001}, "Fixed 0.363": {"threshold": 0.363}}
PLOT = assets.ROOT / "docs" / "images" / "strangers.svg"


@dataclass
class Tally:
    """Photos of one person err together, so each person counts once, however often they were tried."""

    outcomes: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))

    @property
    def rate(self) -> Rate:
        return Rate.of(float(np.mean([np.mean(own) for own in self.outcomes.values()])), len(self.outcomes))


def _policy(asked: dict[str, float]) -> Policy:
    return SFACE.policy(Rule(**asked))


def _draws(people: People, size: int, at_least: int, at_most: int, draws: int) -> Iterator[tuple[People, People]]:
    """The enrolled, and everybody else."""
    fit, chance = [name for name, own in people.items() if len(own) >= at_least], np.random.default_rng(size)
    for _ in range(draws):
        enrolled = {name: people[name][:at_most] for name in chance.choice(fit, size, replace=False).tolist()}
        yield enrolled, {name: own for name, own in people.items() if name not in enrolled}


def _named(people: People, size: int, at_least: int, at_most: int, draws: int) -> dict[str, Rate]:
    tallies = {rule: Tally() for rule in RULES}
    for draw, (enrolled, others) in enumerate(_draws(people, size, at_least, at_most, draws)):
        probes = [own[draw % len(own)] for own in others.values()]
        for rule, asked in RULES.items():
            decisions = identified(_policy(asked), list(enrolled.values()), probes)[1]
            for name, is_named in zip(others, decisions.matches.tolist(), strict=True):
                tallies[rule].outcomes[name].append(is_named)
    return {rule: tally.rate for rule, tally in tallies.items()}


def _plot(rates: dict[int, dict[str, Rate]]) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for rule, colour in zip(RULES, ("#2563eb", "#0f766e", "#dc2626"), strict=True):
        axes.plot(SIZES, [100 * rates[size][rule].value for size in SIZES], "o-", color=colour, label=rule)
        if asked := RULES[rule].get("fmr"):
            axes.axhline(100 * asked, color=colour, linestyle=":")
    axes.set(xscale="log", yscale="log", xlabel="People enrolled", ylabel="Strangers given a name")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.yaxis.set_major_formatter("{x:g} %")
    axes.legend(frameon=False, reverse=True)
    with rc_context({"svg.hashsalt": "facesim", "svg.fonttype": "none"}):
        figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def run(scratch: Path) -> None:
    def row(faces: str, people: People, size: int, photos: tuple[int, int], draws: int) -> list[object]:
        rates = _named(without_repeats(people), size, *photos, draws)
        if photos == (1, 1) and faces != "ORL":
            single[size] = rates
        with_repeats = percent(_named(people, size, *photos, draws)["Asked 1 in 1,000"].value)
        each = photos[1] if photos[0] == 1 else "{}-{}".format(*photos)
        loose, usual, fixed = rates.values()
        return [f"{faces}, {size:,} x {each}", percent(loose.value), usual, with_repeats, percent(fixed.value)]

    single: dict[int, dict[str, Rate]] = {}
    half = {name: own for name, own in lfw().items() if not is_fitted_person(name)}
    rows = [row("LFW", half, size, (1, 1), 40) for size in SIZES[:3]]
    rows += [row("All of LFW", lfw(), SIZES[3], (1, 1), 40)]
    rows += [row("LFW", half, size, (2, 14), 40) for size in (10, 100, 700)]
    rows += [row("ORL", orl(), 20, (1, photos), 200) for photos in (1, 5)]
    headings = ["People x photos", "Asked 1 in 100", "Asked 1 in 1,000", "With repeats", "Fixed 0.363"]
    table(headings, rows, published_as="strangers")
    _plot(single)
