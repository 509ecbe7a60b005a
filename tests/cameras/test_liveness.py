"""A visit takes a live face, by default and on every route."""

import io
import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import date

import cv2
import pytest
from PIL import Image, ImageSequence

from facesim import Caller, ModelError, Recognizer
from facesim.video.addresses import Source
from facesim.video.sources import open_video
from tests.gallery.test_formats import FIXTURES
from tests.support import assets
from tests.support.cameras import HttpCamera
from tests.support.made_up import portrait
from tests.support.receivers import Broker, Listener, WebhookReceiver
from tests.support.running import bearing, eventually, exchange, facesim, running_app


def played(session, video):
    """Each frame's time from the start, with its faces."""
    start = time.time() - 600
    with closing(open_video(Source.of(video))) as opened:
        return [(frame.time, session.process(frame.pixels(), start + frame.time)) for frame in opened.frames()]


@pytest.mark.slow
@pytest.mark.shared
@pytest.mark.peers
def test_no_way_in_names_a_doubtful_face_a_print_an_expired_member_or_the_wrong_group(recognizer, folder, tmp_path):
    live, printed = (assets.jpeg(cv2.imread(path)) for path in (assets.LIVE_FACE, assets.PRINTED_FACE))
    gallery, empty = recognizer.gallery, assets.jpeg(cv2.imread(assets.LIVE_FACE) * 0)
    gallery.configure(log=True)
    recognizer.cameras.add("Lab", "browser", ["Staff"])
    tied, kiosk = (bearing(recognizer.keys.add(role, role, "Lab")[1]) for role in ("identify", "kiosk"))

    def names_given(photo):
        """By each way in, whether it gave a name or a match."""
        files, at_the_lab = {"photo": photo}, recognizer.acting_for(Caller("Bell", "identify", "Lab"))
        loose = {"threshold": "0", "liveness": "false"}
        example = f"/api/v1/recognition/faces/00000000-0000-0000-0000-{gallery.photos('Ada')[0].id:012x}/verify"
        compared = app.http.post(example, files={"file": photo}, headers=tied).json().get("result", [])
        answers = {
            "camera field": app.post("identify", photo, camera="Lab").json()["faces"],
            "tied key": app.http.post("/api/v1/identify", files=files, data=loose, headers=tied).json()["faces"],
            "library": [face.as_json() for face in recognizer.identify(photo, camera="Lab")],
            "many": [face.as_json() for face in next(at_the_lab.identify_many([photo])).faces],
        }
        for way, path, key in (("socket", "?camera=Lab", {}), ("kiosk", "", kiosk), ("tied socket", "", tied)):
            with app.socket(f"/api/v1/live{path}", additional_headers=key) as socket:
                socket.send(json.dumps({"liveness": False}))
                answers[way] = [face for _ in range(5) for face in exchange(socket, photo)["faces"]]
        assert all(answers.values())
        verified = app.http.post("/api/v1/verify", files=files, data={"person": "Ada"} | loose, headers=tied).json()
        recognized = app.http.post("/api/v1/recognition/recognize", files={"file": photo}, headers=tied).json()
        return {way: any(face["name"] for face in faces) for way, faces in answers.items()} | {
            "verify": verified.get("match", False),
            "compreface verify": any(one["similarity"] >= 0.4 for one in compared),
            "compreface": bool(recognized["result"][0]["subjects"]),
        }

    def sent():
        return [event for event in hook.events + heard.events if event["type"] == "arrival"]

    def is_seen_at_the_door(photo, outcome):
        door.jpeg, before = photo, len(sent())
        eventually(lambda: [event["outcome"] for event in sent() if event["camera"] == "Door"].count(outcome) >= 2)
        door.jpeg = empty
        return len(sent()) > before

    # Nobody can tell whether a face is live in a picture without colour.
    grey = assets.jpeg(cv2.imread(assets.PRINTED_FACE, cv2.IMREAD_GRAYSCALE))
    cases = [
        ("not_live", printed, {}),
        ("uncertain", grey, {}),
        ("expired", live, {"expiry": date(2020, 1, 1)}),
        ("not_allowed", live, {"groups": ["Visitors"]}),
        ("named", live, {}),
    ]
    with (
        Broker(tmp_path) as broker,
        Listener(broker) as heard,
        WebhookReceiver() as hook,
        HttpCamera(empty) as door,
        running_app(folder, FACESIM_MQTT_URL=broker.url, FACESIM_SEND_STRANGERS="1", **hook.variables) as app,
    ):
        recognizer.cameras.add("Door", door.address, ["Staff"])
        for outcome, photo, fields in cases:
            assert (gallery.visits(), [event for event in sent() if event["outcome"] == "named"]) == ([], [])
            gallery.remove(*(person.id for person in gallery.people()))
            recognizer.enroll("Ada", photo, force=True, **{"groups": ["Staff"]} | fields)
            given = names_given(photo)
            assert given == dict.fromkeys(given, outcome == "named"), outcome
            assert is_seen_at_the_door(photo, outcome)
        assert {visit.camera for visit in gallery.visits()} == {"Lab", "Door"}


