"""Kills, company, erasure and archives. Whatever must hold is asserted."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, table
from facesim import Recognizer
from tests.support.made_up import bytes_in, portrait, traces
from tests.support.running import running_app
from tests.support.stress import Crashes, write_together


def _erasure(gallery: Path) -> None:
    with Recognizer(gallery) as recognizer:
        for seed in range(5000):
            recognizer.enroll(f"Made Up {seed:04}", portrait(seed))
        leavers = [f"Made Up {seed:04}" for seed in range(0, 5000, 10)]
        sought = [trace for name in leavers for trace in traces(recognizer.gallery, name)]

    def found() -> int:
        files = bytes_in(gallery)
        return sum(trace in files for trace in sought)

    with running_app(gallery) as app:
        app.post("identify", lfw_photos()[0].read_bytes()).raise_for_status()
        before, removal = found(), command("gallery", "remove", *leavers, "--yes", "--gallery", gallery)
        after = found()
    print(f"Removing 500 of 5,000 takes {removal}. Of {len(sought):,} traces, {before:,} before, {after} after.\n")
    assert after == 0


def _archives(scratch: Path) -> Iterator[list[object]]:
    source, archive, done = scratch / "source", scratch / "archive.zip", 0
    for photos in (10_000, 100_000):
        with Recognizer(source) as recognizer:
            for seed in range(done, photos):
                recognizer.enroll(f"made up {seed // 4}", portrait(seed))
        done, exported = photos, command("gallery", "export", archive, "--gallery", source)
        yield [f"{photos:,}", exported, command("gallery", "import", archive, "--gallery", scratch / str(photos))]


def run(scratch: Path) -> None:
    seen = Crashes(scratch).inflict(kills=200, seed=0)
    table(["Killed", "Its work was", "Times"], ([*case, times] for case, times in sorted(seen.items())))
    writes, frames = write_together(scratch / "together", lfw_photos()[0], seconds=60)
    print(f"Four writers and a viewer, for a minute: {writes:,} writes, {frames:,} frames, no error.")
    _erasure(scratch / "erased")
    table(["Photos", "Export", "Import"], _archives(scratch))
