"""Adding, changing and removing a camera."""

from contextlib import suppress
from typing import Any

import streamlit as st

from facesim.errors import InvalidInputError, NotFoundError
from facesim.frontdesk.camera_registry import Camera
from facesim.person import shown
from facesim.ui import backend, dialogs
from facesim.ui.areas import areas_input
from facesim.ui.text import errors_on_page, plain
from facesim.video.addresses import BROWSER, with_login
from facesim.video.certificates import Certificate
from facesim.words import counted

_NETWORK = "A network camera"
_LOCAL = "Plugged into the server"
_KIOSK = "A kiosk or a browser tab"
_KINDS = (_NETWORK, _LOCAL, _KIOSK)


def _choose_groups(chosen: tuple[str, ...]) -> list[str]:
    offered = list(dict.fromkeys([*chosen, *backend.gallery().groups()]))
    if not offered:
        st.caption("Everybody who is enrolled may pass. To restrict this, first put people into groups in the Gallery.")
        return []
    return st.multiselect(
        "Only these groups may pass", offered, chosen, key=dialogs.key("groups"), placeholder="Everybody"
    )


def _address_and_login(placeholder: str, help: str) -> tuple[str, tuple[str, str]]:
    address = st.text_input("Address", key=dialogs.key("address"), placeholder=placeholder, help=help)
    left, right = st.columns(2)
    user = left.text_input("User name", key=dialogs.key("user"), autocomplete="off")
    password = right.text_input("Password", key=dialogs.key("password"), type="password", autocomplete="new-password")
    return address.strip(), (user, password)


def _choose_aspect(stored: str | None) -> str:
    current = stored or "auto"
    aspects = list(dict.fromkeys(["auto", current, "16:9", "4:3"]))
    return st.selectbox(
        "Aspect ratio",
        aspects,
        aspects.index(current),
        lambda aspect: "As the camera sends it" if aspect == "auto" else aspect,
        key=dialogs.key("aspect"),
        help="Choose one if people look too thin or too wide.",
    )


def _offer_a_test(name: str | None, source: str | None, login: tuple[str, str], aspect: str) -> None:
    if st.button("Test it", key=dialogs.key("test"), icon=":material/play_arrow:"):
        with errors_on_page(), st.spinner("Connecting"):
            frame = backend.recognizer().cameras.test(name, source=source, login=login, aspect=aspect)
            caption = f"It works, at {frame.size[0]:.0f} x {frame.size[1]:.0f}. Nothing is saved yet."
            st.image(frame.jpeg, caption, "stretch")


def add() -> None:
    name = st.text_input("Name", key=dialogs.key("name"), placeholder="Front door")
    kind = st.radio("Type of camera", _KINDS, key=dialogs.key("kind"))
    source = BROWSER
    login = ("", "")
    aspect = None
    if kind == _NETWORK:
        source, login = _address_and_login("rtsp://192.0.2.7/stream", "See the camera's manual or its app.")
    elif kind == _LOCAL:
        source = str(st.number_input("Device number (the first camera is 0)", 0, 99, key=dialogs.key("number")))
    if kind != _KIOSK:
        aspect = _choose_aspect(None)
        _offer_a_test(None, source, login, aspect)
    allowed = _choose_groups(())
    if dialogs.confirmed("Add"):
        if kind == _NETWORK and "://" not in source:
            raise InvalidInputError("The address must begin with rtsp:// or http://.")
        forced_aspect = None if aspect == "auto" else aspect
        added = backend.recognizer().cameras.add(name, with_login(source, *login), allowed, aspect=forced_aspect)
        dialogs.finish(f"Added {added.name}. It allows {shown(added.allowed) or 'everybody'}.")


def edit(camera: Camera) -> None:
    """Edit a camera. Only the fields that were changed here are saved, so that another owner's changes survive."""
    name = st.text_input("Name", camera.name, key=dialogs.key("name"))
    changes: dict[str, Any] = {"new_name": name} if name != camera.name else {}
    if camera.state == "browser":
        st.caption("A renamed camera keeps its keys and visits. Reopen its kiosk from this page afterwards.")
    else:
        address, login = _address_and_login(
            camera.source, "Leave empty to keep the address. With a new address, enter the login again."
        )
        aspect = _choose_aspect(camera.aspect)
        _offer_a_test(camera.name, address or None, login, aspect)
        if address or any(login) or (camera.state == "down" and not changes):
            changes |= {"source": address or None, "login": login}
        if aspect != (camera.aspect or "auto"):
            changes["aspect"] = aspect
    if dialogs.confirmed("Save"):
        if not changes:
            dialogs.finish("Nothing was changed.", as_asked=False)
        stored = backend.recognizer().cameras.edit(camera.name, **changes)
        dialogs.finish(f"Saved {stored.name}, at {stored.source}.")


def ignore(camera: Camera, picture: bytes | None) -> None:
    st.text(f"Drag over a TV, a poster or the street. {camera.name} ignores faces whose centre is in a marked area.")
    if picture is None:
        st.caption("No picture from this camera is available, so the areas are shown on a blank background.")
    areas = areas_input(picture, camera.ignored, dialogs.key("areas"))
    if dialogs.confirmed("Save"):
        stored = backend.recognizer().cameras.edit(camera.name, ignore=areas)
        ignored = counted(len(stored.ignored), "area") if stored.ignored else "nothing"
        dialogs.finish(f"{stored.name} ignores {ignored}.")


def allow(camera: Camera) -> None:
    st.text(camera.name)
    allowed = _choose_groups(camera.allowed)
    if dialogs.confirmed("Save"):
        if set(allowed) == set(camera.allowed):
            current = backend.recognizer().cameras.get(camera.name)
            dialogs.finish(f"Nothing was changed. It allows {shown(current.allowed) or 'everybody'}.", as_asked=False)
        stored = backend.recognizer().cameras.allow(camera.name, allowed)
        dialogs.finish(f"{stored.name} now allows {shown(stored.allowed) or 'everybody'}.")


def trust(camera: Camera, certificate: Certificate) -> None:
    st.text(f"{camera.name} presents a certificate with this SHA-256 fingerprint.")
    st.code(certificate.fingerprint, None, wrap_lines=True)
    st.markdown("Trust it only if it matches the fingerprint on the camera's own settings page.")
    if dialogs.confirmed("Trust it"):
        backend.recognizer().cameras.edit(camera.name, certificate=certificate)
        dialogs.finish(f"{camera.name} is trusted for as long as it keeps this certificate.")


def remove(camera: Camera) -> None:
    st.text(f"facesim stops watching {camera.name}, and forgets its address. Its visits stay in the log.")
    with suppress(NotFoundError):
        keys = backend.recognizer().cameras.keys_tied_to(camera.name)
        if keys:
            st.warning(plain(f"These keys work only at this camera, and are revoked with it: {', '.join(keys)}."))
    if dialogs.confirmed("Remove the camera", destroys=True):
        try:
            backend.recognizer().cameras.remove(camera.name)
        except NotFoundError:
            dialogs.finish("Somebody else has just removed it.", as_asked=False)
        dialogs.finish(f"Removed {camera.name}.")
