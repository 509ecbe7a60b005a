"""Backups in the age format, which open without facesim too. They are held in memory, and never lie on a disk open."""

import io
from typing import BinaryIO

import pyrage

from facesim.errors import InvalidInputError

MIN_LENGTH = 8
_MARKS = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE")


def check_passphrase(passphrase: str) -> None:
    if len(passphrase) < MIN_LENGTH or not passphrase.isprintable():
        raise InvalidInputError(f"A passphrase is one line of at least {MIN_LENGTH} characters.")


def encrypted(archive: bytes, passphrase: str) -> bytes:
    return bytes(pyrage.passphrase.encrypt(archive, passphrase))


def is_encrypted(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(64).startswith(_MARKS)


def decrypted(file: BinaryIO, passphrase: str | None, label: str) -> BinaryIO:
    if not passphrase:
        raise InvalidInputError(f"Cannot import {label}: it is encrypted, and needs its passphrase.")
    file.seek(0)
    try:
        return io.BytesIO(pyrage.passphrase.decrypt(file.read(), passphrase))
    except (pyrage.DecryptError, OSError, ValueError) as error:
        is_wrong = "decryption failed" in str(error).lower()
        cause = "the passphrase is wrong" if is_wrong else "it is cut off or damaged, or was not made with a passphrase"
        raise InvalidInputError(f"Cannot import {label}: {cause}.") from error
