"""A batch's statistics. Rates count scored pairs only, so an unusable photo is never a correct rejection."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from facesim.arrays import Integers
from facesim.batch.pairs import DIFFERENT, SAME, UNLABELLED
from facesim.batch.scoring import Scored
from facesim.evaluation.rates import Rate, Tradeoff, fold_accuracy, share_of

_FIXED_FMRS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)


@dataclass(frozen=True)
class OperatingPoint:
    fmr: float
    threshold: float
    fnmr: Rate


@dataclass(frozen=True)
class Summary:
    pairs: int
    scored: int
    matches: int
    uncertain: int
    labelled: int
    accuracy: Rate | None
    accuracy_of_all: Rate | None
    """The accuracy if every pair that could not be scored counts as wrong."""
    fmr: Rate | None
    fnmr: Rate | None
    tradeoff: Tradeoff | None
    operating_points: list[OperatingPoint]
    fold_accuracy: float | None

    @classmethod
    def of(cls, result: Scored, rows: Integers | None = None) -> "Summary":
        part = slice(None) if rows is None else rows
        scores = result.scores[part]
        labels = result.pairs.labels[part]
        matches = result.matches[part]
        usable = ~np.isnan(scores)
        same = usable & (labels == SAME)
        different = usable & (labels == DIFFERENT)
        right = (same & matches) | (different & ~matches)

        tradeoff = None
        operating_points = []
        if same.any() and different.any():
            tradeoff = Tradeoff.of(scores[same], scores[different])
            for fmr in _FIXED_FMRS:
                # A rate of 1 in n cannot be measured with fewer than n pairs of different people.
                if fmr * different.sum() >= 1:
                    threshold, missed = tradeoff.at_fmr(fmr)
                    operating_points.append(OperatingPoint(fmr, threshold, Rate.of(missed, int(same.sum()))))

        folds = result.pairs.folds if rows is None else None
        return cls(
            pairs=len(scores),
            scored=int(usable.sum()),
            matches=int(matches.sum()),
            uncertain=int(result.uncertain[part].sum()),
            labelled=int((labels != UNLABELLED).sum()),
            accuracy=share_of(right[same | different]),
            accuracy_of_all=share_of(right[labels != UNLABELLED]),
            fmr=share_of(matches[different]),
            fnmr=share_of(~matches[same]),
            tradeoff=tradeoff,
            operating_points=operating_points,
            fold_accuracy=fold_accuracy(scores, labels == SAME, folds) if folds else None,
        )

    @property
    def mismatches(self) -> int:
        return self.scored - self.matches - self.uncertain

    def as_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {key: getattr(self, key) for key in ("pairs", "scored", "matches", "uncertain")}
        if self.labelled:
            rates = {key: getattr(self, key) for key in ("accuracy", "accuracy_of_all", "fmr", "fnmr")}
            fields |= {key: rate.value if rate else None for key, rate in rates.items()}
            fields["eer"] = self.tradeoff.eer if self.tradeoff else None
            fields["auc"] = self.tradeoff.auc if self.tradeoff else None
        if self.fold_accuracy is not None:
            fields["ten_fold_accuracy"] = self.fold_accuracy
        return fields


def by_group(result: Scored) -> dict[str, Summary]:
    rows: dict[str, list[int]] = {}
    for row, group in enumerate(result.pairs.groups or []):
        rows.setdefault(group, []).append(row)
    return {group: Summary.of(result, np.array(rows[group])) for group in sorted(rows)}
