"""A slow embedder must not hold the boxes up, nor let a name pass to another face."""

import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from facesim.video import pacing
from facesim.video.pacing import PacedSession
from tests.support.assets import jpeg
from tests.support.inside import pipeline_of


def frame_of(photo, shift=0):
    head = cv2.resize(cv2.imread(str(photo)), (270, 330))
    return jpeg(np.pad(head, ((20, 20), (20 + shift, 60 - shift), (0, 0)), constant_values=120))


@pytest.fixture
def paced(recognizer, photos, monkeypatch):
    """A session that has named Bob, with an embedder that counts as slow."""
    monkeypatch.setattr(pacing, "SLOW_FROM_SECONDS", 0)
    recognizer.enroll("Bob", photos.bob)
    paced = PacedSession(recognizer.live(log=False), recognizer.models)
    for _ in range(3):
        paced.finish()
        [face] = paced.process(frame_of(photos.bob2))
    assert face.name == "Bob"
    yield paced
    paced.close()


@pytest.mark.parametrize(("who", "name"), [("bob2", "Bob"), ("cyd", None)])
def test_three_frames_give_an_arrival_however_slow_the_embedder_is(recognizer, photos, monkeypatch, who, name):
    recognizer.enroll("Bob", photos.bob)
    monkeypatch.setattr(pacing, "SLOW_FROM_SECONDS", 0)
    pipeline = pipeline_of(recognizer)
    embed = pipeline.embed
    monkeypatch.setattr(pipeline, "embed", lambda faces: time.sleep(0.2) or embed(faces))
    session = recognizer.live(log=False)
    events = []
    session.subscribe(events.append)
    frame = frame_of(getattr(photos, who))
    with closing(PacedSession(session, recognizer.models)) as paced:
        names = [face.name for _ in range(3) for face in paced.process(frame)]
        assert names == [None, None, name]
        assert [(event.type, event.name) for event in events] == [("arrival", name)]


def test_an_embedder_that_proves_quick_decides_on_every_frame_again(recognizer, photos, paced, monkeypatch):
    monkeypatch.setattr(pacing, "SLOW_FROM_SECONDS", 60)
    recognizer.gallery.remove("Bob")
    [face] = paced.process(frame_of(photos.bob2))
    assert face.name is None


def test_boxes_follow_while_a_decision_is_held_up(recognizer, photos, paced, monkeypatch):
    frames = [frame_of(photos.bob2, shift) for shift in range(25)]
    may_go_on, pipeline = threading.Event(), pipeline_of(recognizer)
    embed = pipeline.embed
    monkeypatch.setattr(pipeline, "embed", lambda faces: may_go_on.wait(5) and embed(faces))
    faces = [paced.process(frame)[0] for frame in frames]
    may_go_on.set()
    assert {face.name for face in faces} == {"Bob"}
    assert faces[-1].box[0] - faces[0].box[0] == pytest.approx(24, abs=5)


@pytest.mark.parametrize("frames", [0, 1, 5])
def test_a_stranger_in_the_same_place_is_never_shown_with_the_name(recognizer, photos, paced, frames):
    own, other = frame_of(photos.bob2), frame_of(photos.cyd)
    for _ in range(frames):
        paced.process(own)
    assert {face.name for _ in range(5) for face in paced.process(other)} == {None}


def test_a_removal_a_newcomer_and_an_empty_frame_all_come_through(recognizer, photos, paced):
    own = frame_of(photos.bob2)
    recognizer.gallery.remove("Bob")
    assert any(paced.process(own)[0].name is None for _ in range(2000))
    pixels = [cv2.imdecode(np.frombuffer(frame, np.uint8), 1) for frame in (own, frame_of(photos.cyd))]
    paced.process(jpeg(np.hstack([pixels[0], 0 * pixels[1]])))
    assert any(len(paced.process(jpeg(np.hstack(pixels)))) == 2 for _ in range(2000))
    assert paced.process(photos.blank.read_bytes()) == []
