"""The Batch page's table, its columns and its photos."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from facesim.batch.folders import JOBS
from facesim.batch.pairs import is_in_lfw_format, roles_in
from facesim.errors import InvalidInputError
from facesim.tables.columns import Columns, name_columns
from facesim.tables.reading import Sheets
from facesim.tables.writing import write_table
from facesim.ui import dialogs, strictness, uploads, widgets, workspace
from facesim.ui.navigation import page_state
from facesim.ui.pages.batch import namesakes
from facesim.ui.pages.batch.state import JOB, BatchState, TableFile
from facesim.ui.state import bound_to, fresh_key, renew
from facesim.ui.text import errors_on_page, plain, queue_toast
from facesim.words import counted

_SAMPLE = (
    ("First photo", "Second photo", "Same person", "Your own notes"),
    [
        ("badge-1001.jpg", "visit-1001.jpg", "", "Each row names two of the photos that you upload."),
        ("badge-1002.jpg", "visit-1002.jpg", "yes", "Optional: if you know the answer, facesim counts its errors."),
        ("badge-1001.jpg", "visit-1002.jpg", "no", "Your other columns are copied to the results."),
    ],
)
_FILES = "Files"
_FOLDER = "A folder"
_KINDS = {
    "Two photos": {"a": "First photo", "b": "Second photo"},
    "A selfie and a document": {"a": "Selfie", "document": "Document"},
    "An enrolled person's name and a photo": {"name": "Name", "photo": "Photo"},
    "An enrolled person's ID and a photo": {"external_id": "ID", "photo": "Photo"},
}
_NO_COLUMN = -1


def offer_sample() -> None:
    widgets.download_button("Sample sheet", "pairs.xlsx", lambda file: write_table(file, "pairs.xlsx", *_SAMPLE))


def show(batch: BatchState) -> bool:
    """Draw the inputs, and return whether there is enough to run."""
    left, right = st.columns(2, gap="large")
    has_columns = batch.table is None
    with left, errors_on_page():
        st.markdown("**1. The table**")
        if batch.table:
            has_columns = _show_table(batch, batch.table)
        else:
            _take_table(batch)
    with right:
        st.markdown("**2. The photos**")
        _photos(batch)
    return has_columns and bool(batch.photos) and not batch.namesakes


def _take_table(batch: BatchState) -> None:
    file = uploads.table("A CSV or Excel file that names two photos in each row", fresh_key("batch.table"))
    if file:
        batch.use_table(TableFile(file.name, file.getvalue()))
        renew("batch.table")
        st.rerun()
    state = bound_to("batch.job", batch.folder_job, lambda job: batch.change(job=job))
    st.radio("If you have no table", JOBS, list(JOBS).index(batch.folder_job), JOBS.__getitem__, **state)


def _show_table(batch: BatchState, table: TableFile) -> bool:
    """Show the table's options, and return whether its columns are usable."""

    def set_encoding(text: str) -> None:
        batch.use_table(replace(table, encoding=text.strip()))

    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(table.name, width="stretch")
        st.button("Remove", key="batch.remove.table", on_click=partial(batch.use_table, None), size="small")
    if table.sheets and not _choose_sheet(batch, table, table.sheets):
        return False
    columns_area = st.container()
    if not table.sheets:
        with st.expander("Text encoding", type="compact"):
            state = bound_to("batch.encoding", table.encoding, set_encoding)
            encoding_help = "If letters look wrong, type the file's encoding, such as cp1251."
            st.text_input("Encoding", table.encoding, placeholder="Automatic", help=encoding_help, **state)
    with columns_area:
        if is_in_lfw_format(table.parsed):
            st.caption("A list of pairs in the format of the LFW benchmark.")
            return True
        return _choose_columns(batch, Columns.of(table.parsed, batch.columns))


def _choose_sheet(batch: BatchState, table: TableFile, sheets: Sheets) -> bool:
    """Offer a workbook's sheets if it has several, and return whether it is clear which to read."""
    if len(sheets.titles) < 2:
        return True

    def set_sheet(title: str | None) -> None:
        batch.use_table(replace(table, sheet=title or ""))

    chosen = table.sheet or sheets.default
    index = sheets.titles.index(chosen) if chosen else None
    state = bound_to(f"batch.sheet.{sheets.titles}", chosen, set_sheet)
    st.selectbox("Sheet", sheets.titles, index, placeholder="Choose a sheet", **state)
    if chosen is None:
        st.info("Several sheets of this workbook list photos. Choose the one to use.", icon=":material/info:")
    return chosen is not None


