"""Timing whole processes, and printing figures."""

import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.publishing import write_block
from tests.support.running import FACESIM, environment


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """The most that was resident at once."""
    out: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def megabytes(pid: int, *, peak: bool = False) -> float:
    found = re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def whole_process(words: Sequence[object], codes: Sequence[int] = (0,), folder: Path | None = None) -> Run:
    """The kernel's own figure for a child's peak starts from its parent's, so the child is watched instead."""
    peaks, ended = [0.0], threading.Event()

    def watch() -> None:
        with suppress(OSError):
            while not ended.wait(0.05):
                peaks.append(megabytes(process.pid, peak=True))

    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, env=environment(), stdout=subprocess.PIPE, stderr=errors
        )
        threading.Thread(target=watch).start()
        out = process.communicate()[0]
        seconds = time.perf_counter() - start
        ended.set()
        errors.seek(0)
        assert process.returncode in codes, errors.read()
    return Run(seconds, max(peaks), out.decode())


def command(*arguments: object, codes: Sequence[int] = (0,)) -> Run:
    return whole_process([*FACESIM, *arguments], codes)


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def median_seconds(work: Callable[..., object], items: Iterable[object]) -> float:
    return statistics.median(seconds_of(work, item) for item in items)


def lead(ours: Iterable[float], theirs: Iterable[float]) -> str:
    """How many times as fast we were: the median of the turns, with their range. Both arguments are seconds."""
    leads = sorted(other / own for own, other in zip(ours, theirs, strict=True))
    return f"{statistics.median(leads):.2f} ({leads[0]:.2f}-{leads[-1]:.2f})"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, published_as: str | None = None) -> None:
    lines = [f"| {' | '.join(headings)} |", f"|{'---|' * len(headings)}"]
    print(*lines, sep="\n")
    for row in rows:
        lines.append(f"| {' | '.join(map(str, row))} |")
        print(lines[-1], flush=True)
    if published_as:
        write_block(published_as, "\n".join(lines))
    print()


def highest_of(*columns: Iterable[str]) -> str:
    """The highest of some columns of percentages."""
    return max((cell for column in columns for cell in column), key=lambda cell: float(cell.split()[0]))
