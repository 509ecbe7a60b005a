"""Attendance for 5,000 people with a million visits in 90 days, in each kind of database."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np

from benchmarks.measuring import median_seconds, table
from facesim import Recognizer
from facesim.database import schema
from facesim.database.batches import in_batches
from tests.support import postgres
from tests.support.inside import database_of
from tests.support.made_up import fill
from tests.support.past import Past

PEOPLE, VISITS, DAYS = 5000, 1_000_000, 90
_ZONE = "Europe/Paris"


def _fill(recognizer: Recognizer, start: datetime) -> None:
    fill(recognizer, PEOPLE)
    past, chance = Past(recognizer, start), np.random.default_rng(0)
    past.watched(start, camera="Door")
    seconds = np.sort(chance.integers(0, DAYS, VISITS) * 86_400 + chance.integers(6 * 3600, 21 * 3600, VISITS))
    times = (start + timedelta(seconds=second) for second in seconds.tolist())
    rows = (
        {"person_id": id, "time": time, "last_seen": time + timedelta(seconds=5), "score": 0.7, "camera": "Door"}
        for id, time in zip(chance.integers(1, PEOPLE + 1, VISITS).tolist(), times, strict=True)
    )
    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.people.update().values(joined=start))
        for batch in in_batches(rows, 20_000):
            transaction.execute(schema.visits.insert(), batch)
        # A server that has run for 90 days has done this by itself.
        if transaction.connection.dialect.name == "postgresql":
            transaction.connection.exec_driver_sql("ANALYZE")


def _times(title: str, place: Path | str) -> list[str]:
    first = date.today() - timedelta(DAYS)
    with Recognizer(place, pack="sface") as recognizer:
        _fill(recognizer, datetime.combine(first, time(), UTC))

        def seconds(since: int, until: int, repeats: int) -> str:
            days = first + timedelta(since), first + timedelta(until)
            return f"{median_seconds(lambda _: recognizer.gallery.attendance(*days, zone=_ZONE), range(repeats)):.2f} s"

        return [title, seconds(0, DAYS - 1, 3), *(seconds(day, day, 5) for day in (1, DAYS // 2, DAYS - 1))]


def _rows(scratch: Path) -> Iterator[list[str]]:
    yield _times("SQLite", scratch / "gallery")
    if postgres.PROGRAMS:
        with postgres.running_postgres() as server:
            yield _times("PostgreSQL", server.new_database())


def run(scratch: Path) -> None:
    table(
        ["Database", "90 days", "An early day", "One in the middle", "The last"],
        _rows(scratch),
        published_as="attendance",
    )
