"""Ten minutes of API clients, cameras, a roster and faults at once, against one app on SQLite.

It fails on a 500, on a lost enrollment, or if the app passes 1.2 GB.
"""

import csv
import shutil
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from itertools import count, cycle
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from urllib3 import encode_multipart_formdata
from websockets.exceptions import ConnectionClosed

from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, table
from facesim import Recognizer
from tests.support.cameras import Publisher, RtspServer
from tests.support.hostile import blank_png
from tests.support.made_up import fill, npz, units
from tests.support.receivers import WebhookReceiver
from tests.support.running import FACESIM, App, environment, eventually, exchange, running_app
from tests.support.videos import scene

SECONDS, MAX_MEGABYTES = 600, 1200
IDENTIFICATIONS_A_SECOND = 5


def _identify(url: str, key: str, photos: list[Path], seconds: float) -> list[tuple[float, int, float]]:
    """When each was sent, its status and its seconds. It has a process of its own, which nothing else holds up."""
    results, end = [], time.monotonic() + seconds
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        for photo in cycle(photos):
            body, kind = encode_multipart_formdata({"photo": (photo.name, photo.read_bytes())})
            if (start := time.monotonic()) > end:
                return results
            connection.request(
                "POST", "/api/v1/identify", body, {"Content-Type": kind, "Authorization": f"Bearer {key}"}
            )
            (response := connection.getresponse()).read()
            results.append((start, response.status, time.monotonic() - start))
            time.sleep(max(1 / IDENTIFICATIONS_A_SECOND - results[-1][2], 0))
    return results


class _Load:
    def __init__(self, app: App, scratch: Path, photos: list[Path]) -> None:
        self._app, self._scratch, self._gallery, self._photos = app, scratch, scratch / "gallery", photos
        self.statuses, self.acknowledged, self.faults = Counter[int](), set[str](), list[tuple[float, str]]()
        self.stopping, self._numbers, self._rosters = threading.Event(), count(), count(1)
        # A backup holds only what was written before it, so nobody writes while one is restored.
        self._writers = [threading.Lock(), threading.Lock()]

    def keep_enrolling(self) -> None:
        while not self.stopping.wait(1):
            with self._writers[0]:
                self._enroll()

    def keep_syncing(self) -> None:
        """Each time, the roster has 200 more members."""
        while not self.stopping.wait(40):
            with (self._scratch / "roster.csv").open("w", newline="") as file:
                members = enumerate(self._photos[1000 : 1000 + 200 * next(self._rosters)])
                csv.writer(file).writerows(
                    [["id", "name", "photo"], *([f"m{n}", f"Member {n}", p] for n, p in members)]
                )
            with self._writers[1]:
                self._command("gallery", "sync", self._scratch / "roster.csv", "--force", "--yes")

    def keep_failing(self) -> None:
        faults: list[Callable[[], None]] = [
            self._huge_photos,
            self._idle_connections_and_slow_uploads,
            self._huge_messages,
            self._long_import,
            self._killed_export,
            self._mistakes,
            self._restored_gallery,
        ]
        for fault in cycle(faults):
            if self.stopping.wait(5):
                return
            self.faults.append((time.monotonic(), fault.__name__.strip("_").replace("_", " ")))
            fault()

    def _command(self, *words: object) -> None:
        command(*words, "--gallery", self._gallery, codes=(0, 1))

    def _post(self, route: str, photo: bytes, **fields: str) -> int:
        self.statuses[status := self._app.post(route, photo, **fields).status_code] += 1
        return status

    def _enroll(self) -> None:
        name = f"Visitor {(number := next(self._numbers))}"
        if self._post("enroll", self._photos[-1 - number].read_bytes(), name=name, force="true") == 200:
            self.acknowledged.add(name)

    def _huge_photos(self) -> None:
        with ThreadPoolExecutor(3) as clients:
            huge = [blank_png(15_780, 15_780)] * 2 + [blank_png(15_780, 15_780, in_colour=True)]
            list(clients.map(lambda photo: self._post("identify", photo), huge))
        with self._app.socket() as socket:
            exchange(socket, blank_png(1, 36_000_000))

    def _idle_connections_and_slow_uploads(self) -> None:
        with ExitStack() as opened:
            uploads = [opened.enter_context(self._app.announce(1000)) for _ in range(64)]
            for _ in range(1100):
                opened.enter_context(self._app.connection())
            for _ in range(2):
                time.sleep(11)
                for upload in uploads:
                    with suppress(OSError):
                        upload.send(b"-")

    def _huge_messages(self) -> None:
        for _ in range(8):
            with self._app.socket() as socket, suppress(ConnectionClosed):
                exchange(socket, bytes(60 * 10**6))

    def _long_import(self) -> None:
        """Half of its people are new, and half are merged into people who are there."""
        seed = next(self._numbers)
        names = [f"person {row:07}" for row in range(2000)] + [f"Imported {seed} {row}" for row in range(2000)]
        (file := self._scratch / "vectors.npz").write_bytes(npz(names, units(4000, 1 + seed)).getvalue())
        with ThreadPoolExecutor(3) as clients:
            words = "gallery", "import", file, "--pack", "sface", "--on-conflict", "merge"
            importing = clients.submit(self._command, *words)
            time.sleep(2)
            for done in (clients.submit(self._enroll), clients.submit(self._enroll), importing):
                done.result()

    def _killed_export(self) -> None:
        words = [*FACESIM, "gallery", "export", self._scratch / "all.zip", "--gallery", self._gallery]
        with subprocess.Popen(words, env=environment()) as export:
            eventually(lambda: any(path.stat().st_size for path in self._scratch.glob(".*.partial")))
            export.kill()
        self._command("gallery", "export", self._scratch / "all.zip")
        assert not list(self._scratch.glob(".*.partial"))

    def _mistakes(self) -> None:
        photo = self._photos[0].read_bytes()
        assert self._post("verify?liveness=true", photo) == self._post("enroll", photo, expires="2030-01-01") == 422
        self._app.announce(1000, "/sign-in").close()

    def _restored_gallery(self) -> None:
        with self._writers[0], self._writers[1]:
            (backup := self._scratch / "backup").mkdir()
            with closing(sqlite3.connect(self._gallery / "gallery.db")) as source:
                source.execute("VACUUM INTO ?", [str(backup / "gallery.db")])
            with closing(sqlite3.connect(backup / "gallery.db")) as copy:
                copy.execute("PRAGMA journal_mode = WAL")
            self._gallery.rename(self._scratch / "deleted")
            shutil.rmtree(self._scratch / "deleted")
            backup.rename(self._gallery)
            eventually(lambda: self._app.http.get("/api/v1/health").is_success)


