"""What a user may give as a source of video, and how it is shown without its password."""

import os
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote, unquote

from facesim.errors import InvalidInputError

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_ADDRESS = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]+)://(?:(?P<login>.*)@)?(?P<host>[^/?#]*)(?P<rest>.*)", re.I | re.S)
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d{1,5})?", re.IGNORECASE)
# Some cameras take the password in the path or the query.
_SECRET_PART = re.compile(r"\?.*|(pass(w(or)?d)?|pwd|token|key|auth)=.*", re.IGNORECASE)
_LONGEST = 2000


@dataclass(frozen=True)
class Source:
    kind: Literal["file", "stream", "local"]
    address: str = field(repr=False)
    """A path, a stream's address with any password, or a local camera's number."""
    shown: str

    @classmethod
    def of(cls, given: str | int | os.PathLike[str]) -> "Source":
        if isinstance(given, os.PathLike):
            return cls("file", os.fspath(given), os.fspath(given))
        text = str(given).strip()
        if re.fullmatch(r"[0-9]{1,3}", text):
            return cls("local", text, text)
        if parts := _ADDRESS.fullmatch(text.strip("\"'")):
            return cls._stream(parts)
        if re.search(r":.*@", text) and not os.path.isfile(text):  # noqa: PTH113 - it never raises
            raise InvalidInputError("That is no file, and an address begins with rtsp:// or http://.")
        return cls("file", str(given), str(given))

    @classmethod
    def _stream(cls, parts: re.Match[str]) -> "Source":
        """No message quotes the address, because a mistyped one may have its password anywhere."""
        scheme, host, rest = parts["scheme"].lower(), parts["host"], parts["rest"]
        if scheme not in _SCHEMES:
            raise InvalidInputError(f"A stream's address begins with {', '.join(f'{one}://' for one in _SCHEMES)}.")
        if not _HOST.fullmatch(host) or len(parts[0]) > _LONGEST or not parts[0].isprintable():
            raise InvalidInputError("The address should look like rtsp://USER:PASSWORD@HOST:PORT/PATH.")
        user, _, password = (parts["login"] or "").partition(":")
        # People paste passwords with @, # or / as they are, so everything up to the last @ is taken for the login.
        login = f"{quote(unquote(user), '')}:{quote(unquote(password), '')}@" if parts["login"] else ""
        return cls("stream", f"{scheme}://{login}{host}{rest}", f"{scheme}://{host}{_SECRET_PART.sub('…', rest)}")


def with_login(address: str, user: str, password: str) -> str:
    """For a form that asks for the three apart."""
    login = f"://{quote(user, '')}:{quote(password, '')}@"
    parts = _ADDRESS.fullmatch(address.strip())
    return f"{parts['scheme']}{login}{parts['host']}{parts['rest']}" if parts and (user or password) else address
