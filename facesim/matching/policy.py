"""How strictly to decide."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Floats
from facesim.errors import InvalidInputError
from facesim.matching.comparisons import NO_DISTORTIONS, Traits
from facesim.matching.offset_parameters import OffsetParameters
from facesim.matching.thresholds import DEFAULT_FMR, Curve, Rule, Threshold, comparison_rate, fisher_z

_SFACE_OFFSETS = OffsetParameters()


@dataclass(frozen=True)
class ImpostorModel:
    """Predicts how high strangers score against a face, from clusters of faces that the embedder finds alike.

    It is fitted without labels, and each of its vectors is the mean of a hundred faces or more.
    """

    cluster_means: tuple[tuple[float, ...], ...]
    """They are not normalised: the closer together a cluster's faces lie, the longer its mean."""
    usual_impostor_score: float
    """The pack's curve holds for faces up to this expected impostor score."""
    usual_norm: float
    """The length of a clear photo's raw embedding. Blur, noise and covers all shorten it."""
    clarity_gain: float | None = 1.0
    """Brings that shortening to SFace's. It is None for an embedder whose lengths say nothing."""
    lens_shifts: tuple[tuple[float, ...], ...] = ()
    """Unit vectors: the directions in which a fisheye lens moves a face's vector, from each side of its picture."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ImpostorModel":
        matrices: dict[str, Any] = {
            "cluster_means": tuple(map(tuple, fields["cluster_means"])),
            "lens_shifts": tuple(map(tuple, fields.get("lens_shifts", ()))),
        }
        return cls(**fields | matrices)

    def expected_score(self, vectors: Floats) -> Floats:
        """Each vector's mean score against the strangers of the cluster that is most like it."""
        # BLAS would wake its own threads for this, and they would fight the embedder for the cores.
        expected: Floats = np.einsum("...i,ji->...j", vectors, self._matrix).max(axis=-1)
        return expected

    def distortions(self, vectors: Floats) -> Floats:
        """How far each vector lies along each of the `lens_shifts`."""
        if not self.lens_shifts:
            return NO_DISTORTIONS
        along: Floats = np.einsum("...i,ji->...j", vectors, self._lens_matrix)
        return along.clip(min=0)

    @cached_property
    def _lens_matrix(self) -> Floats:
        return np.array(self.lens_shifts, np.float32)

    @cached_property
    def _matrix(self) -> Floats:
        return np.array(self.cluster_means, np.float32)


@dataclass(frozen=True)
class Policy:
    """A rule, with what it takes to turn that into a cosine."""

    rule: Rule
    pack_curve: Curve | None = None
    calibration: Curve | None = None
    """A curve that was fitted to the gallery's own people. It comes before the pack's."""
    publishers_cosine: float | None = None
    """Serves where there is neither a curve nor a fixed threshold."""
    impostor_model: ImpostorModel | None = None
    floor: float = -1.0
    """A cosine that a score must reach as well, whatever the rule."""
    offsets: OffsetParameters = _SFACE_OFFSETS

    @classmethod
    def fixed(cls, cosine: float) -> "Policy":
        return cls(Rule(threshold=cosine))

    @property
    def curve(self) -> Curve | None:
        return self.calibration or self.pack_curve

    @property
    def scale(self) -> float:
        """The `scale` of the pack's curve, or else of the calibration."""
        curve = self.pack_curve or self.calibration
        return curve.scale if curve else 1.0

    @property
    def reach(self) -> float:
        """The `reach` of the pack's curve, or else of the calibration."""
        curve = self.pack_curve or self.calibration
        return curve.reach if curve else 1.0

    def threshold(self, people: int) -> Threshold:
        """The threshold for ordinary faces, before any offset."""
        if self.curve:
            found = Threshold.following(self.rule, self.curve, people, calibrated=self.calibration is not None)
            whom = self.curve.measured_on or "the people whom it was calibrated on"
            return found if self.impostor_model else replace(found, only_among=whom)
        if self.rule.threshold is not None:
            return Threshold(self.rule.threshold, None, people, "fixed")
        if self.publishers_cosine is None:
            raise InvalidInputError("Without a curve, it takes a fixed threshold to decide.")
        return Threshold(self.publishers_cosine, None, people, "publisher")

    def shared_by(self, attempts: int) -> "Policy":
        """The policy for each of so many attempts, so that together they keep to the rate."""
        if attempts == 1 or self.curve is None or self.rule.threshold is not None:
            return self
        return replace(self, rule=Rule(fmr=(self.rule.fmr or DEFAULT_FMR) / attempts))

    def no_looser_than(self, other: "Policy") -> "Policy":
        """The policy that names a face only if both would. They differ in their rule alone."""
        own = self.threshold(1)
        theirs = other.threshold(1)
        if own.basis == "fixed":
            return replace(other, floor=own.cosine)
        if theirs.basis == "fixed":
            return replace(self, floor=theirs.cosine)
        return self if own.cosine > theirs.cosine else other

    def raised_by_calibration(self, people: int) -> float:
        """How far the calibration lies above the pack's curve, in Fisher z."""
        if self.calibration is None or self.pack_curve is None:
            return 0
        rate = comparison_rate(self.rule.fmr or DEFAULT_FMR, people)
        calibrated = fisher_z(self.calibration.cosine_at(rate))
        usual = fisher_z(self.pack_curve.cosine_at(rate))
        return max(calibrated - usual, 0)

    def traits(self, vectors: Floats, norms: ArrayLike, obscured: ArrayLike) -> Traits:
        """Describe one face or template, or a matrix of them. `norms` are the lengths of their raw embeddings."""
        model = self.impostor_model
        if model is None:
            return Traits(0.0, np.nan, obscured, NO_DISTORTIONS)
        excess = model.expected_score(vectors) - model.usual_impostor_score
        shortening = 1 - np.divide(norms, model.usual_norm)
        clarity = 1 - shortening * (model.clarity_gain or np.nan)
        return Traits(excess, clarity, obscured, model.distortions(vectors))

    def traits_of_bare(self, vectors: Floats) -> Traits:
        """For vectors of whose photos nothing is known."""
        return self.traits(vectors, np.nan, False)
