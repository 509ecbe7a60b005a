"""Looking at a batch's pairs side by side, and marking them."""

from collections.abc import Callable

import streamlit as st

from facesim.batch import wording
from facesim.batch.examining import crop_of, portrait_at
from facesim.batch.journal import BatchInput
from facesim.batch.scoring import Scored
from facesim.errors import PhotoError
from facesim.gallery.mark import Verdict
from facesim.gallery.marks import MAX_TEXT
from facesim.recognition.drawing import Preview, preview_of
from facesim.recognition.results import Portrait
from facesim.ui import backend, widgets
from facesim.ui.components import component
from facesim.ui.faces import PREVIEW_PIXELS, photo_with_face
from facesim.ui.pages.batch.state import BatchState, Run
from facesim.ui.score import score_chart
from facesim.ui.state import bound_to, remembered
from facesim.ui.text import errors_as_toast, plain

_MARKS: dict[Verdict, tuple[str, str, str]] = {
    "same": ("Same person", "check", "S"),
    "different": ("Different people", "close", "D"),
}
_COLUMNS_SHOWN = 12
_CELL_LENGTH = 200
_FIELD_WIDTH = 210
_ENROLLED_FACE_WIDTH = 224


def step_through(run: Run, batch: BatchState, name: str, rows: list[int]) -> None:
    if not rows:
        st.success("No pair needs a review.", icon=":material/check_circle:")
        return
    is_reviewed = run.result.is_reviewed
    first_unreviewed = next((position for position, row in enumerate(rows) if not is_reviewed(row)), 0)
    position = min(batch.positions.setdefault(name, first_unreviewed), len(rows) - 1)
    reviewed = sum(map(is_reviewed, rows))

    def go(target: int) -> None:
        batch.positions[name] = target

    def go_to_next_unreviewed() -> None:
        for later in range(position + 1, len(rows)):
            if not is_reviewed(rows[later]):
                go(later)
                return
        go(position)

    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            for label, shortcut, target in (("Previous", "Left", position - 1), ("Next", "Right", position + 1)):
                # The key includes the position, so a late click on the previous pair's button is ignored.
                key = f"batch.{label}.{position}"
                st.button(
                    label, key, shortcut=shortcut, on_click=go, args=(target,), disabled=not 0 <= target < len(rows)
                )
            done = "All reviewed" if reviewed == len(rows) else f"{reviewed:,} reviewed"
            about_marks = "" if batch.is_an_example else f" {done}. Marks are saved automatically."
            st.markdown(f"**{position + 1:,} of {len(rows):,}.**{about_marks}", width="stretch")
        show_pair(run, batch, rows[position], after_marking=go_to_next_unreviewed)


def show_pair(run: Run, batch: BatchState, row: int, after_marking: Callable[[], None] = lambda: None) -> None:
    result = run.result
    about, chart = st.columns(2, gap="medium")
    with about:
        _show_title(result, row)
        if reasons := wording.reasons_to_review(result, row):
            st.markdown("  \n".join(f"**{plain(reason)}**" for reason in reasons))
        if other_cells := wording.other_cells(result, row, _CELL_LENGTH):
            st.text("  ·  ".join(other_cells[:_COLUMNS_SHOWN]))
    if result.usable[row]:
        with chart:
            score_chart(result.decisions[row].explanation, "batch")
    with st.grid(2, min_column_width=120):
        for side in (0, 1):
            with st.container(horizontal_alignment="center", gap="xsmall"):
                if caption := wording.side_caption(result, row, side):
                    st.text(f"{wording.side_title(result, side)}: {caption}", text_alignment="center")
                    _show_side(run, result.input_at(row, side), side)
    photo_hashes = result.photo_hashes(row)
    if batch.is_an_example:
        st.caption("In a batch of your own, you can mark each pair here as the same person or different people.")
    elif photo_hashes:
        _offer_marks(run, batch, row, photo_hashes, after_marking)
    if not result.usable[row] and row not in result.marks:
        _offer_to_dismiss(result, batch, row, after_marking)
    with st.container(key="unseen-marks"):
        component(__package__, "single_click", "single_click.js")(key="batch.single_click")


