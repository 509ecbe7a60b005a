"""The enrolled people."""

from typing import Any

import streamlit as st

from facesim.gallery.filters import OLD_AFTER_YEARS
from facesim.gallery.listing import Order
from facesim.ui import backend, widgets, workspace
from facesim.ui.faces import Selection, people_list
from facesim.ui.navigation import address_of, go_to, remember_the_list
from facesim.ui.pages import audit, backup, learning, people_actions, roster
from facesim.ui.text import errors_on_page, heading, queue_toast
from facesim.words import counted

_PEOPLE_ON_A_PAGE = 48
_MAX_SELECTED = 20_000
_IMPROVING = "improve"
_ORDERS: dict[str, Order] = {
    "By name": "name",
    "By external id": "external_id",
    "Newest first": "newest",
    "By last day": "expiry",
    "Fewest photos first": "photos",
}
_KINDS: dict[str, dict[str, Any]] = {
    "Everybody": {},
    "Expired": {"expired": True},
    "Without a face": {"only": "without_face"},
    "Poor photos": {"only": "poor_photos"},
    "Old photos": {"only": "old_photos"},
    "No consent recorded": {"only": "no_consent"},
    "Never recognised": {"only": "never_recognised"},
    "Often by hand": {"only": "often_by_hand"},
}
_FROM_THE_LOG = ("never_recognised", "often_by_hand")
# These widgets' keys are in the page's address, and their values outlast a visit to another page.
_PERSISTENT: dict[str, Any] = {"bind": "query-params", "persist_state": "session"}


def _list_revision() -> object:
    """Return a value that changes whenever the list of people could."""
    filters = _KINDS.get(st.session_state.get("show", ""), {})
    is_about_the_log = filters.get("only") in _FROM_THE_LOG
    return backend.everything() if is_about_the_log else backend.people_and_settings()


def stamp() -> object:
    shows_backups = backend.is_owner() and st.session_state.get("tab") == "Backup"
    last_backup = backend.gallery().last_backup if shows_backups else None
    return _list_revision(), backend.gallery().erasure_pending, last_backup


def show() -> None:
    person_id = st.query_params.get("person")
    if person_id:
        go_to(address_of("person", id=person_id), in_place=True)
    heading("Gallery", "The people who are enrolled.")
    widgets.warn_if_erasure_waits()
    if backend.is_owner():
        # A container that is always there keeps the tabs in their place when the offer goes.
        with st.container(), errors_on_page():
            _offer_to_improve()
        _tabs()
    else:
        _people()
    remember_the_list()


def _tabs() -> None:
    people_tab, roster_tab, audit_tab, backup_tab = st.tabs(
        ["People", "Roster", "Audit", "Backup"], key="tab", on_change="rerun", bind="query-params"
    )
    # Streamlit throws away the upload of a widget that is not drawn, so a closed tab is drawn while it has one.
    for tab, show_tab, has_uploads in (
        (people_tab, _people, False),
        (roster_tab, roster.show, roster.has_uploads()),
        (audit_tab, audit.show, False),
        (backup_tab, backup.show, backup.has_upload()),
    ):
        if tab.open or has_uploads:
            with tab, errors_on_page():
                show_tab()


def _offer_to_improve() -> None:
    work = workspace.current()
    gallery = backend.gallery()
    job = work.jobs.get(_IMPROVING)
    if job and job.is_running:
        job.outcome()
        return
    work.end(_IMPROVING)
    improved = job.outcome() if job else None
    if improved:
        queue_toast(f"Improved {counted(improved, 'photo')}")
    photos = gallery.improvable()
    if photos:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(
                f"An earlier version of facesim stored {counted(photos, 'photo')}. Click Improve to align the faces "
                "more precisely, so that they are recognised more often. Cameras keep running meanwhile."
            )
            st.button(
                "Improve",
                on_click=lambda: work.start(_IMPROVING, "Improving photos", gallery.improve, saves=True),
                type="primary",
            )


