"""A folder of an event's photos must not be enrolled as a person, and an honest folder must still be."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from facesim.errors import NotOnePersonError
from facesim.recognition.results import OtherFace
from tests.support.groups import group_photo
from tests.support.made_up import at_cosine, portrait, units
from tests.support.running import facesim

ADA = units(1, 5000)[0]


def own(count):
    return [portrait(seed, at_cosine(ADA, 0.85, seed)) for seed in range(count)]


def strangers(count, first=1000):
    return [portrait(seed) for seed in range(first, first + count)]


def groups(count, *, with_ada):
    beside = (OtherFace((0, 0, 112, 112), ADA if with_ada else units(1, 6000)[0]),)
    return [replace(face, stands_out=False, faces=2, other_faces=beside) for face in strangers(count, 2000)]


def poor_strangers(count):
    return [replace(face, problem="The face is too dark.") for face in strangers(count, 3000)]


def enroll(recognizer, portraits, **options):
    return list(recognizer.enroll_many([("Folder", face, {"chosen": False}) for face in portraits], **options))


EVENTS = {
    "three of twenty": own(3) + strangers(17),
    "only half": own(5) + strangers(5),
    "among groups of others": own(1) + groups(3, with_ada=False),
    "among many groups with them": own(1) + groups(10, with_ada=True),
    "among poor photos of others": own(1) + poor_strangers(6),
}
HONEST = {
    "a misfiled photo": (2, strangers(1)),
    "groups with them": (1, groups(3, with_ada=True)),
    "groups without them": (3, groups(3, with_ada=False)),
    "a bit of everything": (5, strangers(1) + groups(3, with_ada=True) + poor_strangers(2)),
}


@pytest.mark.parametrize("keep", [None, 2])
@pytest.mark.parametrize("event", EVENTS)
def test_nothing_of_an_event_is_stored(recognizer, event, keep):
    outcomes = enroll(recognizer, EVENTS[event], keep=keep)
    assert recognizer.gallery.count() == 0
    assert not any(outcomes)
    assert isinstance(outcomes[0].error, NotOnePersonError)
    assert "facesim cluster" in outcomes[0].reason
    assert "facesim cluster" not in outcomes[0].error.without_flags


@pytest.mark.parametrize("kind", HONEST)
def test_an_honest_folder_loses_only_its_odd_photos(recognizer, kind):
    count, odd = HONEST[kind]
    outcomes = enroll(recognizer, own(count) + odd)
    assert [bool(outcome) for outcome in outcomes] == [True] * count + [False] * len(odd)
    assert recognizer.gallery.person("Folder").photos == count


def test_the_last_photo_of_a_long_event_is_not_enrolled_on_its_own(recognizer):
    assert not any(enroll(recognizer, strangers(201)))
    assert recognizer.gallery.count() == 0


@pytest.mark.slow
def test_the_command_leaves_out_a_trip_and_enrolls_the_person_beside_it(photos, recognizer, folder, tmp_path):
    for name, photo in (("trip", photos.ada), ("Bob", photos.bob)):
        (tmp_path / "people" / name).mkdir(parents=True)
        shutil.copy(photo, tmp_path / "people" / name)
    for seed in range(5):
        cell = group_photo([photos.cyd], np.random.default_rng(seed))
        other = group_photo([photos.bob], np.random.default_rng(seed))
        cv2.imwrite(tmp_path / "people" / "trip" / f"group{seed}.jpg", np.hstack([cell, other]))
    lines = facesim("enroll", "--from", "people", "--gallery", folder, "--json", cwd=tmp_path).lines
    assert [person.name for person in recognizer.gallery.people()] == ["Bob"]
    assert any("facesim cluster" in (line["reason"] or "") for line in lines)
