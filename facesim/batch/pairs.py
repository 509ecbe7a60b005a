"""The pairs to verify, from a table, from LFW's format, or from a folder of named photos."""

import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facesim.arrays import Integers
from facesim.errors import InvalidInputError
from facesim.person import is_placeholder, name_key
from facesim.tables.cells import typed_column
from facesim.tables.columns import Columns, external_id_in, name_columns, names_in, photo_column
from facesim.tables.reading import Table, looks_like_a_photo

SAME = 1
DIFFERENT = 0
UNLABELLED = -1
MAX_FOLDER_PAIRS = 100_000
# TRUE and FALSE are also here as Excel writes them in German, French and Spanish.
_YES = ("1", "1.0", "yes", "y", "true", "t", "same", "match", "genuine", "wahr", "vrai", "verdadero")
_NO = ("0", "0.0", "no", "n", "false", "f", "different", "no match", "mismatch", "impostor", "falsch", "faux", "falso")
_LABELS = {"": UNLABELLED} | dict.fromkeys(_YES, SAME) | dict.fromkeys(_NO, DIFFERENT)
_TOTAL = re.compile(r"(grand |sub ?)?totals?\b.*|(totaal|totale|sum|summe|gesamt\w*|ergebnis|count)[\W\d]*", re.I)
_SUM = re.compile(r"=.*|[\d.,% ]+")


@dataclass(frozen=True)
class Pairs:
    a: list[str]
    b: list[str]
    labels: NDArray[np.int8]
    others: list[tuple[str, list[str]]] = field(default_factory=list)
    """The user's other columns, each with its heading."""
    a_holds: Literal["photo", "name", "external_id"] = "photo"
    groups: list[str] | None = None
    folds: int | None = None
    unread_labels: int = 0
    """How many rows have a label that cannot be read, such as n/a."""
    totals: tuple[int, ...] = ()
    """The numbers of the rows that were left out, because they hold totals."""
    is_of_a_table: bool = False
    headings: tuple[str, str] = ("a", "b")
    """The user's headings for the two sides."""
    claims_identity: bool = False
    """Whether each row says who somebody is, so that its pair should match unless it is labelled otherwise."""
    has_documents: bool = False
    """Whether each `a` is a selfie, and each `b` the document that it should match."""
    checks_liveness: bool = True
    """Whether selfies are checked for liveness. Other photos never are."""
    label_heading: str | None = None
    """The heading of the column among `others` that holds the labels."""

    @property
    def selfies_must_be_live(self) -> bool:
        return self.has_documents and self.checks_liveness

    def __len__(self) -> int:
        return len(self.a)

    @property
    def paths(self) -> list[str]:
        """List each distinct photo path as it was typed, in the order of the rows."""
        both = chain.from_iterable(zip(self.a, self.b, strict=True))
        return list(dict.fromkeys(both if self.a_holds == "photo" else self.b))


def is_in_lfw_format(table: Table) -> bool:
    first = " ".join(table.rows[0]).split()
    return len(first) <= 2 and all(word.isdecimal() and len(word) < 8 for word in first)


def roles_in(columns: Columns) -> dict[str, int]:
    """Return the column of each role.

    The roles are `a` with `b` or `document`, or `name` or `external_id` with `photo`, and then `label` if there is one.
    """
    a, b, a_holds = _sides(columns)
    if a == b:
        raise columns.confusion("cannot have the same column on both sides of a pair")
    label = columns.find("label", (a, b))
    if label is None and "label" not in columns.named and not columns.has_header and b + 1 < len(columns.headings):
        label = b + 1
    roles: dict[str, int]
    if a_holds != "photo":
        roles = {a_holds: a, "photo": b}
    elif "document" in columns.named:
        roles = {"a": a, "document": b}
    else:
        roles = {"a": a, "b": b}
    if label is not None:
        roles["label"] = label
    return roles


def pairs_in_table(table: Table, named: Mapping[str, str | None], group_by: str | None = None) -> Pairs:
    """Read a table's pairs. `named` gives the heading for each role of `roles_in` for which the user chose one."""
    has_documents = named.get("document") is not None
    if is_in_lfw_format(table) and group_by is None and not has_documents:
        counts = [int(word) for word in " ".join(table.rows[0]).split()]
        return _lfw_pairs(table, counts)
    columns = Columns.of(table, named)
    a, b, a_holds = _sides(columns)
    label = roles_in(columns).get("label")
    numbers_given = columns.numbers
    columns = _without_totals(columns, (a, b) if a_holds == "photo" else (b,), label)
    others = _other_columns(columns, (a, b), label)
    if not table.has_types:
        others = [(heading, typed_column(cells)) for heading, cells in others]
    groups = None if group_by is None else [cell.strip() for cell in columns.cells(columns.called(group_by))]
    labels, unread = _labels(columns, label)
    first_side = columns.cells(a)
    if a_holds == "name":
        first_side = names_in(columns, name_columns(columns, (b,)) or [a])
    elif a_holds == "external_id":
        first_side = [external_id_in(cell) or "" for cell in first_side]
    return Pairs(
        first_side,
        columns.cells(b),
        labels,
        others,
        a_holds,
        groups,
        unread_labels=unread,
        totals=tuple(sorted(set(numbers_given) - set(columns.numbers))),
        is_of_a_table=True,
        headings=(columns.headings[a] or "a", columns.headings[b] or "b"),
        claims_identity=has_documents or a_holds != "photo" or columns.names_one_person((a, b, label)),
        has_documents=has_documents,
        label_heading=None if label is None else _heading_of(columns, label, label),
    )


