"""The rows and columns of a batch's results."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import BinaryIO

import numpy as np

from facesim.arrays import Integers
from facesim.batch.scoring import Scored
from facesim.tables.writing import Cell, write_table

_OWN_COLUMNS = ("a", "b", "score", "match", "status", "review")
# It comes after the user's own columns, so that those stay where released programs expect them.
_LAST_COLUMN = "threshold_used"


def write_results(file: BinaryIO, name: str | PurePath, result: Scored, only: Integers | None = None) -> None:
    rows = range(len(result.pairs)) if only is None else only.tolist()
    write_table(file, name, headings_of(result), result_rows(result, rows))


def result_rows(result: Scored, rows: Iterable[int]) -> Iterator[list[Cell]]:
    pairs, scores = result.pairs, result.scores.tolist()
    thresholds = result.decisions.thresholds.round(6).tolist()
    verdicts = np.where(result.usable, result.matches.astype(int), 2).tolist()
    for row in rows:
        score, match = None if verdicts[row] == 2 else scores[row], ("false", "true", "")[verdicts[row]]
        own = pairs.a[row], pairs.b[row], score, match, result.statuses[row], result.reviews[row]
        yield [*own, *(cells[row] for _, cells in pairs.others), None if score is None else thresholds[row]]


def headings_of(result: Scored) -> list[str]:
    headings: list[str] = list(_OWN_COLUMNS)
    theirs = {heading.casefold() for heading, _ in result.pairs.others}
    for original, _ in result.pairs.others:
        heading = original
        while heading.casefold() in map(str.casefold, [*headings, _LAST_COLUMN]) or (
            heading != original and heading.casefold() in theirs
        ):
            heading = f"input_{heading}"
        headings.append(heading)
    return [*headings, _LAST_COLUMN]
