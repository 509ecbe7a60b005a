"""facesim as users run it: whole processes."""

import json
import logging
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from PIL import Image
from typer.testing import CliRunner
from websockets.sync.client import connect

from facesim import cli
from facesim.cli import opening
from tests.support import assets

FACESIM = [sys.executable, "-m", "facesim"]


def environment(**more):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("FACESIM_")}
    # Nothing listens at this proxy, so a model that is missing is never fetched from its real publisher.
    own = {"FACESIM_MODELS": str(assets.models()), "ORT_DISABLE_TELEMETRY": "1", "https_proxy": "http://127.0.0.1:9"}
    return inherited | own | more


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def facesim(*arguments, cwd=None, typed="", under=(), **variables):
    """Run a command in this process, which is several times faster, unless it needs a process of its own."""
    changes_the_process = under or not all(name.startswith("FACESIM_") for name in variables)
    if changes_the_process or threading.current_thread() is not threading.main_thread():
        return facesim_process(*arguments, cwd=cwd, typed=typed, under=under, **variables)
    absent = {name: None for name in os.environ if name.startswith("FACESIM_")}
    code = 0
    with CliRunner().isolation(typed, absent | environment(**variables)) as (out, err, _):
        with _as_a_new_process(arguments, cwd):
            try:
                cli.main()
            except SystemExit as ending:
                code = ending.code or 0
        sys.stdout.flush()
        sys.stderr.flush()
        return Outcome(code, out.getvalue().decode(), err.getvalue().decode())


@contextmanager
def _as_a_new_process(arguments, cwd):
    """Run the command's exit handlers when it ends, and undo what it sets for the whole process."""
    logger = logging.getLogger("facesim")
    level = logger.level
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        stack.enter_context(warnings.catch_warnings())
        stack.callback(logger.setLevel, level)
        for owner, name in ((logger, "handlers"), (logger, "propagate"), (Image, "MAX_IMAGE_PIXELS")):
            patch.setattr(owner, name, getattr(owner, name))
        patch.chdir(cwd or Path.cwd())
        patch.setattr(sys, "argv", ["facesim", *map(str, arguments)])
        patch.setattr(cli, "atexit", SimpleNamespace(register=lambda handler: None))
        patch.setattr(opening, "atexit", SimpleNamespace(register=stack.callback))
        yield


def facesim_process(*arguments, cwd=None, typed="", under=(), **variables):
    """`under` is a command that runs it, such as one that limits it."""
    done = subprocess.run(
        [*under, *FACESIM, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        input=typed,
        capture_output=True,
        encoding="utf-8",
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Outcome(done.returncode, done.stdout, done.stderr)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30.0):
    """What `condition` gives once it is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s"
        time.sleep(0.02)
    return result


@dataclass
class App:
    url: str
    process: subprocess.Popen
    http: httpx.Client
    log: Path

    @property
    def peak_megabytes(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) * 1024 / 1e6

    def connection(self, sent=b""):
        """A bare one, for what no HTTP client would send."""
        connection = socket.create_connection(("127.0.0.1", urlsplit(self.url).port), timeout=40)
        connection.sendall(sent)
        return connection

    def announce(self, length, path="/api/v1/identify"):
        """A connection whose request has sent its head, and of its body only the start of a photo's part."""
        kind = "multipart/form-data; boundary=x"
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\nContent-Length: {length}"
        part = '--x\r\nContent-Disposition: form-data; name="photo"; filename="a"'
        return self.connection(f"{head}\r\n\r\n{part}\r\n\r\n".encode())

    def socket(self, path="/api/v1/live", **options):
        return connect(self.url.replace("http", "ws") + path, proxy=None, compression=None, max_size=None, **options)

    def post(self, route, photo, **fields):
        return self.http.post(f"/api/v1/{route}", files={"photo": ("photo.jpg", photo)}, data=fields)


def bearing(key):
    return {"Authorization": f"Bearer {key}"}


def exchange(socket, frame):
    socket.send(frame)
    return json.loads(socket.recv(timeout=60))


@contextmanager
def running_app(gallery, *options, port=None, command=None, cwd=None, **variables):
    """`command` takes the place of `facesim app --port`. An app that printed a traceback fails the caller."""
    port = port or free_port()
    url, words = f"http://127.0.0.1:{port}", [*(command or [*FACESIM, "app", "--port"]), str(port), *options]
    env = environment(FACESIM_GALLERY=str(gallery), **variables)
    with tempfile.NamedTemporaryFile("a+") as log, httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        process = subprocess.Popen(words, cwd=cwd, env=env, stdout=log, stderr=log, stdin=subprocess.DEVNULL)

        def answers():
            assert process.poll() is None, (log.seek(0), log.read())[1]
            with suppress(httpx.TransportError):
                return http.get("/api/v1/health")

        try:
            eventually(answers, 120)
            yield App(url, process, http, Path(log.name))
        finally:
            process.terminate()
            process.wait(30)
            log.seek(0)
            print(printed := log.read(), end="", file=sys.stderr)
        assert "Traceback" not in printed, printed


@contextmanager
def running(work):
    """`work` gets an event that is set at the end of the block, as the app's threads do."""
    stopping = threading.Event()
    thread = threading.Thread(target=work, args=(stopping,))
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
