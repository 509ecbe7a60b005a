"""Verifying a table of pairs."""

from dataclasses import replace

import streamlit as st

from facesim.example import ONE_PHOTO_EACH, table_and_photos
from facesim.ui import backend, dialogs, strictness, widgets, workspace
from facesim.ui.navigation import page_state
from facesim.ui.pages import example
from facesim.ui.pages.batch import inputs, results
from facesim.ui.pages.batch.state import JOB, BatchState, TableFile
from facesim.ui.state import remembered
from facesim.ui.text import errors_on_page, heading, plain
from facesim.words import counted


def stamp() -> object:
    """Return a value that changes with the batch, which the browser's other tabs work on too."""
    work = workspace.current()
    batch = work.kept(BatchState)
    job = work.jobs.get(JOB)
    marks = backend.gallery().marks() if job else None
    # The draft is copied, because it is edited in place.
    choices = replace(batch.draft), batch.faces_in_report, batch.reviewer, marks, batch.dismissals
    is_stopped = job.is_stopped if job else None
    return backend.people_and_settings(), id(batch), batch.edition, choices, id(job), is_stopped


def show() -> None:
    heading("Batch", "Compare many pairs of photos at once, then review the doubtful ones.")
    if example.is_open():
        _show_the_example()
        return
    work = workspace.current()
    bar = widgets.toolbar()
    batch = work.kept(BatchState)
    strictness.controls(batch.draft, 1, for_a_batch=True)
    with bar:
        if example.is_offered() and not (batch.table or batch.photos):
            example.button()
        inputs.offer_sample()
        if (batch.table or batch.photos) and widgets.danger_button(
            "Start over", "batch", icon=":material/restart_alt:"
        ):
            dialogs.show("Start over", _confirm_starting_over)
    _say_if_it_was_lost(batch)
    # A job's inputs are the batch's edition and the conditions under which it was started.
    last_job = work.jobs.get(JOB)
    has_run = last_job is not None and last_job.inputs[0] == batch.edition and not last_job.has_failed
    with st.expander(_title_for(batch), expanded=not has_run, icon=":material/upload_file:"):
        is_ready = inputs.show(batch)
    job = work.jobs.get(JOB)
    conditions = batch.draft.rule, backend.people_and_settings()
    is_of_these_inputs = job is not None and job.inputs[0] == batch.edition and not job.is_stopped
    if job and not is_of_these_inputs:
        job.stop()
    with st.container(horizontal=True, vertical_alignment="center"):
        is_clicked = st.button(
            "Run",
            key="batch.run",
            type="secondary" if is_of_these_inputs else "primary",
            icon=":material/play_arrow:",
            disabled=not is_ready or work.is_running(JOB),
        )
        # No photo is embedded twice, so a finished run is repeated unasked when the threshold or the gallery changes.
        is_outdated = job is not None and is_of_these_inputs and not job.is_running and job.inputs[1] != conditions
        if is_clicked or is_outdated:
            work.start(JOB, "Comparing photos", batch.work(), (batch.edition, conditions))
            st.rerun()
        if job and job.is_running:
            st.button("Stop", on_click=job.stop)
            st.caption("The run continues if you reload or open another page. Keep one facesim tab open.")
    if job and job.inputs[0] != batch.edition:
        st.warning(
            "The table, its columns or the photos have changed since the last run. Run it again.",
            icon=":material/update:",
        )
    elif job and job.is_stopped:
        st.info("Stopped. Click Run to continue where it left off.")
    elif job:
        with errors_on_page():
            run = job.outcome()
            if run:
                results.show(run, batch)


def _show_the_example() -> None:
    example.banner("It compares six pairs: four of the same person, and two of different people.")
    st.caption(ONE_PHOTO_EACH)
    batch = remembered("example", None, _example_batch)
    strictness.controls(batch.draft, 1, for_a_batch=True, recognizer=backend.recognizer())
    conditions = batch.draft.rule, backend.people_and_settings()
    run = remembered("example run", conditions, lambda: batch.work()(lambda done, total: None))
    results.show(run, batch)


def _example_batch() -> BatchState:
    table, photos = table_and_photos()
    return BatchState(TableFile("example.csv", table), photos, is_an_example=True)


def _say_if_it_was_lost(batch: BatchState) -> None:
    """Tell the user if their batch is gone. A query parameter is the only trace of it that the browser keeps."""
    if batch.edition:
        st.query_params["work"] = "open"
    elif "work" in st.query_params:
        st.info(
            "Your last batch is no longer here. That happens after Start over, a closed tab, a long absence "
            "or a restart of facesim. Upload the same photos again, and your marks will come back.",
            icon=":material/history:",
        )


def _title_for(batch: BatchState) -> str:
    parts = []
    if batch.table:
        parts.append(plain(batch.table.name))
    if batch.photos:
        parts.append(counted(len(batch.photos), "photo"))
    return " and ".join(parts) or "Table and photos"


def _confirm_starting_over() -> None:
    work = workspace.current()
    st.markdown(
        "This clears the table, the photos and the results. Your marks are kept, and come back with the same photos."
    )
    if dialogs.confirmed("Clear the batch", destroys=True):
        work.end(JOB)
        work.discard(BatchState)
        page_state().clear()
        st.query_params.clear()
        dialogs.finish("The batch is cleared.")
