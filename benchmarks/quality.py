"""What the quality gate refuses, and whether that really matches worse."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.faces import lfw, orl
from benchmarks.measuring import table
from benchmarks.publishing import publish
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent
from tests.support import assets

_SPOILS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "untouched": lambda pixels: pixels,
    **{f"blurred, sigma {s}": lambda pixels, s=s: cv2.GaussianBlur(pixels, (0, 0), s) for s in (1.5, 3, 4)},
    **{f"1/{n} of the light": lambda pixels, n=n: pixels // n for n in (2, 6, 12)},
    **{
        f"1/{n} of the size": lambda pixels, n=n: cv2.resize(pixels, (250 // n,) * 2, interpolation=cv2.INTER_AREA)
        for n in (2, 4, 5)
    },
}


def _missed(pairs: list[tuple[Portrait, Portrait]], cosine: float) -> str:
    return percent(float(np.mean([enrolled.vector @ probe.vector < cosine for enrolled, probe in pairs])))


def _refused(portraits: list[Portrait]) -> str:
    return percent(float(np.mean([one.problem is not None for one in portraits])))


def _spoiled(recognizer: Recognizer, cosine: float) -> Iterator[list[str]]:
    people = [own for own in lfw().values() if len(own) > 1][:500]
    for name, spoil in _SPOILS.items():
        found = recognizer.portrait_many(spoil(cv2.imread(own[0].path)) for own in people)
        pairs = [(one, own[1]) for one, own in zip(found, people, strict=True) if isinstance(one, Portrait)]
        yield [name, _refused([one for one, _ in pairs]), _missed(pairs, cosine)]


def run(scratch: Path) -> None:
    recognizer = Recognizer()
    cosine = recognizer.threshold(1000).cosine
    collections = {name: [p for own in group().values() for p in own] for name, group in (("LFW", lfw), ("ORL", orl))}
    collections["a frontal video"] = list(recognizer.portrait_many(assets.frames("book.mkv")))
    refused = ", ".join(f"{_refused(portraits)} of {name}" for name, portraits in collections.items())
    pairs = [(one, other) for own in lfw().values() for one in own for other in own if other is not one]
    poor, good = ([pair for pair in pairs if bool(pair[0].problem) == is_poor] for is_poor in (True, False))
    publish(
        "quality",
        f"The check refuses {refused}.",
        f"LFW's pairs with a refused photo are missed {_missed(poor, cosine)} of the time, "
        f"and the others {_missed(good, cosine)}.",
    )
    table(["Enrolled photo", "Refused", "Missed"], _spoiled(recognizer, cosine))
