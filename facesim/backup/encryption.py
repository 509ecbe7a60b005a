"""Backups in the age format (age-encryption.org/v1), which open without facesim too.

Python's age libraries choose the work factor from one short timing, refuse sound files on a busy machine, and stop
every other thread while they work. So the format's framing is done here, and the cryptography by `cryptography`.
A backup passes through in chunks, and never lies on a disk unencrypted.
"""

import base64
import hmac
import io
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, cast

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from facesim.errors import InvalidInputError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

MIN_LENGTH = 8
WORK_FACTOR = 18
"""scrypt then takes 256 MB. Each step doubles that, and the time."""
_MAX_WORK_FACTOR = 22
_VERSION = b"age-encryption.org/v1"
_ARMOR = b"-----BEGIN AGE ENCRYPTED FILE-----"
_HEADER = re.compile(
    rb"(?P<signed>age-encryption\.org/v1\n"
    rb"-> scrypt (?P<salt>[A-Za-z0-9+/]{22}) (?P<work_factor>[1-9]\d?)\n"
    rb"(?P<wrapped_key>[A-Za-z0-9+/]{43})\n"
    rb"---) (?P<mac>[A-Za-z0-9+/]{43})\n"
    rb"(?P<nonce>.{16})",
    re.DOTALL,
)
_MAX_HEADER_SIZE = 256
_CHUNK_SIZE = 64 * 1024
_TAG_SIZE = 16
_SEALED_SIZE = _CHUNK_SIZE + _TAG_SIZE
_ZERO_NONCE = bytes(12)
_DAMAGED = "it is cut off or damaged, or was not made with a passphrase"


def check_passphrase(passphrase: str) -> None:
    if len(passphrase) < MIN_LENGTH or not passphrase.isprintable():
        raise InvalidInputError(f"A passphrase is one line of at least {MIN_LENGTH} characters.")


