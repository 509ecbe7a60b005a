"""Load balancers, proxies and Windows. What Windows itself does is stood in for, as the tests run on Linux."""

import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from facesim.recognition.models import Models
from tests.support.running import facesim, running_app

HOST = "door.example.org"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with running_app(tmp_path_factory.mktemp("gallery"), FACESIM_TOKEN="owner", FACESIM_HOSTS=f"{HOST}:8443") as app:
        yield app


@pytest.mark.parametrize("host", ["10.1.2.3", "10.1.2.3:8501", "[fd00::7]:8501"])
def test_only_the_health_answers_to_an_address_in_the_host_header(app, host):
    assert app.http.get("/api/v1/health", headers={"host": host}).status_code == 200
    assert app.http.get("/api/v1/people", headers={"host": host, "authorization": "Bearer owner"}).status_code == 403
    assert app.http.get("/api/v1/health", headers={"host": "other.example.org"}).status_code == 403


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        (HOST, f"https://{HOST}:8443", 303),
        (f"{HOST}:8443", f"https://{HOST}:8443", 303),
        (HOST, f"https://{HOST}:9000", 403),
        (f"{HOST}:9000", f"https://{HOST}:8443", 403),
        ("localhost", f"https://{HOST}:8443", 403),
        (HOST, "https://other.example.org:8443", 403),
    ],
)
def test_a_port_that_the_proxy_dropped_is_accepted_only_if_it_is_listed(app, host, origin, status):
    answer = app.http.post("/sign-in", data={"token": "owner"}, headers={"host": host, "origin": origin})
    app.http.cookies.clear()
    assert answer.status_code == status
    assert ("list its name and port" in answer.text) == origin.endswith(":9000")


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("en;q=0.3,de;q=0.9", "de"),
        ("fr-CH, fr;q=0.9, en;q=0.8", "fr"),
        ("de;q=0, es ; q=0.1", "es"),
        ("es,de", "es"),
        ("de;q=nan,*;q=0.5,,xx", "en"),
    ],
)
def test_the_kiosk_speaks_the_most_wanted_language(app, header, language):
    page = app.http.get("/kiosk", headers={"accept-language": header, "authorization": "Bearer owner"}).text
    assert f'<html lang="{language}"' in page


@pytest.mark.slow
def test_with_a_limit_on_sockets_idle_connections_give_way(folder):
    start = "from facesim.server import connections as c; c.MAX_CONNECTIONS = 10; from facesim.cli import main; main()"
    with running_app(folder, command=[sys.executable, "-c", start, "app", "--port"]) as app, ExitStack() as stack:
        address = "127.0.0.1", int(app.url.rpartition(":")[2])
        idle = [stack.enter_context(socket.create_connection(address, timeout=10)) for _ in range(30)]
        assert [connection.recv(1) for connection in idle[:15]] == [b""] * 15
        assert app.http.get("/api/v1/health").status_code == 200


def test_a_missing_visual_c_runtime_is_named(photos, monkeypatch):
    def fail(models):
        raise ImportError("DLL load failed while importing onnxruntime_pybind11_state: The module could not be found.")

    monkeypatch.setattr(Models, "load", fail)
    done = facesim("verify", photos.ada, photos.ada2)
    assert (done.code, "Visual C++ Redistributable" in done.err) == (2, True)


def test_an_output_that_is_open_in_excel_is_refused_before_the_work(photos, tmp_path, monkeypatch):
    (tmp_path / "pairs.csv").write_text(f"a,b\n{photos.ada},{photos.ada2}\n")
    out = tmp_path / "results.xlsx"
    out.write_bytes(b"earlier")
    open_path = Path.open

    def open_unless_locked(path, mode="r", *arguments, **options):
        if path == out and "+" in mode:
            raise PermissionError(13, "Permission denied")
        return open_path(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    monkeypatch.setattr(Models, "load", lambda models: pytest.fail("The work began"))
    done = facesim("batch", tmp_path / "pairs.csv", "--out", out)
    assert (done.code, "open in another program" in done.err, out.read_bytes()) == (2, True, b"earlier")
