"""The rows and columns of a batch's results, and reading reviewers' verdicts back from earlier results."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO

from facesim.arrays import Integers
from facesim.batch.pairs import DIFFERENT, SAME, label_in
from facesim.batch.scoring import Dismissal, Scored
from facesim.errors import InvalidInputError
from facesim.gallery.mark import Mark, Verdict, reviewer_in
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
    "dismissed",
)
_VERDICTS: dict[int | None, Verdict] = {SAME: "same", DIFFERENT: "different"}
_HASHES = re.compile(r"[0-9a-f]{32} [0-9a-f]{32}")


def write_results(
    file: BinaryIO, name: str | PurePath, result: Scored, source: str, only: Integers | None = None
) -> None:
    """Write the results as a table or a workbook, by the file's `name`. `source` names the input table or folder."""
    rows = result_rows(result, range(len(result.pairs)) if only is None else only.tolist())
    if is_workbook(name):
        results_sheet = Sheet("facesim", chain([headings_of(result)], rows))
        about_sheet = Sheet("How it was run", _about(result, source))
        write_sheets(file, (results_sheet, about_sheet), opens_at=0)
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
    pairs = result.pairs
    scores = result.scores.tolist()
    thresholds = result.decisions.thresholds.round(6).tolist()
    usable = result.usable.tolist()
    matches = result.matches.tolist()
    uncertain = result.uncertain.tolist()
    statuses = result.statuses
    reviews = result.reviews
    for row in rows:
        if usable[row]:
            score = scores[row]
            threshold = thresholds[row]
            is_match = "true" if matches[row] else "false"
            is_uncertain = "true" if uncertain[row] else "false"
        else:
            score = threshold = None
            is_match = is_uncertain = ""
        user_cells = (cells[row] for _, cells in pairs.others)
        mark = result.marks.get(row)
        mark_cells = (mark.verdict, mark.by, _stamp(mark.time), mark.reason or "") if mark else ("", "", "", "")
        yield [
            pairs.a[row],
            pairs.b[row],
            score,
            is_match,
            statuses[row],
            reviews[row],
            *user_cells,
            threshold,
            is_uncertain,
            *mark_cells,
            result.photo_hashes(row) or "",
            result.remarks.reasons[row],
            "true" if row in result.dismissed else "",
        ]


def _stamp(time: datetime) -> str:
    return time.astimezone().isoformat(timespec="seconds")


def headings_of(result: Scored) -> list[str]:
    """Return the headings. A user's column whose heading is taken gets the prefix `input_` until it is free."""
    headings: list[str] = list(_FIRST_COLUMNS)
    user_headings = {heading.casefold() for heading, _ in result.pairs.others}
    for original, _ in result.pairs.others:
        taken = {heading.casefold() for heading in [*headings, *_LAST_COLUMNS]}
        taken |= user_headings - {original.casefold()}
        heading = original
        while heading.casefold() in taken:
            heading = f"input_{heading}"
        headings.append(heading)
    return [*headings, *_LAST_COLUMNS]


@dataclass(frozen=True)
class EarlierMarks:
    marks: dict[str, Mark]
    """The marks, keyed by their photos' hashes."""
    unusable: list[int]
    """The rows whose mark is not `same` or `different`, lacks photo hashes, or contradicts another row's."""
    dismissals: frozenset[Dismissal] = frozenset()

    @classmethod
    def of(cls, table: Table, saved: datetime) -> "EarlierMarks":
        """Read the marks in earlier results. A mark without a time of its own gets the time `saved`."""
        start, header = _find_header(table)
        if "marked" not in header:
            raise InvalidInputError(
                f"{table.label} lacks the column `photo_hashes` or `marked`, so nothing says which photos were seen. "
                "Fill in the marks in results that this facesim wrote."
            )
        rows_by_photos: dict[str, list[tuple[int, Mark]]] = {}
        unusable: list[int] = []
        dismissals: set[Dismissal] = set()
        for number, row in zip(table.numbers[start + 1 :], table.rows[start + 1 :], strict=True):
            cells = {heading: cell.strip() for heading, cell in zip(header, row, strict=False) if cell.strip()}
            if label_in(cells.get("dismissed", "")) == SAME:
                typed = dict(zip(header, row, strict=False))
                dismissals.add((typed.get("a", ""), typed.get("b", ""), cells.get("status", "")))
            if "marked" not in cells:
                continue
            label = label_in(re.sub(r"(?i) (person|people)$", "", cells["marked"]))
            verdict = _VERDICTS.get(label)
            photos = cells.get("photo_hashes", "")
            if verdict and _HASHES.fullmatch(photos):
                # facesim writes a time with every mark, also with one that has no reviewer's name.
                nobody = "" if "marked_at" in cells else "(by hand)"
                reviewer = reviewer_in(cells.get("marked_by", nobody))
                mark = Mark(verdict, reviewer, _time_in(cells, saved), cells.get("marked_reason"))
                rows_by_photos.setdefault(photos, []).append((number, mark))
            else:
                unusable.append(number)

        marks = {}
        for photos, marked_rows in rows_by_photos.items():
            verdicts = {mark.verdict for _, mark in marked_rows}
            if len(verdicts) > 1:
                unusable.extend(number for number, _ in marked_rows)
            else:
                _, first_mark = marked_rows[0]
                marks[photos] = first_mark
        return cls(marks, sorted(unusable), frozenset(dismissals))

    def are_all_in(self, marks: Mapping[str, Mark]) -> bool:
        """Return whether every mark is usable, and `marks` has the same verdict or a later one for its photos."""
        kept = (
            photos in marks and (marks[photos].verdict == mark.verdict or marks[photos].time > mark.time)
            for photos, mark in self.marks.items()
        )
        return all(kept) and not self.unusable

    def notes_on(self, result: Scored) -> Iterator[str]:
        carried_over = {result.photo_hashes(row) for row in result.marks}
        not_carried_over = len(self.marks.keys() - carried_over)
        if not_carried_over:
            marks = counted(not_carried_over, "mark")
            yield f"Could not carry over {marks}, because the photos have changed or are not in this run."
        if self.unusable:
            yield (
                f"Could not use {counted(len(self.unusable), 'mark')}, starting at row {self.unusable[0]}. "
                "A mark must be `same` or `different`, both of its photos must be readable, "
                "and it must agree with any other mark on those photos."
            )


def _find_header(table: Table) -> tuple[int, list[str]]:
    """Return the index and the headings of the first row that has `photo_hashes`, or no headings if none has."""
    for index, row in enumerate(table.rows):
        headings = [cell.strip().casefold() for cell in row]
        if "photo_hashes" in headings:
            return index, headings
    return 0, []


def _time_in(cells: dict[str, str], otherwise: datetime) -> datetime:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(cells.get("marked_at", "")).astimezone(UTC)
    return otherwise
