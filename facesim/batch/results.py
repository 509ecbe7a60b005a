"""The rows and columns of a batch's results."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import BinaryIO, Literal

import numpy as np

from facesim.arrays import Integers
from facesim.batch.scoring import Scored
from facesim.tables.writing import Cell, write_table

_OWN_COLUMNS = ("a", "b", "score", "match", "status", "review")
Mark = Literal["same", "different"]
Marks = Mapping[tuple[str, str], Mark]
"""What somebody decided after looking at a pair, by its two sides as they were typed."""


def write_results(
    file: BinaryIO, name: str | PurePath, result: Scored, only: Integers | None = None, marks: Marks | None = None
) -> None:
    rows = range(len(result.pairs)) if only is None else only.tolist()
    write_table(file, name, headings_of(result, marks), result_rows(result, rows, marks))


def result_rows(result: Scored, rows: Iterable[int], marks: Marks | None = None) -> Iterator[list[Cell]]:
    pairs, scores = result.pairs, result.scores.tolist()
    thresholds = result.decisions.thresholds.round(6).tolist()
    verdicts = np.where(result.usable, result.matches.astype(int), 2).tolist()
    uncertain = result.uncertain.tolist()
    statuses, reviews = result.statuses, result.reviews
    for row in rows:
        score, match = None if verdicts[row] == 2 else scores[row], ("false", "true", "")[verdicts[row]]
        own = pairs.a[row], pairs.b[row], score, match, statuses[row], reviews[row]
        marked = [marks.get((pairs.a[row], pairs.b[row]), "")] if marks else []
        threshold, is_uncertain = (None, "") if score is None else (thresholds[row], ("false", "true")[uncertain[row]])
        yield [*own, *(cells[row] for _, cells in pairs.others), threshold, *marked, is_uncertain]


def headings_of(result: Scored, marks: Marks | None = None) -> list[str]:
    headings: list[str] = list(_OWN_COLUMNS)
    # These come after the user's own columns, so that those stay where released programs expect them.
    last = ["threshold_used", *(["marked"] if marks else []), "uncertain"]
    theirs = {heading.casefold() for heading, _ in result.pairs.others}
    for original, _ in result.pairs.others:
        heading = original
        while heading.casefold() in map(str.casefold, [*headings, *last]) or (
            heading != original and heading.casefold() in theirs
        ):
            heading = f"input_{heading}"
        headings.append(heading)
    return [*headings, *last]
