"""Names for files and folders that are valid on Linux, macOS and Windows."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from pathvalidate import sanitize_filename

# Leading dots would hide a file, or mean another folder. The rest turns a line around, or is not valid Unicode.
_ALSO_UNSAFE = re.compile(r"^[. ]*\.|[\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe_name(text: str, max_bytes: int) -> str:
    """Return the text with as few changes as make it a valid name. Different texts may give the same name."""
    text = unicodedata.normalize("NFC", text)
    text = _ALSO_UNSAFE.sub(lambda found: "_" * len(found[0]), text)
    name = sanitize_filename(text, replacement_text="_", platform="universal", max_len=max_bytes)
    return name or "_"


def file_key(name: str) -> str:
    """Return a key that is equal for two names if any file system takes them for the same."""
    return unicodedata.normalize("NFD", name.upper().casefold())


def numbered_names(stem: str, suffix: str) -> Iterator[str]:
    """Yield `photo.jpg`, `photo-2.jpg`, `photo-3.jpg` and so on."""
    yield f"{stem}{suffix}"
    for number in count(2):
        yield f"{stem}-{number}{suffix}"
