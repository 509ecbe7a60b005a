"""The face collections, embedded once a run with the default settings."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from facesim import Portrait, Recognizer
from scripts.make_curve import fitted_people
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


def lfw_held_out() -> People:
    """Without the people whom the curve and the impostor model were fitted on."""
    fitted = {person.name for person in fitted_people(assets.LFW)}
    return {name: own for name, own in lfw().items() if name not in fitted}


@cache
def orl() -> People:
    return _portraits(filter(Path.is_dir, assets.ORL.iterdir()))


def lfw_photos() -> list[Path]:
    return [photo for photos in assets.lfw_people().values() for photo in photos]


def enroll(recognizer: Recognizer, people: People) -> None:
    for name, portraits in people.items():
        for portrait in portraits:
            recognizer.enroll(name, portrait, force=True)
