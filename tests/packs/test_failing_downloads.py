"""Each way in which a download fails, against servers on loopback."""

import os
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from facesim import ModelError
from facesim.packs import download
from tests.support.inside import model_folder
from tests.support.made_up import SFACE
from tests.support.running import free_port


@pytest.fixture(autouse=True)
def quickly_and_without_a_proxy(monkeypatch):
    monkeypatch.setattr(download, "_RETRY", download._RETRY.new(backoff_factor=0))
    monkeypatch.setattr(download, "_CONNECT_AND_READ_SECONDS", (3, 1))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@contextmanager
def publisher(*answers, certificate=None):
    """It gives these answers in turn, and the last one from then on. Yields its address, and what it was asked."""
    model, asked = model_folder().read(SFACE.detector), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = answers[min(len(asked), len(answers) - 1)]
            asked.append(self.path)
            if answer == "hang up":
                return
            body = {"page": b"<html>Sign in", "wrong": bytes(len(model))}.get(answer, model)
            self.send_response(answer if isinstance(answer, int) else 200)
            self.send_header("Content-Type", "text/html" if answer == "page" else "application/octet-stream")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body[:1000] if answer in ("cut", "stall") else body)
            time.sleep(1.5 if answer == "stall" else 0)

        do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def fetch(tmp_path, *urls):
    model_folder(tmp_path / "models").fetch([replace(SFACE.detector, urls=tuple(f"{url}/model" for url in urls))])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "cause", "tries"),
    [
        (403, r"refused it \(403\)", 1),
        (404, r"no longer has it at that address \(404\)", 1),
        (503, "status 503", 3),
        ("cut", "broke off the transfer", 3),
        ("hang up", "broke off the transfer", 3),
        ("stall", "sent nothing for", 3),
        ("page", "a web page in its place", 1),
        ("wrong", "checksum", 1),
    ],
)
def test_the_cause_is_named_and_only_what_may_pass_is_tried_again(tmp_path, answer, cause, tries):
    with publisher(answer) as (url, asked), pytest.raises(ModelError, match=cause):
        fetch(tmp_path, url)
    assert (len(asked), (tmp_path / "models").exists()) == (tries, False)


def test_a_fault_that_passes_is_outlasted(tmp_path):
    with publisher(429, "cut", 200) as (url, _):
        fetch(tmp_path, url)
    assert model_folder(tmp_path / "models").is_intact(SFACE.detector)


def test_each_address_has_its_own_cause(tmp_path):
    with publisher(403) as (url, _), pytest.raises(ModelError, match=r"\(403\).*; 127.0.0.1 cannot be reached"):
        fetch(tmp_path, url, f"http://127.0.0.1:{free_port()}")


def test_an_untrusted_certificate_is_named_and_the_advice_works(tmp_path, monkeypatch):
    pem, subject = tmp_path / "company.pem", ["-subj", "/CN=company", "-addext", "subjectAltName=IP:127.0.0.1"]
    words = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", pem, "-out", pem, *subject]
    subprocess.run(words, check=True, capture_output=True)
    with publisher(200, certificate=pem) as (url, _):
        with pytest.raises(ModelError, match=r"certificate that is not trusted.*REQUESTS_CA_BUNDLE"):
            fetch(tmp_path, url)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
        fetch(tmp_path, url)


def test_a_proxy_is_named_without_its_password(tmp_path, monkeypatch):
    with publisher(407) as (asking, _):
        causes = {
            f"socks5://me:hush@127.0.0.1:{free_port()}": "SOCKS proxy",
            f"http://me:hush@127.0.0.1:{free_port()}": "through the proxy",
            asking: "asks for a password",
        }
        for proxy, cause in causes.items():
            monkeypatch.setenv("https_proxy", proxy)
            with pytest.raises(ModelError, match=cause) as caught:
                fetch(tmp_path, f"https://127.0.0.1:{free_port()}")
            assert "hush" not in str(caught.value)
