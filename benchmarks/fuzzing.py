"""The long run of the readers' fuzz test."""

import os
from pathlib import Path

from benchmarks.measuring import table
from tests.support.fuzzing import fuzz

TRIES = {"archives": 3000, "tables": 10_000, "photos": 10_000}


def run(scratch: Path) -> None:
    results = {kind: fuzz(kind, range(tries)) for kind, tries in TRIES.items()}
    rows = ([kind, ends["read"], ends["refused"], len(failures)] for kind, (ends, failures) in results.items())
    table(["Damaged files", "Read", "Refused", "Another error"], rows)
    assert not (failures := [one for _, own in results.values() for one in own]), os.linesep.join(failures)
