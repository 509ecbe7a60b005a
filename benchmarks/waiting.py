"""What a person waits for: a command's start, the app's first page, and the first name at a camera."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx

from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, table
from facesim import Recognizer
from tests.support import assets
from tests.support.browser import browsing
from tests.support.running import FACESIM, environment, eventually, free_port

_TURNS = 5
# It notes when the camera was allowed, and when the first name stood in the page.
_STOPWATCH = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = (wish) => ((window.allowed ??= performance.now()), open(wish));
const listen = Object.getOwnPropertyDescriptor(WebSocket.prototype, "onmessage").set;
Object.defineProperty(WebSocket.prototype, "onmessage", { set(handle) {
  listen.call(this, handle && ((message) => {
    handle(message);
    if (String(message.data).includes('"outcome":"named"')) window.named ??= performance.now();
  }));
} });
"""


def _starting_the_app(gallery: Path, frames: list) -> list[float]:
    url = f"http://127.0.0.1:{(port := free_port())}"

    def answers() -> bool:
        with suppress(httpx.TransportError):
            return client.get(f"{url}/api/v1/health").is_success
        return False

    with browsing(frames) as page, httpx.Client(trust_env=False) as client:
        page.add_init_script(_STOPWATCH)
        words, start = [*FACESIM, "app", "--gallery", gallery, "--port", str(port)], time.perf_counter()
        with subprocess.Popen(words, env=environment(), stderr=subprocess.DEVNULL) as app:
            eventually(answers)
            listening = time.perf_counter() - start
            page.goto(url)
            page.wait_for_function("window.allowed")
            usable = time.perf_counter() - start
            page.wait_for_function("window.named")
            app.terminate()
        return [listening, usable, page.evaluate("(named - allowed) / 1000")]


def run(scratch: Path) -> None:
    gallery, (first, second) = scratch / "gallery", lfw_photos()[:2]
    with Recognizer(gallery) as recognizer:
        recognizer.enroll("Walker", (frames := assets.frames("book.mkv"))[0])
    commands = {
        "`--help`": ["--help"],
        "`gallery list`": ["gallery", "list", "--gallery", gallery],
        "`verify`, two photos": ["verify", first, second],
        "`identify`, one photo": ["identify", first, "--gallery", gallery],
    }
    seconds = {
        title: median(command(*words, codes=(0, 1)).seconds for _ in range(_TURNS)) for title, words in commands.items()
    }
    steps = (
        "From `facesim app` until it answers",
        "Until its first page is usable",
        "From allowing the camera to a name",
    )
    turns = [_starting_the_app(gallery, frames) for _ in range(_TURNS)]
    seconds |= zip(steps, map(median, zip(*turns, strict=True)), strict=True)
    table(["Waiting for", "Seconds"], ([title, f"{own:.2f}"] for title, own in seconds.items()))
