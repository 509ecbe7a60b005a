"""The check-in log."""

import io
from datetime import datetime, time

import streamlit as st

from facesim.gallery.records import MAX_LOG_DAYS
from facesim.tables.writing import write_visits
from facesim.ui import backend
from facesim.ui.text import heading, saved
from facesim.words import counted


def show() -> None:
    heading("Check-in log", "Who was named at a live camera, and when. Never an image or a stranger.")
    gallery = backend.gallery()
    settings = gallery.settings
    table, side = st.columns([7, 3], gap="medium")
    with side, st.form(f"log.settings.{settings.log}.{settings.log_days}"):
        keep = st.toggle("Keep a log", settings.log)
        days = st.number_input(
            "Days to keep a visit", 1, MAX_LOG_DAYS, settings.log_days, help="Older visits are deleted."
        )
        if st.form_submit_button("Save", type="primary"):
            gallery.configure(log=keep, log_days=days)
            saved(f"The log is {'on' if keep else 'off'}")
    with table:
        if not settings.log:
            st.info(
                "The log is off. Turn it on only if the people who are enrolled know about it.",
                icon=":material/visibility_off:",
            )
        bar = st.container(horizontal=True, vertical_alignment="bottom")
        since = bar.date_input("Since", None, format="YYYY-MM-DD", width=200)
        rows = [visit.as_json() for visit in gallery.visits(datetime.combine(since, time()) if since else None)]
        st.caption(counted(len(rows), "visit"))
        if not rows:
            return

        def as_csv() -> io.BytesIO:
            file = io.BytesIO()
            write_visits(file, "log.csv", rows)
            return file

        bar.download_button(
            "Download CSV", as_csv, "log.csv", "text/csv", icon=":material/download:", on_click="ignore"
        )
        shown = [
            {
                "Time": row["time"][:19].replace("T", " "),
                "Name": row["name"],
                "External id": row["external_id"] or "",
                "Score": row["score"],
            }
            for row in reversed(rows)
        ]
        st.dataframe(shown, hide_index=True, column_config={"Score": st.column_config.NumberColumn(format="%.3f")})
