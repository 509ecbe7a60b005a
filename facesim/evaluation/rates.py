"""Error rates of labelled scores. A score at the threshold is a match."""

import math
from dataclasses import dataclass

import numpy as np

from facesim.arrays import Doubles, Flags, Integers

_Z_95 = 1.959964
_BIN = 0.025


@dataclass(frozen=True)
class Rate:
    """A share, with its 95 % Wilson interval."""

    value: float
    """The measured share, from 0 to 1."""
    low: float
    """The lower end of the interval."""
    high: float
    """The upper end of the interval."""

    @classmethod
    def of(cls, share: float, trials: int) -> "Rate":
        spread = _Z_95**2 / trials
        middle = (share + spread / 2) / (1 + spread)
        half = math.sqrt(max(spread * share * (1 - share) + spread**2 / 4, 0)) / (1 + spread)
        return cls(share, min(max(middle - half, 0.0), share), max(min(middle + half, 1.0), share))

    def __str__(self) -> str:
        return f"{percent(self.value)} ({percent(self.low)} to {percent(self.high)})"


def percent(share: float) -> str:
    digits = 4 if share > 0.9 else 3
    number = np.format_float_positional(100 * share, precision=digits, fractional=False, trim="-")
    return f"{number} %"


def histogram(scores: Doubles, low: float = -0.4) -> tuple[Doubles, Doubles]:
    """Return the left edge of each bin from `low` to 1, and its share of the scores."""
    counts, edges = np.histogram(scores.clip(low, 1), round((1 - low) / _BIN), (low, 1))
    return edges[:-1], counts / max(len(scores), 1)


def share_of(flags: Flags) -> Rate | None:
    return Rate.of(float(flags.mean()), len(flags)) if len(flags) else None


def rate_per_person(errors: Flags, owners: Integers) -> Rate:
    """Return the error rate with each person counted once, because the errors of one person's photos are correlated."""
    photos = np.bincount(owners)
    shares = np.bincount(owners, errors)[photos > 0] / photos[photos > 0]
    return Rate.of(float(shares.mean()), len(shares))


@dataclass(frozen=True)
class Tradeoff:
    """Both error rates at every threshold that changes one, from the strictest to the loosest."""

    thresholds: Doubles
    fmr: Doubles
    fnmr: Doubles

    @classmethod
    def of(cls, same: Doubles, different: Doubles) -> "Tradeoff":
        thresholds = np.concatenate([[np.inf], np.unique(np.concatenate([same, different]))[::-1]])
        fmr = 1 - np.searchsorted(np.sort(different), thresholds) / len(different)
        fnmr = np.searchsorted(np.sort(same), thresholds) / len(same)
        return cls(thresholds, fmr, fnmr)

    @property
    def auc(self) -> float:
        return float(np.trapezoid(1 - self.fnmr, self.fmr))

    @property
    def eer(self) -> float:
        """The equal error rate, interpolated between the thresholds on either side of the crossing."""
        return float(np.interp(0, self.fmr - self.fnmr, self.fmr))

    def outline(self) -> tuple[Doubles, Doubles]:
        """Return both rates at 200 points, evenly spread over a logarithmic false match rate."""
        rates = np.geomspace(self.fmr[self.fmr > 0].min(), 1, 200)
        return rates, self.fnmr[np.searchsorted(self.fmr, rates + 1e-12, side="right") - 1]

    def points(self) -> list[tuple[float, float, float]]:
        """Return the threshold and both rates at the points of the `outline`, the strictest first."""
        rates, _ = self.outline()
        rows = np.unique(np.searchsorted(self.fmr, rates + 1e-12, side="right") - 1)
        return list(zip(self.thresholds[rows].tolist(), self.fmr[rows].tolist(), self.fnmr[rows].tolist(), strict=True))

    def at_fmr(self, rate: float) -> tuple[float, float]:
        """Return the loosest threshold whose false match rate is at most `rate`, and the false non-match rate there."""
        row = int(np.searchsorted(self.fmr, rate + 1e-12, side="right")) - 1
        return float(self.thresholds[row]), float(self.fnmr[row])


def fold_accuracy(scores: Doubles, same: Flags, folds: int) -> float:
    """Return the accuracy by LFW's protocol, which judges each fold at the best threshold of the others.

    A pair without a score counts as wrong.
    """
    fold_of = np.arange(len(scores)) * folds // len(scores)
    scored = ~np.isnan(scores)
    right = np.zeros(len(scores), bool)
    for fold in range(folds):
        train = scored & (fold_of != fold)
        test = scored & (fold_of == fold)
        genuine = np.sort(scores[train & same])
        impostor = np.sort(scores[train & ~same])
        edges = np.concatenate([[-1], np.unique(scores[train]), [1]])
        cuts = (edges[1:] + edges[:-1]) / 2
        best = cuts[np.argmin(np.searchsorted(genuine, cuts) - np.searchsorted(impostor, cuts))]
        right[test] = (scores[test] >= best) == same[test]
    return float(right.mean())
