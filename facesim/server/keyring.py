"""Who a token, a key or a cookie stands for. The gallery is asked often enough to notice a revocation in a second."""

import asyncio
import hashlib
import hmac
import math
import secrets
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import itsdangerous
from starlette.requests import HTTPConnection

from facesim.access.keys import PREFIX, Credentials, digest_of
from facesim.errors import GalleryError
from facesim.recognizer import Recognizer
from facesim.roles import KIOSK_TOKEN, TOKEN, WITHOUT_A_KEY, Caller
from facesim.server.access import Access

FREE_GUESSES = 3
MAX_DELAY_SECONDS = 4.0
_FIRST_DELAY_SECONDS = 0.25
_FORGET_AFTER_SECONDS = 600
_MAX_ADDRESSES = 10_000
COOKIE = "facesim"
FRESH_SECONDS = 0.5
# A tablet on a wall should not have to sign in every month. Browsers keep no cookie past 400 days.
_SESSION_ON_A_WALL = timedelta(days=400)
_SESSION_AT_A_DESK = timedelta(days=30)
_HOLDERS = {"owner": TOKEN, "kiosk": KIOSK_TOKEN}
_LABEL_LENGTH = 16


class Guesses:
    """A count of each address's wrong keys, by which further guesses are delayed more and more."""

    def __init__(self) -> None:
        self._wrong: dict[str, tuple[int, float]] = {}
        """For each address, the number of wrong guesses and the time of the last. The latest address comes last."""

    async def slow_down(self, connection: HTTPConnection) -> None:
        address = connection.client.host if connection.client else ""
        now = time.monotonic()
        count, last_guess_at = self._wrong.pop(address, (0, now))
        if now - last_guess_at >= _FORGET_AFTER_SECONDS:
            count = 0
        count += 1
        self._wrong[address] = count, now
        if len(self._wrong) > _MAX_ADDRESSES:
            oldest_address = next(iter(self._wrong))
            del self._wrong[oldest_address]
        if count > FREE_GUESSES:
            doublings = min(count - FREE_GUESSES - 1, 30)
            await asyncio.sleep(min(_FIRST_DELAY_SECONDS * 2**doublings, MAX_DELAY_SECONDS))


class _Signer(itsdangerous.Signer):
    """A signer that writes hex. Base64 has several spellings, by which a signed-out cookie would work again."""

    default_key_derivation = "none"
    default_digest_method = staticmethod(hashlib.sha256)

    def get_signature(self, value: str | bytes) -> bytes:
        signature = self.algorithm.get_signature(self.derive_key(), itsdangerous.want_bytes(value))
        return signature.hex().encode()

    def verify_signature(self, value: str | bytes, sig: str | bytes) -> bool:
        return hmac.compare_digest(itsdangerous.want_bytes(sig), self.get_signature(value))


