"""The rules for naming, splitting and merging clusters."""

import numpy as np
import pytest

from facesim import Recognizer
from facesim.errors import ConflictError, InvalidInputError, NotFoundError, SharedNameError
from facesim.person import Identity, Person
from facesim.recognition.clusters import ClusteredFace, ClusteredFaces
from facesim.recognition.naming import Naming, meant_by

ADA = Identity("Ada", 1, "7")
OTHER_ADA = Identity("Ada", 2, "8")


@pytest.fixture
def naming():
    """Clusters 1 and 2 share photo b. Cluster 3 shares none."""
    photos_by_cluster = {1: (0, 1), 2: (1, 2), 3: (3, 4)}
    faces = [
        ClusteredFace(None, (0, 0, 9, 9), number, None, photo, 0.5, None, np.ones(2), b"")
        for number, photos in photos_by_cluster.items()
        for photo in photos
    ]
    return Naming(ClusteredFaces(faces, {}), list("abcde"))


def test_nobody_gets_into_a_photo_twice_by_a_detour(naming):
    naming.name(1, ADA)
    naming.name(3, ADA)
    with pytest.raises(ConflictError, match="face in b"):
        naming.merge(2, 3)
    with pytest.raises(ConflictError, match="face in b"):
        naming.name(2, "ADA")
    naming.skip(1)
    naming.name(2, ADA)
    with pytest.raises(ConflictError, match="face in b"):
        naming.skip(1, False)
    assert [face.photo for face in naming.faces_by_person()[ADA]] == [1, 2, 3, 4]


def test_namesakes_may_share_a_photo_but_are_not_merged(naming):
    naming.name(1, ADA)
    naming.name(2, OTHER_ADA)
    naming.name(3, OTHER_ADA)
    with pytest.raises(ConflictError, match="Remove the wrong name"):
        naming.merge(1, 3)
    assert list(naming.faces_by_person()) == [ADA, OTHER_ADA]


def test_undoing_everything_gives_the_first_clusters(naming):
    first = naming.clusters
    naming.name(3, "Cyd")
    naming.merge(3, 1)
    with pytest.raises(NotFoundError):
        naming.skip(3)
    naming.split_off(1, 4)
    assert [face.photo for face in naming.faces_by_person()["Cyd"]] == [0, 1, 3]
    while naming.last_change:
        naming.undo()
    assert naming.clusters == first


def test_a_saved_person_who_is_erased_is_not_enrolled_anew(naming):
    naming.name(1, "cyd")
    naming.note_saved({"Cyd": 5})
    assert naming.forget_members({5}) == 1
    naming.undo()
    assert naming.faces_by_person() == {}


def test_a_typed_id_becomes_the_member_who_has_it_later(naming):
    naming.name(1, "8")
    naming.note_members({"8": OTHER_ADA})
    assert list(naming.faces_by_person()) == [OTHER_ADA]


def test_typed_text_means_a_member_only_if_exactly_one_fits():
    members = [Person(1, "Ada", "7"), Person(2, "Ada", "8"), Person(3, "Bob Day")]
    assert meant_by("8", members) == OTHER_ADA
    assert meant_by("bob  day", members).id == 3
    assert meant_by(" Bob ", members) == "Bob"
    with pytest.raises(SharedNameError):
        meant_by("Ada", members)
    with pytest.raises(InvalidInputError):
        meant_by("x" * 300, members)


def test_a_preview_warns_of_one_face_for_two_members_without_photos(photos, tmp_path):
    with Recognizer(tmp_path) as recognizer:
        entries = [(recognizer.gallery.add("Ada"), photos.ada), (recognizer.gallery.add("Eve"), photos.ada2)]
        first, second = recognizer.enroll_many(entries, preview=True)
    assert first.warnings == []
    assert second.warnings == ["This face is also about to be enrolled as Ada."]
