"""HTTP requests to cameras and receivers, with a deadline for the response's headers.

The timeout of `requests` starts again with every byte that comes, so by itself it cannot stop a slow sender.
"""

import socket
import threading
from contextlib import suppress
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection


class _Connection(HTTPConnection):
    def getresponse(self) -> urllib3.HTTPResponse:  # type: ignore[override]
        """Read the response's headers, with the read timeout applied to all of them together."""
        is_late = threading.Event()
        sock = self.sock

        def hang_up() -> None:
            is_late.set()
            with suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)

        timer = threading.Timer(self.timeout, hang_up)  # type: ignore[arg-type]
        timer.daemon = True
        timer.start()
        try:
            return super().getresponse()
        finally:
            timer.cancel()
            if is_late.is_set():
                raise TimeoutError


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _TlsConnection


class _Adapter(HTTPAdapter):
    def __init__(self, fingerprint: str | None) -> None:
        self._fingerprint = fingerprint
        super().__init__()

    def init_poolmanager(self, *sizes: Any, **options: Any) -> None:
        super().init_poolmanager(*sizes, **options, assert_fingerprint=self._fingerprint)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}


def new_session(fingerprint: str | None = None) -> requests.Session:
    """Return a new session. With a `fingerprint`, it accepts only that certificate."""
    session = requests.Session()
    adapter = _Adapter(fingerprint)
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    return session
