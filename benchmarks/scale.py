"""From one person to a million, in SQLite."""

import time
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from benchmarks.crowds import Crowd, best_match
from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, median_seconds, megabytes, table
from facesim import Recognizer
from tests.support.browser import browsing, visit
from tests.support.made_up import portrait
from tests.support.running import App, running_app

_SIZES = (10_000, 100_000, 1_000_000)


def _commands(gallery: Path) -> dict[str, str]:
    photo, numbers = lfw_photos()[0], count()
    enroll = median_seconds(lambda _: command("enroll", f"new {next(numbers)}", photo, "--gallery", gallery), range(3))
    identify = median_seconds(lambda _: command("identify", photo, "--gallery", gallery), range(3))
    return {"`enroll`, whole": f"{enroll:.2f} s", "`identify`, whole": f"{identify:.2f} s"}


def _searches(recognizer: Recognizer, crowd: Crowd) -> np.ndarray:
    """Our seconds and NumPy's. They take turns, because the machine's speed drifts."""
    searches = partial(best_match, recognizer), crowd.closest
    turns = [[median_seconds(search, probes) for search in searches] for probes in np.array_split(crowd.probes, 10)]
    return np.median(turns, axis=0)


def _page_turn(app: App) -> str:
    """From the click until the next page's names are drawn."""
    with browsing() as page:
        visit(page, f"{app.url}/gallery")
        names, times = page.locator(".people .name"), []
        for _ in range(5):
            shown, start = names.last.inner_text(), time.perf_counter()
            page.get_by_role("button", name="Next").click()
            while names.last.inner_text() == shown:
                time.sleep(0.01)
            times.append(time.perf_counter() - start)
            expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    return f"{max(times):.2f} s"


def _figures(scratch: Path, size: int) -> dict[str, object]:
    crowd, gallery = Crowd.of(size), scratch / str(size)
    imported = command("gallery", "import", crowd.save(scratch / "crowd.npz"), "--pack", "sface", "--gallery", gallery)
    with Recognizer(gallery) as recognizer:
        same = sum(best_match(recognizer, probe) == crowd.closest(probe) for probe in crowd.probes)
        ours, plain = _searches(recognizer, crowd)
        last_page = median_seconds(lambda _: recognizer.gallery.people(offset=size - 20, limit=20), range(5))
        by_name = median_seconds(lambda _: recognizer.gallery.people("zico", limit=20), range(5))
    commands = _commands(gallery)
    with running_app(gallery) as app:
        app.post("identify", lfw_photos()[0].read_bytes()).raise_for_status()
        turn, memory = _page_turn(app), megabytes(app.process.pid, peak=True)
    return {
        "Import": imported,
        "Search": f"{ours * 1000:.1f} ms",
        "NumPy in float": f"{plain * 1000:.1f} ms ({plain / ours:.2g} x)",
        "The same best match": f"{same:,} of {len(crowd.probes):,}",
        **commands,
        "The last page of the list": f"{last_page * 1000:.0f} ms",
        "A search by name": f"{by_name * 1000:.0f} ms",
        "Turning a page in the app": turn,
        "The app's peak": f"{memory:,.0f} MB",
    }


def run(scratch: Path) -> None:
    with Recognizer(scratch / "crops") as recognizer:
        for seed in range(5000):
            recognizer.enroll(f"made up {seed:04}", portrait(seed))
    with running_app(scratch / "crops") as app:
        print(f"5,000 people with thumbnails: the slowest of five page turns takes {_page_turn(app)}.\n")
    columns = {1: _commands(scratch / "one")} | {size: _figures(scratch, size) for size in _SIZES}
    table(
        ["People", *(f"{size:,}" for size in columns)],
        ([row, *(column.get(row, "") for column in columns.values())] for row in columns[10_000]),
    )
    shown = ("Import", "Search", "`identify`, whole", "The app's peak")
    rows = ([f"{size:,}", *(columns[size][figure] for figure in shown)] for size in _SIZES)
    table(["People", *shown], rows, published_as="scale")
