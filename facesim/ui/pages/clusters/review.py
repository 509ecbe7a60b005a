"""The step in which the clusters are named: its totals, its buttons and its two lists."""

from collections.abc import Callable

import streamlit as st

from facesim.person import Identity, Person
from facesim.recognition.naming import Cluster, Naming
from facesim.ui import backend, widgets
from facesim.ui.navigation import address_of, go_to, page_state
from facesim.ui.pages.clusters.board import Board, View
from facesim.ui.pages.clusters.state import Album
from facesim.ui.text import plain
from facesim.words import counted

_CLUSTERS_ON_A_PAGE = 15
_SINGLE_FACES_ON_A_PAGE = 24


def show(album: Album, naming: Naming, members: dict[int, Person], on_discard: Callable[[], None]) -> None:
    view: View = page_state().setdefault(f"clusters.{album.id}", View())
    board = Board(album, naming, members, view)
    everything = naming.clusters
    clusters = [cluster for cluster in everything if not cluster.is_single]
    singles = [cluster for cluster in everything if cluster.is_single]
    people = len(naming.faces_by_person())

    def open_preview() -> None:
        album.is_in_preview = True

    with widgets.toolbar():
        st.markdown(
            f"**{counted(len(clusters), 'cluster')}** in {counted(len(album.photos), 'photo')}, "
            f"{naming.count_unnamed():,} without a name."
        )
        change = naming.last_change
        last = plain(f"Cluster {change.number}: {change.description}") if change else None
        st.button("Undo", icon=":material/undo:", disabled=not change, help=last, on_click=board.undo)
        st.button("Start over", on_click=on_discard)
        if backend.is_owner() and st.button("Load a member list", help="Your clusters and names are kept meanwhile."):
            go_to(address_of("gallery", tab="Roster"))
    st.caption(
        "Type a name or pick a member. Enter goes to the next cluster on this page. Clusters with the same "
        "name are joined. Click a wrong face to split it off, or its magnifier to see the whole photo. "
        "Clusters without a name are not stored."
    )
    _show_list(board, clusters, _CLUSTERS_ON_A_PAGE, f"clusters.{album.id}.rows")
    if singles:
        fold = st.expander("Faces in no cluster", not clusters, key=f"clusters.{album.id}.fold", on_change="rerun")
        if fold.open:
            with fold:
                st.caption(
                    f"{counted(len(singles), 'face')}, the best first. Most are strangers. "
                    "Look here only for a member who has no cluster."
                )
                _show_list(board, singles, _SINGLE_FACES_ON_A_PAGE, f"clusters.{album.id}.singles")
    # The button is never disabled, because the click on it may be what enters the first name.
    with widgets.toolbar():
        st.button("Preview and save", type="primary", on_click=open_preview)
        named = f"{counted(people, 'person', 'people')} named."
        st.caption(f"{named} {_members_left(naming, members)} Nothing is stored yet.")


def _members_left(naming: Naming, members: dict[int, Person]) -> str:
    """Say how many members, such as those of a roster, would still have no face after saving."""
    without_face = backend.gallery().count(only="without_face")
    if not without_face:
        return ""
    chosen = [members[who.id] for who in naming.faces_by_person() if isinstance(who, Identity)]
    left = without_face - sum(not member.photos for member in chosen)
    if left <= 0:
        return "Every member will have a face."
    return f"{counted(left, 'member has', 'members have')} no face yet."


def _show_list(board: Board, clusters: list[Cluster], per_page: int, key: str) -> None:
    rows = st.container()
    shown = widgets.page_of(len(clusters), per_page, f"{key}.page", st.container())
    with rows:
        board.draw(clusters[shown], shown.start, key)
