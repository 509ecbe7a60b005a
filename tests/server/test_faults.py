"""Clients that misbehave, or make mistakes. None may starve the others, or be misunderstood in silence."""

import io
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection

import pytest
from PIL import Image
from websockets.exceptions import ConnectionClosed

from facesim import Recognizer
from tests.support.hostile import blank_png
from tests.support.inside import database_of
from tests.support.running import FACESIM, eventually, exchange, running_app


@pytest.fixture(scope="module")
def app(tmp_path_factory, photos):
    with running_app(tmp_path_factory.mktemp("gallery")) as app:
        app.post("enroll", photos.ada.read_bytes(), name="Ada").raise_for_status()
        yield app


@pytest.mark.parametrize(
    ("route", "fields", "words"),
    [
        ("verify?liveness=true", {"person": "Ada"}, "Send `liveness` in the body"),
        ("identify?Threshold=0.9", {}, "Send `threshold` in the body"),
        ("identify", {"livness": "true"}, "Did you mean `liveness`"),
        ("enroll", {"name": "Ada", "expires": "2030-01-01"}, "Did you mean `expiry`"),
        ("enroll", {"name": "Ada", "valid_until": "2030-01-01"}, "Did you mean `expiry`"),
        ("enroll", {"name": "Ada", "externalId": "7"}, "Did you mean `external_id`"),
        ("enroll", {"name": ["Ada", "Bob"]}, "`name` is given 2 times"),
    ],
)
def test_a_field_that_would_be_missed_is_refused(app, photos, route, fields, words):
    answer = app.post(route, photos.ada2.read_bytes(), **fields)
    assert (answer.status_code, words in answer.text) == (422, True)


def test_the_same_holds_for_photos_queries_and_the_socket(app, photos):
    two = [("photo", photos.ada2.read_bytes()), ("photo", photos.bob.read_bytes())]
    assert app.http.post("/api/v1/identify", files=two).status_code == 422
    assert app.http.get("/api/v1/people?serach=Ada").status_code == 422
    assert app.http.patch("/api/v1/people/1?expiry=2030-01-01", json={}).status_code == 422
    with app.socket("/api/v1/live?liveness=true") as socket:
        assert "in a text message" in exchange(socket, photos.ada2.read_bytes())["error"]["message"]


def test_any_other_extra_is_ignored_with_a_warning(app, photos):
    photo, warning = photos.ada.read_bytes(), ["`site` is not a field of this route, and was ignored."]
    assert app.post("identify", photo).json()["warnings"] == []
    assert app.post("identify", photo, site="2").json()["warnings"] == warning
    enrolled = app.post("enroll?site=2", photo, name="Ada", groups=["A", "B"]).json()
    assert enrolled["warnings"] == ["This adds Ada to the groups A, B.", *warning]
    assert app.http.get("/api/v1/people?site=2").json()["warnings"] == warning


@pytest.mark.slow
def test_huge_photos_share_one_budget_and_a_huge_jpeg_is_still_read(folder, photos):
    huge, face = Image.new("L", (20_000, 12_450), 128), Image.open(photos.ada2).convert("L")
    huge.paste(face.resize((face.width * 10, face.height * 10)), (8000, 4000))
    huge.save(jpeg := io.BytesIO(), "JPEG")
    with running_app(folder) as app, ThreadPoolExecutor(3) as clients:
        app.post("enroll", photos.ada.read_bytes(), name="Ada")
        answers = clients.map(lambda _: app.post("identify", blank_png(15_780, 15_780)), range(3))
        assert [answer.json()["status"] for answer in answers] == ["no_face"] * 3
        assert "MB to decode" in app.post("identify", blank_png(15_780, 15_780, in_colour=True)).text
        with app.socket() as socket:
            assert "pixels a side" in exchange(socket, blank_png(1, 36_000_000))["error"]["message"]
        assert app.post("identify", jpeg.getvalue()).json()["faces"][0]["name"] == "Ada"
        assert app.peak_megabytes < 1100


def is_closed(connection):
    with suppress(ConnectionError):
        while connection.recv(1000):
            pass
    return True


@pytest.mark.slow
def test_idle_and_dripping_connections_are_closed_and_starve_nobody(folder, photos):
    """They share one test, because each has to wait out its deadline."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    command, stopping = ["prlimit", "--nofile=1024", *FACESIM, "app", "--port"], threading.Event()

    def drip():
        while not stopping.wait(5):
            for connection in dripping:
                with suppress(OSError):
                    connection.send(b"-")

    with running_app(folder, command=command) as app, ExitStack() as opened:
        opened.callback(stopping.set)
        app.http.timeout, start = 10, time.monotonic()
        uploads = [opened.enter_context(app.announce(1000)) for _ in range(64)]
        kept_alive = opened.enter_context(closing(HTTPConnection(app.url.removeprefix("http://"))))
        idle = []
        for burst in (0, 400, 700):
            idle += [opened.enter_context(app.connection()) for _ in range(burst)]
            kept_alive.request("GET", "/api/v1/people")
            assert kept_alive.getresponse().read()
        dripping = [*uploads, opened.enter_context(app.connection(b"GET / HTTP/1.1\r\nX-Slow: "))]
        threading.Thread(target=drip).start()
        assert app.http.get("/api/v1/health").status_code == 200
        assert app.post("identify", photos.ada.read_bytes()).status_code == 200
        assert {upload.recv(12) for upload in uploads} == {b"HTTP/1.1 408"}
        assert all(map(is_closed, [*idle, *dripping]))
        assert time.monotonic() - start < 30
        assert app.log.stat().st_size < 20_000


@pytest.mark.slow
def test_a_huge_message_ends_its_socket_before_it_is_read(folder):
    with running_app(folder) as app, ExitStack() as opened:
        before = app.peak_megabytes
        for socket in [opened.enter_context(app.socket()) for _ in range(8)]:
            with pytest.raises(ConnectionClosed):
                exchange(socket, bytes(60 * 10**6))
        assert app.peak_megabytes < before + 50


@pytest.mark.slow
def test_reading_never_waits_for_writers_and_neither_does_ctrl_c(place, photos):
    photo, statuses = photos.ada.read_bytes(), []

    def enroll():
        with suppress(Exception):
            statuses.append(app.post("enroll", photo, name="Ada").status_code)

    with Recognizer(place) as importer, running_app(place) as app:
        importer.enroll("Ada", photos.ada2)
        with database_of(importer).writing():
            for _ in range(70):
                threading.Thread(target=enroll).start()
            eventually(lambda: statuses == [429] * 6)
            assert app.http.post("/api/v1/identify", files={"photo": photo}, timeout=10).status_code == 200
            assert app.http.delete("/api/v1/people/1").headers["Retry-After"] == "1"
            for route in ("people", "log", "attendance", "health"):
                assert app.http.get(f"/api/v1/{route}", timeout=10).status_code == 200
            app.process.send_signal(signal.SIGINT)
            app.process.wait(15)


def test_a_client_that_hangs_up_halfway_leaves_no_traceback(app):
    for path in ("/sign-in", "/api/v1/enroll"):
        with app.announce(100, path):
            time.sleep(0.2)
    assert app.http.get("/api/v1/health").status_code == 200
    assert "Traceback" not in app.log.read_text()
