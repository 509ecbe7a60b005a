"""No stored picture shows anybody but its own person."""

import io
import zipfile

import cv2
import numpy as np
import pytest

from facesim import Recognizer
from facesim.database import schema
from tests.support import assets
from tests.support.inside import database_of, wider_picture_of
from tests.support.made_up import bytes_in


def enroll_as_earlier(recognizer, name, photo):
    """Returns the wider picture that an earlier facesim stored with the crop."""
    person_id = recognizer.enroll(name, photo, force=True).id
    picture = wider_picture_of(recognizer, photo)
    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.samples.update().filter_by(person_id=person_id), {"surroundings": picture})
    return picture


def faces_in(recognizer, picture):
    pixels = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
    return len(recognizer.all_portraits(np.pad(pixels, ((60, 60), (60, 60), (0, 0)))))


@pytest.fixture
def crowded(photos):
    """Bob stands behind Ada's shoulder."""
    ada, bob = (cv2.imread(str(photo)) for photo in (photos.ada, photos.bob))
    seen = Recognizer()
    left, top, right, bottom = seen.portrait(bob).box
    own = seen.portrait(ada).box
    side = round((own[2] - own[0]) * 0.6)
    head = cv2.resize(bob[max(top - 10, 0) : bottom + 10, max(left - 10, 0) : right + 10], (side, round(side * 1.3)))
    ada = np.pad(ada, ((0, 0), (0, side), (0, 0)))
    ada[own[1] : own[1] + len(head), own[2] : own[2] + side] = head
    return ada


def test_no_wider_picture_is_stored(recognizer, crowded):
    recognizer.enroll("Ada", crowded, force=True)
    assert recognizer.gallery.photos("Ada")[0].surroundings is None


@pytest.mark.parametrize("occasion", ["erasure", "export", "improve"])
def test_a_bystander_in_a_stored_picture_is_blanked_and_the_rest_stays(recognizer, folder, photos, crowded, occasion):
    with_bob = enroll_as_earlier(recognizer, "Ada", crowded)
    alone = enroll_as_earlier(recognizer, "Cyd", photos.cyd)
    recognizer.enroll("Bob", photos.bob)
    assert faces_in(recognizer, with_bob) == 2
    gallery = recognizer.gallery
    if occasion == "erasure":
        gallery.remove("Bob")
    elif occasion == "export":
        gallery.export_file(io.BytesIO(), "Ada")
    else:
        gallery.improve()
    blanked = gallery.photos("Ada")[0].surroundings
    assert faces_in(recognizer, blanked) == 1
    assert recognizer.verify_person("Ada", blanked).score > 0.9
    assert (gallery.photos("Cyd")[0].surroundings, with_bob[1500:1548] in bytes_in(folder)) == (alone, False)


def test_without_the_models_a_persons_export_leaves_the_wider_picture_out(recognizer, folder, crowded, tmp_path):
    enroll_as_earlier(recognizer, "Ada", crowded)
    with Recognizer(folder, models=tmp_path / "none") as without_models:
        without_models.gallery.export_file(file := io.BytesIO(), "Ada")
    archive = zipfile.ZipFile(file)
    assert b'"surroundings":null' in archive.read("records.jsonl")
    assert b"image/jpeg" not in archive.read("person.html")


@pytest.mark.shared
def test_a_real_bystander_is_blanked(recognizer):
    photo = assets.LFW / "Douglas_Faneuil" / "Douglas_Faneuil_0001.jpg"
    assert faces_in(recognizer, enroll_as_earlier(recognizer, "Douglas", photo)) == 2
    recognizer.gallery.blank_bystanders()
    assert faces_in(recognizer, recognizer.gallery.photos("Douglas")[0].surroundings) == 1
