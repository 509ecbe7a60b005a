import numpy as np

from tests.support.made_up import at_cosine, portrait, units
from tests.support.running import facesim


def enroll(recognizer, name, face, seeds, quality=0.9):
    for seed in seeds:
        recognizer.enroll(name, portrait(seed, units(1, face)[0] + 0.6 * units(1, seed)[0], quality), force=True)


def found(gallery):
    return [(finding.kind, [person.name for person in finding.people]) for finding in gallery.audit()]


def test_each_kind_of_mistake_is_found_once_and_can_be_dismissed(store):
    assert found(store.gallery) == []
    enroll(store, "Ada", 100, [1, 2, 3])
    enroll(store, "Ada L.", 100, [4, 5])
    enroll(store, "Bob", 200, [6, 7, 8])
    enroll(store, "Cyd", 300, [9, 10, 11])
    enroll(store, "Bob", 300, [12])
    enroll(store, "Dim", 400, [13], quality=0.1)
    expected = [("same_person", ["Ada", "Ada L."]), ("wrong_photo", ["Bob", "Cyd"]), ("weak", ["Dim"])]
    assert found(store.gallery) == expected
    twins, wrong, _ = store.gallery.audit()
    store.gallery.dismiss(twins)
    store.gallery.move_photo(wrong.photo_id, "Cyd")
    enroll(store, "Ada", 100, [14])
    assert found(store.gallery) == expected[2:]


def test_a_score_that_makes_two_photos_one_person_makes_two_averages_only_look_alike(recognizer):
    axes = np.eye(128)
    for name, face in (("Ada", axes[0]), ("Bob", 0.48 * axes[0] + 0.877 * axes[1])):
        recognizer.enroll(name, portrait(1, face))
    assert found(recognizer.gallery) == [("same_person", ["Ada", "Bob"])]
    for name in ("Ada", "Bob"):
        recognizer.enroll(name, portrait(2, recognizer.gallery.template(name)))
    assert found(recognizer.gallery) == [("look_alike", ["Ada", "Bob"])]


def test_a_dismissed_finding_is_listed_apart_and_can_be_restored(recognizer, folder):
    recognizer.enroll("Ada", portrait(1))
    recognizer.enroll("Ada again", portrait(2, at_cosine(portrait(1).vector, 0.9)))
    gallery, [finding] = recognizer.gallery, recognizer.gallery.audit()
    gallery.dismiss(finding)
    gallery.dismiss(finding)
    assert (gallery.audit(), [one.dismissed for one in gallery.audit(with_dismissed=True)]) == ([], [True])
    assert len(facesim("gallery", "audit", "--dismissed", "--json", "--gallery", folder).lines) == 1
    assert "Restored" in facesim("gallery", "audit", "--restore", "1", "--gallery", folder).out
    assert gallery.audit() == [finding]


def test_of_two_photos_that_disagree_neither_is_blamed(recognizer):
    for seed in (1, 2):
        recognizer.enroll("Ada", portrait(seed), force=True)
    assert "Either may be the wrong one" in str(recognizer.gallery.audit()[0])


def test_a_finding_tells_namesakes_apart(store):
    face = portrait(0)
    store.enroll("Kim Lee", face)
    store.enroll("Kim Lee", portrait(1, face.vector), external_id="B-2", namesake=True, force=True)
    [finding] = store.gallery.audit()
    assert str(finding) == f"Kim Lee (entry 1) and {finding.people[1].label} seem to be one person."
    assert "B-2" in str(finding)
