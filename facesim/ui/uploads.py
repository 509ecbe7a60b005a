"""Taking photos and tables from the browser."""

from pathlib import PurePosixPath
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.tables.folders import SkippedFiles, is_litter, is_photo_in_folder, name_in
from facesim.ui.text import plain

MAX_PHOTO_MB = 50
MAX_FILE_MB = 200
MAX_VIDEO_MB = 1000
MAX_ARCHIVE_MB = 2000


def photo(label: str, key: str) -> UploadedFile | None:
    return st.file_uploader(label, key=key, max_upload_size=MAX_PHOTO_MB)


def table(label: str, key: str, **options: Any) -> UploadedFile | None:
    file: UploadedFile | None = st.file_uploader(label, key=key, max_upload_size=MAX_FILE_MB, **options)
    return file


def photos(label: str, key: str, *, folder: bool) -> list[UploadedFile]:
    """Draw an uploader for photos. A folder's other files are left out and counted, as on the command line."""
    files = any_files(label, f"{key}.{folder}", folder=folder)
    if not folder:
        return files
    found, skipped = photos_in_folder(files)
    if skipped:
        st.caption(plain(str(skipped)))
    return found


def any_files(label: str, key: str, *, folder: bool) -> list[UploadedFile]:
    return st.file_uploader(
        label, accept_multiple_files="directory" if folder else True, key=key, max_upload_size=MAX_PHOTO_MB
    )


def photos_in_folder(files: list[UploadedFile]) -> tuple[list[UploadedFile], SkippedFiles]:
    found = []
    skipped = SkippedFiles()
    for file in sorted(files, key=lambda file: file.name):
        parts_in_folder = file.name.split("/")[1:]
        if any(is_litter(part) for part in parts_in_folder):
            continue
        if is_photo_in_folder(file.name, file.getvalue()):
            found.append(file)
        else:
            skipped.add(file.name)
    return found, skipped


def snapshot(key: str, label: str = "Take a snapshot") -> UploadedFile | None:
    return st.camera_input(label, key=key, resolution="720p", width=720)


def path_in_folder(path: str) -> str:
    """Remove the chosen folder's own name, which a browser puts in front of each path."""
    return path.split("/", 1)[-1]


def name_in_folder(path: str) -> str:
    return name_in(PurePosixPath(path_in_folder(path)))