def _keep_visiting(cameras: list[Publisher], stopping: threading.Event) -> None:
    for camera, who in cycle((camera, who) for camera in cameras for who in ("ada", None)):
        camera.show(who)
        if stopping.wait(4):
            return


def _report(load: _Load, idle: float, answers: list[tuple[float, int, float]]) -> None:
    def row(title: str, own: list[tuple[float, int, float]]) -> list[object]:
        ratios = np.array([seconds / idle for _, _, seconds in own])
        in_time = np.mean([status == 200 and seconds <= 5 * idle for _, status, seconds in own])
        return [title, len(own), *(f"{np.percentile(ratios, part):.1f}" for part in (50, 99)), f"{100 * in_time:.1f} %"]

    during: dict[str, list[tuple[float, int, float]]] = {}
    for answer in answers:
        latest = next((name for start, name in reversed(load.faults) if start <= answer[0]), "none yet")
        during.setdefault(latest, []).append(answer)
    print(f"Idle, an identification takes {1000 * idle:.0f} ms. Statuses: {Counter(one[1] for one in answers)}\n")
    headings = ["Latest fault", "Identifications", "Median, in idle times", "99 in 100", "Answered within five"]
    table(headings, [row("All", answers), *(row(*named) for named in during.items())])


def run(scratch: Path) -> None:
    photos = lfw_photos()
    with ExitStack() as opened:
        server, hook = opened.enter_context(RtspServer(scratch)), opened.enter_context(WebhookReceiver())
        cameras = [opened.enter_context(Publisher(server, f"door{number}")) for number in range(2)]
        with Recognizer(scratch / "gallery", pack="sface") as recognizer:
            fill(recognizer, 30_000)
            list(recognizer.enroll_many((photo.parent.name, photo) for photo in photos[:1000:5]))
            recognizer.enroll("Ada", scene(("ada", 1))[0])
            recognizer.gallery.configure(log=True)
            key = recognizer.keys.add("Doorbell", "identify")[1]
            limited = ["prlimit", "--nofile=1024", *FACESIM, "app", "--port"]
            app = opened.enter_context(running_app(scratch / "gallery", command=limited, **hook.variables))
            client = opened.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            idle = np.median([one[2] for one in client.submit(_identify, app.url, key, photos[:200], 20).result()])
            for number in range(len(cameras)):
                recognizer.cameras.add(f"Door {number}", server.address(f"door{number}"))
        load, threads = _Load(app, scratch, photos), opened.enter_context(ThreadPoolExecutor(4))
        running = [threads.submit(work) for work in (load.keep_enrolling, load.keep_syncing, load.keep_failing)]
        running.append(threads.submit(_keep_visiting, cameras, load.stopping))
        try:
            answers = client.submit(_identify, app.url, key, photos[:200], SECONDS).result()
        finally:
            load.stopping.set()
        for work in running:
            work.result()
        peak = app.peak_megabytes
    with Recognizer(scratch / "gallery") as recognizer:
        names, faults = {person.name for person in recognizer.gallery.people()}, recognizer.gallery.check()
    _report(load, float(idle), answers)
    lost = load.acknowledged - names
    print(f"{len(load.faults)} faults, {len(hook.events)} events, {len(names):,} people, {peak:.0f} MB at most.")
    print(f"Of {len(load.acknowledged)} enrollments, {len(lost)} were lost. Statuses: {load.statuses}")
    assert 500 not in {*load.statuses, *(status for _, status, _ in answers)}
    assert (lost, faults, peak < MAX_MEGABYTES) == (set(), [], True)
