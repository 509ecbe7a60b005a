"""Both error rates, for facesim's defaults and for OpenCV's whole pipeline with its published threshold."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2

from benchmarks.faces import lfw_held_out
from benchmarks.groups import AGES, CHILDREN, fairface_groups, singles_without_repeats
from benchmarks.measuring import table
from benchmarks.peers import opencv_models
from benchmarks.populations import People, asking, missed, strangers_named
from benchmarks.with_opencv import OpenCv
from facesim import Portrait
from facesim.evaluation.rates import percent
from facesim.matching.policy import Policy
from facesim.matching.vectors import normalise

_OURS, _THEIRS = asking(0.001), Policy.fixed(0.363)
# The people in the gallery, and how many such galleries are drawn.
_GALLERIES = ((10, 1000), (100, 100), (1000, 5))


def _seen_by_both(people: People, models: list[str]) -> tuple[People, People]:
    """The faces that OpenCV finds too, with our vectors and with its own."""
    of_a_thread = threading.local()

    def start() -> None:
        of_a_thread.peer = OpenCv(*models)

    def beside_theirs(own: list[Portrait]) -> list[tuple[Portrait, Portrait]]:
        found = ((face, of_a_thread.peer.embed(cv2.imread(face.path))) for face in own)
        return [(face, replace(face, vector=normalise(raw.ravel()))) for face, raw in found if raw is not None]

    with ThreadPoolExecutor(2, initializer=start) as pool:
        both = [list(zip(*pairs, strict=True)) for pairs in pool.map(beside_theirs, people) if pairs]
    print(f"OpenCV finds {sum(len(ours) for ours, _ in both)} of {sum(map(len, people))} faces.")
    return [ours for ours, _ in both], [theirs for _, theirs in both]


def _at_the_same_rate(people: People, size: int, strangers: float) -> Policy:
    """The loosest fixed threshold that accepts no more of these strangers. Choosing it on them favours OpenCV."""
    loose, strict = 0.3, 0.7
    while strict - loose > 0.002:
        middle = (loose + strict) / 2
        if strangers_named(Policy.fixed(middle), people, size).value > strangers:
            loose = middle
        else:
            strict = middle
    return Policy.fixed(strict)


def _rows(seen: Callable[[People], tuple[People, People]]) -> Iterator[list[object]]:
    ours, theirs = seen(list(lfw_held_out().values()))
    for size, draws in _GALLERIES:
        named = strangers_named(_OURS, ours, size).value
        shares = (
            named,
            missed(_OURS, ours, size, draws)[0],
            strangers_named(_THEIRS, theirs, size).value,
            missed(_THEIRS, theirs, size, draws)[0],
            missed(_at_the_same_rate(theirs, size, named), theirs, size, draws)[0],
        )
        yield [f"{size:,} adults (LFW)", *map(percent, shares)]
    groups = fairface_groups()
    for title, names in (
        ("100 adults (FairFace's worst group)", sorted(set(groups) - set(AGES.values()))),
        ("100 children of 3 to 9 (FairFace)", [CHILDREN]),
    ):
        sides = zip(*(seen(singles_without_repeats(groups[name])) for name in names), strict=True)
        by_us, by_them = (
            max(strangers_named(policy, people, 100).value for people in side)
            for policy, side in zip((_OURS, _THEIRS), sides, strict=True)
        )
        yield [title, percent(by_us), "", percent(by_them), "", ""]


def run(scratch: Path) -> None:
    models = opencv_models(scratch)
    rows = list(_rows(lambda people: _seen_by_both(people, models)))
    headings = [
        "People enrolled",
        "facesim: strangers accepted",
        "facesim: members missed",
        "OpenCV: strangers accepted",
        "OpenCV: members missed",
        "OpenCV, made as strict as facesim: members missed",
    ]
    table(headings, rows, published_as="rates")
