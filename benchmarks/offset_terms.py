"""What each term of the threshold offsets changes, found by switching it off."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2

from benchmarks.conditions import under
from benchmarks.faces import lfw_held_out
from benchmarks.groups import fairface_groups, singles_without_repeats
from benchmarks.measuring import table
from benchmarks.populations import People, asking, missed, pairs_matched, strangers_named
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent
from facesim.matching.offset_parameters import OffsetParameters
from tests.support.conditions import FITTED, HELD_OUT
from tests.support.lenses import through_a_fisheye

_PEOPLE = 250
_SWITCHED_OFF = {
    "The impostor model": {"excess_gain": 0},
    "High excess": {"high_excess_gain": 0},
    "The cohort": {"cohort_gain": 0},
    "A spoiled probe": {"spoiled_gain": 0},
    "Unclear photos": {"doubt_gain": 0},
    "Both obscured": {"for_both_obscured": 0},
    "A shared lens": {"lens_gain": 0},
    "Leaving relatives out": {"relatives_stand_out": 100},
    "A clear lead": {"settling_lead": 100},
    "Giving margin back": {"max_given_back": 0},
}


def _populations() -> dict[str, People]:
    recognizer = Recognizer()
    singles = [photos[:1] for photos in list(lfw_held_out().values())[:_PEOPLE]]
    populations = {name: singles_without_repeats(faces) for name, faces in fairface_groups().items()}
    for condition in (*FITTED, *HELD_OUT):
        populations[condition.__name__.replace("_", " ").capitalize()] = under(recognizer, condition, singles)
    distorted = recognizer.portrait_many(through_a_fisheye(cv2.imread(photo.path), 95, 115) for [photo] in singles)
    populations["Fisheye"] = [[face] for face in distorted if isinstance(face, Portrait)]
    return populations


def _strangers_accepted(parameters: OffsetParameters, populations: dict[str, People]) -> dict[str, float]:
    """With 1 in 100 asked, for each population as pairs and in galleries of two sizes."""
    policy = replace(asking(0.01), offsets=parameters)
    rates = {}
    for name, people in populations.items():
        rates[f"{name}, pairs"] = pairs_matched(policy, [photos[0] for photos in people]).value
        for size in (10, 100):
            rates[f"{name}, among {size}"] = strangers_named(policy, people, size, 40).value
    return rates


def _members_missed(parameters: OffsetParameters) -> list[str]:
    policy = replace(asking(0.001), offsets=parameters)
    people = list(lfw_held_out().values())
    return [percent(missed(policy, people, size, draws)[0]) for size, draws in ((3, 300), (250, 10))]


def _rows() -> Iterator[list[object]]:
    populations = _populations()
    usual = _strangers_accepted(OffsetParameters(), populations)
    yield ["Nothing", "", "", "", *_members_missed(OffsetParameters())]
    for term, changes in _SWITCHED_OFF.items():
        parameters = OffsetParameters(**changes)
        rates = _strangers_accepted(parameters, populations)
        case = max(rates, key=lambda case: abs(rates[case] - usual[case]))
        yield [term, case, percent(usual[case]), percent(rates[case]), *_members_missed(parameters)]


def run(scratch: Path) -> None:
    headings = ["Switched off", "Strangers most affected", "Accepted with it", "Without it", "Missed among 3", "250"]
    table(headings, _rows(), published_as="offset-terms")
