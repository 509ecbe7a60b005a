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


def _rows(seen: Callable[[People], tuple[People, People]]) -> Iterator[list[object]]:
    lfw = list(zip((_OURS, _THEIRS), seen(list(lfw_held_out().values())), strict=True))
    for size, draws in _GALLERIES:
        named = (strangers_named(policy, people, size).value for policy, people in lfw)
        misses = (missed(policy, people, size, draws)[0] for policy, people in lfw)
        yield [f"{size:,} of LFW", *map(percent, (*named, *misses))]
    groups = fairface_groups()
    for title, names in (
        ("100 of FairFace's worst adult group", sorted(set(groups) - set(AGES.values()))),
        ("100 children of 3 to 9", [CHILDREN]),
    ):
        sides = zip(*(seen(singles_without_repeats(groups[name])) for name in names), strict=True)
        worst = (
            max(strangers_named(policy, people, 100).value for people in side)
            for policy, side in zip((_OURS, _THEIRS), sides, strict=True)
        )
        yield [title, *map(percent, worst), "", ""]


def run(scratch: Path) -> None:
    models = opencv_models(scratch)
    rows = list(_rows(lambda people: _seen_by_both(people, models)))
    table(["Enrolled", "Strangers named", "By OpenCV", "Members missed", "By OpenCV"], rows, published_as="rates")
