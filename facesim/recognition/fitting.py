"""Measuring a pack on folders of photos, so that it can keep an error rate."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.evaluation import fitting
from facesim.images.photos import load_photo
from facesim.images.sources import PhotoSource
from facesim.packs.catalog import Pack
from facesim.person import name_key
from facesim.recognition.context import Context
from facesim.recognition.portraits import main_portraits, main_vectors
from facesim.recognition.results import Portrait
from facesim.vision import lenses
from facesim.vision.faces import Box

_BLURRED_FACES = 200
_DISTORTED_FACES = 300
# Aligning a tight crop leaves black edges that ordinary photos lack. So some are also seen with a margin around them.
_TIGHT_FROM, _MARGIN_SHARE = 0.02, 0.27


class _Face(NamedTuple):
    row: int
    vector: Floats
    norm: float
    crop: Pixels | None
    is_tight: bool
    box: Box


@dataclass(frozen=True)
class Fit:
    pack: Pack
    people: int
    background: int
    unusable: int
    """How many photos could not be read, or had no face."""


def fit(
    context: Context,
    labelled: Sequence[tuple[str, Path]],
    title: str,
    background: Sequence[Path] | None,
    progress: Callable[[int, int], None],
) -> Fit:
    """`title` names the labelled people. Nothing is saved."""
    by_person: dict[str, list[Path]] = {}
    for name, photo in labelled:
        by_person.setdefault(name_key(name), []).append(photo)
    fitting.check_enough(len(by_person), None if background is None else len(background))
    everybody, chance = list(by_person.values()), np.random.default_rng(0)
    chosen = np.sort(chance.permutation(len(everybody))[: fitting.MAX_PEOPLE]).tolist()
    photos = [(person, photo) for person in chosen for photo in everybody[person][: fitting.MAX_PHOTOS_EACH]]
    others = (
        [background[row] for row in np.sort(chance.permutation(len(background))[: fitting.MAX_BACKGROUND])]
        if background
        else []
    )
    total = len(photos) + len(others)
    faces = list(_faces_in(context, [photo for _, photo in photos], lambda done: progress(done, total)))
    owners = np.array([photos[face.row][0] for face in faces])
    firsts = [faces[place] for place in np.unique(owners, return_index=True)[1]]
    fitting.check_enough(len(firsts), None)
    curve = fitting.curve_of(_vectors_of(faces), owners, f"the {len(firsts):,} people of {title}")
    pack = replace(context.models.pack, curve=curve, impostor_model=None)
    if background is None:
        return Fit(pack, len(firsts), 0, total - len(faces))
    found = list(_faces_in(context, others, lambda done: progress(len(photos) + done, total)))
    # Copies of a few photos would make clusters of one person each.
    found = list({face.vector.round(2).tobytes(): face for face in found}.values())
    fitting.check_enough(len(firsts), len(found))
    tight = (_with_a_margin(others[face.row]) for face in found[::2] if face.is_tight)
    widened = [face.vector for face in main_portraits(context, tight) if isinstance(face, Portrait)]
    norms, vectors = np.array([face.norm for face in firsts]), np.array([*_vectors_of(found), *widened])
    model = fitting.impostor_model_of(_vectors_of(firsts), norms, _shortening(context, faces), vectors)
    model = replace(model, lens_shifts=_lens_shifts(context, firsts, [photo for _, photo in photos]))
    return Fit(replace(pack, impostor_model=model), len(firsts), len(found), total - len(faces) - len(found))


def _faces_in(context: Context, photos: Sequence[PhotoSource], progress: Callable[[int], None]) -> Iterator[_Face]:
    for row, face in enumerate(main_portraits(context, photos)):
        if isinstance(face, Portrait):
            is_tight = bool((face.crop.max(axis=2) == 0).mean() > _TIGHT_FROM)
            yield _Face(
                row, face.vector, face.norm, face.crop if row < 2 * _BLURRED_FACES else None, is_tight, face.box
            )
        progress(row + 1)


def _vectors_of(faces: list[_Face]) -> Floats:
    return np.array([face.vector for face in faces])


def _with_a_margin(photo: Path) -> Pixels:
    pixels = load_photo(photo, enough=640).pixels
    margin = round(_MARGIN_SHARE * len(pixels))
    return np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), mode="edge")


def _shortening(context: Context, faces: list[_Face]) -> float:
    """The share of an embedding's length that a blur takes away."""
    pipeline, kept = context.models.pipeline(), ((face.crop, face.norm) for face in faces if face.crop is not None)
    shares = [
        pipeline.embed_crops([cast(Pixels, cv2.GaussianBlur(crop, (0, 0), fitting.BLUR_SIGMA))])[0][1] / norm
        for crop, norm in islice(kept, _BLURRED_FACES)
    ]
    return 1 - float(np.median(shares or [1]))


def _lens_shifts(context: Context, faces: list[_Face], photos: Sequence[Path]) -> tuple[tuple[float, ...], ...]:
    sample = faces[:: max(len(faces) // _DISTORTED_FACES, 1)][:_DISTORTED_FACES]

    def seen_from(direction: float) -> Iterator[Pixels]:
        for face in sample:
            photo = load_photo(photos[face.row], enough=640)
            yield lenses.off_centre_in_a_fisheye(photo.pixels, np.array(face.box) / photo.reduction, direction)

    distorted = []
    for direction in lenses.DIRECTIONS:
        vectors = main_vectors(context, seen_from(direction))
        distorted.append(np.array([vector for vector in vectors if isinstance(vector, np.ndarray)]))
    return fitting.lens_shifts_of(_vectors_of(sample), [vectors for vectors in distorted if len(vectors)])
