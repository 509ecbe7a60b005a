"""What a user may give as a source of video, and how it is shown without its password."""

import os
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

from facesim.errors import InvalidInputError

BROWSER = "browser"
"""The source of a camera whose frames come from a kiosk or a tab that carries its name."""
MAX_STRETCH = 4
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_ADDRESS = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]+)://(?:(?P<login>.*)@)?(?P<host>[^/?#]*)(?P<rest>.*)", re.I | re.S)
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:(?P<port>[0-9]{1,5}))?", re.IGNORECASE)
# Some cameras take a password or a token in the path or the query. So a path is shown only if it is one short word,
# and the password is known to be elsewhere.
_PLAIN_PATH = re.compile(r"/[\w.-]{0,15}(?=\?|$)")
# If the text before the last @ matches this, it is a host with a path or a query, and not a login.
_NOT_A_LOGIN = re.compile(r"[^:]*/.*|[\d.]+:\d+/.*|[\w.-]+:\d+/.*=.*", re.S)
# `name:123/text@word` is ambiguous. It counts as a login only if what follows the @ is clearly a host, not a bare word.
_HOST_AND_PATH_OR_LOGIN = re.compile(r"[\w.-]+:\d+/.*@[\w-]+", re.S)
_PLAIN_WORD = re.compile(r"/([a-z]{1,8}\d{0,3}(\.[a-z]{3,5})?)?")
_MAX_LENGTH = 2000
_MAX_PORT = 65535


@dataclass(frozen=True)
class Source:
    kind: Literal["file", "stream", "local"]
    address: str = field(repr=False)
    """A path, a stream's address with any password, or a local camera's number."""
    shown: str
    certificate: str | None = field(default=None, repr=False)
    """A pinned certificate, in PEM. The address may then present no other."""

    @property
    def is_encrypted(self) -> bool:
        return self.kind == "stream" and self.address.startswith(("https:", "rtsps:"))

    @property
    def is_http(self) -> bool:
        return self.kind == "stream" and self.address.startswith("http")

    @property
    def host_and_port(self) -> tuple[str, int]:
        parts = urlsplit(self.address)
        return parts.hostname or "", parts.port or _PORTS[parts.scheme]

    @property
    def may_hold_a_secret(self) -> bool:
        """Whether the address has a login, or a path other than a plain word like `stream1`.

        Some cameras take a password in the path or the query.
        """
        parts = _ADDRESS.fullmatch(self.address)
        if not parts:
            return False
        return bool(parts["login"]) or not _PLAIN_WORD.fullmatch(parts["rest"] or "/")

    @classmethod
    def of(cls, given: str | int | os.PathLike[str]) -> "Source":
        if isinstance(given, os.PathLike):
            return cls("file", os.fspath(given), os.fspath(given))
        text = str(given).strip()
        if re.fullmatch(r"[0-9]{1,3}", text):
            return cls("local", text, text)
        parts = _ADDRESS.fullmatch(text.strip("\"'"))
        if parts:
            return cls._stream(parts)
        if re.search(r":.*@", text) and not os.path.isfile(text):  # noqa: PTH113 - it never raises
            raise InvalidInputError("That is no file, and an address begins with rtsp:// or http://.")
        return cls("file", str(given), str(given))

    @classmethod
    def _stream(cls, parts: re.Match[str]) -> "Source":
        """Check and normalise a stream's address. No message quotes it: a typo may put its password anywhere."""
        scheme = parts["scheme"].lower()
        host = parts["host"]
        rest = parts["rest"]
        if scheme not in _PORTS:
            schemes = ", ".join(f"{known}://" for known in _PORTS)
            raise InvalidInputError(f"A stream's address begins with {schemes}.")
        address = _HOST.fullmatch(host)
        if (
            not address
            or int(address["port"] or 0) > _MAX_PORT
            or len(parts[0]) > _MAX_LENGTH
            or not parts[0].isprintable()
        ):
            raise InvalidInputError("The address should look like rtsp://USER:PASSWORD@HOST:PORT/PATH.")
        is_ambiguous = _HOST_AND_PATH_OR_LOGIN.fullmatch(f"{parts['login']}@{host}")
        if is_ambiguous or _NOT_A_LOGIN.fullmatch(parts["login"] or ""):
            raise InvalidInputError("Write an @ that comes after the host as %40, and a / in a password as %2F.")
        if scheme.startswith("http") and "?" in rest:
            # HTTP would drop everything from a # on, and in a camera's query a # can only be part of a password.
            rest = rest.replace("#", "%23")
        user, _, password = (parts["login"] or "").partition(":")
        # People paste passwords with @, # or / as they are, so everything up to the last @ is taken for the login.
        login = f"{quote(unquote(user), '')}:{quote(unquote(password), '')}@" if parts["login"] else ""
        shown_path = _shown_path(rest, has_password=bool(password))
        return cls("stream", f"{scheme}://{login}{host}{rest}", f"{scheme}://{host}{shown_path}")


def _shown_path(rest: str, *, has_password: bool) -> str:
    """Return what may be shown of an address's path and query, with an ellipsis for anything that is hidden."""
    plain_path = _PLAIN_PATH.match(rest) if has_password else None
    if plain_path:
        shown = plain_path[0]
    elif rest.startswith("/"):
        shown = "/"
    else:
        shown = ""
    return shown if shown == rest else f"{shown}…"


def with_login(address: str, user: str, password: str) -> str:
    """Return the address with this user and password in it, for a form that asks for the three separately."""
    parts = _ADDRESS.fullmatch(address.strip())
    if not (parts and (user or password)):
        return address
    current_user, _, current_password = (parts["login"] or "").partition(":")
    login = f"{quote(user, '') or current_user}:{quote(password, '') or current_password}"
    return f"{parts['scheme']}://{login}@{parts['host']}{parts['rest']}"


def aspect_of(text: str | None) -> float | None:
    """Return the width over the height, from a ratio such as `16:9`. None leaves it to the video."""
    if text is None:
        return None
    text = str(text).strip().lower()
    if text == "auto":
        return None
    parts = re.fullmatch(r"([0-9]{1,5}(?:[.,][0-9]+)?)(?: *[:/x] *([0-9]{1,5}))?", text)
    if parts:
        width = float(parts[1].replace(",", "."))
        height = int(parts[2] or 1)
        if height and 1 / MAX_STRETCH <= width / height <= MAX_STRETCH:
            return width / height
    raise InvalidInputError(
        f"An aspect is `auto`, or a width and a height such as 16:9, from 1:4 to 4:1, not {text!r}."
    )