def _other_columns(columns: Columns, sides: tuple[int, int], label: int | None) -> list[tuple[str, list[str]]]:
    """Return the heading and the cells of each column that is neither a side of the pair nor blank."""
    others = []
    for column in range(len(columns.headings)):
        if column in sides:
            continue
        cells = columns.cells(column)
        if any(cells) or columns.headings[column]:
            others.append((_heading_of(columns, column, label), cells))
    return others


def _heading_of(columns: Columns, column: int, label: int | None) -> str:
    return "label" if column == label and not columns.has_header else columns.heading_of(column)


def _without_totals(columns: Columns, photos: tuple[int, ...], label: int | None) -> Columns:
    """Drop the rows that hold a spreadsheet's totals, unless all rows seem to."""
    photo_cells = list(zip(*map(columns.cells, photos), strict=True))
    counted_columns = photos if label is None else (*photos, label)

    def holds_totals(index: int) -> bool:
        if any(map(looks_like_a_photo, photo_cells[index])):
            return False
        row = columns.rows[index]
        filled = [cell.strip() for cell in row if cell.strip()]
        if filled and _TOTAL.fullmatch(filled[0]):
            return True
        # Sums stand under the table, often without a word. Numbers elsewhere may be somebody who sent no photo.
        if index != len(photo_cells) - 1:
            return False
        counts = [row[column] for column in counted_columns if column < len(row)]
        has_a_count = any(cell.strip() and label_in(cell) is None for cell in counts)
        return has_a_count and all(map(_SUM.fullmatch, filled)) and any(map(looks_like_a_photo, photo_cells[0]))

    kept = [index for index in range(len(photo_cells)) if not holds_totals(index)]
    if len(kept) in (0, len(photo_cells)):
        return columns
    return replace(
        columns,
        rows=[columns.rows[index] for index in kept],
        numbers=[columns.numbers[index] for index in kept],
        widths=[columns.widths[index] for index in kept],
    )


def _sides(columns: Columns) -> tuple[int, int, Literal["photo", "name", "external_id"]]:
    """Return the columns of a pair's two sides, and what the first one holds."""
    if "document" in columns.named:
        document = columns.called(columns.named["document"])
        return _selfie_column(columns, document), document, "photo"
    photos = columns.holding_photos()
    if not columns.named.keys() & {"name", "external_id", "photo"}:
        a = columns.find("a")
        b = columns.find("b", (a,))
        if a is not None and b is not None and (a != b or columns.named.keys() >= {"a", "b"}):
            return a, b, "photo"
        rest = [column for column in photos if column not in (a, b)]
        missing = (a, b).count(None)
        if missing and len(rest) == missing:
            if a is None:
                a = rest.pop(0)
            if b is None:
                b = rest.pop(0)
            return a, b, "photo"
        if not columns.has_header and not photos and len(columns.headings) > 1:
            return 0, 1, "photo"
        if len(photos) > 1:
            raise columns.confusion("does not show which two columns hold the photos", "a", "b")
    photo = photo_column(columns)
    name = None if "external_id" in columns.named else next(iter(name_columns(columns, (photo,))), None)
    badge = None if "name" in columns.named else columns.find("external_id", (photo,))
    # A bare `id` beside a name is as likely to number the rows.
    if badge is not None and (name is None or columns.headings[badge].casefold() != "id"):
        return badge, photo, "external_id"
    if name is not None or (not columns.has_header and photo == 1):
        return name or 0, photo, "name"
    raise columns.confusion("has one column of photos, and none of other photos, names or external ids", "a", "b")


def _selfie_column(columns: Columns, document: int) -> int:
    if columns.named.keys() & {"name", "external_id"}:
        raise InvalidInputError("A document is compared with a selfie, not with an enrolled person.")
    chosen = {columns.called(columns.named[role]) for role in ("a", "b", "photo") if columns.named.get(role)}
    candidates = (chosen or set(columns.holding_photos())) - {document}
    if len(candidates) != 1:
        raise columns.confusion("does not show which column holds the selfies", "a")
    return candidates.pop()


def label_in(cell: str) -> int | None:
    return _LABELS.get(cell.strip().casefold())


