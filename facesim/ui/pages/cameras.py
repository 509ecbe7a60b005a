"""The named cameras, and where their events go."""

from functools import partial
from typing import Literal

import streamlit as st

from facesim.frontdesk.camera_registry import Camera
from facesim.frontdesk.visit import Direction
from facesim.packs.catalog import LIVENESS
from facesim.person import shown
from facesim.ui import backend, dialogs, widgets
from facesim.ui.navigation import address_of
from facesim.ui.pages import camera_dialogs, kiosk_messages
from facesim.ui.pages.setup import offer_files
from facesim.ui.state import bound_to
from facesim.ui.text import details, errors_as_toast, errors_on_page, heading, plain, queue_toast
from facesim.words import counted

_REFRESH_SECONDS = 1
_DRAWING_SIDE = 960
_STATE_DOTS = {
    "up": ":green[●]",
    "down": ":red[●]",
    "connecting": ":orange[●]",
    "not_running": ":orange[●]",
    "browser": ":gray[●]",
}
_DIRECTIONS = {"none": "Not an entrance or exit", "in": "Entrance", "out": "Exit"}
_RECEIVER_TITLES = {"webhook": "Webhook", "mqtt": "MQTT"}


def stamp() -> object:
    cameras = backend.recognizer().cameras.all()
    cards = [
        (
            camera.name,
            camera.source,
            camera.allowed,
            camera.liveness,
            camera.notice,
            camera.awaits_trust,
            camera.direction,
            camera.aspect,
            camera.ignored,
        )
        for camera in cameras
    ]
    return cards, backend.gallery().settings


def show() -> None:
    heading("Cameras", "facesim keeps watching these cameras, even when no browser is open.")
    with widgets.toolbar():
        if st.button("Add a camera", type="primary", icon=":material/add:"):
            dialogs.show("Add a camera", camera_dialogs.add)
        kiosk_messages.button()
        cameras = backend.recognizer().cameras.all()
        if cameras and not backend.gallery().settings.log:
            st.markdown("The [log](/log) is off, so no visits are recorded.")
    _liveness_switch(cameras)
    if not cameras:
        st.info(
            "There is no camera yet. Add one for each door, and choose which groups may pass there.",
            icon=":material/videocam:",
        )
    with st.grid(3, min_column_width=300):
        for camera in cameras:
            with st.container(border=True, height="stretch", gap="xsmall", key=f"camera-{hash(camera.name)}"):
                _card(camera)
    _show_receivers()


def _liveness_switch(cameras: list[Camera]) -> None:
    is_on = backend.gallery().settings.liveness

    def set_liveness(on: bool) -> None:
        everywhere = on and backend.gallery().settings.liveness_everywhere
        backend.gallery().configure(liveness=on, liveness_everywhere=everywhere)
        queue_toast(
            "A live face is now required to check in." if on else "A printed photo can now check somebody in.",
            as_asked=on,
        )

    st.toggle(
        "Require a live face for check-ins, at the kiosk and at every camera without its own setting",
        is_on,
        **bound_to("cameras.liveness", is_on, set_liveness),
    )
    is_needed = is_on or any(camera.liveness for camera in cameras)
    if is_needed and backend.recognizer().models.folder.missing([LIVENESS]):
        with st.container(border=True):
            st.markdown("**The liveness model is missing.** Add it, or turn the check off, so people can check in.")
            offer_files([LIVENESS], None)


def _set_camera_liveness(name: str, on: bool) -> None:
    with errors_on_page():
        backend.recognizer().cameras.edit(name, liveness=on)
        queue_toast(
            f"{name} now requires a live face." if on else f"A printed photo now passes at {name}.", as_asked=on
        )


def _set_direction(name: str, direction: Direction | Literal["none"]) -> None:
    with errors_as_toast():
        backend.recognizer().cameras.edit(name, direction=direction)
        queue_toast(f"{name}: {_DIRECTIONS[direction].lower()}. This applies to new visits only.")