def _choose_columns(batch: BatchState, columns: Columns) -> bool:
    """Show which role each column was given, let the user correct that, and return whether the choice is usable."""
    roles, trouble = _roles(columns)
    kind = _kind_of(roles)
    chosen = {role: roles.get(role, _NO_COLUMN) for role in (*_KINDS[kind], "label")}

    name_parts = name_columns(columns, (chosen["photo"],)) if "name" in roles and not trouble else []

    def reference(column: int) -> str:
        return "" if column == _NO_COLUMN else columns.reference_to(column)

    def choose(chosen: dict[str, int]) -> None:
        batch.change(columns={role: reference(column) for role, column in chosen.items()})

    def choose_column(role: str, column: int) -> None:
        # A name that is joined from several columns stays so, unless the name itself is chosen.
        keeps_joined_name = role != "name" and len(name_parts) > 1
        updated = chosen | {role: column}
        if keeps_joined_name:
            updated.pop("name", None)
        choose(updated)

    def choose_group(column: int) -> None:
        batch.change(group_by=reference(column) or None)

    def choose_kind(kind: str) -> None:
        choose(dict(zip((*_KINDS[kind], "label"), chosen.values(), strict=True)))

    def column_box(
        title: str, key: str, column: int, on_edit: Callable[[int], object], help: str | None = None
    ) -> None:
        options = [_NO_COLUMN, *range(len(columns.headings))]
        names = ["None", *(_title_of(columns, column) for column in options[1:])]
        state = bound_to(f"batch.{key}.{names}", column, on_edit)
        st.selectbox(title, options, column + 1, format_func=lambda column: names[column + 1], help=help, **state)

    st.selectbox(
        f"What each row holds ({counted(len(columns.rows), 'row')})",
        _KINDS,
        list(_KINDS).index(kind),
        **bound_to("batch.kind", kind, choose_kind),
    )
    with st.grid(2, min_column_width=130):
        for role, title in _KINDS[kind].items():
            column_box(title, role, chosen[role], partial(choose_column, role))
        label_help = "Optional. A column that says whether it is the same person, yes or no, to count errors."
        column_box("Known answer", "label", chosen["label"], partial(choose_column, "label"), label_help)
        group_column = columns.called(batch.group_by) if batch.group_by else _NO_COLUMN
        group_help = "Optional. The report gives separate figures for each value in this column."
        column_box("Group the report by", "group", group_column, choose_group, group_help)
    if "document" in chosen:
        state = bound_to("batch.liveness", batch.checks_liveness, lambda on: batch.change(checks_liveness=on))
        st.toggle("Check that each selfie is live", batch.checks_liveness, **state)
        if batch.checks_liveness and not strictness.liveness_is_ready():
            return False
    if len(name_parts) > 1:
        st.caption(plain(f"Names are joined from {' and '.join(map(columns.heading_of, name_parts))}."))
    if trouble:
        st.warning(plain(trouble), icon=":material/warning:")
    return trouble is None


def _kind_of(roles: dict[str, int]) -> str:
    """Return the first kind of table whose roles are all present, or else the default kind."""
    for kind, required in _KINDS.items():
        if required.keys() <= roles.keys():
            return kind
    return next(iter(_KINDS))


def _roles(columns: Columns) -> tuple[dict[str, int], str | None]:
    """Return the column for each role, and a message if those columns cannot be used."""
    chosen = {role: columns.called(heading) if heading else _NO_COLUMN for role, heading in columns.named.items()}
    if any(column == _NO_COLUMN for role, column in chosen.items() if role != "label"):
        return chosen, "Choose both columns of a pair."
    try:
        return roles_in(columns), None
    except InvalidInputError as error:
        return chosen, f"{error.without_flags} Choose the columns here."


def _title_of(columns: Columns, column: int) -> str:
    """Return a column's heading, or its number and a hint if the heading does not identify it."""
    heading = columns.headings[column]
    # A slice, because the first row may be too short to have this column.
    first_cell = "".join(columns.rows[0][column : column + 1])
    if columns.reference_to(column) == heading:
        return heading
    return f"{column + 1}: {heading or first_cell}"


def _photos(batch: BatchState) -> None:
    if batch.photos:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(counted(len(batch.photos), "photo"), width="stretch")
            if st.button("Remove", key="batch.remove.photos", size="small"):
                dialogs.show("Remove the photos", partial(_confirm_removal, batch))
        if batch.skipped:
            st.caption(plain(batch.skipped))
    if batch.namesakes:
        namesakes.ask(batch)
    is_folder = widgets.switch(st.container(), "Photos as", (_FILES, _FOLDER), "batch.source") == _FOLDER
    label = "Add more photos, or corrected ones" if batch.photos else "The photos to compare"
    files = uploads.any_files(label, f"{fresh_key('batch.photos')}.{is_folder}", folder=is_folder)
    if files:
        found, skipped = uploads.photos_in_folder(files) if is_folder else (files, None)
        try:
            batch.add_photos([(file.name, file.getvalue()) for file in found], str(skipped or ""))
        except InvalidInputError as error:
            queue_toast(f"No photo was added. {error}", as_asked=False)
        renew("batch.photos")
        st.rerun()


def _confirm_removal(batch: BatchState) -> None:
    st.markdown(f"This removes {counted(len(batch.photos), 'photo')} from the batch. Your marks are kept.")
    if dialogs.confirmed("Remove them", destroys=True):
        batch.remove_photos()
        workspace.current().end(JOB)
        page_state().clear()
        dialogs.finish("The photos are removed.")