def _people() -> None:
    gallery = backend.gallery()
    if not gallery.people(limit=1):
        widgets.invite_first_enrollment()
        return
    with widgets.toolbar():
        search, criteria, order = _filters()
        view = st.segmented_control(
            "View",
            ("Cards", "List"),
            default="Cards",
            required=True,
            key="view",
            label_visibility="collapsed",
            **_PERSISTENT,
        )
    total = gallery.count(search, **criteria)
    selection = _selection_within(search, criteria)
    selected = gallery.people_among(selection.ids)
    _explain_filter(criteria.get("only"), total)
    with st.container(horizontal=True, vertical_alignment="center", key="selection-bar"):
        st.markdown(
            f"**{len(selected):,} selected**" if selected else counted(total, "person", "people"), width="content"
        )
        can_select_all = 1 < total <= _MAX_SELECTED and len(selected) < total
        if can_select_all and st.button(f"Select all {total:,}", type="tertiary"):
            selection.replace({person.id for person in gallery.people(search, **criteria)})
            st.rerun()
        if selected:
            st.button("Clear selection", type="tertiary", on_click=selection.replace, args=(set(),))
            st.space("stretch")
            people_actions.buttons(selected)
    cards = st.container()
    footer = st.container(horizontal_alignment="center")
    rows = widgets.page_of(total, _PEOPLE_ON_A_PAGE, "page", footer, bind="query-params")
    # If nobody matches, looking for the first page would read the whole gallery a second time.
    people = (
        gallery.people(search, offset=rows.start, limit=_PEOPLE_ON_A_PAGE, order=order, **criteria) if total else []
    )
    with cards:
        if not people:
            st.info("Nobody matches this search and these filters.", icon=":material/search_off:")
            return
        clicked_id = people_list(people, "gallery.people", "list" if view == "List" else "cards", selection)
        if clicked_id:
            go_to(address_of("person", id=clicked_id))


def _selection_within(search: str, criteria: dict[str, Any]) -> Selection:
    """Return the selection, which never holds somebody whom the search or the filters hide."""
    selection: Selection = st.session_state.setdefault("gallery.selection", Selection())
    filters = (search, criteria)
    revision = _list_revision()
    earlier_filters, earlier_revision = st.session_state.get("gallery.selected from", (filters, revision))
    st.session_state["gallery.selected from"] = filters, revision
    is_filtered = bool(search) or any(criteria.values())
    if filters != earlier_filters:
        selection.replace(set())
    elif selection.ids and is_filtered and revision != earlier_revision:
        listed = {person.id for person in backend.gallery().people(search, **criteria)}
        if not selection.ids <= listed:
            selection.replace(selection.ids & listed)
    return selection


def _filters() -> tuple[str, dict[str, Any], Order]:
    def back_to_the_first_page() -> None:
        st.session_state["page"] = 1

    shared_options: dict[str, Any] = {
        "label_visibility": "collapsed",
        "on_change": back_to_the_first_page,
        **_PERSISTENT,
    }
    search = st.text_input(
        "Search", key="search", type="search", live=True, placeholder="Name or external id", width=300, **shared_options
    )
    groups = backend.gallery().groups()
    group = None
    if groups:
        group = st.selectbox("Group", groups, None, key="group", placeholder="All groups", width=170, **shared_options)
    order = st.selectbox("Sort", _ORDERS, key="sort", width=170, **shared_options)
    kind = st.selectbox("Show", _KINDS, key="show", width=200, **shared_options)
    return search, {"group": group, **_KINDS[kind]}, _ORDERS[order]


def _explain_filter(only: str | None, total: int) -> None:
    settings = backend.gallery().settings
    if only in _FROM_THE_LOG and not settings.log:
        st.caption("This filter needs the check-in log, which is turned off.")
    elif only == "poor_photos":
        st.caption(
            "Every photo of these people is small, blurred or otherwise poor, so they are missed more often. "
            "Open a person, and add a sharp photo."
        )
    elif only == "old_photos":
        st.caption(
            f"No photo of these people was added in the last {OLD_AFTER_YEARS} years. "
            "Open a person, and add a recent photo."
        )
    elif only == "no_consent":
        st.caption(
            "These people have no day of consent, or have withdrawn or declined it. "
            "If somebody has agreed, open their page and click Edit to record the day."
        )
    elif only == "never_recognised":
        st.caption(
            f"No camera has recognised these people in the last {counted(settings.log_days, 'day')}. "
            "Some of them may simply not have visited."
        )
    elif only == "often_by_hand":
        st.caption(
            "These people were checked in by hand on at least two of their last five visits. "
            "Adding a photo from the camera at the door helps most."
        )
        learning.offer(is_due=total > 0)