def _card(camera: Camera) -> None:
    st.subheader(plain(camera.name), anchor=False)
    if camera.state == "browser":
        st.markdown(f"{camera.condition}.")
        st.link_button("Open its kiosk", address_of("kiosk", camera=camera.name), icon=":material/tablet:")
    else:
        _live_picture(camera.name)
        st.caption(plain(camera.source))
    st.text(f"Allows: {shown(camera.allowed) or 'everybody who is enrolled'}")
    if camera.ignored:
        st.text(f"Ignores: {counted(len(camera.ignored), 'area')} of its picture")
    state = bound_to(f"camera.liveness.{camera.name}", camera.liveness, partial(_set_camera_liveness, camera.name))
    st.toggle("Require a live face", camera.liveness, **state)
    direction = camera.direction or "none"
    state = bound_to(f"camera.direction.{camera.name}", direction, partial(_set_direction, camera.name))
    index = list(_DIRECTIONS).index(direction)
    st.selectbox("Direction", _DIRECTIONS, index, _DIRECTIONS.__getitem__, label_visibility="collapsed", **state)
    if camera.notice:
        st.warning(plain(camera.notice.replace("`", "")), icon=":material/warning:")
    if camera.awaits_trust and st.button("View certificate", key=f"camera.trust.{camera.name}", type="primary"):
        with errors_on_page():
            presented = backend.recognizer().cameras.certificate(camera.name)
            dialogs.show("Trust this certificate?", partial(camera_dialogs.trust, camera, presented))
    st.space("stretch")
    with st.container(horizontal=True):
        if st.button("Edit", key=f"camera.edit.{camera.name}", icon=":material/edit:"):
            dialogs.show("Edit the camera", partial(camera_dialogs.edit, camera))
        if st.button("Groups", key=f"camera.groups.{camera.name}", icon=":material/label:"):
            dialogs.show("Who may pass", partial(camera_dialogs.allow, camera))
        has_areas = camera.state != "browser" or camera.ignored
        if has_areas and st.button("Areas to ignore", key=f"camera.ignore.{camera.name}", icon=":material/crop_free:"):
            picture = backend.recognizer().cameras.picture(camera.name, _DRAWING_SIDE, with_areas=False)
            dialogs.show("Areas to ignore", partial(camera_dialogs.ignore, camera, picture), "medium")
        if widgets.danger_button("Remove", f"camera.{camera.name}"):
            dialogs.show("Remove this camera", partial(camera_dialogs.remove, camera))


@st.fragment(run_every=_REFRESH_SECONDS)
def _live_picture(name: str) -> None:
    cameras = backend.recognizer().cameras
    with errors_on_page():
        camera = cameras.get(name)
        picture = cameras.picture(name)
        if picture:
            st.image(picture, width="stretch")
        else:
            with st.container(height=160, border=True, vertical_alignment="center"):
                why = "No preview: another facesim app runs this camera" if camera.state == "up" else "No picture"
                st.caption(why, text_alignment="center")
        st.markdown(f"{_STATE_DOTS[camera.state]} {plain(camera.condition)}")


def _show_receivers() -> None:
    st.subheader("Where arrivals are sent", anchor=False)
    addresses = backend.recognizer().receivers.addresses
    if not addresses:
        st.markdown(
            "Arrivals are not sent anywhere. facesim can notify another system, such as a lock or Home Assistant."
        )
    with st.grid(2, min_column_width=300):
        for channel, address in addresses.items():
            with st.container(border=True, height="stretch", gap="xsmall"):
                st.markdown(f"**{_RECEIVER_TITLES[channel]}** to {plain(address)}")
                _receiver_status(channel)
    with details():
        st.markdown(
            "Start the app with `FACESIM_WEBHOOK_URL` and `FACESIM_WEBHOOK_SECRET`, or with `FACESIM_MQTT_URL`. "
            "Events about strangers are sent only with `FACESIM_SEND_STRANGERS=1`. "
            "An event that cannot be delivered is retried for up to a day."
        )


@st.fragment(run_every=_REFRESH_SECONDS)
def _receiver_status(channel: str) -> None:
    receivers = backend.recognizer().receivers
    lines = st.container(gap="xsmall")
    with errors_on_page():
        if st.button("Send a test", key=f"receivers.test.{channel}", icon=":material/send:"):
            receivers.send_test(channel)
        status = receivers.status(channel)
        zone = widgets.browsers_zone()
        last_delivery = "none yet"
        if status.last_delivery:
            last_delivery = f"{status.last_delivery.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"
        lines.markdown(f"Last delivery: {last_delivery}. Events waiting: {status.waiting or 'none'}.")
        if status.trouble:
            what_next = "Send a test to resume delivery." if status.is_disabled else "facesim keeps trying."
            lines.error(f"{plain(status.trouble)} {what_next}", icon=":material/error:")
        if status.given_up:
            lines.caption(f"Dropped {counted(status.given_up, 'event')} that could not be delivered within a day.")
