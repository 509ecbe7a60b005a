"""The files that the pages offer. Each has an address of its own, and is written while the browser fetches it.

Streamlit's own downloads will not do: it deletes one after two runs of any tab, whether or not it was fetched.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO
from weakref import WeakValueDictionary

from facesim.roles import Caller
from facesim.ui import backend
from facesim.ui.navigation import page_state

ROUTE = "/download/{token}"
Write = Callable[[BinaryIO], object]


@dataclass
class Download:
    token: str
    caller: Caller
    name: str
    write: Write


# The tab holds its downloads, so they end when it closes or goes to another page.
_offered = WeakValueDictionary[str, Download]()


def offer(label: str, name: str, write: Write) -> str:
    """Return the file's address. It stays the same when the page is drawn again, so no click comes too late."""
    tab_downloads: dict[tuple[str, str], Download] = page_state().setdefault("downloads", {})
    write = backend.for_this_caller(write)
    new_download = Download(secrets.token_urlsafe(24), backend.caller(), name, write)
    download = tab_downloads.setdefault((label, name), new_download)
    download.write = write
    _offered[download.token] = download
    return ROUTE.format(token=download.token)


def find(token: str, caller: Caller) -> Download | None:
    download = _offered.get(token)
    return download if download and download.caller == caller else None