def _labels(columns: Columns, column: int | None) -> tuple[NDArray[np.int8], int]:
    """Return each row's label, and the number of cells that hold something other than a label."""
    if column is None:
        return np.full(len(columns.rows), UNLABELLED, np.int8), 0
    cells = columns.cells(column)
    counts = Counter(cells)
    meanings = {cell: label_in(cell) for cell in counts}
    unread = [cell for cell, meaning in meanings.items() if meaning is None]
    odd = [cell for cell in unread if not is_placeholder(cell)]
    understood = sum(counts[cell] for cell, meaning in meanings.items() if meaning in (SAME, DIFFERENT))
    # So many odd cells are no typing slip. Either this is the wrong column, or its words would decide half the rates.
    if sum(counts[cell] for cell in odd) > max(understood, 1):
        raise InvalidInputError(
            f"{columns.label}, row {columns.numbers[cells.index(odd[0])]}: {odd[0][:60]!r} in "
            f"{columns.heading_of(column)!r} is not a label. Use 1/0, yes/no, true/false or same/different.",
            flags='To go without labels, give --label-column "".',
        )
    label_of = {cell: UNLABELLED if meaning is None else meaning for cell, meaning in meanings.items()}
    labels = [label_of[cell] for cell in cells]
    return np.array(labels, np.int8), sum(counts[cell] for cell in unread)


def _lfw_pairs(table: Table, counts: list[int]) -> Pairs:
    """Read LFW's format, whose first line `counts` the folds and the pairs.

    After it, `name i j` is a pair of one person, and `name i name j` a pair of two.
    """
    sides = []
    labels = []
    for number, row in zip(table.numbers[1:], table.rows[1:], strict=True):
        words = " ".join(row).split()
        same = len(words) == 3
        if same:
            name, first_number, second_number = words
            words = [name, first_number, name, second_number]
        if len(words) != 4 or not all(word.isdecimal() for word in words[1::2]):
            raise InvalidInputError(
                f"{table.label}, row {number}: {' '.join(row)[:80]!r} is not a pair in LFW's format."
            )
        sides.append([f"{name}/{name}_{index.zfill(4)}.jpg" for name, index in (words[:2], words[2:])])
        labels.append(SAME if same else DIFFERENT)
    if not sides:
        raise InvalidInputError(f"{table.label} has no rows under its header.")
    has_whole_folds = len(counts) == 2 and counts[0] > 1 and len(sides) == 2 * counts[0] * counts[1]
    folds = counts[0] if has_whole_folds else None
    return _labelled([a for a, _ in sides], [b for _, b in sides], labels, folds)


def pairs_among(
    named: Sequence[tuple[str, str]], most: int = MAX_FOLDER_PAIRS, seed: int = 0, *, loose: Container[str] = ()
) -> Pairs:
    """Pair all the (name, photo) entries or, past `most` pairs, draw a sample that is up to half pairs of one person.

    The `loose` photos lie in nobody's folder, so nothing says that they differ from any other.
    """
    if len(named) < 2:
        raise InvalidInputError("A batch needs at least two photos.")
    keys, photos = zip(*sorted((name_key(name), photo) for name, photo in named), strict=True)
    rows = np.arange(len(keys))
    _, owners = np.unique(keys, return_inverse=True)
    # The rows are sorted by person, and `ends` says for each row where its person's rows end.
    ends = np.searchsorted(owners, owners, side="right")
    random = np.random.default_rng(seed)

    def draw(starts: Integers, stops: Integers, count: int) -> tuple[Integers, Integers]:
        """Sample pairs. Each photo's partners are a range of rows, so a pair is found by number without listing all."""
        totals = np.cumsum(stops - starts)
        picks = np.sort(random.choice(totals[-1], min(count, totals[-1]), replace=False))
        first = np.searchsorted(totals, picks, side="right")
        return first, stops[first] - (totals[first] - picks)

    different_available = int((len(rows) - ends).sum())
    same_a, same_b = draw(rows + 1, ends, max(most // 2, most - different_available))
    different_a, different_b = draw(ends, np.full(len(rows), len(rows)), most - len(same_a))
    a = [photos[row] for row in np.concatenate((same_a, different_a))]
    b = [photos[row] for row in np.concatenate((same_b, different_b))]
    labels = [SAME] * len(same_a)
    for first, second in zip(a[len(same_a) :], b[len(same_a) :], strict=True):
        labels.append(UNLABELLED if first in loose or second in loose else DIFFERENT)
    return _labelled(a, b, labels, None)


def _labelled(a: list[str], b: list[str], labels: list[int], folds: int | None) -> Pairs:
    return Pairs(
        a,
        b,
        np.array(labels, np.int8),
        [("label", ["" if label == UNLABELLED else str(label) for label in labels])],
        folds=folds,
        label_heading="label",
    )
