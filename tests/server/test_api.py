import html
import json
import re
import shutil
import subprocess
import sys

import pytest

from facesim.server.examples import EXAMPLES
from facesim.server.limits import MAX_BODY
from tests.support.running import eventually, exchange, running_app


@pytest.fixture(scope="module")
def app(tmp_path_factory, photos):
    with running_app(tmp_path_factory.mktemp("gallery")) as app:
        app.post("enroll", photos.ada.read_bytes(), name="Ada").raise_for_status()
        yield app


def test_a_person_is_enrolled_named_edited_and_removed(app, photos):
    bob, again = photos.bob.read_bytes(), photos.bob2.read_bytes()
    id = app.post("enroll", bob, name="Bob", external_id="007").json()["id"]
    assert app.post("enroll", bob, name="bob").json()["status"] == "already_enrolled"
    assert app.post("identify", again).json()["faces"][0]["external_id"] == "007"
    assert app.post("verify", again, person="Bob").json()["match"]
    assert not app.http.post("/api/v1/verify", files={"a": bob, "b": photos.ada.read_bytes()}).json()["match"]
    app.post("enroll", again, name="Bob")
    assert app.http.patch(f"/api/v1/people/{id}", json={"name": "Ada"}).status_code == 409
    assert app.http.patch(f"/api/v1/people/{id}", json={"note": "<b>"}).json()["note"] == "<b>"
    photo = app.http.get(f"/api/v1/people/{id}").json()["samples"][0]["id"]
    app.http.delete(f"/api/v1/people/{id}/photos/{photo}").raise_for_status()
    [found] = app.http.get("/api/v1/people", params={"external_id": "007"}).json()["people"]
    assert (found["name"], found["photos"]) == ("Bob", 1)
    assert app.http.delete(f"/api/v1/people/{id}").json() == {"id": id, "erasure_pending": False}
    assert app.post("identify", again).json()["faces"][0]["name"] is None


def test_bad_requests_get_a_stable_code(app, photos):
    for answer, status, code in [
        (app.post("identify", b"text"), 422, "unreadable"),
        (app.post("enroll", photos.blank.read_bytes(), name="Nobody"), 422, "no_face"),
        (app.post("enroll", photos.bob.read_bytes()), 422, "invalid_input"),
        (app.post("verify", photos.bob.read_bytes()), 422, "invalid_input"),
        (app.http.delete(f"/api/v1/people/{10**30}"), 404, "not_found"),
        (app.http.get("/api/v1/nothing"), 404, "not_found"),
    ]:
        assert (answer.status_code, answer.json()["error"]["code"]) == (status, code)


def test_a_body_over_the_limit_is_refused_before_it_is_sent(app):
    with app.announce(MAX_BODY + 1) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_bad_frame_or_setting_harms_neither_its_socket_nor_another(app, photos):
    frame = photos.ada2.read_bytes()
    with app.socket() as troubled, app.socket() as other:
        for message, code in [
            (b"text", "unreadable"),
            (bytes(3 * 2**20), "too_large"),
            ('{"fmr": 7}', "invalid_input"),
        ]:
            assert exchange(troubled, message)["error"]["code"] == code
        troubled.send(json.dumps({"threshold": 0.999}))
        strict, usual = ([exchange(one, frame)["faces"][0] for _ in range(3)][-1] for one in (troubled, other))
    assert (strict["name"], strict["threshold"], usual["name"], usual["track"]) == (None, 0.999, "Ada", 1)


def test_the_body_may_be_the_photo_itself_with_the_fields_in_the_query(app, photos):
    def post(route, photo, kind="image/jpeg"):
        return app.http.post(f"/api/v1/{route}", content=photo, headers={"Content-Type": kind} if kind else {})

    again = photos.ada2.read_bytes()
    for kind in ("image/jpeg", "application/octet-stream", "application/x-www-form-urlencoded", None):
        assert post("identify", again, kind).json()["faces"][0]["name"] == "Ada"
    assert post("identify?threshold=0.999", again).json()["faces"][0]["name"] is None
    assert post("verify?person=Ada", again).json()["match"]
    id = post("enroll?name=Cyd&groups=A&groups=B", photos.cyd.read_bytes()).json()["id"]
    assert app.http.get(f"/api/v1/people/{id}").json()["groups"] == ["A", "B"]
    assert "Did you mean `liveness`" in post("identify?livenes=true", again).text
    assert [post("identify", body).json()["error"]["code"] for body in (b"", b"text")] == [
        "invalid_input",
        "unreadable",
    ]


@pytest.mark.slow
def test_each_example_of_the_docs_page_runs_and_shows_the_keys_that_really_come(recognizer, folder, photos, tmp_path):
    def keys_in(value):
        if isinstance(value, list):
            return keys_in(value[0]) if value else None
        return {key: keys_in(inner) for key, inner in value.items()} if isinstance(value, dict) else None

    for name, photo in (("ada.jpg", photos.ada), ("door.jpg", photos.ada2)):
        shutil.copy(photo, tmp_path / name)
    recognizer.enroll("Ada", photos.ada2)
    recognizer.gallery.configure(log=True, liveness=False)
    session = recognizer.live()
    eventually(lambda: session.process(photos.ada2) and recognizer.gallery.visits())
    with running_app(folder) as app:
        page, described = app.http.get("/api/v1/docs").text, app.http.get("/api/v1/openapi.json").json()["paths"]
        blocks = [html.unescape(block) for block in re.findall(r"<pre>(.*?)</pre>", page, re.DOTALL)][:-1]
        assert (len(blocks), "<script" in page) == (2 * sum(map(len, described.values())), False)
        for request, shown in zip(blocks[::2], blocks[1::2], strict=True):
            answer = subprocess.check_output(f"no_proxy='*' {request} -s", shell=True, cwd=tmp_path)
            assert keys_in(json.loads(answer)) == keys_in(json.loads(shown)), request


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(place, photos, tmp_path):
    with running_app(place) as app:
        app.post("enroll", photos.ada.read_bytes(), name="Ada")
        checks = "--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"
        command = "-m", "schemathesis.cli", "run", f"{app.url}/api/v1/openapi.json", "--seed", "1", "-n", "30", *checks
        done = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(EXAMPLES)}" in done.stdout


def test_verify_says_which_photo_lacks_a_face(app, photos):
    face, blank = photos.ada.read_bytes(), photos.blank.read_bytes()
    for side, files in (("First", {"a": blank, "b": face}), ("Second", {"a": face, "b": blank})):
        error = app.http.post("/api/v1/verify", files=files).json()["error"]
        assert (error["code"], error["message"]) == ("no_face", f"{side} photo: No face was found in the photo.")


def test_the_list_of_people_heeds_a_group_beside_an_external_id(app, photos):
    id = app.post("enroll", photos.cyd.read_bytes(), name="Cyd", external_id="c-1", groups="Staff").json()["id"]
    asked = ({"external_id": "c-1", "group": group} for group in ("Staff", "Guests"))
    totals = [app.http.get("/api/v1/people", params=query).json()["total"] for query in asked]
    app.http.delete(f"/api/v1/people/{id}")
    assert totals == [1, 0]


def test_the_docs_page_says_where_keys_come_from_and_shows_no_backticks(app):
    page = app.http.get("/api/v1/docs").text
    assert "facesim keys add" in page
    assert "`" not in page.split("<main>")[1]
