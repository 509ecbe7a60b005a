"""A batch's totals, its downloads and its rows."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import streamlit as st

from facesim.batch.pairs import DIFFERENT, SAME
from facesim.batch.report import render_report
from facesim.batch.results import headings_of, result_rows, write_results
from facesim.batch.scoring import Scored
from facesim.batch.summary import Summary
from facesim.batch.wording import outcomes_of, reasons_to_review, side_title
from facesim.tables.writing import EXCEL_ROWS
from facesim.ui import backend, strictness, widgets
from facesim.ui.pages.batch import people, review
from facesim.ui.pages.batch.state import BatchState, Run
from facesim.ui.state import bound_to, remembered
from facesim.ui.text import details, likely_range, plain
from facesim.words import counted

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 50_000
_PEOPLE = "People"
_REVIEW = "To review"
_MATCHES = "Match"
_MISMATCHES = "No match"
_ALL = "All"
_COLUMN_TITLES = {
    "match": "Result",
    "review": "Why it needs a review",
    "marked": "Marked as",
    "marked_by": "Reviewer",
    "marked_at": "Marked at",
    "marked_reason": "Reviewer's reason",
    "dismissed": "Dismissed",
}


def show(run: Run, batch: BatchState) -> None:
    st.subheader("Results", anchor=False)
    result = batch.reviewed(run.result)
    # Marks may have added rows to a search for repeats.
    summary = run.summary if len(result.pairs) == run.summary.pairs else Summary.of(result)
    run = replace(run, result=result, summary=summary)
    _show_totals(run)
    filters = {
        _ALL: np.arange(len(result.pairs)),
        _MATCHES: np.flatnonzero(result.matches),
        _MISMATCHES: np.flatnonzero(result.usable & ~result.matches & ~result.uncertain),
    }
    if result.uncertain.any():
        filters["Uncertain"] = np.flatnonzero(result.uncertain)
    filters["Not scored"] = np.flatnonzero(~result.usable)
    # A filter's rows are shown as a table. A queue's rows are stepped through, one pair at a time.
    queues = {_REVIEW: result.most_doubtful_first}
    # Without labels, a pair that does not match is the finding, whether or not its row claims an identity.
    unexplained = result.unexplained_mismatches
    if len(unexplained) and not result.pairs.claims_identity:
        other_mismatches = np.setdiff1d(filters.pop(_MISMATCHES), unexplained)
        queues = {_MISMATCHES: np.concatenate([unexplained, other_mismatches])} | queues
    elif result.photos_searched is not None and result.matches.any():
        # In a search for repeats, the matches are the finding.
        queues = {_MATCHES: filters.pop(_MATCHES)} | queues
    views = list(queues) if result.photos_searched is None else [_PEOPLE, *queues]
    # A choice is not carried over to a run that leads with another kind of finding.
    chosen = widgets.switch(widgets.toolbar(), "Show", (*views, *filters), f"batch.filter.{views}")
    if chosen == _PEOPLE:
        people.show(run, batch)
    elif chosen in queues:
        review.step_through(run, batch, chosen, queues[chosen].tolist())
    else:
        _show_rows(run, batch, chosen, filters[chosen].tolist())
    _offer_downloads(run, batch)
    with details():
        st.caption(plain(str(result.threshold)))


def _show_totals(run: Run) -> None:
    summary = run.summary
    result = run.result
    counts = {
        "Pairs": summary.pairs,
        "Match": summary.matches,
        "No match": summary.mismatches,
    }
    if summary.uncertain:
        counts["Uncertain"] = summary.uncertain
    counts["Not scored"] = summary.pairs - summary.scored
    counts[_REVIEW] = result.left_to_review
    if result.marks:
        counts["Marked"] = len(result.marks)
    if result.dismissed:
        counts["Dismissed"] = len(result.dismissed)
    with st.container(horizontal=True, gap="medium"):
        for title, count in counts.items():
            st.metric(title, f"{count:,}", width="content")
    _show_errors(run)
    if result.photos_searched is None:
        st.caption(strictness.promise(result.threshold, 1))
        for side, title in enumerate(("first", "second")):
            if all(result.inputs[index].status == "missing" for index in np.unique(result.places[side])):
                st.warning(f"None of the photos in the {title} column was found. Check the columns and photos above.")
    if result.notes:
        st.info(plain(" ".join(result.notes)), icon=":material/info:")


def _show_errors(run: Run) -> None:
    """Say how often the results differ from the known answers."""
    result = run.result
    for title, rate, label, mistake in (
        ("False matches", run.summary.fmr, DIFFERENT, "of different people matched"),
        ("Missed matches", run.summary.fnmr, SAME, "of the same person did not match"),
    ):
        if rate:
            pairs = int((result.usable & (result.pairs.labels == label)).sum())
            errors = round(rate.value * pairs)
            st.markdown(
                f"**{title}:** {errors:,} of {counted(pairs, 'pair')} {mistake}.",
                help=f"This goes by the table's known answers. {likely_range(rate)} for similar photos.",
            )


def _offer_downloads(run: Run, batch: BatchState) -> None:
    def write_report(file: BinaryIO) -> None:
        result = batch.reviewed(run.result)
        file.write(render_report(backend.recognizer(), result, run.photos, run.source, faces=with_faces))

    def write_rows(name: str, only_to_review: bool, file: BinaryIO) -> None:
        result = batch.reviewed(run.result)
        write_results(file, name, result, run.source, result.rows_to_review if only_to_review else None)

    state = bound_to("batch.faces", batch.faces_in_report, partial(setattr, batch, "faces_in_report"))
    with_faces = st.toggle("Show faces in the report", batch.faces_in_report, **state)
    with st.container(horizontal=True):
        for name, only_to_review in (("results.xlsx", False), ("results.csv", False), ("to-review.xlsx", True)):
            row_count = len(run.result.rows_to_review if only_to_review else run.result.pairs)
            too_long = name.endswith(".xlsx") and row_count > EXCEL_ROWS
            write = partial(write_rows, name, only_to_review)
            widgets.download_button(
                name,
                name,
                write,
                disabled=too_long,
                help="Too many rows for Excel. Use the CSV file." if too_long else None,
            )
        widgets.download_button("report.html", "report.html", write_report)


def _frame_of(result: Scored, rows: list[int]) -> "pd.DataFrame":
    """Return the rows of the results, with the page's words in place of the file's codes."""
    import pandas as pd

    frame = pd.DataFrame(result_rows(result, rows), columns=headings_of(result))
    frame["match"] = [outcome.capitalize() for outcome in outcomes_of(result, rows)]
    # Many rows have the same review and the same flaws, which are put into sentences only once.
    flaws = [side.flaw for side in result.inputs]
    first, second = (places[rows].tolist() for places in result.places)
    cases = [(result.reviews[row], flaws[a], flaws[b]) for row, a, b in zip(rows, first, second, strict=True)]
    example_rows = dict(zip(cases, rows, strict=True))
    sentences = {case: " ".join(reasons_to_review(result, row)) for case, row in example_rows.items()}
    frame["review"] = [sentences[case] for case in cases]
    return frame


def _show_rows(run: Run, batch: BatchState, name: str, rows: list[int]) -> None:
    if not rows:
        st.caption("No pair has this result.")
        return
    shown = rows[:_ROWS_SHOWN]
    result = run.result
    rest = f" Only the first {len(shown):,} are shown. The downloads have all." if len(shown) < len(rows) else ""
    st.caption(f"Select a row to see its photos.{rest}")
    frame = remembered(
        "rows",
        (run.photos, name, result.marks, result.dismissed),
        lambda: _frame_of(result, shown),
    )
    hidden_columns = ["status", "threshold_used", "uncertain", "photo_hashes", "reason"]
    if not result.marks:
        hidden_columns += ["marked", "marked_by", "marked_at", "marked_reason"]
    if not result.dismissed:
        hidden_columns.append("dismissed")
    table_state = st.dataframe(
        frame,
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
        key=f"batch.rows.{name}.{id(run.photos)}",
        column_config={
            "score": st.column_config.NumberColumn("Score", format="%.3f"),
            "a": "ID" if result.pairs.a_holds == "external_id" else side_title(result, 0),
            "b": side_title(result, 1),
            **_COLUMN_TITLES,
            # Streamlit hides a column whose configuration is None.
            **dict.fromkeys(hidden_columns, None),
        },
        placeholder="",
    )
    selected = table_state["selection"]["rows"]
    # The selected row may have gone with its mark.
    position = min(selected[0], len(shown) - 1) if selected else 0
    with st.container(border=True):
        review.show_pair(run, batch, shown[position])
