import re

import pytest
import streamlit as st
from starlette.routing import WebSocketRoute
from websockets.exceptions import InvalidStatus

from facesim import Recognizer
from facesim.server import api, app_parts
from facesim.server.access import Access
from tests.support.running import exchange, running_app

OWNER, KIOSK = {"Authorization": "Bearer owners-secret"}, {"Authorization": "Bearer kiosks-secret"}


@pytest.fixture(scope="module")
def app(tmp_path_factory, photos):
    with Recognizer(folder := tmp_path_factory.mktemp("gallery")) as recognizer:
        recognizer.enroll("Ada", photos.ada)
    tokens = {"FACESIM_TOKEN": "owners-secret", "FACESIM_KIOSK_TOKEN": "kiosks-secret"}
    with running_app(folder, FACESIM_HOSTS="door.example", **tokens) as app:
        yield app


@pytest.fixture(scope="module")
def routes():
    """Each method and path in the app's own tables, Streamlit's included."""
    recognizer = Recognizer()
    table = st.App(**app_parts(recognizer, Access({}, frozenset())))._build_starlette_app().routes
    found = {
        (method, route.path)
        for route in table
        for method in (["SOCKET"] if isinstance(route, WebSocketRoute) else getattr(route, "methods", None) or ["GET"])
    }
    described = api.build(recognizer).openapi()["paths"]
    found |= {(method.upper(), path) for path, methods in described.items() for method in methods}
    found |= {("GET", "/api/v1/docs"), ("GET", "/api/v1/openapi.json")}
    return {(method, re.sub(r"\{.*?\}", "1", path) or "/") for method, path in found}


def is_open(app, method, path, headers):
    if method != "SOCKET":
        answer = app.http.request(method, path, headers=headers)
        return answer.status_code not in (401, 403) or (path == "/sign-in" and answer.status_code == 401)
    try:
        with app.socket(path, additional_headers=headers):
            return True
    except InvalidStatus:
        return False


def test_without_the_token_only_sign_in_and_health_are_open(app, routes):
    assert {("SOCKET", "/_stcore/stream"), ("GET", "/media/1"), ("DELETE", "/api/v1/people/1")} <= routes
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "facesim=wrong"}):
        assert {path for method, path in routes if is_open(app, method, path, headers)} == {
            "/sign-in",
            "/api/v1/health",
        }
    assert all(is_open(app, method, path, OWNER) for method, path in routes if method in ("GET", "SOCKET"))


def test_the_kiosk_token_opens_only_the_kiosk(app, routes):
    opened = {path for method, path in routes if is_open(app, method, path, KIOSK)}
    assert opened == {"/sign-in", "/api/v1/health", "/kiosk", "/api/v1/live"}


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
