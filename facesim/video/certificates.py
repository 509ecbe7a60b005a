"""Checking who answers at an encrypted address, before a password or a frame crosses the connection."""

import hashlib
import socket
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import certifi

from facesim.errors import InvalidInputError, VideoError
from facesim.video.addresses import Source

NO_ENCRYPTION = "It does not answer with encryption. Check the address and the port."
UNTRUSTED = "Its certificate is not signed by an authority that this machine knows, so nothing was sent to it."
CHANGED = "Its certificate is no longer the one that was trusted, so nothing was sent to it."
NOT_IN_WINDOWS_STORE = (
    "On Windows, an encrypted stream opens only if Windows itself trusts its certificate. Export the certificate from "
    "the camera, and import it under Trusted Root Certification Authorities with certmgr.msc."
)
FFMPEG_USES_THE_SYSTEMS_STORE = sys.platform == "win32"
"""PyAV's wheel for Windows uses SChannel, which ignores the file of trusted certificates that it is given."""
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Certificate:
    pem: str = field(repr=False)

    @property
    def fingerprint(self) -> str:
        """SHA-256, as browsers and cameras show it."""
        return hashlib.sha256(ssl.PEM_cert_to_DER_cert(self.pem)).digest().hex(":").upper()


def authorities() -> str:
    """Return the path of the file of certificate authorities that this machine trusts."""
    return ssl.get_default_verify_paths().cafile or certifi.where()


def unverified_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def certificate_of(source: Source) -> Certificate:
    """Return the certificate that the address presents now, whoever signed it. Nothing is sent but the handshake."""
    if not source.is_encrypted:
        raise InvalidInputError("Only an address that begins with https:// or rtsps:// has a certificate.")
    try:
        with _handshake(source, unverified_context()) as connection:
            return Certificate(ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True) or b""))
    except ssl.SSLError:
        raise VideoError(NO_ENCRYPTION) from None
    except (OSError, ValueError):
        raise VideoError("It cannot be reached. Check the address and the port, and that it is on.") from None


@contextmanager
def verifying_options(source: Source) -> Iterator[dict[str, str]]:
    """Yield the options with which FFmpeg accepts only the right certificate, also after a redirection.

    FFmpeg does not say why it refuses a certificate, so the same check is made here first, for a better message.
    """
    if source.is_encrypted and source.certificate:
        name = _name_in_the_trusted(source)
        if FFMPEG_USES_THE_SYSTEMS_STORE:
            _check_the_systems_store(source)
        with tempfile.TemporaryDirectory() as folder:
            trusted = Path(folder, "camera.pem")
            trusted.write_text(source.certificate)
            yield {"tls_verify": "1", "ca_file": str(trusted), "verifyhost": name}
        return
    if source.is_encrypted:
        try:
            with _handshake(source, ssl.create_default_context(cafile=authorities())):
                pass
        except ssl.SSLCertVerificationError:
            raise VideoError(UNTRUSTED) from None
    yield {"tls_verify": "1", "ca_file": authorities()}


def _check_the_systems_store(source: Source) -> None:
    context = ssl.create_default_context()
    context.check_hostname = False
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        with _handshake(source, context):
            pass
    except ssl.SSLCertVerificationError:
        raise VideoError(NOT_IN_WINDOWS_STORE) from None


def _name_in_the_trusted(source: Source) -> str:
    """Return a host name that the pinned certificate is valid for.

    A camera's own certificate seldom names its address, so it is checked against the name that it has.
    """
    if certificate_of(source).pem != source.certificate:
        raise VideoError(CHANGED)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=source.certificate)
    try:
        with _handshake(source, context) as connection:
            fields: dict[str, Any] = connection.getpeercert() or {}
    except ssl.SSLCertVerificationError as error:
        raise VideoError(f"Its certificate cannot be used: {error.verify_message}. Make a new one on it.") from None
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
    if not names:
        raise VideoError("Its certificate names no host. Make a new one on it.")
    return str(names[0]).replace("*", "camera")


@contextmanager
def _handshake(source: Source, context: ssl.SSLContext) -> Iterator[ssl.SSLSocket]:
    with (
        socket.create_connection(source.host_and_port, _TIMEOUT_SECONDS) as bare,
        context.wrap_socket(bare, server_hostname=source.host_and_port[0]) as connection,
    ):
        yield connection