class Keyring:
    """The lookup from a token, a key or a cookie to its caller.

    A cookie is signed and not stored, so signing in needs no write, and holds on every machine.
    """

    def __init__(self, access: Access, recognizer: Recognizer) -> None:
        self._access = access
        self._recognizer = recognizer
        self._guesses = Guesses()
        self._known = Credentials({}, set())
        self._known_since = -math.inf
        self._reader = ThreadPoolExecutor(1, "facesim-keys")
        self._reading: asyncio.Future[None] | None = None

    async def caller_of(self, connection: HTTPConnection, *, is_first_check: bool = True) -> Caller | None:
        """Return who is calling, or None if the connection has no valid credentials.

        Raises:
            GalleryError: The gallery is needed to tell, and does not answer.
        """
        secret = _secret_in(connection)
        cookie = connection.cookies.get(COOKIE, "")
        if secret:
            caller = await self._holder_of(secret)
            if caller:
                return caller
        # A revoked key must not open more than it did before, so it is refused also where none is needed.
        is_invalid_key = secret.startswith(PREFIX)
        if cookie and not is_invalid_key:
            caller = await self._signed_in_as(cookie)
            if caller:
                return caller
        if self._access.is_open and not is_invalid_key and (not cookie or cookie.startswith("owner.")):
            return WITHOUT_A_KEY
        if secret and is_first_check:
            await self._guesses.slow_down(connection)
        return None

    async def sign_in(self, connection: HTTPConnection, secret: str) -> tuple[Caller, str, timedelta] | None:
        """Return the caller, their cookie and its lifetime, or None if the secret is wrong."""
        caller = await self._holder_of(secret)
        if caller is None:
            await self._guesses.slow_down(connection)
            return None
        label, signer = next((label, signer) for label, signer, holder in self._signers() if holder == caller)
        lifetime = _SESSION_AT_A_DESK if caller.has("desk") else _SESSION_ON_A_WALL
        expires_at = round(time.time() + lifetime.total_seconds())
        session = f"{label}.{secrets.token_hex(16)}.{expires_at}"
        return caller, signer.sign(session).decode(), lifetime

    async def sign_out(self, cookie: str) -> None:
        if cookie and await self._signed_in_as(cookie):
            until = datetime.now(UTC) + _SESSION_ON_A_WALL
            await asyncio.to_thread(self._recognizer.keys.end_session, digest_of(cookie), until)
            await self._refresh(0)

    async def _holder_of(self, secret: str) -> Caller | None:
        for role, token in self._access.tokens.items():
            if _equal(secret, token):
                return _HOLDERS[role]
        if not secret.startswith(PREFIX):
            return None
        digest = digest_of(secret)
        # An unknown key is looked up afresh, so that one that was made a moment ago works at once.
        await self._refresh(FRESH_SECONDS if digest in self._known.keys else 0)
        key = self._known.keys.get(digest)
        return key.caller if key else None

    async def _signed_in_as(self, cookie: str) -> Caller | None:
        is_of_a_key = cookie.partition(".")[0] not in _HOLDERS
        is_of_an_unknown_key = is_of_a_key and self._signer_of(cookie) is None
        try:
            await self._refresh(0 if is_of_an_unknown_key else FRESH_SECONDS)
        except GalleryError:
            # The owner must still get the pages, which say what is wrong with the gallery.
            if is_of_a_key:
                raise
        if digest_of(cookie) in self._known.ended_sessions:
            return None
        return self._signer_of(cookie)

    def _signer_of(self, cookie: str) -> Caller | None:
        for label, signer, holder in self._signers():
            if cookie.startswith(f"{label}.") and signer.validate(cookie):
                expires_at = int(cookie.split(".")[-2])
                return holder if expires_at > time.time() else None
        return None

    def _signers(self) -> Iterator[tuple[str, _Signer, Caller]]:
        """Yield each label that a cookie may begin with, its signer, and the caller that it stands for."""
        for role, token in self._access.tokens.items():
            yield role, _Signer(token.encode(errors="replace")), _HOLDERS[role]
        # The owner's token is part of the secret, so that a copy of the database is not enough to forge a cookie.
        for digest, key in self._known.keys.items():
            secret = f"{digest} {self._access.tokens.get('owner', '')}".encode(errors="replace")
            yield digest[:_LABEL_LENGTH], _Signer(secret), key.caller

    async def _refresh(self, max_age_seconds: float) -> None:
        """Read the credentials again if they are older than this. Concurrent requests share one read."""
        needed_since = time.monotonic() - max_age_seconds
        while self._known_since < needed_since:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.get_running_loop().run_in_executor(self._reader, self._read)
                # Every waiting client may have hung up, and asyncio would then log an exception as never retrieved.
                self._reading.add_done_callback(lambda reading: reading.exception())
            await asyncio.shield(self._reading)

    def _read(self) -> None:
        began = time.monotonic()
        # The time is set last, so that the event loop never takes the old credentials for fresh ones.
        self._known = self._recognizer.keys.credentials()
        self._known_since = began


def _secret_in(connection: HTTPConnection) -> str:
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return secret.strip()
    # CompreFace's clients have a header of their own.
    return connection.headers.get("x-api-key", "").strip()


def _equal(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))
