"""The geometry of the reports' charts. The template draws them as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Doubles
from facesim.evaluation.rates import Tradeoff, histogram, percent

WIDTH = 400
HEIGHT = 230
_COLOURS = 8
_MIN_FOR_AN_AREA = 20
_MARK_HEIGHT = 0.12


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    @classmethod
    def of_rates(cls, title: str, rates: Doubles) -> "Axis":
        smallest = rates[rates > 1e-12].min(initial=1)
        decades = max(int(np.ceil(-np.log10(smallest))), 2)
        ticks = {10.0**-n: percent(10.0**-n) for n in range(decades + 1)}
        return cls(title, 10.0**-decades, 1, ticks, logarithmic=True)

    def share(self, values: ArrayLike) -> Doubles:
        """Return each value's position along the axis, from 0 to 1."""
        scale = np.log10 if self.logarithmic else np.asarray
        start = scale(self.low)
        length = scale(self.high) - start
        shares: Doubles = (scale(np.clip(values, self.low, self.high)) - start) / length
        return shares


@dataclass(frozen=True)
class Line:
    name: str
    style: str
    points: str


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[Line] = field(default_factory=list)

    def draw(self, name: str, style: str, xs: ArrayLike, ys: ArrayLike) -> "Chart":
        # Adding zero turns -0.0 into 0.0.
        points = np.column_stack([self.x.share(xs) * WIDTH, (1 - self.y.share(ys)) * HEIGHT]).round() + 0.0
        # A million thresholds fall on a few hundred pixels.
        points = points[np.diff(points, axis=0, prepend=np.nan).any(axis=1)]
        self.lines.append(Line(name, style, " ".join(f"{x:g},{y:g}" for x, y in points.tolist())))
        return self


def distribution(series: Sequence[tuple[str, str, Doubles]], threshold: float) -> Chart:
    """Draw a histogram for each of the `series`, which are a name, a style and scores."""
    lowest = min(threshold, *(scores.min(initial=0) for _, _, scores in series))
    low = min(np.floor(lowest * 5) / 5, -0.2)
    edges = np.append(histogram(np.empty(0), low)[0], 1)
    # A few scores would each be a large share of their series, and flatten the others. They are marked on the axis.
    fewest = min(_MIN_FOR_AN_AREA, max(len(scores) for _, _, scores in series) / 3)
    shares = [histogram(scores if len(scores) >= fewest else scores[:0], low)[1] for _, _, scores in series]
    top = np.ceil(max(max(share.max() for share in shares), 0.01) * 25) / 25
    x_ticks = {tick: f"{tick + 0:.1f}" for tick in np.arange(low, 1.01, 0.2).round(1).tolist()}
    y_ticks = {tick: percent(tick) for tick in (0, top / 2, top)}
    chart = Chart("Scores", Axis("Score (cosine)", low, 1, x_ticks), Axis("Share of pairs", 0, top, y_ticks))
    for (name, style, scores), share in zip(series, shares, strict=True):
        if 0 < len(scores) < fewest:
            heights = np.tile([0, top * _MARK_HEIGHT, 0], len(scores))
            chart.draw(name, f"marks {style}", np.repeat(np.sort(scores), 3), heights)
        elif len(scores):
            chart.draw(name, f"area {style}", np.repeat(edges, 2), [0, *np.repeat(share, 2), 0])
    return chart.draw("Threshold", "rule", [threshold] * 2, [0, top])


def roc(tradeoff: Tradeoff) -> Chart:
    y = Axis("Same-person pairs accepted", 0, 1, {tick: percent(tick) for tick in (0, 0.25, 0.5, 0.75, 1)})
    chart = Chart("ROC", Axis.of_rates("False match rate", tradeoff.fmr), y)
    return chart.draw("", "curve", tradeoff.fmr, 1 - tradeoff.fnmr)


def det(tradeoffs: Mapping[str, Tradeoff], title: str = "DET") -> Chart:
    """Draw a DET curve for each tradeoff, under its name."""
    all_fmrs = np.concatenate([tradeoff.fmr for tradeoff in tradeoffs.values()])
    all_fnmrs = np.concatenate([tradeoff.fnmr for tradeoff in tradeoffs.values()])
    chart = Chart(title, Axis.of_rates("False match rate", all_fmrs), Axis.of_rates("False non-match rate", all_fnmrs))
    for index, (name, tradeoff) in enumerate(tradeoffs.items()):
        colour = index % _COLOURS
        style = f"curve{colour}" if colour else "curve"
        chart.draw(name, style, tradeoff.fmr, tradeoff.fnmr)
    return chart
