"""Every route and socket of the app's own tables, with every role and with none."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import streamlit as st
from fastapi.routing import iter_route_contexts
from starlette.routing import WebSocketRoute
from websockets.exceptions import InvalidStatus

from facesim import Recognizer
from facesim.server import api, app_parts
from facesim.server.access import Access
from tests.support.running import bearing, exchange, running_app

OWNER, KIOSK = bearing("owners-secret"), bearing("kiosks-secret")
# What each role opens beside those before it. A new route fails the walk until it is listed here.
OPENS = {
    None: "GET /api/v1/health, GET /sign-in, POST /sign-in, GET /sign-out, POST /sign-out",
    "kiosk": "GET /kiosk, SOCKET /api/v1/live",
    "identify": "POST /api/v1/identify, POST /api/v1/verify, GET /api/v1/docs, GET /api/v1/openapi.json, GET /metrics, "
    "POST /api/v1/embed, POST /api/v1/recognition/recognize, POST /api/v1/recognition/faces/1/verify, "
    "POST /api/v1/detection/detect, POST /api/v1/verification/verify",
    "desk": "POST /api/v1/enroll, GET /api/v1/people, GET /api/v1/people/1, PATCH /api/v1/people/1, GET /api/v1/log, "
    "GET /api/v1/attendance, SOCKET /capture, GET /api/v1/recognition/faces, POST /api/v1/recognition/faces, "
    "GET /api/v1/recognition/subjects, GET /api/v1/recognition/subjects/, POST /api/v1/recognition/subjects, "
    "PUT /api/v1/recognition/subjects/1, POST /api/v1/checkin, PATCH /api/v1/log/1, GET /download/1",
    "owner": "DELETE /api/v1/people/1, DELETE /api/v1/people/1/photos/1, DELETE /api/v1/log/1, GET /api/1, "
    "DELETE /api/v1/recognition/faces, DELETE /api/v1/recognition/faces/1, DELETE /api/v1/recognition/subjects, "
    "DELETE /api/v1/recognition/subjects/1, POST /api/v1/people/1/withdraw",
}


@pytest.fixture(scope="module")
def keys(tmp_path_factory, photos):
    with Recognizer(folder := tmp_path_factory.mktemp("gallery")) as recognizer:
        # The walk erases whoever has the id 1.
        recognizer.enroll("Cyd", photos.cyd)
        recognizer.enroll("Ada", photos.ada)
        recognizer.gallery.configure(liveness=False)
        return folder, {role: recognizer.keys.add(f"A {role}", role)[1] for role in OPENS if role}


@pytest.fixture(scope="module")
def app(keys):
    tokens = {"FACESIM_TOKEN": "owners-secret", "FACESIM_KIOSK_TOKEN": "kiosks-secret"}
    with running_app(keys[0], FACESIM_HOSTS="door.example", **tokens) as app:
        yield app


def routes_of(table):
    return {
        f"{method} {re.sub(r'{.*?}', '1', route.path) or '/'}"
        for route in table
        for method in (["SOCKET"] if isinstance(route, WebSocketRoute) else getattr(route, "methods", None) or ["GET"])
        if method != "HEAD"
    }


@pytest.fixture(scope="module")
def routes():
    """All of them, and those that are Streamlit's own."""
    parts = app_parts(recognizer := Recognizer(), Access({}, frozenset()))
    found = routes_of(iter_route_contexts(api.build(recognizer).routes))
    every = routes_of(st.App(**parts)._build_starlette_app().routes)
    return found | every, every - routes_of(parts["routes"])


def is_open(app, method, path, headers):
    if method != "SOCKET":
        answer = app.http.request(method, path, headers=headers)
        # Streamlit has refusals of its own, and so has the sign-in form. Those are past the gate.
        return not re.match(r'{"error":{"code":"(unauthorized|forbidden|foreign_\w+)"', answer.text)
    try:
        with app.socket(path, additional_headers=headers):
            return True
    except InvalidStatus:
        return False


def opened(app, routes, headers):
    with ThreadPoolExecutor(50) as clients:
        verdicts = clients.map(lambda route: is_open(app, *route.split(), headers), every := sorted(routes[0]))
        return {route for route, verdict in zip(every, verdicts, strict=True) if verdict}


def open_to(role, routes):
    roles = list(OPENS)[: list(OPENS).index(role) + 1]
    return {route for one in roles for route in OPENS[one].split(", ")} | (routes[1] if "desk" in roles else set())


@pytest.mark.slow
def test_without_a_key_only_signing_in_and_the_health_are_open(app, routes):
    assert {"SOCKET /_stcore/stream", "GET /media/1"} <= routes[1]
    assert open_to("owner", routes) == routes[0]
    forged = {"X-Facesim-Caller": '{"name": "x", "role": "owner"}'}
    for headers in ({}, bearing("wrong"), bearing("fsk_wrong"), {"Cookie": "facesim=wrong"}, forged):
        assert opened(app, routes, headers) == open_to(None, routes)


@pytest.mark.slow
@pytest.mark.parametrize("role", list(OPENS)[1:])
def test_a_key_opens_what_its_role_may_as_a_bearer_and_signed_in(app, keys, routes, role):
    cookie = app.http.post("/sign-in", data={"token": keys[1][role]}).cookies["facesim"]
    app.http.cookies.clear()
    assert opened(app, routes, bearing(keys[1][role])) == open_to(role, routes)
    staying = {"POST /sign-out"}
    assert opened(app, (routes[0] - staying,), {"Cookie": f"facesim={cookie}"}) == open_to(role, routes) - staying


@pytest.mark.slow
def test_the_two_variables_are_an_owners_and_a_kiosks_key(app, routes):
    assert [opened(app, routes, one) for one in (KIOSK, OWNER)] == [open_to("kiosk", routes), routes[0]]


def test_the_kiosk_cannot_change_settings_or_see_candidates(app, photos):
    with app.socket(additional_headers=KIOSK) as socket:
        socket.send('{"threshold": -1}')
        stranger = [exchange(socket, photos.bob.read_bytes())["faces"][0] for _ in range(4)][-1]
        ada = [exchange(socket, photos.ada2.read_bytes())["faces"][0] for _ in range(4)][-1]
    assert (stranger["name"], stranger["candidates"], ada["name"], ada["candidates"]) == (None, [], "Ada", [])


def test_a_foreign_origin_or_host_is_refused_even_with_the_token(app):
    assert app.http.get("/", headers=OWNER | {"Host": "door.example"}).status_code == 200
    assert app.http.get("/", headers=OWNER | {"Host": "other.example"}).status_code == 403
    assert not is_open(app, "SOCKET", "/api/v1/live", OWNER | {"Origin": "http://other.example"})
    assert not is_open(app, "GET", "/api/v1/people", OWNER | {"Origin": "null"})


def test_signing_in_gives_a_cookie_and_stays_on_this_site(app):
    answer = app.http.post("/sign-in", data={"token": "owners-secret", "to": "//other.example"})
    opened = app.http.get("/api/v1/people")
    app.http.cookies.clear()
    assert (answer.headers["Location"], opened.status_code) == ("/", 200)
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    assert "owners-secret" not in answer.headers["Set-Cookie"]
