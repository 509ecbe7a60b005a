"""How long an arrival takes to reach a webhook while a large gallery is being changed."""

import subprocess
import time
from itertools import count
from pathlib import Path
from statistics import median

import sqlalchemy as sa

from benchmarks.measuring import table
from facesim import Recognizer
from facesim.database.schema import people
from tests.support.cameras import Publisher, RtspServer
from tests.support.inside import database_of
from tests.support.made_up import npz, units
from tests.support.receivers import WebhookReceiver
from tests.support.running import FACESIM, environment, eventually, running_app
from tests.support.videos import scene

PEOPLE = 100_000
_ARRIVALS = 3


def _roster(path: Path, note: str) -> Path:
    """Two thousand people get a new note."""
    rows = (f"{number + 1},person {number:07},{note * (number % 50 == 0)}\n" for number in range(100, PEOPLE))
    path.write_text("".join(["id,name,note\n", *rows]))
    return path


def run(scratch: Path) -> None:
    gallery, turns = scratch / "gallery", count()
    changes = {
        "Nothing": lambda: None,
        "An edit of a note": lambda: ["gallery", "edit", "person 0000099", "--note", f"note {next(turns)}"],
        "An erasure": lambda: ["gallery", "remove", f"person {next(turns):07}", "--yes"],
        "A roster of everybody, with 2,000 changes": lambda: [
            "gallery",
            "sync",
            _roster(scratch / "r.csv", f"n{next(turns)}"),
            "--yes",
        ],
    }
    with Recognizer(gallery, pack="sface") as recognizer, RtspServer(scratch) as server:
        recognizer.gallery.import_file(npz([f"person {number:07}" for number in range(PEOPLE)], units(PEOPLE)))
        with database_of(recognizer).writing() as transaction:
            transaction.execute(people.update().values(external_id=sa.cast(people.c.id, sa.Text)))
        recognizer.enroll("ada", scene(("ada", 1))[0])
        recognizer.gallery.configure(log=True)
        recognizer.cameras.add("Door", server.address(), liveness=False)
        with WebhookReceiver() as hook, Publisher(server) as camera, running_app(gallery, **hook.variables):
            eventually(lambda: recognizer.cameras.get("Door").state == "up")

            def arrival_seconds() -> float:
                before = len(hook.events)
                camera.show("ada")
                shown = time.time()
                delay = eventually(lambda: hook.events[before:], 300)[0]["received"] - shown
                camera.show(None)
                eventually(lambda: hook.events[before + 1 :], 300)
                return delay

            def during(words: list[object] | None, pause: float) -> list[float]:
                """One visitor after another, for as long as the command runs."""
                if words is None:
                    return [arrival_seconds()]
                words = [*FACESIM, *words, "--gallery", gallery]
                with subprocess.Popen(
                    words, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                ) as one:
                    time.sleep(pause)
                    delays = [arrival_seconds()]
                    while one.poll() is None:
                        delays.append(arrival_seconds())
                assert one.returncode == 0
                return delays

            arrival_seconds()
            delays = {
                title: [delay for turn in range(_ARRIVALS) for delay in during(change(), 0.5 + 0.4 * turn)]
                for title, change in changes.items()
            }
    rows = ([title, len(own), f"{median(own):.2f} s", f"{max(own):.2f} s"] for title, own in delays.items())
    table(["During", "Arrivals", "Median", "Slowest"], rows)
