"""The gallery page's backup tab."""

import io
from datetime import date

import streamlit as st

from facesim.gallery.person import Person
from facesim.gallery.records import OnConflict
from facesim.ui import backend
from facesim.ui.text import explained, saved
from facesim.words import counted

_ON_CONFLICT: dict[OnConflict, str] = {
    "stop": "Stop and list them",
    "skip": "Skip them",
    "merge": "Add the photos to them",
}


def offer_archive(label: str, person: Person | None = None) -> None:
    def archive() -> io.BytesIO:
        file = io.BytesIO()
        backend.gallery().export_file(file, person.id if person else None)
        return file

    name = f"facesim-{f'person-{person.id}' if person else date.today()}.zip"
    st.download_button(label, archive, name, "application/zip", icon=":material/download:", on_click="ignore")


def show() -> None:
    left, right = st.columns(2, border=True)
    with left:
        st.subheader("Export", anchor=False)
        st.markdown(
            "One archive of the people, their crops and vectors, the log and the settings. It is biometric data, and "
            "deleting somebody here does not reach it. For a large gallery, use `facesim gallery export`."
        )
        offer_archive("Export the gallery")
    with right, explained():
        st.subheader("Import", anchor=False)
        archive = st.file_uploader(
            "An archive from facesim", type="zip", key=f"backup.{st.session_state.setdefault('backup.round', 0)}"
        )
        on_conflict = st.radio("If people are already here", _ON_CONFLICT, format_func=_ON_CONFLICT.__getitem__)
        if st.button("Import", type="primary", disabled=archive is None) and archive:
            imported = backend.gallery().import_file(archive, on_conflict=on_conflict)
            st.session_state["backup.round"] += 1
            st.session_state["backup.lost"] = imported.lost
            saved(f"Imported {counted(imported.people, 'person', 'people')} and {counted(imported.photos, 'photo')}")
        if lost := st.session_state.get("backup.lost"):
            st.caption("In the last import, the gallery's own fields stayed in place of these.")
            st.dataframe({"Not taken over": lost}, hide_index=True)
