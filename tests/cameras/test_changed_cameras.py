"""What the desk and a camera's picture show after the camera was changed."""

import threading

import cv2
import numpy as np
import pytest

from facesim import ConflictError, Recognizer
from tests.cameras.test_desk import gym, missed
from tests.support import assets
from tests.support.door import walk_up
from tests.support.loopback import serving
from tests.support.running import eventually


@pytest.fixture
def recognizer(folder):
    with Recognizer(folder, pack="sface") as recognizer:
        yield recognizer


def test_a_sighting_follows_its_camera_to_a_new_name_and_not_the_camera_that_takes_the_old_one(recognizer, photos):
    desk = gym(recognizer, photos)
    sighting = missed(recognizer, desk, photos.ada2)
    walk_up(recognizer, photos.cyd, camera="Door")
    recognizer.cameras.edit("Door", new_name="Hall")
    recognizer.cameras.add("Door", "browser")
    recognizer.cameras.allow("Hall", ["Guests"])
    with pytest.raises(ConflictError, match="Hall"):
        desk.confirm(sighting.id, "Ada")
    recognizer.cameras.allow("Hall", [])
    assert desk.confirm(sighting.id, "Ada").camera == "Hall"
    assert {seen.camera for seen in (*desk.sightings(), *desk.arrivals())} == {"Hall"}


def test_a_sighting_is_confirmed_after_its_camera_was_removed(recognizer, photos):
    desk = gym(recognizer, photos)
    sighting = missed(recognizer, desk, photos.ada2)
    recognizer.cameras.remove("Door")
    recognizer.cameras.add("Lab", "browser", ["Guests"])
    assert desk.confirm(sighting.id, "Ada").camera == "Door"


@pytest.mark.slow
def test_the_picture_shades_the_ignored_areas(recognizer):
    def brightness_of_halves(**options):
        pixels = cv2.imdecode(np.frombuffer(recognizer.cameras.picture("Door", **options), np.uint8), cv2.IMREAD_COLOR)
        return [half.mean() for half in np.hsplit(pixels, 2)]

    jpeg = assets.jpeg(np.full((480, 640, 3), 200, np.uint8))
    stopping = threading.Event()
    with serving(lambda request: request.reply(200, jpeg)) as host:
        recognizer.cameras.add("Door", f"http://{host}/snap.jpg", liveness=False)
        recognizer.cameras.edit("Door", ignore=[(0.5, 0, 1, 1)])
        (supervisor := threading.Thread(target=recognizer.cameras.run, args=(stopping,))).start()
        try:
            eventually(lambda: recognizer.cameras.picture("Door"))
            watched, ignored = brightness_of_halves()
            assert (watched > 195, ignored < 130) == (True, True)
            assert brightness_of_halves(with_areas=False) == pytest.approx([200, 200], abs=3)
        finally:
            stopping.set()
            supervisor.join()