def _show_title(result: Scored, row: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        [outcome] = wording.outcomes_of(result, [row])
        widgets.badge(outcome)
        st.markdown(f"Pair {row + 1:,}", width="stretch")


def _offer_to_dismiss(result: Scored, batch: BatchState, row: int, after_dismissing: Callable[[], None]) -> None:
    """Offer to take a pair without a score off the review list, or to put it back."""

    def dismiss(rows: list[int]) -> None:
        batch.dismissals |= set(map(result.dismissal_of, rows))
        after_dismissing()

    def undo(rows: list[int]) -> None:
        batch.dismissals -= set(map(result.dismissal_of, rows))

    # With the run and the row in the keys, a late click cannot dismiss the next pair unseen.
    key = f"batch.dismiss.{batch.edition}.{row}"
    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="center", key="batch-dismiss"):
        if row in result.dismissed:
            st.text("Dismissed. This pair no longer needs a review.")
            st.button("Undo", f"{key}.undo", icon=":material/undo:", on_click=undo, args=([row],))
            if len(result.dismissed) > 1:
                label = f"Restore all {len(result.dismissed):,}"
                st.button(label, f"{key}.restore", type="tertiary", on_click=undo, args=(list(result.dismissed),))
            return
        st.button("Dismiss this pair", key, icon=":material/block:", on_click=dismiss, args=([row],))
        waiting = [other for other in result.dismissible if other not in result.dismissed]
        if len(waiting) > 1:
            label = f"Dismiss all {len(waiting):,} without a score"
            st.button(label, f"{key}.all", type="tertiary", on_click=dismiss, args=(waiting,))


def _offer_marks(run: Run, batch: BatchState, row: int, photo_hashes: str, after_marking: Callable[[], None]) -> None:
    stored_mark = run.result.marks.get(row)
    gallery = backend.gallery()
    reason_key = f"batch.reason.{photo_hashes}"
    person_id = run.result.input_at(row, 0).person_id
    # Only a mark that was made in this browser can be amended.
    own_mark = stored_mark if stored_mark == batch.own_marks.get(photo_hashes) else None

    def mark(verdict: Verdict, then: Callable[[], None] = after_marking) -> None:
        with errors_as_toast():
            # Agreeing with somebody else's mark leaves it as it is.
            if own_mark or not stored_mark or stored_mark.verdict != verdict:
                save(verdict)
            then()

    def save(verdict: Verdict) -> None:
        reason = st.session_state.get(reason_key, "")
        # Several callbacks can fire in one run, so the latest mark is read again.
        latest = batch.own_marks.get(photo_hashes) if own_mark else None
        saved = gallery.mark(
            photo_hashes, verdict, reviewer=batch.reviewer, reason=reason, person_id=person_id, amending=latest
        )
        if saved:
            batch.own_marks[photo_hashes] = saved

    def amend() -> None:
        """Save this browser's mark again, because a name or a reason may be typed after the verdict."""
        if own_mark:
            mark(own_mark.verdict, lambda: None)

    def set_reviewer(reviewer: str) -> None:
        had_no_name = not batch.reviewer
        batch.reviewer = reviewer
        if had_no_name:
            amend()

    def take_back() -> None:
        with errors_as_toast():
            gallery.unmark(photo_hashes)

    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="bottom", key="batch-marks"):
        state = bound_to("batch.reviewer", batch.reviewer, set_reviewer)
        st.text_input("Your name", batch.reviewer, MAX_TEXT, placeholder="Optional", width=_FIELD_WIDTH, **state)
        saved_reason = own_mark.reason if own_mark else None
        st.text_input(
            "Reason",
            saved_reason or "",
            MAX_TEXT,
            reason_key,
            placeholder="Optional",
            width=_FIELD_WIDTH,
            on_change=amend,
        )
        for verdict, (label, icon, shortcut) in _MARKS.items():
            st.button(
                label,
                # With the photos in the key, a click that comes late cannot mark the next pair unseen.
                key=f"batch.mark.{photo_hashes}.{verdict}",
                type="primary" if stored_mark and stored_mark.verdict == verdict else "secondary",
                icon=f":material/{icon}:",
                shortcut=shortcut,
                on_click=mark,
                args=(verdict,),
            )
    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="center"):
        if stored_mark:
            st.text(wording.about_a_mark(stored_mark, f"at {widgets.when(stored_mark.time)}"))
            key = f"batch.unmark.{photo_hashes}"
            st.button("Remove the mark", key, type="tertiary", icon=":material/undo:", on_click=take_back)


def _show_side(run: Run, photo: BatchInput, side: int) -> None:
    inputs = run.photos, photo.key, photo.face
    whole_photo = remembered(f"side {side}", inputs, lambda: _whole_photo(run, photo))
    if whole_photo:
        preview, face = whole_photo
        photo_with_face(preview, face, f"batch.side.{side}")
        return
    crop = crop_of(backend.recognizer(), run.photos, photo)
    if isinstance(crop, bytes):
        # The gallery has only a crop. It is enlarged, so that it can be compared with the photo beside it.
        st.image(crop, width=_ENROLLED_FACE_WIDTH)
    else:
        widgets.crop(crop)


def _whole_photo(run: Run, photo: BatchInput) -> tuple[Preview, Portrait | None] | None:
    if photo.key is None:
        return None
    source = run.photos.open(photo.key)
    try:
        face = portrait_at(backend.recognizer(), run.photos, photo.key, photo.face) if photo.status == "ok" else None
        return preview_of(source, PREVIEW_PIXELS, face.page if face else None), face
    except PhotoError:
        return None
