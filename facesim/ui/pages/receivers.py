"""The Cameras page's part on where events go."""

import streamlit as st

from facesim.ui import backend, widgets
from facesim.ui.text import details, explained, plain
from facesim.words import counted

_TITLES = {"webhook": "Webhook", "mqtt": "MQTT"}
_REFRESH_SECONDS = 1


def show() -> None:
    st.subheader("Where arrivals are sent", anchor=False)
    addresses = backend.recognizer().receivers.addresses
    if not addresses:
        st.markdown(
            "Nowhere. Whoever runs this facesim can have it tell another system, such as a lock or Home Assistant."
        )
    with st.grid(2, min_column_width=300):
        for channel, address in addresses.items():
            with st.container(border=True, height="stretch", gap="xsmall"):
                st.markdown(f"**{_TITLES[channel]}** to {plain(address)}")
                _status(channel)
    with details():
        st.markdown(
            "Start the app with `FACESIM_WEBHOOK_URL` and `FACESIM_WEBHOOK_SECRET`, or with `FACESIM_MQTT_URL`. "
            "Strangers are sent only with `FACESIM_SEND_STRANGERS=1`. An event waits for up to a day."
        )


@st.fragment(run_every=_REFRESH_SECONDS)
def _status(channel: str) -> None:
    receivers, lines = backend.recognizer().receivers, st.container(gap="xsmall")
    with explained():
        if st.button("Send a test", key=f"receivers.test.{channel}", icon=":material/send:"):
            receivers.send_test(channel)
        status, zone = receivers.status(channel), widgets.browsers_zone()
        last = status.last_delivery and f"{status.last_delivery.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"
        lines.markdown(f"Last delivery: {last or 'none yet'}. Waiting: {status.waiting or 'none'}.")
        if status.trouble:
            lines.error(f"{plain(status.trouble)} facesim keeps trying.", icon=":material/error:")
        if status.given_up:
            lines.caption(f"So far, {counted(status.given_up, 'event')} waited for a day and had to be dropped.")
