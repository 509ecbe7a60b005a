"""Verifying a table of pairs."""

import io
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from facesim.batch.duplicates import is_flat
from facesim.batch.pairs import pairs_among, pairs_in_table
from facesim.batch.report import crop_of, render_report
from facesim.batch.results import headings_of, result_rows, write_results
from facesim.batch.scoring import Scored, find_duplicates, score_pairs
from facesim.batch.summary import Summary
from facesim.matching.rates import percent
from facesim.tables.locating import UploadedPhotos, check_first_paths
from facesim.tables.reading import parse_table
from facesim.tables.writing import check_fits
from facesim.ui import backend, deciding, widgets
from facesim.ui.text import explained, heading, plain

_COLUMNS = {
    "a": "First photo",
    "b": "Second photo",
    "label": "Label",
    "name": "Name",
    "external_id": "External id",
    "photo": "Person's photo",
}
_ROWS_SHOWN = 50_000


@dataclass(frozen=True)
class _Run:
    result: Scored
    summary: Summary
    photos: UploadedPhotos
    source: str


def show() -> None:
    heading("Batch", "A table of pairs and its photos in; results, rows to review and a report out.")
    inputs, side = st.columns([7, 3], gap="medium")
    with side:
        folder = st.segmented_control("Photos as", ("Files", "A folder"), default="Files", required=True) == "A folder"
        choice = deciding.controls(1, with_liveness=False)
    with inputs, explained():
        left, right = st.columns(2)
        table = left.file_uploader(
            "Table (CSV or .xlsx)",
            help="Two columns of photos, or names and photos. Without one, "
            "Name/photo.jpg gives pairs, and a flat folder is searched for people who appear twice.",
        )
        with right:
            files = widgets.photo_uploads("Photos", "batch.photos", folder=folder)
        with st.expander("Sheet and columns"), st.container(horizontal=True):
            sheet, encoding, group_by = (
                st.text_input(label, width=170) or None for label in ("Sheet", "Encoding", "Group by")
            )
            named = {
                role: st.text_input(label, width=170, placeholder="Found by itself") or None
                for role, label in _COLUMNS.items()
            }
        if st.button("Run", type="primary", icon=":material/play_arrow:", disabled=not files or not (table or folder)):
            st.session_state.pop("batch.run", None)
            photos = UploadedPhotos.of((file.name, file.getvalue()) for file in files)
            paths, progress = [file.name for file in files], widgets.progress_bar("Embedding")
            if not table and is_flat(map(widgets.path_in_upload, paths)):
                result = find_duplicates(backend.recognizer(), paths, photos, progress, rule=choice.rule)
            else:
                if table:
                    pairs = pairs_in_table(parse_table(table.getvalue(), table.name, sheet, encoding), named, group_by)
                else:
                    loose = {path for path in paths if is_flat([widgets.path_in_upload(path)])}
                    pairs = pairs_among([(widgets.name_in_upload(path), path) for path in paths], loose=loose)
                check_first_paths(pairs.paths, photos)
                result = score_pairs(backend.recognizer(), pairs, photos, progress, rule=choice.rule)
            st.session_state["batch.run"] = _Run(
                result, Summary.of(result), photos, table.name if table else "A folder"
            )
    if run := st.session_state.get("batch.run"):
        st.divider()
        _totals(run)
        _downloads(run)
        _rows(run)


def _totals(run: _Run) -> None:
    summary = run.summary
    counts = {
        "Pairs": summary.pairs,
        "Match": summary.matches,
        "Not scored": summary.pairs - summary.scored,
        "To review": len(run.result.doubtful),
    }
    rates = {"Accuracy": summary.accuracy, "False match rate": summary.fmr, "False non-match rate": summary.fnmr}
    with st.container(horizontal=True, gap="large"):
        for title, count in counts.items():
            st.metric(title, f"{count:,}", width="content")
        for title, rate in rates.items():
            if rate:
                st.metric(
                    title,
                    percent(rate.value),
                    help=f"95 % interval: {percent(rate.low)} to {percent(rate.high)}",
                    width="content",
                )
    st.caption(plain(run.result.promise))
    for note in run.result.notes:
        st.info(note, icon=":material/info:")
    if run.result.photos_searched is not None and (repeated := run.result.repeated):
        st.dataframe({"Photos of one person": [", ".join(photos) for photos in repeated]}, hide_index=True)


def _downloads(run: _Run) -> None:
    def results(name: str) -> io.BytesIO:
        check_fits(name, len(run.result.pairs))
        file = io.BytesIO()
        write_results(file, name, run.result)
        return file

    def report() -> bytes:
        return render_report(backend.recognizer(), run.result, run.photos, run.source, faces=faces)

    with st.container(horizontal=True, vertical_alignment="center"):
        for name in ("results.csv", "results.xlsx", "report.html"):
            content = report if name == "report.html" else partial(results, name)
            st.download_button(name, content, name, icon=":material/download:", on_click="ignore")
        faces = st.toggle("Faces in the report", True)


def _rows(run: _Run) -> None:
    result, pairs = run.result, run.result.pairs
    doubtful = result.most_doubtful_first
    filters = {
        "All": np.concatenate([doubtful, np.setdiff1d(np.arange(len(pairs)), doubtful)]),
        "To review": doubtful,
        "Match": np.flatnonzero(result.matches),
        "No match": np.flatnonzero(result.usable & ~result.matches),
        "Not scored": np.flatnonzero(~result.usable),
    }
    chosen = st.segmented_control("Show", filters, default="All", required=True, key="batch.filter") or "All"
    rows = filters[chosen][:_ROWS_SHOWN].tolist()
    if len(rows) < len(filters[chosen]):
        st.caption(f"The first {len(rows):,}. The downloads hold all.")
    table, pair = st.columns([7, 3], gap="medium")
    frame = pd.DataFrame(result_rows(result, rows), columns=headings_of(result))
    picked = table.dataframe(
        frame,
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
        key=f"batch.rows.{chosen}.{id(run)}",
        column_config={"score": st.column_config.NumberColumn(format="%.3f")},
        placeholder="",
    )["selection"]["rows"]
    if rows:
        with pair, st.container(border=True):
            _pair(run, rows[picked[0] if picked else 0])


def _pair(run: _Run, row: int) -> None:
    result, pairs = run.result, run.result.pairs
    st.caption(f"Pair {row + 1:,}. Tick a row to see another.")
    with st.container(horizontal=True):
        for typed, holds in ((pairs.a[row], pairs.a_holds), (pairs.b[row], "photo")):
            with st.container(width=widgets.CARD_WIDTH - 20, gap="xsmall"):
                widgets.crop(crop_of(backend.recognizer(), run.photos, typed, holds))
                st.text(typed)
    if result.usable[row]:
        widgets.badge("match" if result.matches[row] else "no match")
        st.metric("Score", f"{result.scores[row]:.3f}")
    if result.reviews[row]:
        st.warning(result.reviews[row])
