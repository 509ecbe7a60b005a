"""Looking at a batch's pairs side by side, and marking them."""

from collections.abc import Callable

import streamlit as st

from facesim.batch.examining import crop_of, portrait_at
from facesim.batch.journal import BatchInput
from facesim.errors import PhotoError
from facesim.gallery.mark import Verdict
from facesim.gallery.marks import MAX_TEXT
from facesim.recognition.drawing import Preview, preview_of
from facesim.recognition.results import Portrait
from facesim.ui import backend, widgets
from facesim.ui.components import component
from facesim.ui.faces import PREVIEW_PIXELS, photo_with_face
from facesim.ui.pages.batch.desk import Desk, Run
from facesim.ui.state import remembered, showing
from facesim.ui.text import plain, told

_MARKS: dict[Verdict, tuple[str, str, str]] = {
    "same": ("Same person", "check", "S"),
    "different": ("Different people", "close", "D"),
}
_COLUMNS_SHOWN = 12


def step_through(run: Run, desk: Desk, name: str, rows: list[int]) -> None:
    if not rows:
        st.success("No pair needs a second look.", icon=":material/check_circle:")
        return
    marks = run.result.marks
    first_open = next((place for place, row in enumerate(rows) if row not in marks), 0)
    place, marked = min(desk.places.setdefault(name, first_open), len(rows) - 1), sum(row in marks for row in rows)

    def go(to: int) -> None:
        desk.places[name] = to

    def go_to_the_next_open() -> None:
        go(next((later for later in range(place + 1, len(rows)) if rows[later] not in marks), place))

    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            for label, shortcut, to in (("Previous", "Left", place - 1), ("Next", "Right", place + 1)):
                # With the place in the key, a click that comes after a mark has moved on cannot skip a pair.
                key = f"batch.{label}.{place}"
                st.button(label, key, shortcut=shortcut, on_click=go, args=(to,), disabled=not 0 <= to < len(rows))
            done = "All are marked" if marked == len(rows) else f"{marked:,} marked"
            st.markdown(f"**{place + 1:,} of {len(rows):,}.** {done}. Marks are saved at once.", width="stretch")
        show_pair(run, desk, rows[place], after_marking=go_to_the_next_open)


def show_pair(run: Run, desk: Desk, row: int, after_marking: Callable[[], None] = lambda: None) -> None:
    result, pairs = run.result, run.result.pairs
    with st.container(horizontal=True, vertical_alignment="center"):
        verdict = "match" if result.matches[row] else "uncertain" if result.uncertain[row] else "no match"
        widgets.badge(verdict if result.usable[row] else "not scored")
        score = (
            f", score {result.scores[row]:.2f} where {result.decisions.thresholds[row]:.2f} matches"
            if result.usable[row]
            else ""
        )
        has_headings = pairs.headings != ("a", "b")
        why = result.in_the_users_words(row)
        why = why if has_headings else why.replace("(a)", "(left)").replace("(b)", "(right)")
        st.markdown(f"Pair {row + 1:,}{score}{f': **{plain(why)}**' if why else ''}", width="stretch")
    if own := [f"{heading}: {cells[row][:200]}" for heading, cells in pairs.others if cells[row]]:
        st.text("  ·  ".join(own[:_COLUMNS_SHOWN]))
    with st.grid(2, min_column_width=120):
        for side, typed in enumerate((pairs.a[row], pairs.b[row])):
            with st.container(horizontal_alignment="center", gap="xsmall"):
                st.text(f"{pairs.headings[side]}: {typed}" if has_headings else typed)
                if typed:
                    _show_side(run, result.input_at(row, side), side)
    if photos := result.photo_hashes(row):
        _offer_marks(run, desk, row, photos, after_marking)


def _offer_marks(run: Run, desk: Desk, row: int, photos: str, after_marking: Callable[[], None]) -> None:
    given, gallery = run.result.marks.get(row), backend.gallery()
    reason_key, person_id = f"batch.reason.{photos}", run.result.input_at(row, 0).person_id

    own = given if given == desk.own_marks.get(photos) else None

    def mark(verdict: Verdict, then: Callable[[], None] = after_marking) -> None:
        with told():
            # To agree with somebody else's mark leaves it as it is.
            if own or not given or given.verdict != verdict:
                save(verdict)
            then()

    def save(verdict: Verdict) -> None:
        reason = st.session_state.get(reason_key, "")
        # A name, a reason and a click may arrive together, and each then amends the one before.
        latest = desk.own_marks.get(photos) if own else None
        saved = gallery.mark(
            photos, verdict, reviewer=desk.reviewer, reason=reason, person_id=person_id, amending=latest
        )
        if saved:
            desk.own_marks[photos] = saved

    def amend() -> None:
        """A name or a reason may be typed after one's own verdict."""
        if own:
            mark(own.verdict, lambda: None)

    def rename(reviewer: str) -> None:
        had_no_name = not desk.reviewer
        desk.reviewer = reviewer
        if had_no_name:
            amend()

    def take_back() -> None:
        with told():
            gallery.unmark(photos)

    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="bottom", key="batch-marks"):
        state = showing("batch.reviewer", desk.reviewer, rename)
        st.text_input("Your name", desk.reviewer, MAX_TEXT, placeholder="Optional", width=160, **state)
        st.text_input(
            "Why",
            own.reason or "" if own else "",
            MAX_TEXT,
            reason_key,
            placeholder="Optional",
            width=280,
            on_change=amend,
        )
        for verdict, (label, icon, shortcut) in _MARKS.items():
            st.button(
                label,
                # With the photos in the key, a click that comes late cannot mark the next pair unseen.
                key=f"batch.mark.{photos}.{verdict}",
                type="primary" if given and given.verdict == verdict else "secondary",
                icon=f":material/{icon}:",
                shortcut=shortcut,
                on_click=mark,
                args=(verdict,),
            )
    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="center"):
        if given:
            why = f": {given.reason}" if given.reason else ""
            st.text(f"Marked: {_MARKS[given.verdict][0].lower()}, by {given.by} at {widgets.when(given.time)}{why}")
            st.button("Take it back", key=f"batch.unmark.{photos}", type="tertiary", on_click=take_back)
    with st.container(key="unseen-marks"):
        component(__package__, "single_click", "single_click.js")(key="batch.single_click")


def _show_side(run: Run, photo: BatchInput, side: int) -> None:
    if shown := remembered(f"side {side}", (run.photos, photo.key, photo.face), lambda: _whole_photo(run, photo)):
        photo_with_face(*shown, f"batch.side.{side}")
    else:
        widgets.crop(crop_of(backend.recognizer(), run.photos, photo))


def _whole_photo(run: Run, photo: BatchInput) -> tuple[Preview, Portrait | None] | None:
    if photo.key is None:
        return None
    source = run.photos.open(photo.key)
    try:
        face = portrait_at(backend.recognizer(), run.photos, photo.key, photo.face) if photo.status == "ok" else None
        return preview_of(source, PREVIEW_PIXELS, face.page if face else None), face
    except PhotoError:
        return None
