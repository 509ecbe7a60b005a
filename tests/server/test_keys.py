"""Making, revoking and signing out, on one app and on several."""

import hmac
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosed

from facesim import ConflictError, NotFoundError, Recognizer
from tests.support.made_up import bytes_in
from tests.support.running import bearing, eventually, exchange, facesim, running_app

TOKEN = {"FACESIM_TOKEN": "owners-secret"}


def signed_in(app, secret):
    cookie = app.http.post("/sign-in", data={"token": secret}).cookies["facesim"]
    app.http.cookies.clear()
    return {"Cookie": f"facesim={cookie}"}


def status(app, headers, path="/api/v1/people"):
    return app.http.get(path, headers=headers).status_code


def test_a_key_is_shown_once_and_stored_as_a_hash(folder):
    def run(*words):
        return facesim("keys", *words, "--gallery", folder)

    [made] = run("add", "Front door", "--role", "identify", "--json").lines
    assert (made["name"], made["role"]) == ("Front door", "identify")
    assert made["key"][4:].encode() not in bytes_in(folder)
    assert run("list", "--json").lines == [{key: value for key, value in made.items() if key != "key"}]
    assert "already a key" in run("add", "front DOOR", "--role", "owner").err
    assert [run("revoke", "Front door", *flags).code for flags in ([], ["--yes"], ["--yes"])] == [2, 0, 2]


def test_a_key_cannot_pass_for_a_variable_or_be_tied_to_no_camera(recognizer):
    with pytest.raises(ConflictError):
        recognizer.keys.add("facesim_token", "desk")
    with pytest.raises(NotFoundError, match="no camera"):
        recognizer.keys.add("Bell", "identify", "Labb")


@pytest.mark.slow
def test_revoking_and_signing_out_reach_every_app_and_open_socket_in_two_seconds(place):
    with ExitStack() as opened:
        stored = opened.enter_context(Recognizer(place))
        first, second = (opened.enter_context(running_app(place, **TOKEN)) for _ in range(2))
        key = stored.keys.add("Desk", "desk")[1]
        cookie, leaving, staying = (signed_in(first, secret) for secret in (key, "owners-secret", "owners-secret"))
        ending = [bearing(key), cookie, leaving]
        assert [status(second, headers) for headers in ending] == [200] * 3
        paths = "/api/v1/live", "/capture", "/_stcore/stream"
        sockets = [
            opened.enter_context(second.socket(path, additional_headers=one))
            for path, one in zip(paths, ending, strict=True)
        ]
        stored.keys.revoke("Desk")
        assert first.http.post("/sign-out", headers=leaving).status_code == 303
        deadline = time.monotonic() + 2
        for socket in sockets:
            with pytest.raises(ConnectionClosed, match="1008"):
                socket.recv(max(deadline - time.monotonic(), 0.01))
        stored.keys.add("Desk", "desk")
        assert [status(app, one) for app in (first, second) for one in (*ending, staying)] == [401, 401, 401, 200] * 2
        # A session's number is signed, so a dead cookie cannot be edited back to life.
        assert status(first, {"Cookie": leaving["Cookie"].replace("owner.", "owner.0")}) == 401


@pytest.mark.slow
def test_a_browser_that_signed_in_before_an_upgrade_stays_signed_in_but_only_until_its_expiry(folder):
    def cookie(signed, prefix):
        return {"Cookie": f"facesim={prefix}{hmac.new(b'owners-secret', signed.encode(), 'sha256').hexdigest()}"}

    lasting, ended = (f"owner.{'0' * 32}.{round(time.time()) + seconds}" for seconds in (600, -1))
    cookies = cookie(lasting, f"{lasting}."), cookie(ended, f"{ended}."), cookie("facesim cookie", "")
    with running_app(folder, FACESIM_TOKEN="owners-secret") as app:
        assert [status(app, one) for one in cookies] == [200, 401, 401]


@pytest.mark.slow
def test_wrong_guesses_are_slowed_and_a_right_key_is_not(folder, recognizer):
    key = recognizer.keys.add("Desk", "desk")[1]
    with running_app(folder, **TOKEN) as app, ThreadPoolExecutor(20) as guessers:
        list(guessers.map(lambda number: status(app, bearing(f"guess {number}")), range(10)))
        guesses = [
            guessers.submit(app.http.post, "/sign-in", data={"token": "guess"}),
            guessers.submit(app.http.get, "/api/v1/people", headers=bearing("guess")),
        ]
        assert [status(app, headers) for headers in (bearing(key), signed_in(app, key))] == [200, 200]
        assert not any(guess.done() for guess in guesses)
        assert [(one.result().status_code, one.result().elapsed.seconds >= 3) for one in guesses] == [(401, True)] * 2


@pytest.mark.slow
def test_without_the_token_loopback_is_open_but_whoever_brings_a_key_has_only_its_role(folder, recognizer):
    key = recognizer.keys.add("Bell", "identify")[1]
    with running_app(folder, FACESIM_KIOSK_TOKEN="kiosks-secret") as app:
        assert "Warning: FACESIM_KIOSK_TOKEN is set and FACESIM_TOKEN is not" in app.log.read_text()
        kiosk, bell = signed_in(app, "kiosks-secret"), signed_in(app, key)
        assert [status(app, one) for one in ({}, bearing("unused"), bearing(key), bell, kiosk)] == [
            200,
            200,
            403,
            403,
            403,
        ]
        assert [status(app, kiosk, path) for path in ("/", "/kiosk")] == [403, 200]
        recognizer.keys.revoke("Bell")
        eventually(lambda: [status(app, one) for one in (bearing(key), bell)] == [401, 401], 2)


@pytest.mark.slow
def test_a_key_that_is_tied_to_a_camera_is_held_to_its_groups_and_its_name(folder, recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.gallery.configure(liveness=False)
    recognizer.cameras.add("Lab", "browser", ["Staff"])
    recognizer.cameras.add("Hall", "browser")
    tied, frame = bearing(recognizer.keys.add("Bell", "identify", "lab")[1]), photos.ada2.read_bytes()
    with running_app(folder, **TOKEN) as app:
        [face] = app.http.post("/api/v1/identify", files={"photo": frame}, headers=tied).json()["faces"]
        assert (face["outcome"], face["name"]) == ("not_allowed", None)
        with app.socket(additional_headers=tied) as socket:
            assert [exchange(socket, frame) for _ in range(3)][-1]["faces"][0]["outcome"] == "not_allowed"
        with app.socket("/api/v1/live?camera=Hall", additional_headers=tied) as socket:
            assert exchange(socket, frame)["error"]["code"] == "forbidden"
        refused = app.http.post("/api/v1/verify", files={"photo": frame}, data={"person": "Ada"}, headers=tied)
        assert (refused.status_code, "may not pass" in refused.text) == (409, True)
        app.http.headers.update(bearing("owners-secret"))
        outcomes = [app.post("identify", frame, camera=name).json()["faces"][0]["outcome"] for name in ("Lab", "Hall")]
        assert outcomes == ["not_allowed", "named"]
        with app.socket("/api/v1/live?cam=Lab", additional_headers=bearing("owners-secret")) as socket:
            assert "Did you mean `camera`" in exchange(socket, frame)["error"]["message"]
