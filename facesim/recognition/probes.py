"""Taking a face that is already embedded, as a `Portrait` or a bare vector, in place of a photo."""

import math
from typing import TypeAlias, cast

import numpy as np

from facesim.errors import InvalidInputError, WrongEmbedderError
from facesim.images.sources import AlignedCrop, PhotoSource, Vector
from facesim.matching.vectors import normalise
from facesim.recognition.results import Portrait
from facesim.vision.pipeline import Pipeline

Probe: TypeAlias = PhotoSource | Portrait | Vector


def resolved(probe: Probe, pipeline: Pipeline, *, liveness: bool) -> PhotoSource | Portrait:
    """A vector becomes a portrait with an empty box and crop."""
    is_a_vector = isinstance(probe, list | tuple) or (isinstance(probe, np.ndarray) and probe.ndim == 1)
    is_unchecked = isinstance(probe, Portrait) and probe.liveness is None
    if liveness and (is_a_vector or is_unchecked or isinstance(probe, AlignedCrop)):
        raise InvalidInputError("The liveness check needs the whole photo, not a crop, a portrait or a vector.")
    if isinstance(probe, Portrait) and probe.embedder != pipeline.pack.embedder_id:
        raise WrongEmbedderError(f"This portrait was made with another embedder than that of {pipeline.pack.name}.")
    return _portrait_of(cast(Vector, probe), pipeline) if is_a_vector else cast(PhotoSource | Portrait, probe)


def _portrait_of(given: Vector, pipeline: Pipeline) -> Portrait:
    try:
        vector = np.array(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        vector = np.empty(0)
    if vector.shape != (pipeline.dimension,) or not 0 < np.abs(vector).max() < 1e30:
        raise InvalidInputError(
            f"A vector of {pipeline.pack.name} is {pipeline.dimension} finite numbers, not all zero. "
            "One from another model cannot be compared."
        )
    return Portrait(
        vector=normalise(vector),
        # Nothing says whether it was normalised before, so its length tells nothing about a photo.
        norm=math.nan,
        crop=np.empty((0, 0, 3), np.uint8),
        box=(0, 0, 0, 0),
        quality=math.nan,
        problem=None,
        faces=1,
        stands_out=True,
        path=None,
        content_hash="",
        embedder=pipeline.pack.embedder_id,
    )
