"""Search inside PostgreSQL, at 100,000 people."""

from pathlib import Path

import numpy as np

from benchmarks.crowds import Crowd, best_match
from benchmarks.measuring import command, seconds_of
from benchmarks.publishing import publish
from facesim import Recognizer
from tests.support import postgres


def run(scratch: Path) -> None:
    if not postgres.PROGRAMS:
        print(f"Left out: {postgres.LACKING}.")
        return
    crowd = Crowd.of(100_000)
    with postgres.running_postgres() as server:
        url = server.new_database()
        imported = command("gallery", "import", crowd.save(scratch / "crowd.npz"), "--pack", "sface", "--gallery", url)
        with Recognizer(url) as recognizer:
            same = sum(best_match(recognizer, probe) == crowd.closest(probe) for probe in crowd.probes)
            median, slow = np.percentile([seconds_of(best_match, recognizer, one) for one in crowd.probes], [50, 99])
    print(f"Import, with the index: {imported}")
    publish(
        "postgres",
        f"A search takes {median * 1000:.0f} ms, and 99 in 100 take under {slow * 1000:.0f} ms.",
        f"It finds the same person as an exact search for {same:,} of {len(crowd.probes):,} probes.",
    )
