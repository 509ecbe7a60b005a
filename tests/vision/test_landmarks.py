"""The face mesh, and the faces that it must leave alone."""

import cv2
import numpy as np
import pytest

from facesim.packs.loading import mesh_session
from tests.support import assets
from tests.support.conditions import any_mask, spoiled
from tests.support.inside import as_stored_earlier, model_folder
from tests.support.made_up import SFACE


def test_the_rebuilt_mesh_gives_what_opencv_reads_in_the_published_file(vision, photos):
    pixels = cv2.dnn.blobFromImage(vision.portrait(photos.ada).crop, 1 / 255, (192, 192), swapRB=True)
    published = cv2.dnn.readNetFromTFLite(str(model_folder().find(SFACE.mesh)))
    published.setInput(pixels)
    logit, mesh = sorted(published.forward(published.getUnconnectedOutLayersNames()), key=np.size)
    eyes = [mesh.reshape(468, 3)[eye, :2].mean(axis=0) for eye in ([33, 133, 159, 145], [362, 263, 386, 374])]
    points, own_logit = mesh_session(model_folder(), SFACE.mesh).run(None, {"pixels": pixels})
    assert points.reshape(5, 2) == pytest.approx(np.vstack([*eyes, mesh.reshape(468, 3)[[4, 61, 291], :2]]), abs=0.01)
    assert own_logit.item() == pytest.approx(logit.item(), abs=0.01)


def test_every_way_to_a_vector_gives_the_same_one(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    first, second = recognizer.embed(photos.ada), recognizer.embed(photos.ada2)
    assert list(recognizer.embed_many([photos.bob, photos.ada2]))[1] == pytest.approx(second, abs=1e-5)
    assert recognizer.verify(photos.ada, photos.ada2).score == pytest.approx(first @ second, abs=1e-5)
    assert recognizer.identify(photos.ada2)[0].score == pytest.approx(first @ second, abs=1e-5)


def gain(vision, pairs):
    """How much higher today's recipe scores these pairs than the detector's landmarks alone."""
    return np.array(
        [
            vision.embed(first) @ vision.embed(second)
            - as_stored_earlier(vision, first).vector @ as_stored_earlier(vision, second).vector
            for first, second in pairs
        ]
    )


@pytest.mark.slow
@pytest.mark.shared
def test_the_mesh_brings_one_persons_photos_closer_and_costs_masked_faces_nothing(vision):
    pairs = [own[:2] for own in list(assets.lfw_people(2).values())[::25]]
    assert gain(vision, pairs).mean() > 0.008
    masked = [(first, spoiled(vision, second, any_mask, seed)) for seed, (first, second) in enumerate(pairs)]
    assert gain(vision, masked).mean() > -0.002


@pytest.mark.shared
def test_a_profile_keeps_the_detectors_landmarks(vision):
    frames = assets.frames(assets.STRANGER_CLIP)
    profiles = [frame for frame in frames if "turned away" in (vision.portrait(frame).problem or "")]
    assert profiles
    assert all((vision.portrait(one).crop == as_stored_earlier(vision, one).crop).all() for one in profiles)
