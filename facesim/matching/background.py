"""What ordinary faces look like to one embedder."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from facesim.arrays import Floats


@dataclass(frozen=True)
class Background:
    """It is made without labels, and each of its vectors is the mean of a hundred faces or more."""

    cluster_means: tuple[tuple[float, ...], ...]
    """They are not normalised: the closer together a cluster's faces lie, the longer its mean."""
    usual_crowding: float
    """The pack's curve holds for faces up to this crowding."""
    usual_norm: float
    """The length of a clear photo's raw embedding. Blur, noise and covers all shorten it."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Background":
        return cls(tuple(map(tuple, fields["cluster_means"])), fields["usual_crowding"], fields["usual_norm"])

    def crowding(self, vectors: Floats) -> Floats:
        """Each vector's mean score against the strangers of the cluster that is most like it."""
        # BLAS would wake its own threads for this, and they would fight the embedder for the cores.
        crowding: Floats = np.einsum("...i,ji->...j", vectors, self._matrix).max(axis=-1)
        return crowding

    @cached_property
    def _matrix(self) -> Floats:
        return np.array(self.cluster_means, np.float32)
