"""CompreFace's own client, unchanged, and requests as Double Take sends them."""

import base64
from datetime import date
from urllib.parse import urlsplit

import pytest
from compreface import CompreFace
from hypothesis import given
from hypothesis import strategies as st

from facesim import Recognizer
from facesim.server.compreface import similarity
from tests.support import assets
from tests.support.running import running_app

TOKEN = "owners-secret"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    place = tmp_path_factory.mktemp("gallery")
    with running_app(place, FACESIM_TOKEN=TOKEN) as app, Recognizer(place) as stored:
        app.http.headers["x-api-key"] = TOKEN
        yield app, stored


@pytest.fixture
def stored(served):
    served[1].gallery.remove(*(person.id for person in served[1].gallery.people()))
    return served[1]


@pytest.fixture
def client(served, stored, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return CompreFace(
        "http://127.0.0.1", str(urlsplit(served[0].url).port), {"det_prob_threshold": 0.99, "status": True}
    )


def test_the_sdk_adds_lists_recognises_renames_and_deletes(client, stored, photos):
    recognition = client.init_face_recognition(TOKEN)
    faces, subjects = recognition.get_face_collection(), recognition.get_subjects()
    assert subjects.add("Zoë / A")["subject"] == "Zoë / A"
    added = [
        faces.add(str(photo), name)
        for photo, name in ((photos.ada, "Zoë / A"), (photos.ada2, "zoë / a"), (photos.bob, "Bob"))
    ]
    assert faces.add(str(photos.ada), "Zoë / A") == added[0]
    assert [(one["image_id"], one["subject"]) for one in faces.list()["faces"]] == [
        (one["image_id"], one["subject"]) for one in added
    ]
    assert (faces.add(str(photos.cyd), "Bob")["code"], subjects.add("Bob")["code"]) == (36, 43)
    assert (subjects.update("Zoë / A", "Bob")["code"], subjects.update("Zoë / A", "Ada")) == (43, {"updated": True})
    assert subjects.list() == {"subjects": ["Ada", "Bob"]}
    [face] = recognition.recognize(str(photos.bob2), {"face_plugins": "age,gender,landmarks,calculator"})["result"]
    assert ([one["subject"] for one in face["subjects"]], face["subjects"][0]["similarity"] >= 0.9) == (["Bob"], True)
    assert (len(face["landmarks"]), len(face["embedding"]), {"age", "gender"} & set(face)) == (5, 128, set())
    alike = [faces.verify(str(photos.bob2), one["image_id"])["result"][0]["similarity"] for one in added[1:]]
    assert (alike[0] < 0.4, alike[1] >= 0.9) == (True, True)
    assert [faces.delete(added[0]["image_id"]).get("subject") for _ in range(2)] == ["Ada", None]
    assert {subjects.delete_all()["code"], faces.delete_all("")["code"], subjects.delete(" ")["code"]} == {32}
    assert [person.photos for person in stored.gallery.people()] == [1, 1]
    assert (faces.delete_all("Ada"), subjects.delete("bob")) == ({"deleted": 1}, {"subject": "Bob"})
    assert (subjects.delete("Bob")["code"], stored.gallery.count()) == (42, 1)


def test_the_sdk_detects_and_verifies(client, photos):
    detection, verification = client.init_face_detection(TOKEN), client.init_face_verification(TOKEN)
    assert [
        len(detection.detect(str(assets.GROUP_PHOTO), options)["result"]) for options in ({"limit": 0}, {"limit": 2})
    ] == [6, 2]
    [result] = verification.verify(str(photos.ada2), str(assets.GROUP_PHOTO))["result"]
    alike = sorted(face["similarity"] for face in result["face_matches"])
    assert (len(alike), alike[-2] < 0.4, alike[-1] >= 0.9) == (6, True, True)
    assert 0.5 < result["source_image_face"]["box"]["probability"] <= 1


def test_double_take_trains_and_gets_a_member_a_stranger_and_no_face(served, stored, photos):
    http, doorbell = served[0].http, {"x-api-key": stored.keys.add("Double Take", "identify")[1]}

    def recognize(photo):
        query = {"face_plugins": "undefined", "det_prob_threshold": 0.8, "limit": "undefined"}
        return http.post(
            "/api/v1/recognition/recognize", params=query, files={"file": photo.read_bytes()}, headers=doorbell
        )

    def train(**options):
        return http.post("/api/v1/recognition/faces?subject=ada", files={"file": photos.ada.read_bytes()}, **options)

    assert http.delete("/api/v1/recognition/faces?subject=ada").json() == {"deleted": 0}
    assert [train(headers=doorbell).status_code, train().status_code] == [403, 201]
    [member], [stranger] = (recognize(photo).json()["result"] for photo in (photos.ada2, photos.bob))
    assert (
        tuple(member["box"][key] for key in ("x_min", "y_min", "x_max", "y_max")) == stored.identify(photos.ada2)[0].box
    )
    assert (member["subjects"][0]["subject"], member["subjects"][0]["similarity"] >= 0.9) == ("ada", True)
    assert stranger["subjects"] == []
    assert (recognize(photos.blank).status_code, recognize(photos.blank).json()["code"]) == (400, 28)
    stored.gallery.edit("ada", expiry=date(2020, 1, 1))
    assert recognize(photos.ada2).json()["result"][0]["subjects"] == []
    assert http.delete("/api/v1/recognition/faces?subject=ada").json() == {"deleted": 1}


def test_a_photo_may_be_base64_and_a_bad_request_gets_400(served, photos):
    http, route = served[0].http, "/api/v1/detection/detect"
    assert (
        len(http.post(route, json={"file": base64.b64encode(photos.ada.read_bytes()).decode()}).json()["result"]) == 1
    )
    for body in ({"json": []}, {"json": {"file": 7}}, {"json": {"file": "é"}}, {"files": {"file": b"text"}}, {}):
        answer = http.post(route, **body)
        assert (answer.status_code, set(answer.json())) == (400, {"code", "message"})


@given(st.floats(-1, 1), st.floats(-1, 1), st.booleans())
def test_no_similarity_lies_where_clients_cut(score, threshold, is_a_match):
    alike = similarity(score, threshold, is_a_match=is_a_match)
    assert 0.9 <= alike <= 1 if is_a_match else 0 <= alike < 0.4


def test_double_takes_sync_keeps_the_person_with_their_fields(served, stored, photos):
    http, route = served[0].http, "/api/v1/recognition/faces?subject=Ada"
    before = stored.gallery.person(stored.enroll("Ada", photos.ada, expiry=date(2099, 1, 1), groups=["Staff"]).id)
    assert (http.delete(route).json(), stored.identify(photos.ada2)[0].name) == ({"deleted": 1}, None)
    http.post(route, files={"file": photos.ada.read_bytes()}).raise_for_status()
    assert stored.gallery.people() == [before]
