"""Downloading from a model's publisher, and saying why that failed."""

import hashlib
import io
import logging
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import requests
from urllib3 import Retry

from facesim.errors import ModelError
from facesim.packs.catalog import ModelFile

Progress = Callable[[str, int, int], None]
_CONNECT_AND_READ_SECONDS = (3, 30)
_RETRY = Retry(total=2, backoff_factor=1)
_MAX_DOWNLOAD = 10**9
_CUT_OFF = requests.exceptions.ChunkedEncodingError | requests.exceptions.SSLError
_STATUSES = {
    401: "asks for a sign-in (401)",
    403: "refused it (403), or a firewall on the way did",
    404: "no longer has it at that address (404)",
    407: "lies behind a proxy that asks for a password (407)",
}

logger = logging.getLogger(__name__)


class _DownloadError(Exception):
    def __init__(self, cause: str, *, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


def download(files: Sequence[ModelFile], progress: Progress | None) -> list[bytes]:
    """Return the checked contents of files that share their addresses: one file, or several members of one zip."""
    causes = []
    for url in files[0].urls:
        try:
            return _with_retries(url, files, progress)
        except _DownloadError as error:
            causes.append(f"{urlsplit(url).hostname} {error}")
    cause = "; ".join(dict.fromkeys(causes)) or "it has no publisher's address"
    raise ModelError(f"Could not download {files[0].name}: {cause}.")


def published_in(content: bytes, files: Iterable[ModelFile]) -> dict[ModelFile, bytes]:
    """Return the files that `content` is, or that it holds as a zip. Each is recognised by its checksum."""
    by_checksum = {checksum: file for file in files for checksum in file.checksums}
    if content.startswith(b"PK\x03\x04"):
        candidates = _zip_members(content, {file.name for file in by_checksum.values()})
    else:
        candidates = [content]
    found = {}
    for candidate in candidates:
        checksum = hashlib.sha256(candidate).hexdigest()
        if checksum in by_checksum:
            found[by_checksum[checksum]] = candidate
    return found


def _zip_members(content: bytes, names: set[str]) -> list[bytes]:
    """Return the contents of the zip's members that have these file names, in whichever folder."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {PurePosixPath(member.filename).name: member for member in archive.infolist()}
            wanted = [members[name] for name in names & members.keys()]
            return [archive.read(member) for member in wanted if member.file_size < _MAX_DOWNLOAD]
    except Exception:  # A damaged zip raises nearly anything, and then holds no published file.
        return []


def _with_retries(url: str, files: Sequence[ModelFile], progress: Progress | None) -> list[bytes]:
    """Retry by hand, because a `Retry` that is mounted on a session misses a transfer that breaks off midway."""
    retry = _RETRY
    while True:
        try:
            return _attempt(url, files, progress)
        except _DownloadError as error:
            logger.info("The download from %s failed: it %s", url, error)
            if not (error.may_pass and retry.total):
                raise
            retry = retry.increment(error=error)
            retry.sleep()


def _attempt(url: str, files: Sequence[ModelFile], progress: Progress | None) -> list[bytes]:
    logger.info("Downloading %s", url)
    received = io.BytesIO()
    try:
        with requests.get(url, stream=True, timeout=_CONNECT_AND_READ_SECONDS) as response:
            status = response.status_code
            if status != 200:
                cause = _STATUSES.get(status, f"answered with the status {status}")
                raise _DownloadError(cause, may_pass=status in (408, 429) or status >= 500)
            content_length = response.headers.get("content-length", "")
            for piece in response.iter_content(1 << 16):
                received.write(piece)
                if received.tell() > _MAX_DOWNLOAD:
                    break
                if progress:
                    progress(
                        PurePosixPath(url).name,
                        received.tell(),
                        int(content_length) if content_length.isdecimal() else 0,
                    )
    except (OSError, ValueError) as error:
        raise _explained(error, url) from None
    found = published_in(received.getvalue(), files)
    if found.keys() >= set(files):
        return [found[file] for file in files]
    if "text/html" in response.headers.get("content-type", ""):
        raise _DownloadError("gave a web page in its place, perhaps a network's sign-in or a firewall's notice")
    raise _DownloadError("sent a file that does not have the publisher's checksum", may_pass=not content_length)


def _explained(error: Exception, url: str) -> _DownloadError:
    """Put a network error in plain words. The library's message is not quoted, as it may hold a proxy's password."""
    proxy = requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url)) or ""
    if isinstance(error, requests.exceptions.InvalidSchema) and proxy.startswith("socks"):
        return _DownloadError("lies behind a SOCKS proxy, which needs `pip install pysocks`")
    if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
        return _DownloadError(
            "has a certificate that is not trusted. If your company inspects HTTPS, set REQUESTS_CA_BUNDLE to its "
            "certificate's file"
        )
    if isinstance(error, requests.exceptions.ProxyError) or proxy.startswith("socks"):
        return _DownloadError(
            _STATUSES[407] if "407 " in str(error) else "cannot be reached through the proxy that is set"
        )
    if isinstance(error, requests.exceptions.ReadTimeout) or "Read timed out" in str(error):
        return _DownloadError(f"sent nothing for {_CONNECT_AND_READ_SECONDS[1]} seconds", may_pass=True)
    if isinstance(error, _CUT_OFF) or "Connection aborted" in str(error):
        return _DownloadError("broke off the transfer", may_pass=True)
    return _DownloadError("cannot be reached")