@pytest.mark.slow
@pytest.mark.shared
@pytest.mark.parametrize("video", ["portrait-on-wall.mp4", "stranger-wears-badge.mp4"])
def test_a_picture_in_view_makes_nobody_present(recognizer, video):
    list(recognizer.enroll_many([(one.parent.name, one) for one in assets.CASES.glob("people/*/*.jpg")]))
    recognizer.gallery.configure(log=True)
    with recognizer.live() as session:
        seen = played(session, assets.CASES / "video" / video)
    assert any(face.name for _, faces in seen for face in faces), "Just looking names a picture, as before."
    assert recognizer.gallery.visits() == []


@pytest.mark.slow
@pytest.mark.shared
@pytest.mark.parametrize("clip", ["book.mkv", "walk.mkv"])
def test_a_live_face_checks_in_within_a_second(recognizer, clip):
    recognizer.enroll("Ada", assets.frames("book.mkv")[0])
    recognizer.cameras.add("Door", "browser")
    seen = played(recognizer.live(camera="Door"), assets.VIDEO / clip)
    assert next(moment for moment, faces in seen if any(face.name for face in faces)) < 1


@pytest.mark.shared
def test_a_grey_picture_is_uncertain_and_the_card_says_why(recognizer):
    with Image.open(assets.VIDEO / assets.STRANGER_CLIP) as clip:
        frames = [frame.convert("L").convert("RGB") for frame in ImageSequence.Iterator(clip)][:30]
    frames += [Image.fromarray(cv2.imread(assets.PRINTED_FACE, cv2.IMREAD_GRAYSCALE)).convert("RGB")] * 5
    recognizer.enroll("Live", frames[0], force=True)
    recognizer.enroll("Printed", frames[-1], force=True)
    recognizer.cameras.add("Night", "browser")
    session = recognizer.live(camera="Night")
    faces = [session.process(frame)[0] for frame in frames]
    assert "not_live" not in {face.outcome for face in faces}
    assert (faces[-1].outcome, faces[-1].name, "grey" in faces[-1].warnings[0]) == ("uncertain", None, True)
    assert "grey" in eventually(lambda: recognizer.cameras.get("Night").notice)
    session.process(assets.LIVE_FACE)
    eventually(lambda: recognizer.cameras.get("Night").notice is None)


@pytest.mark.shared
def test_a_print_that_was_in_view_before_the_check_came_on_is_not_taken_for_live(recognizer):
    printed = Image.fromarray(cv2.imread(assets.PRINTED_FACE, cv2.IMREAD_GRAYSCALE)).convert("RGB")
    recognizer.enroll("Printed", printed, force=True)
    recognizer.gallery.configure(log=True)
    with recognizer.live() as session:
        assert [session.process(printed)[0].name for _ in range(4)][-1] == "Printed"
        session.set_liveness(True)
        assert {session.process(printed)[0].name for _ in range(5)} == {None}
    assert recognizer.gallery.visits() == []


