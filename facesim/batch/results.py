"""The rows and columns of a batch's results, and reading the marks back from earlier ones."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO

import numpy as np

from facesim.arrays import Integers
from facesim.batch.pairs import DIFFERENT, SAME, label_in
from facesim.batch.scoring import Scored
from facesim.errors import InvalidInputError
from facesim.gallery.mark import Mark, Verdict
from facesim.tables.reading import Table
from facesim.tables.writing import Cell, Sheet, is_workbook, write_sheets, write_table
from facesim.version import VERSION
from facesim.words import counted

_FIRST_COLUMNS = ("a", "b", "score", "match", "status", "review")
# These come after the user's own columns, so that those stay where released programs expect them.
_LAST_COLUMNS = (
    "threshold_used",
    "uncertain",
    "marked",
    "marked_by",
    "marked_at",
    "marked_reason",
    "photo_hashes",
    "reason",
)
_VERDICTS: dict[int | None, Verdict] = {SAME: "same", DIFFERENT: "different"}
_HASHES = re.compile(r"[0-9a-f]{32} [0-9a-f]{32}")


def write_results(
    file: BinaryIO, name: str | PurePath, result: Scored, source: str, only: Integers | None = None
) -> None:
    """`source` names the table or the folder."""
    rows = result_rows(result, range(len(result.pairs)) if only is None else only.tolist())
    if is_workbook(name):
        sheets = Sheet("facesim", chain([headings_of(result)], rows)), Sheet("How it was run", _about(result, source))
        write_sheets(file, sheets, opens_at=0)
    else:
        write_table(file, name, headings_of(result), rows)


def _about(result: Scored, source: str) -> list[tuple[str, str]]:
    return [
        ("What", "Value"),
        ("Written", _stamp(datetime.now(UTC))),
        ("facesim", VERSION),
        ("Model pack", result.pack),
        ("Source", source),
        ("Job", "Pairs" if result.photos_searched is None else "Who appears more than once"),
        *zip(("Column a", "Column b"), result.pairs.headings, strict=True),
        ("Threshold", str(result.threshold)),
        ("Pairs", f"{len(result.pairs):,}, of which {result.matches.sum():,} match"),
        ("Left to review", f"{result.left_to_review:,}"),
        *(("Note", note) for note in result.notes),
    ]


def result_rows(result: Scored, rows: Iterable[int]) -> Iterator[list[Cell]]:
    pairs, scores = result.pairs, result.scores.tolist()
    thresholds = result.decisions.thresholds.round(6).tolist()
    verdicts = np.where(result.usable, result.matches.astype(int), 2).tolist()
    uncertain = result.uncertain.tolist()
    statuses, reviews = result.statuses, result.reviews
    for row in rows:
        score, match = None if verdicts[row] == 2 else scores[row], ("false", "true", "")[verdicts[row]]
        own = pairs.a[row], pairs.b[row], score, match, statuses[row], reviews[row]
        threshold, is_uncertain = (None, "") if score is None else (thresholds[row], ("false", "true")[uncertain[row]])
        mark, theirs = result.marks.get(row), (cells[row] for _, cells in pairs.others)
        marked = (mark.verdict, mark.by, _stamp(mark.time), mark.reason or "") if mark else ("",) * 4
        yield [
            *own,
            *theirs,
            threshold,
            is_uncertain,
            *marked,
            result.photo_hashes(row) or "",
            result.remarks.reasons[row],
        ]


def _stamp(time: datetime) -> str:
    return time.astimezone().isoformat(timespec="seconds")


def headings_of(result: Scored) -> list[str]:
    headings: list[str] = list(_FIRST_COLUMNS)
    theirs = {heading.casefold() for heading, _ in result.pairs.others}
    for original, _ in result.pairs.others:
        heading = original
        while heading.casefold() in map(str.casefold, [*headings, *_LAST_COLUMNS]) or (
            heading != original and heading.casefold() in theirs
        ):
            heading = f"input_{heading}"
        headings.append(heading)
    return [*headings, *_LAST_COLUMNS]


@dataclass(frozen=True)
class EarlierMarks:
    marks: dict[str, Mark]
    """By their photos' hashes."""
    unusable: list[int]
    """The numbers of the rows whose mark is no verdict, is of no two photos, or contradicts another row's."""

    @classmethod
    def of(cls, table: Table, saved: datetime) -> "EarlierMarks":
        """A mark that was filled in by hand is taken to be from when its file was `saved`."""
        headings = ([cell.strip().casefold() for cell in row] for row in table.rows)
        start, header = next(((place, row) for place, row in enumerate(headings) if "photo_hashes" in row), (0, []))
        if "marked" not in header:
            raise InvalidInputError(
                f"{table.label} lacks the column `photo_hashes` or `marked`, so nothing says which photos were seen. "
                "Fill in the marks in results that this facesim wrote."
            )
        found, unusable = dict[str, list[tuple[int, Mark]]](), list[int]()
        for number, row in zip(table.numbers[start + 1 :], table.rows[start + 1 :], strict=True):
            cells = {heading: cell.strip() for heading, cell in zip(header, row, strict=False) if cell.strip()}
            if "marked" not in cells:
                continue
            verdict = _VERDICTS.get(label_in(re.sub(r"(?i) (person|people)$", "", cells["marked"])))
            if verdict and _HASHES.fullmatch(photos := cells.get("photo_hashes", "")):
                mark = Mark(
                    verdict, cells.get("marked_by", "(by hand)"), _time_in(cells, saved), cells.get("marked_reason")
                )
                found.setdefault(photos, []).append((number, mark))
            else:
                unusable.append(number)
        for photos, own in list(found.items()):
            if len({mark.verdict for _, mark in own}) > 1:
                unusable += (number for number, _ in found.pop(photos))
        return cls({photos: own[0][1] for photos, own in found.items()}, sorted(unusable))

    def are_all_in(self, marks: Mapping[str, Mark]) -> bool:
        kept = (
            photos in marks and (marks[photos].verdict == mark.verdict or marks[photos].time > mark.time)
            for photos, mark in self.marks.items()
        )
        return all(kept) and not self.unusable

    def notes_on(self, result: Scored) -> Iterator[str]:
        if left := len(self.marks.keys() - set(map(result.photo_hashes, result.marks))):
            yield f"Not carried over, as their photos have changed or are not in this run: {counted(left, 'mark')}."
        if self.unusable:
            yield (
                f"Not carried over, from row {self.unusable[0]} on: {counted(len(self.unusable), 'mark')}. "
                "A mark is `same` or `different`, on two photos that could be read, and agrees with any other on them."
            )


def _time_in(cells: dict[str, str], otherwise: datetime) -> datetime:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(cells.get("marked_at", "")).astimezone(UTC)
    return otherwise
