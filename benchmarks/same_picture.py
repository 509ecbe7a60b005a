"""How often a photo that is sent in again is noticed, and how often an honest pair is taken for that."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measuring import table
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent
from scripts.halves import is_fitted_person
from tests.support import assets
from tests.support.documents import identity_card

PHOTOS = 500


def _compressed(photo: np.ndarray, quality: int) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


def _resized(photo: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    zoom = np.exp(chance.uniform(np.log(0.35), np.log(3)))
    return _compressed(cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), 85)


def _cropped(photo: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    left, top, right, bottom = chance.integers(15, 75, 4)
    return _compressed(photo[top:-bottom, left:-right], 85)


def _photographed(photo: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    """On a card that is held askew, in uneven light, slightly out of focus."""
    card = identity_card(photo, int(chance.integers(10**6)), lines=chance.random() < 0.5)
    height, width = card.shape[:2]
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    askew = cv2.getPerspectiveTransform(corners, np.float32(corners + chance.uniform(-0.08, 0.08, (4, 2)) * height))
    light = np.linspace(*chance.uniform(0.6, 1.1, 2), width)[None, :, None]
    seen = cv2.GaussianBlur(cv2.warpPerspective(card, askew, (width, height)), (0, 0), height / 500) * light
    return _compressed((seen + chance.normal(0, 3, seen.shape)).clip(0, 255).astype(np.uint8), 85)


COPIES: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "Resized": _resized,
    "Recompressed": lambda photo, chance: _compressed(photo, int(chance.integers(10, 60))),
    "Cropped": _cropped,
    "Pasted on a card": lambda photo, chance: identity_card(photo, int(chance.integers(10**6)), lines=False),
    "On a card, under its lines": lambda photo, chance: identity_card(photo, int(chance.integers(10**6))),
    "On a card that is photographed": _photographed,
}


def run(scratch: Path) -> None:
    recognizer, chance = Recognizer(), np.random.default_rng(0)
    people = [own for name, own in assets.lfw_people().items() if len(own) > 1 and not is_fitted_person(name)][:PHOTOS]
    originals = list(recognizer.portrait_many(own[0] for own in people))

    def row(title: str, firsts: list, seconds: list) -> list[object]:
        pairs = [pair for pair in zip(firsts, seconds, strict=True) if all(isinstance(one, Portrait) for one in pair)]
        flagged = sum(recognizer.verify(*pair).same_picture for pair in pairs)
        return [title, percent(flagged / len(firsts))]

    rows = [
        row(title, originals, list(recognizer.portrait_many(copy(cv2.imread(own[0]), chance) for own in people)))
        for title, copy in COPIES.items()
    ]
    rows.append(row("Honest: another LFW photo", originals, list(recognizer.portrait_many(own[1] for own in people))))
    sittings = [pair for person in assets.ORL.glob("*/") for pair in pairwise(sorted(person.iterdir()))]
    sides = (list(recognizer.portrait_many(side)) for side in zip(*sittings, strict=True))
    rows.append(row("Honest: ORL, mostly from one sitting", *sides))
    table(["Second photo", "Flagged"], rows, published_as="same-picture")
