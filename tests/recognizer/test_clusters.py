"""Clustering real photos through the library."""

import json

import cv2
import numpy as np
import pytest

from facesim import InvalidInputError, NoFaceError, UnreadablePhotoError, to_json
from facesim.recognition import clustering
from tests.support.groups import group_photo


@pytest.fixture
def party(photos, tmp_path):
    """Ada is in three photos, Bob in two and Cyd in one."""
    chance = np.random.default_rng(0)
    for number, names in enumerate((["ada", "bob"], ["bob2", "cyd", "ada2"], ["ada"])):
        cv2.imwrite(tmp_path / f"{number}.jpg", group_photo([getattr(photos, name) for name in names], chance))
    return [tmp_path / f"{number}.jpg" for number in range(3)]


def from_the_left(faces, field):
    return [getattr(face, field) for face in sorted(faces, key=lambda face: (face.photo, face.box))]


def test_clusters_are_numbered_by_size_and_named_if_enrolled_and_nothing_is_stored(recognizer, photos, party):
    recognizer.enroll("Bob", photos.bob, external_id="7")
    revision = recognizer.gallery.revision
    faces = recognizer.cluster(party)
    assert from_the_left(faces, "cluster") == [1, 2, 2, None, 1, 1]
    assert from_the_left(faces, "name") == [None, "Bob", "Bob", None, None, None]
    assert [len(cluster) for cluster in faces.clusters] == [3, 2]
    assert list(json.loads(to_json(faces))[0])[:4] == ["path", "box", "cluster", "name"]
    assert recognizer.gallery.revision == revision


def test_bad_photos_are_reported_and_copies_make_no_cluster(vision, photos, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"not a photo")
    (tmp_path / "copy.jpg").write_bytes(photos.cyd.read_bytes())
    faces = vision.cluster([photos.blank, photos.cyd, tmp_path / "broken.jpg", tmp_path / "copy.jpg"])
    assert {position: type(error) for position, error in faces.unusable.items()} == {
        0: NoFaceError,
        2: UnreadablePhotoError,
    }
    assert [(face.path, face.cluster, face.is_a_copy) for face in faces] == [
        (str(photos.cyd), None, False),
        (str(tmp_path / "copy.jpg"), None, True),
    ]
    assert vision.cluster([]) == vision.cluster([photos.blank]) == []


def test_clusters_that_share_a_photo_do_not_get_the_same_name(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    chance = np.random.default_rng(0)
    twins = [group_photo([photos.ada, photos.ada2], chance) for _ in range(2)]
    faces = recognizer.cluster(twins)
    assert sorted(face.cluster for face in faces) == [1, 1, 2, 2]
    assert {face.name for face in faces} == {None}


def test_too_many_photos_are_refused_before_any_is_read_and_too_many_faces_as_soon_as_found(vision, party, monkeypatch):
    with pytest.raises(InvalidInputError, match="100,001 photos"):
        vision.cluster(["missing.jpg"] * 100_001, progress=lambda done, total: pytest.fail("A photo was read"))
    monkeypatch.setattr(clustering, "MAX_FACES", 4)
    with pytest.raises(InvalidInputError, match="first 2 photos"):
        vision.cluster(party)


def test_a_face_is_found_again_by_its_box_and_enrolled_once(recognizer, party):
    faces = recognizer.cluster(party).clusters[1]
    places = [(face.path, face.box) for face in faces]
    *portraits, nowhere = recognizer.portraits_at([*places, (party[2], (0, 0, 9, 9))])
    assert [portrait.box for portrait in portraits] == [face.box for face in faces]
    assert isinstance(nowhere, NoFaceError)
    assert [recognizer.enroll("Bob", portrait).status for portrait in portraits] == ["enrolled"] * 2
    assert recognizer.enroll("Bob", recognizer.portraits_at(places)[0]).status == "already_enrolled"
