"""Looking at a batch's pairs side by side, and marking them."""

from collections.abc import Callable

import streamlit as st

from facesim.batch.examining import crop_of
from facesim.batch.journal import BatchInput
from facesim.batch.results import Mark
from facesim.errors import PhotoError
from facesim.recognition.drawing import Preview, preview_of
from facesim.recognition.results import Portrait
from facesim.ui import backend, widgets
from facesim.ui.faces import PREVIEW_PIXELS, photo_with_face
from facesim.ui.pages.batch.desk import Desk, Run
from facesim.ui.state import remembered
from facesim.ui.text import plain

_MARKS: dict[Mark, tuple[str, str]] = {"same": ("Same person", "check"), "different": ("Different people", "close")}


def step_through(run: Run, desk: Desk) -> None:
    rows, pairs = run.result.most_doubtful_first.tolist(), run.result.pairs
    if not rows:
        st.success("No pair needs a second look.", icon=":material/check_circle:")
        return
    place, marked = (
        min(desk.pair_in_review, len(rows) - 1),
        sum((pairs.a[row], pairs.b[row]) in desk.marks for row in rows),
    )

    def move(step: int) -> None:
        desk.pair_in_review = min(place + step, len(rows) - 1)

    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Previous", icon=":material/chevron_left:", on_click=move, args=(-1,), disabled=not place)
            st.button(
                "Next", icon=":material/chevron_right:", on_click=move, args=(1,), disabled=place + 1 == len(rows)
            )
            done = "All are marked" if marked == len(rows) else f"{marked:,} marked"
            st.markdown(
                f"**{place + 1:,} of {len(rows):,}.** {done}. The tables that you download hold your marks.",
                width="stretch",
            )
        show_pair(run, desk, rows[place], after_marking=lambda: move(1))


def show_pair(run: Run, desk: Desk, row: int, after_marking: Callable[[], None] = lambda: None) -> None:
    result = run.result
    pair = result.pairs.a[row], result.pairs.b[row]

    def mark(verdict: Mark) -> None:
        if desk.marks.get(pair) == verdict:
            del desk.marks[pair]
        else:
            desk.marks[pair] = verdict
            after_marking()

    with st.container(horizontal=True, vertical_alignment="center"):
        verdict = "match" if result.matches[row] else "uncertain" if result.uncertain[row] else "no match"
        widgets.badge(verdict if result.usable[row] else "not scored")
        score = (
            f", score {result.scores[row]:.2f} where {result.decisions.thresholds[row]:.2f} matches"
            if result.usable[row]
            else ""
        )
        why = result.reviews[row].replace("(a)", "(left)").replace("(b)", "(right)")
        st.markdown(f"Pair {row + 1:,}{score}{f': **{plain(why)}**' if why else ''}", width="stretch")
    with st.grid(2, min_column_width=120):
        for side, typed in enumerate(pair):
            with st.container(horizontal_alignment="center", gap="xsmall"):
                st.text(typed)
                if typed:
                    _show_side(run, result.input_at(row, side), side)
    if not all(pair):
        return
    with st.container(horizontal=True, horizontal_alignment="center"):
        for verdict, (label, icon) in _MARKS.items():
            is_given = desk.marks.get(pair) == verdict
            st.button(
                f"Marked: {label.lower()}" if is_given else label,
                # With the row in the key, the second half of a double click cannot mark the next pair unseen.
                key=f"batch.mark.{row}.{verdict}",
                type="primary" if is_given else "secondary",
                icon=f":material/{icon}:",
                help="Click again to take the mark back." if is_given else None,
                on_click=mark,
                args=(verdict,),
            )


def _show_side(run: Run, photo: BatchInput, side: int) -> None:
    if shown := remembered(f"side {side}", (run, photo.key), lambda: _whole_photo(run, photo)):
        photo_with_face(*shown, f"batch.side.{side}")
    else:
        widgets.crop(crop_of(backend.recognizer(), run.photos, photo))


def _whole_photo(run: Run, photo: BatchInput) -> tuple[Preview, Portrait | None] | None:
    if photo.key is None:
        return None
    source = run.photos.open(photo.key)
    try:
        face = backend.recognizer().portrait(source) if photo.status == "ok" else None
        return preview_of(source, PREVIEW_PIXELS, face.page if face else None), face
    except PhotoError:
        return None
