"""How often the right person is missed: measured on labelled vectors, or looked up in a pack's own measurements."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from facesim.arrays import Doubles, Floats, Integers
from facesim.evaluation.labelled import Labelled
from facesim.evaluation.rates import Rate, rate_per_person
from facesim.matching.comparisons import COHORT_SIZE, Cohort
from facesim.matching.decision import match
from facesim.matching.policy import Policy
from facesim.matching.vectors import highest, row_scores

ENOUGH_MEMBERS = 30
"""With fewer people who have two photos, a miss rate says too little."""


@dataclass(frozen=True)
class GenuineTrials:
    """Photos that are each compared with their own person. They can be decided under any policy."""

    scores: Floats
    probes: Floats
    probe_norms: Doubles
    references: Floats
    reference_norms: Doubles
    cohort: Cohort | None
    owners: Integers

    @classmethod
    def of_pairs(cls, known: Labelled, norms: Doubles) -> "GenuineTrials":
        """Compare each later photo of a person with their first."""
        first_rows = known.starts[known.owners]
        rows = np.flatnonzero(first_rows != np.arange(len(known.owners)))
        probes = known.vectors[rows]
        references = known.vectors[first_rows[rows]]
        scores = row_scores(probes, references)
        return cls(scores, probes, norms[rows], references, norms[first_rows[rows]], None, known.owners[rows])

    @classmethod
    def of_searches(cls, known: Labelled, norms: Doubles, gallery_size: int) -> "GenuineTrials":
        """Search for each photo among everybody, with that photo left out of its person's template."""
        genuine = known.genuine_scores()
        rows = np.flatnonzero(~np.isnan(genuine))
        cohort_size = min(COHORT_SIZE, known.people - 1)
        others = [highest(scores, cohort_size) for _, scores in known.scores_against_others(rows)]
        cohort = replace(Cohort.of(np.concatenate(others), known.people), gallery_size=gallery_size)
        owners = known.owners[rows]
        mean_norms = np.bincount(known.owners, norms) / known.counts
        references = known.templates[owners]
        return cls(genuine[rows], known.vectors[rows], norms[rows], references, mean_norms[owners], cohort, owners)

    @property
    def people(self) -> int:
        return len(np.unique(self.owners))

    def missed(self, policy: Policy) -> Rate:
        probes = policy.traits(self.probes, self.probe_norms, False)
        references = policy.traits(self.references, self.reference_norms, False)
        found = match(policy, self.scores, probes, references, self.cohort).matches
        return rate_per_person(~found, self.owners)


@dataclass(frozen=True)
class MissTable:
    """The share of members that a pack missed on a public collection, with one enrolled photo each."""

    measured_on: str
    cosines: tuple[float, ...]
    """The usual thresholds that were tried, rising."""
    fixed: tuple[float, ...]
    """The share missed at each of them as a fixed threshold."""
    gallery_sizes: tuple[int, ...]
    by_rate: tuple[tuple[float, ...], ...]
    """For each gallery size, the share missed under the false match rate that gives each threshold."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "MissTable":
        return cls(
            measured_on=fields["measured_on"],
            cosines=tuple(fields["cosines"]),
            fixed=tuple(fields["fixed"]),
            gallery_sizes=tuple(fields["gallery_sizes"]),
            by_rate=tuple(map(tuple, fields["by_rate"])),
        )

    def missed(self, cosine: float, people: int, *, is_fixed: bool) -> float:
        """Interpolate between the thresholds and the gallery sizes that were measured."""
        if is_fixed:
            return float(np.interp(cosine, self.cosines, self.fixed))
        by_size = [np.interp(cosine, self.cosines, shares) for shares in self.by_rate]
        return float(np.interp(np.log(max(people, 1)), np.log(self.gallery_sizes), by_size))
