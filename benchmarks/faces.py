"""The face collections, embedded once a run with the default settings."""

import csv
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from facesim import Portrait, Recognizer
from scripts.halves import is_fitted_person
from tests.support import assets

People = dict[str, list[Portrait]]


def _portraits(folders: Iterable[Path]) -> People:
    photos, people = [photo for folder in sorted(folders) for photo in sorted(folder.iterdir())], People()
    for photo, portrait in zip(photos, Recognizer().portrait_many(photos), strict=True):
        assert isinstance(portrait, Portrait), portrait
        people.setdefault(photo.parent.name, []).append(portrait)
    return people


@cache
def lfw() -> People:
    return _portraits(filter(Path.is_dir, assets.LFW.iterdir()))


@cache
def repeats() -> set[str]:
    """One of each pair that is filed as two people, but is one person or twins. The pairs are model-labelled."""
    with Path(__file__).with_name("repeats.csv").open() as file:
        return {row["left_out"] for row in csv.DictReader(file)}


def without_repeats(people: People) -> People:
    return {name: own for name, own in people.items() if name not in repeats()}


def lfw_held_out() -> People:
    """The half of the people on whom nothing was fitted or chosen."""
    return without_repeats({name: own for name, own in lfw().items() if not is_fitted_person(name)})


@cache
def orl() -> People:
    return _portraits(filter(Path.is_dir, assets.ORL.iterdir()))


def lfw_photos() -> list[Path]:
    return [photo for photos in assets.lfw_people().values() for photo in photos]


def enroll(recognizer: Recognizer, people: People) -> None:
    for name, portraits in people.items():
        for portrait in portraits:
            recognizer.enroll(name, portrait, force=True)
