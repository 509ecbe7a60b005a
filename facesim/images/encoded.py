"""Photos that come as text: base64, or a `data:` URL."""

import base64
import re

from facesim.errors import UnreadablePhotoError

# No path is this long and made of base64's letters alone. The smallest photo of a face is longer.
_BARE_BASE64 = re.compile(r"[A-Za-z0-9+/_=\s-]{1000,}")
_DATA_URL = re.compile(r"\s*data:[\w/+.;= -]{0,200},", re.IGNORECASE)


def is_encoded(text: str) -> bool:
    """Return whether the text is a photo, and not the path of one."""
    return bool(_DATA_URL.match(text) or _BARE_BASE64.fullmatch(text))


def decoded(text: str) -> bytes:
    """Decode base64 in either alphabet, with or without padding, line breaks and the head of a `data:` URL."""
    if re.match(r"https?://", text, re.IGNORECASE):
        raise UnreadablePhotoError("facesim does not fetch a photo from an address. Send the photo itself.")
    head = _DATA_URL.match(text)
    content = text[head.end() :] if head else text
    try:
        return base64.urlsafe_b64decode(content + "==")
    except ValueError:
        raise UnreadablePhotoError("Cannot read the photo: it is not valid base64.") from None
