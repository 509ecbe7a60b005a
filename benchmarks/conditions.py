"""Strangers who share a condition with the enrolled, such as dark glasses. Everybody is enrolled by force."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.faces import lfw_held_out
from benchmarks.measuring import highest_of, table
from benchmarks.populations import People, asking, named_in_a_visit, one_curve, pairs_matched, strangers_named
from benchmarks.publishing import publish
from benchmarks.visits import MIN_PHOTOS
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent
from tests.support.conditions import FITTED, HELD_OUT, Condition, spoiled

_PEOPLE, _PEOPLE_OF_MANY, _MANY = 400, 20, 12


def under(recognizer: Recognizer, condition: Condition, people: People) -> People:
    photos = [one.path for own in people for one in own]
    found = recognizer.portrait_many(spoiled(recognizer, photo, condition, seed) for seed, photo in enumerate(photos))
    pairs = (zip(own, found, strict=False) for own in people)
    kept = [[replace(one, path=clean.path) for clean, one in own if isinstance(one, Portrait)] for own in pairs]
    return [own for own in kept if own]


def _visitors_named(people: People, visitors: People) -> float:
    """Each visitor shows all their photos to a gallery of 100 others."""
    chance, names = np.random.default_rng(0), {Path(own[0].path).parent for own in visitors}
    others = [own for own in people if Path(own[0].path).parent not in names]
    galleries = ([others[row] for row in chance.permutation(len(others))[:100]] for _ in range(40))
    return float(np.mean([named_in_a_visit(asking(0.01), enrolled, visitors) for enrolled in galleries]))


def _rows() -> Iterator[list[object]]:
    recognizer, everybody = Recognizer(), list(lfw_held_out().values())
    singles = [own[:1] for own in everybody[:: len(everybody) // _PEOPLE]][:_PEOPLE]
    of_many = [own[:_MANY] for own in sorted(everybody, key=len, reverse=True) if len(own) >= MIN_PHOTOS]
    for condition in (*FITTED, *HELD_OUT):
        people, many = under(recognizer, condition, singles), under(recognizer, condition, of_many)
        faces = [own[0] for own in people]
        yield [
            condition.__name__.replace("_", " ").capitalize() + (" (held out)" if condition in HELD_OUT else ""),
            percent(strangers_named(one_curve(0.01, 100), people, 100).value),
            *(percent(strangers_named(asking(0.01), people, size).value) for size in (100, 10, 3)),
            percent(strangers_named(asking(0.01), many[:_PEOPLE_OF_MANY], 5, 400).value),
            percent(_visitors_named(people, many)),
            percent(pairs_matched(asking(0.001), faces).value),
        ]


def run(scratch: Path) -> None:
    rows = list(_rows())
    table(["Condition", "100, one curve", "100", "10", "3", f"5 of {_MANY} photos", "Visits", "Pairs"], rows)
    _, without_offsets, *sizes, visits, pairs = zip(*rows, strict=True)
    publish(
        "conditions",
        f"When 1 in 100 is asked, the worst condition names {highest_of(*sizes)} of strangers, "
        f"and {highest_of(visits)} of visits.",
        f"Without offsets, it names {highest_of(without_offsets)}.",
        f"At 1 in 1,000, {highest_of(pairs)} of its pairs match.",
    )
