"""Making a pack's curve and its impostor model. docs/reference/models.md says what data that takes."""

from dataclasses import replace

import cv2
import numpy as np

from facesim.arrays import Doubles, Floats, Integers
from facesim.errors import InvalidInputError
from facesim.evaluation.calibration import fit_curve
from facesim.matching.policy import ImpostorModel
from facesim.matching.thresholds import Curve

MIN_PEOPLE = 300
MAX_PEOPLE = 2500
MAX_PHOTOS_EACH = 3
MIN_BACKGROUND = 2000
MAX_BACKGROUND = 30_000
# In atanh(cosine), on SFace's scale. Templates of several photos, and groups that are more alike than the labelled
# people, draw higher scores from strangers. Without this, both are named up to three times as often as asked.
_MARGIN = 0.03
# With more clusters, a face's expected score says more about chance neighbours and less about its kind of face.
_MAX_CLUSTERS = 32
# A smaller cluster is dropped, so that no mean comes close to one person's vector.
_MIN_FACES = 100
# The curve, with its margin, holds for this share of the labelled faces without any offset.
_USUAL_SHARE = 0.85
BLUR_SIGMA = 3
# That blur shortens SFace's embeddings by this share.
_SFACE_SHORTENING = 0.184
# A weaker effect than this would be lost in the ordinary scatter of the norms.
_LEAST_SHORTENING = 0.04
# A mean vector of a few hundred faces moves by about half of this through chance alone.
_LEAST_LENS_SHIFT = 0.1
_KMEANS_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4)


def check_enough(people: int, background: int | None) -> None:
    if people < MIN_PEOPLE:
        raise InvalidInputError(
            f"A curve takes at least {MIN_PEOPLE} people with a usable photo, each in a folder of their own, "
            f"and there are {people:,}. Two thousand are better."
        )
    if background is not None and background < MIN_BACKGROUND:
        raise InvalidInputError(
            f"A background takes at least {MIN_BACKGROUND:,} usable faces, and there are {background:,}. "
            "They need no names, but must include children, old people, and people from every part of the world."
        )


def curve_of(vectors: Floats, owners: Integers, measured_on: str) -> Curve:
    """Fit a curve to the scores of all pairs of different people. `owners` must be in rising order."""
    next_person = np.searchsorted(owners, owners, side="right")
    different = np.concatenate([vectors[start:] @ vector for vector, start in zip(vectors, next_person, strict=True)])
    curve = fit_curve(different, len(np.unique(owners)))
    curve = curve.shifted(_MARGIN * curve.scale)
    cosines = tuple(np.round(curve.cosines, 4).tolist())
    return replace(curve, cosines=cosines, tail_slope=round(curve.tail_slope, 4), measured_on=measured_on)


def impostor_model_of(usual: Floats, norms: Doubles, shortening: float, background: Floats) -> ImpostorModel:
    """Cluster the faces into an impostor model.

    `usual` has one face of each labelled person. `shortening` is the share by which a blur reduces their norms.
    """
    faces = np.concatenate([usual, background], dtype=np.float32)
    cv2.setRNGSeed(1)
    clusters = min(_MAX_CLUSTERS, len(faces) // (2 * _MIN_FACES))
    no_labels = np.empty(0, np.int32)
    _, labels, centres = cv2.kmeans(faces, clusters, no_labels, _KMEANS_CRITERIA, 10, cv2.KMEANS_PP_CENTERS)
    sizes = np.bincount(labels.ravel().astype(int), minlength=clusters)
    means = np.array(centres, np.float64)[sizes >= _MIN_FACES]
    best_cluster_scores = (usual @ means.T).max(axis=1)
    return ImpostorModel(
        tuple(map(tuple, means.round(4).tolist())),
        round(float(np.quantile(best_cluster_scores, _USUAL_SHARE)), 4),
        round(float(np.median(norms)), 4),
        round(_SFACE_SHORTENING / shortening, 1) if shortening >= _LEAST_SHORTENING else None,
    )


def lens_shifts_of(plain: Floats, distorted: list[Floats]) -> tuple[tuple[float, ...], ...]:
    """Return the direction in which each distortion moves the `plain` faces' vectors, if it moves them clearly."""
    mean_face = plain.mean(axis=0, dtype=np.float64)
    mean_direction = mean_face / np.linalg.norm(mean_face)
    shifts = []
    for vectors in distorted:
        shift = vectors.mean(axis=0) - mean_face
        # Without its part along the mean face, an ordinary face lies at zero on it.
        shift -= (shift @ mean_direction) * mean_direction
        length = np.linalg.norm(shift)
        if length >= _LEAST_LENS_SHIFT:
            shifts.append(tuple((shift / length).round(4).tolist()))
    return tuple(shifts)
