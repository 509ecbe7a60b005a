"""The promise for each group of FairFace, on the half that the impostor model never saw, and what it costs."""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.faces import lfw, lfw_held_out, repeats
from benchmarks.measuring import table
from benchmarks.populations import (
    asking,
    identified,
    one_curve,
    pairs_matched,
    strangers_named,
    vectors_of,
)
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent
from scripts.halves import is_fitted_photo
from tests.support import assets

AGES = {"0-2": "Age 0 to 2", "3-9": "Age 3 to 9", "10-19": "Age 10 to 19", "60-69": "Over 60", "70+": "Over 60"}
_INFANTS, CHILDREN = AGES["0-2"], AGES["3-9"]
# FairFace shows some people several times, and has no names to tell. A face with a partner this close is left out.
_PROBABLY_ONE_PERSON, _PROBABLY_ONE_INFANT = 0.62, 0.85


@cache
def fairface_groups() -> dict[str, list[Portrait]]:
    """People from 20 to 59 are grouped by FairFace's label of race, and the others by age."""
    with (assets.DATA / "fairface-labels.csv").open() as file:
        labels = list(csv.DictReader(file))
    groups: dict[str, list[Portrait]] = {}
    for label, face in zip(
        labels, Recognizer().portrait_many(assets.FAIRFACE / one["file"] for one in labels), strict=True
    ):
        if isinstance(face, Portrait):
            groups.setdefault(AGES.get(label["age"], label["race"].replace("_", " or ")), []).append(face)
    others = vectors_of([face for name, faces in groups.items() if name != _INFANTS for face in faces])
    for name, faces in groups.items():
        among, limit = (vectors_of(faces), _PROBABLY_ONE_INFANT) if name == _INFANTS else (others, _PROBABLY_ONE_PERSON)
        partners = (vectors_of(faces) @ among.T > limit).sum(axis=1) - 1
        groups[name] = [
            face
            for face, twice in zip(faces, partners, strict=True)
            if not twice and not is_fitted_photo(Path(face.path))
        ]
    return {name: groups[name] for name in [*sorted(set(groups) - set(AGES.values())), *AGES.values()]}


def singles_without_repeats(faces: list[Portrait]) -> list[list[Portrait]]:
    return [[face] for face in faces if Path(face.path).name not in repeats()]


def _by_size(groups: dict[str, list[Portrait]]) -> Iterator[list[object]]:
    for name, faces in groups.items():
        people, most = singles_without_repeats(faces), len(faces) * 3 // 4
        few = (percent(strangers_named(asking(0.01), people, size, 400).value) for size in (3, 10))
        with_repeats = (strangers_named(asking(0.01), [[face] for face in faces], size) for size in (100, most))
        yield [
            name,
            *few,
            f"{most}: {strangers_named(asking(0.01), people, most)}",
            " and ".join(percent(rate.value) for rate in with_repeats),
            pairs_matched(asking(0.001), [own[0] for own in people]),
        ]


def _both_rates(groups: dict[str, list[Portrait]]) -> Iterator[list[object]]:
    """FairFace has no second photos, so a group's misses are those of LFW's scores at that group's thresholds."""
    genuine_scores = np.sort([own[0].vector @ other.vector for own in lfw().values() for other in own[1:]])
    for name, faces in groups.items():
        people = singles_without_repeats(faces)
        # Each enrolled face is tried as its own second photo. Only the threshold that it gets is used.
        draws = (np.random.default_rng(seed).permutation(len(people))[:100] for seed in range(10))
        thresholds = np.concatenate(
            [
                identified(asking(0.001), [people[row] for row in rows], [people[row][0] for row in rows])[1].thresholds
                for rows in draws
            ]
        )
        missed = np.searchsorted(genuine_scores, thresholds).mean() / len(genuine_scores)
        without_offsets, named = (strangers_named(one, people, 100) for one in (one_curve(0.001, 100), asking(0.001)))
        loosely = strangers_named(asking(0.01), people, 100)
        yield [name, loosely, percent(named.value), percent(without_offsets.value), percent(missed)]


def run(scratch: Path) -> None:
    groups = {"LFW": [own[0] for own in lfw_held_out().values()][::2]} | fairface_groups()
    headings = ["Group", "Named, asked 1 in 100", "Asked 1 in 1,000", "Without offsets", "Missed, estimated"]
    table(headings, _both_rates(groups), published_as="groups")
    table(["Asked 1 in 100", "3 people", "10", "The most", "With repeats", "Pairs, at 1 in 1,000"], _by_size(groups))
    adults, children = ([[face] for face in groups[name]] for name in ("LFW", CHILDREN))
    mixed = strangers_named(asking(0.01), children, 10, others=adults[:90])
    print(f"Unknown children among 90 adults and 10 children, asked 1 in 100: {mixed}\n")
