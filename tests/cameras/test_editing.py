"""Changing a camera."""

import pytest

from facesim import ConflictError, Recognizer
from tests.support.door import walk_up
from tests.support.running import facesim


def test_a_renamed_camera_keeps_its_keys_its_visits_and_its_rules(store, photos):
    store.enroll("Ada", photos.ada, groups=["Staff"])
    store.gallery.configure(log=True)
    for name in ("Lab", "Yard"):
        store.cameras.add(name, "browser", "Staff", liveness=False)
    store.keys.add("Tablet", "kiosk", "Lab")
    walk_up(store, photos.ada2, camera="Lab")
    with pytest.raises(ConflictError):
        store.cameras.edit("Lab", new_name="yard", direction="in")
    assert [store.cameras.edit(*old, new_name=new).name for *old, new in (("lab", "LAB"), ("Lab", "Studio"))] == [
        "LAB",
        "Studio",
    ]
    camera = store.cameras.get("Studio")
    assert (camera.allowed, camera.direction, store.cameras.keys_tied_to("Studio")) == (("Staff",), None, ["Tablet"])
    assert [visit.camera for visit in store.gallery.visits()] == ["Studio"]


def test_a_camera_whose_groups_are_empty_says_that_nobody_can_pass(store, photos):
    assert "Nobody can pass" in store.cameras.add("Lab", "browser", ["Staff", "Guests"], liveness=False).notice
    store.enroll("Ada", photos.ada, groups=["staff"])
    assert store.cameras.get("Lab").notice is None


def test_the_command_edits_all_or_nothing_and_a_backup_keeps_it(recognizer, folder, tmp_path):
    def edit(*words):
        return facesim("camera", "edit", *words, "--gallery", folder)

    recognizer.cameras.add("Lab", "rtsp://127.0.0.1:9/a")
    recognizer.keys.add("Tablet", "kiosk", "Lab")
    for wrong in ("0,0,640,480", "0,0,1", "0.5,0,0.5,1", "a,b,c,d", "nan,0,1,1"):
        done = edit("Lab", "--name", "Other", "--ignore", wrong)
        assert (done.code, "fractions" in done.err) == (2, True)
    done = edit("Lab", "--name", "Hall", "--aspect", "16:9", "--ignore", "0.7,0,1,0.4", "--ignore", "0, 1, .5, .9")
    assert "ignores 0.7,0,1,0.4 and 0,0.9,0.5,1" in done.out
    recognizer.gallery.export_file(tmp_path / "all.zip")
    with Recognizer(tmp_path / "restored") as restored:
        restored.gallery.import_file(tmp_path / "all.zip")
        camera = restored.cameras.get("Hall")
    assert (camera.aspect, camera.ignored) == ("16:9", ((0.7, 0, 1, 0.4), (0, 0.9, 0.5, 1)))
    assert edit("Hall", "--aspect", "auto", "--ignore", "none").code == 0
    [listed] = facesim("camera", "list", "--json", "--gallery", folder).lines
    assert (listed["aspect"], listed["ignored"]) == (None, [])
    assert "Tablet" in facesim("camera", "remove", "Hall", "--gallery", folder, typed="n\n").err