@pytest.mark.shared
def test_the_owner_turns_the_check_off_for_one_camera(recognizer, folder):
    recognizer.enroll("Ada", assets.PRINTED_FACE, force=True)
    for name in ("Lab", "Hall"):
        recognizer.cameras.add(name, "browser")
    assert facesim("camera", "edit", "Hall", "--no-liveness", "--gallery", folder).code == 0
    outcomes = [recognizer.identify(assets.PRINTED_FACE, camera=name)[0].outcome for name in ("Lab", "Hall", None)]
    assert outcomes == ["not_live", "named", "named"]
    assert "liveness check off for the camera Hall" in recognizer.gallery.history()[-1].detail


def test_without_the_model_a_door_names_both_ways_out_and_the_rest_works(folder, photos, tmp_path):
    shutil.copytree(assets.models() / "sface", tmp_path / "models" / "sface")
    with Recognizer(folder, models=tmp_path / "models", download=False) as recognizer:
        recognizer.enroll("Ada", photos.ada)
        recognizer.gallery.configure(log=True)
        notice = recognizer.cameras.add("Lab", "browser").notice
        assert ("models fetch liveness" in notice, "camera edit Lab --no-liveness" in notice) == (True, True)
        with pytest.raises(ModelError, match="--no-liveness"):
            recognizer.live(camera="Lab").process(photos.ada2)
        looking = recognizer.live()
        assert [looking.process(photos.ada2) for _ in range(4)][-1][0].name == "Ada"
        assert (recognizer.gallery.visits(), "--no-liveness" in looking.trouble) == ([], True)


@pytest.mark.slow
def test_a_tied_key_only_tightens_the_rule_and_gets_no_candidates(recognizer, folder, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.gallery.configure(liveness=False)
    recognizer.cameras.add("Lab", "browser")
    key = bearing(recognizer.keys.add("Bell", "identify", "Lab")[1])
    with running_app(folder) as app:

        def face(photo, **fields):
            files = {"photo": photo.read_bytes()}
            return app.http.post("/api/v1/identify", files=files, data=fields, headers=key).json()["faces"][0]

        assert [face(photos.bob, **rule)["name"] for rule in ({"threshold": -1}, {"fmr": 0.999})] == [None, None]
        assert [face(photos.ada2, **rule)["name"] for rule in ({}, {"threshold": 0.999})] == ["Ada", None]
        assert face(photos.bob, top=1000)["candidates"] == []


@pytest.mark.parametrize(
    ("detail", "is_on"), [("log", True), ("liveness, log", False), ("added the camera liveness", True)]
)
def test_an_upgraded_gallery_asks_for_a_live_face_unless_its_owner_turned_that_off(folder, detail, is_on):
    folder.mkdir()
    with closing(sqlite3.connect(shutil.copy(FIXTURES / "gallery-4.sqlite", folder / "gallery.db"))) as old, old:
        old.execute("UPDATE gallery SET settings = json_set(settings, '$.liveness', json('false'))")
        old.execute("DELETE FROM gallery_history")
        row = "2026-01-01 00:00:00.000000", "owner", "configured", detail
        old.execute("INSERT INTO gallery_history (time, key, action, detail) VALUES (?, ?, ?, ?)", row)
    with Recognizer(folder) as recognizer:
        assert recognizer.gallery.settings.liveness == is_on
        assert (recognizer.cameras.get("Lab").liveness, recognizer.gallery.settings.liveness_everywhere) == (
            is_on,
            False,
        )


def test_a_backup_keeps_the_owners_choice(recognizer):
    recognizer.enroll("Ada", portrait(1))
    recognizer.gallery.configure(liveness=False)
    recognizer.gallery.export_file(archive := io.BytesIO())
    (restored := Recognizer().gallery).import_file(archive)
    assert restored.settings.liveness is False
