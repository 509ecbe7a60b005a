"""What the check on enrollments catches and costs, and how long a roster takes."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.faces import People, lfw, lfw_photos
from benchmarks.measuring import command, table
from benchmarks.populations import asking, vectors_of
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent
from facesim.matching.belonging import belonging

_PEOPLE, _MEMBERS = 500, 10_000


def _checked(recognizer: Recognizer, entries: list) -> list[object]:
    outcomes = [next(recognizer.enroll_many([entry], preview=True)) for entry in entries]
    counts = Counter("refused" if one.reason else "warned" if one.warnings else "taken" for one in outcomes)
    return [len(entries), *(percent(counts[kind] / len(entries)) for kind in ("refused", "warned", "taken"))]


def stored_of(portraits: list[Portrait]) -> np.ndarray:
    """Which photos of a newcomer's folder pass the check."""
    fits = belonging(asking(0.001), np.empty(0, np.float32), vectors_of(portraits))
    return np.array([fit.verdict in ("belongs", "doubtful") for fit in fits])


def folder_rows(everybody: People, folders: int = 3000) -> Iterator[list[object]]:
    chance = np.random.default_rng(0)
    having = {count: [own for own in everybody.values() if len(own) >= count] for count in range(1, 7)}

    def some(count: int) -> list[Portrait]:
        own = having[count][chance.integers(len(having[count]))]
        return [own[row] for row in chance.permutation(len(own))[:count]]

    for first, second in ((5, 5), (4, 2), (5, 1)):
        pairs = ((some(first), some(second)) for _ in range(folders))
        mixed = [stored_of(a + b) for a, b in pairs if Path(a[0].path).parent != Path(b[0].path).parent]
        both = sum(stored[:first].any() and stored[first:].any() for stored in mixed)
        yield [f"{first} + {second} of two people", len(mixed), f"{1000 * both / len(mixed):.1f} in 1,000 store both"]
    for count in (2, 3, 6):
        refused = 1 - np.mean([stored_of(some(count)) for _ in range(folders)])
        yield [f"{count} of one person", folders, f"{percent(refused)} of the photos are refused"]


def _roster(scratch: Path) -> None:
    """LFW has fewer photos than that, so some are listed for two members."""
    photos = lfw_photos()
    with (scratch / "roster.csv").open("w", newline="") as file:
        rows = ([f"m{number}", f"Member {number}", photos[number % len(photos)]] for number in range(_MEMBERS))
        csv.writer(file).writerows([["external_id", "name", "photo"], *rows])
    for title in ("First run", "Unchanged"):
        run = command(
            "gallery", "sync", scratch / "roster.csv", "--gallery", scratch / "gallery", "--force", "--yes", "--json"
        )
        print(f"{title}: {run}; {dict(Counter(json.loads(line)['change'] for line in run.out.splitlines()))}")


def run(scratch: Path) -> None:
    # Poor photos are left out, so that every refusal is for the face.
    everybody = {name: good for name, own in lfw().items() if (good := [one for one in own if not one.problem])}
    enrolled = [name for name, own in everybody.items() if len(own) > 1][::3][:_PEOPLE]
    strangers = [own[0] for name, own in everybody.items() if name not in enrolled]
    recognizer = Recognizer()
    for name in enrolled:
        recognizer.enroll(name, everybody[name][0])
    cases = {
        "Their own": [(name, one) for name in enrolled for one in everybody[name][1:]],
        "A stranger's": [(enrolled[row % _PEOPLE], one) for row, one in enumerate(strangers[::-1][: 5 * _PEOPLE])],
        "Another member's": [(name, everybody[enrolled[row - 250]][1]) for row, name in enumerate(enrolled)],
    }
    table(
        ["Photo", "Tried", "Refused", "Warned of", "Taken"],
        ([name, *_checked(recognizer, own)] for name, own in cases.items()),
    )
    table(["Folder", "Tried", "Result"], folder_rows(everybody))
    _roster(scratch)
