"""Adding, changing and removing a camera."""

from contextlib import suppress
from typing import Any

import streamlit as st

from facesim.errors import InvalidInputError, NotFoundError
from facesim.frontdesk.camera_registry import Camera
from facesim.person import shown
from facesim.ui import backend, dialogs
from facesim.ui.areas import areas_input
from facesim.ui.text import explained, plain
from facesim.video.addresses import BROWSER, with_login
from facesim.video.certificates import Certificate
from facesim.words import counted

_KINDS = _NETWORK, _LOCAL, _KIOSK = "A network camera", "Plugged into the server", "A kiosk or a tab"


def _groups(chosen: tuple[str, ...]) -> list[str]:
    offered = list(dict.fromkeys([*chosen, *backend.gallery().groups()]))
    if not offered:
        st.caption("Everybody who is enrolled may pass. To narrow that, first put people into groups, in the Gallery.")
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


def _aspect(own: str | None) -> str:
    shapes = list(dict.fromkeys(["auto", own or "auto", "16:9", "4:3"]))
    return st.selectbox(
        "Shape of the picture",
        shapes,
        shapes.index(own or "auto"),
        lambda shape: "As the camera sends it" if shape == "auto" else shape,
        key=dialogs.key("aspect"),
        help="Choose one if people look too thin or too wide.",
    )


def _offer_a_test(name: str | None, source: str | None, login: tuple[str, str], aspect: str) -> None:
    if st.button("Test it", key=dialogs.key("test"), icon=":material/play_arrow:"):
        with explained(), st.spinner("Connecting"):
            seen = backend.recognizer().cameras.test(name, source=source, login=login, aspect=aspect)
            st.image(
                seen.jpeg, f"It works, at {seen.size[0]:.0f} x {seen.size[1]:.0f}. It is not saved yet.", "stretch"
            )


def add() -> None:
    name = st.text_input("Name", key=dialogs.key("name"), placeholder="Front door")
    kind = st.radio("It is", _KINDS, key=dialogs.key("kind"))
    source, login, aspect = BROWSER, ("", ""), None
    if kind == _NETWORK:
        source, login = _address_and_login("rtsp://192.0.2.7/stream", "The camera's manual or its app gives it.")
    elif kind == _LOCAL:
        source = str(st.number_input("Its number, counted from 0", 0, 99, key=dialogs.key("number")))
    if kind != _KIOSK:
        _offer_a_test(None, source, login, aspect := _aspect(None))
    allowed = _groups(())
    if dialogs.confirmed("Add"):
        if kind == _NETWORK and "://" not in source:
            raise InvalidInputError("The address begins with rtsp:// or http://.")
        shape = None if aspect == "auto" else aspect
        added = backend.recognizer().cameras.add(name, with_login(source, *login), allowed, aspect=shape)
        dialogs.finish(f"Added {added.name}. It allows {shown(added.allowed) or 'everybody'}.")


def edit(camera: Camera) -> None:
    """Only what was changed here is saved, so that another owner's changes stay."""
    name = st.text_input("Name", camera.name, key=dialogs.key("name"))
    changes: dict[str, Any] = {"new_name": name} if name != camera.name else {}
    if camera.state == "browser":
        st.caption(
            "Its keys and visits follow a new name. A kiosk with the old one in its address must be opened anew."
        )
    else:
        address, login = _address_and_login(
            camera.source, "Leave it empty to keep it. A new one needs its login again."
        )
        aspect = _aspect(camera.aspect)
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
    st.text(f"Drag over a television, a poster or the street. {camera.name} names no face whose middle is in an area.")
    if picture is None:
        st.caption("This app has no picture of it now, so the areas are shown on a blank one.")
    areas = areas_input(picture, camera.ignored, dialogs.key("areas"))
    if dialogs.confirmed("Save"):
        stored = backend.recognizer().cameras.edit(camera.name, ignore=areas)
        dialogs.finish(
            f"{stored.name} ignores {counted(len(stored.ignored), 'area') if stored.ignored else 'nothing'}."
        )


def allow(camera: Camera) -> None:
    st.text(camera.name)
    allowed = _groups(camera.allowed)
    if dialogs.confirmed("Save"):
        if set(allowed) == set(camera.allowed):
            now = backend.recognizer().cameras.get(camera.name)
            dialogs.finish(f"Nothing was changed. It allows {shown(now.allowed) or 'everybody'}.", as_asked=False)
        stored = backend.recognizer().cameras.allow(camera.name, allowed)
        dialogs.finish(f"{stored.name} now allows {shown(stored.allowed) or 'everybody'}.")


def trust(camera: Camera, certificate: Certificate) -> None:
    st.text(f"{camera.name} presents a certificate with this SHA-256 fingerprint.")
    st.code(certificate.fingerprint, None, wrap_lines=True)
    st.markdown("Compare it with the one on the camera's own page. If it is another, somebody else is answering.")
    if dialogs.confirmed("Trust it"):
        backend.recognizer().cameras.edit(camera.name, certificate=certificate)
        dialogs.finish(f"{camera.name} is trusted for as long as it keeps this certificate.")


def remove(camera: Camera) -> None:
    st.text(f"facesim stops watching {camera.name}, and forgets its address. Its visits stay in the log.")
    with suppress(NotFoundError):
        if keys := backend.recognizer().cameras.keys_tied_to(camera.name):
            st.warning(plain(f"These keys work only there, and are revoked with it: {', '.join(keys)}."))
    if dialogs.confirmed("Remove the camera", destroys=True):
        try:
            backend.recognizer().cameras.remove(camera.name)
        except NotFoundError:
            dialogs.finish("Somebody else has just removed it.", as_asked=False)
        dialogs.finish(f"Removed {camera.name}.")
