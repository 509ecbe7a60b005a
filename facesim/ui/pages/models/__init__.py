"""The Models page: the packs, fetching one, comparing it with the present one, and switching to it."""

from dataclasses import dataclass

import streamlit as st

from facesim.packs.catalog import Pack
from facesim.recognition.pack_listing import ListedPack, list_packs, listing_stamp
from facesim.ui import backend, workspace
from facesim.ui.pages import setup
from facesim.ui.pages.models import comparing, switching
from facesim.ui.state import remembered
from facesim.ui.text import details, errors_on_page, heading, plain


@dataclass
class _Fetching:
    pack: str | None = None
    """The pack whose files this browser has asked for."""


def stamp() -> object:
    files = listing_stamp(backend.recognizer().models.folder)
    return backend.people_and_settings(), backend.gallery().pack, switching.under_way(), files


def show() -> None:
    heading("Models", "Try another model pack on your own people, and switch to it while the cameras keep running.")
    recognizer = backend.recognizer()
    folder = recognizer.models.folder
    packs, errors = remembered("packs", listing_stamp(folder), lambda: list_packs(folder))
    in_use = backend.gallery().pack
    _say_if_started_with_a_pack(in_use)
    comparing.forget_outdated([listed.pack for listed in packs], in_use)
    is_busy = _is_busy()
    for listed in packs:
        with st.container(border=True, key=f"pack-{listed.pack.name}"), errors_on_page():
            _show_pack(listed, is_in_use=listed.pack.name == in_use, is_busy=is_busy)
    if is_busy and not _is_busy():
        # The work ended while the page was being drawn, so no progress bar is left to enable the buttons again.
        st.rerun()
    for error in errors:
        st.warning(f"A pack cannot be used. {plain(error)}", icon=":material/warning:")
    with details():
        st.markdown(
            "Published accuracy is the share of LFW's photo pairs that a pack judges rightly, by its publisher's own "
            "test. It says little about your cameras and your people, so compare the packs on your gallery."
        )
        st.text(f"To add your own embedder, put it with a pack.toml in a subfolder of {folder.path}.")


def _is_busy() -> bool:
    return switching.under_way() is not None or comparing.is_running()


def _say_if_started_with_a_pack(in_use: str) -> None:
    given = backend.recognizer().config.pack
    if not given:
        return
    if given == in_use:
        message = f"This app was started with --pack {given}. To switch packs, restart it without that option."
        st.info(plain(message), icon=":material/lock:")
    else:
        message = (
            f"This app was started with --pack {given}, but the gallery now uses {in_use}, so nobody is recognised. "
            f"Restart the app without that option, or switch back to {given}."
        )
        st.error(plain(message), icon=":material/error:")


def _show_pack(listed: ListedPack, *, is_in_use: bool, is_busy: bool) -> None:
    pack = listed.pack
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(horizontal=True, vertical_alignment="center", width="content"):
            st.subheader(plain(pack.name), anchor=False, width="content")
            if is_in_use:
                st.badge("In use", color="green", icon=":material/check:")
            if pack.non_commercial:
                st.badge("Non-commercial", color="orange")
        buttons = st.container(horizontal=True, horizontal_alignment="right", width="stretch")
    _show_facts(listed, is_in_use=is_in_use)
    if not listed.is_ready:
        _offer_files(pack, buttons)
    elif not is_in_use:
        with buttons:
            comparing.offer(pack, disabled=is_busy)
            switching.offer(pack, disabled=is_busy)
    switching.show(pack, is_in_use=is_in_use)
    if switching.under_way() is None:
        comparing.show(pack)


def _show_facts(listed: ListedPack, *, is_in_use: bool) -> None:
    pack = listed.pack
    published = listed.published
    size = f"{listed.megabytes:,.0f} MB" if listed.megabytes >= 1 else "Under 1 MB"
    accuracy = f"{published.lfw:.2f} % on LFW, by {published.source}" if published else "None"
    with st.container(horizontal=True):
        _show_fact("Licence", plain(pack.licence), width=280)
        _show_fact("Size", size if listed.is_ready else f"{size} to get", width=100)
        _show_fact("Stranger rate", _about_the_rate(pack, is_in_use=is_in_use), width=200)
        _show_fact("Published accuracy", accuracy, width=240)


def _show_fact(title: str, markdown: str, width: int) -> None:
    st.markdown(f":small[:gray[{title}]]  \n{markdown}", width=width)


def _about_the_rate(pack: Pack, *, is_in_use: bool) -> str:
    if is_in_use and backend.gallery().settings.calibration:
        return "Calibrated by you"
    if pack.curve is None:
        return "Unknown until calibrated"
    return "Measured" if pack.impostor_model else "Measured on one group"


def _offer_files(pack: Pack, buttons: st.delta_generator.DeltaGenerator) -> None:
    fetching = workspace.current().kept(_Fetching)

    def choose(name: str | None) -> None:
        setup.cancel_download(pack.files)
        fetching.pack = name

    if fetching.pack == pack.name:
        buttons.button("Cancel", key=f"models.cancel.{pack.name}", on_click=choose, args=(None,))
        setup.offer_files(pack.files, pack)
    else:
        key = f"models.get.{pack.name}"
        buttons.button("Get the files", key=key, icon=":material/download:", on_click=choose, args=(pack.name,))