def is_encrypted(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(64).startswith((b"age-encryption.org/", _ARMOR))


@contextmanager
def encrypting(target: BinaryIO, passphrase: str) -> Iterator[BinaryIO]:
    """Yield a file whose content goes to `target` encrypted. After an error, the result does not open."""
    file_key = secrets.token_bytes(16)
    salt = secrets.token_bytes(16)
    nonce = secrets.token_bytes(16)
    wrapped_key = _key_cipher(passphrase, salt, WORK_FACTOR).encrypt(_ZERO_NONCE, file_key, None)
    signed = b"%b\n-> scrypt %b %d\n%b\n---" % (_VERSION, _base64(salt), WORK_FACTOR, _base64(wrapped_key))
    target.write(b"%b %b\n%b" % (signed, _base64(_header_mac(file_key, signed)), nonce))
    writer = _Writer(target, _payload_cipher(file_key, nonce))
    yield cast(BinaryIO, writer)
    writer.write_last_chunk()


def decrypted(file: BinaryIO, passphrase: str | None) -> BinaryIO:
    """Return a seekable file of the content. Opening it and reading it raise `ValueError` with the cause."""
    if not passphrase:
        raise ValueError("it is encrypted, and needs its passphrase")
    file = _without_armor(file)
    header = _HEADER.match(file.read(_MAX_HEADER_SIZE))
    if header is None:
        raise ValueError(_DAMAGED)
    work_factor = int(header["work_factor"])
    if work_factor > _MAX_WORK_FACTOR:
        raise ValueError(f"its work factor is {work_factor}, and the limit is {_MAX_WORK_FACTOR}")
    key_cipher = _key_cipher(passphrase, _unbase64(header["salt"]), work_factor)
    try:
        file_key = key_cipher.decrypt(_ZERO_NONCE, _unbase64(header["wrapped_key"]), None)
    except InvalidTag as error:
        raise ValueError("the passphrase is wrong") from error
    if not hmac.compare_digest(_header_mac(file_key, header["signed"]), _unbase64(header["mac"])):
        raise ValueError(_DAMAGED)
    return io.BufferedReader(_Reader(file, header.end(), _payload_cipher(file_key, header["nonce"])))


class _Writer(io.RawIOBase):
    def __init__(self, target: BinaryIO, cipher: ChaCha20Poly1305) -> None:
        self._target = target
        self._cipher = cipher
        self._pending = bytearray()
        self._chunks_written = 0

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        self._pending += data
        # A full chunk waits for more data, because the last chunk is marked as such.
        while len(self._pending) > _CHUNK_SIZE:
            self._write_chunk(is_last=False)
        return memoryview(data).nbytes

    def write_last_chunk(self) -> None:
        self._write_chunk(is_last=True)

    def _write_chunk(self, *, is_last: bool) -> None:
        nonce = _chunk_nonce(self._chunks_written, is_last=is_last)
        self._target.write(self._cipher.encrypt(nonce, bytes(self._pending[:_CHUNK_SIZE]), None))
        del self._pending[:_CHUNK_SIZE]
        self._chunks_written += 1


class _Reader(io.RawIOBase):
    def __init__(self, source: BinaryIO, start: int, cipher: ChaCha20Poly1305) -> None:
        self._source = source
        self._start = start
        self._cipher = cipher
        sealed_size = source.seek(0, io.SEEK_END) - start
        self._last_index = max(sealed_size - 1, 0) // _SEALED_SIZE
        # This also shows that nothing was cut off.
        self._chunk_index = self._last_index
        self._chunk = self._read_chunk(self._last_index)
        self._size = self._last_index * _CHUNK_SIZE + len(self._chunk)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._position >= self._size:
            return 0
        index, offset = divmod(self._position, _CHUNK_SIZE)
        if index != self._chunk_index:
            self._chunk = self._read_chunk(index)
            self._chunk_index = index
        target = memoryview(buffer)
        data = self._chunk[offset : offset + len(target)]
        target[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _read_chunk(self, index: int) -> bytes:
        self._source.seek(self._start + index * _SEALED_SIZE)
        nonce = _chunk_nonce(index, is_last=index == self._last_index)
        try:
            return self._cipher.decrypt(nonce, self._source.read(_SEALED_SIZE), None)
        except InvalidTag as error:
            raise ValueError(_DAMAGED) from error


def _without_armor(file: BinaryIO) -> BinaryIO:
    """Return the binary form of the file. `age --armor` writes it as base64, between two marker lines."""
    file.seek(0)
    if file.read(len(_ARMOR)) == _ARMOR:
        encoded, _, _ = file.read().partition(b"-----END")
        return io.BytesIO(base64.b64decode(encoded))
    file.seek(0)
    return file


def _key_cipher(passphrase: str, salt: bytes, work_factor: int) -> ChaCha20Poly1305:
    scrypt = Scrypt(_VERSION + b"/scrypt" + salt, length=32, n=2**work_factor, r=8, p=1)
    try:
        return ChaCha20Poly1305(scrypt.derive(passphrase.encode(errors="surrogateescape")))
    except MemoryError as error:
        megabytes = 2**work_factor // 1024
        raise InvalidInputError(f"This backup's passphrase needs {megabytes} MB of free memory.") from error


def _payload_cipher(file_key: bytes, nonce: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(HKDF(SHA256(), length=32, salt=nonce, info=b"payload").derive(file_key))


def _header_mac(file_key: bytes, signed: bytes) -> bytes:
    key = HKDF(SHA256(), length=32, salt=None, info=b"header").derive(file_key)
    return hmac.digest(key, signed, "sha256")


def _chunk_nonce(index: int, *, is_last: bool) -> bytes:
    return index.to_bytes(11, "big") + bytes([is_last])


def _base64(data: bytes) -> bytes:
    return base64.b64encode(data).rstrip(b"=")


def _unbase64(text: bytes) -> bytes:
    return base64.b64decode(text + b"==")
