"""Recognising a camera's RAW file. Most are TIFF files in which an image reader sees only a small preview."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

# Each with its offset: Canon's CR2, CR3 and CRW, Fujifilm, Olympus, Panasonic, Minolta and Sigma.
_SIGNATURES = (
    (8, (b"CR\x02\x00", b"crx \x00")),
    (6, (b"HEAPCCDR",)),
    (0, (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\x00", b"\x00MRM", b"FOVb")),
)
_BYTE_ORDERS = {b"II*\x00": "<", b"MM\x00*": ">"}
_SUBFILE_TYPE, _COMPRESSION, _PHOTOMETRIC, _SUB_DIRECTORIES, _DNG_VERSION = 254, 259, 262, 330, 50706
_REDUCED_IMAGE = 1
_SENSOR_DATA = {(_PHOTOMETRIC, 32803), (_PHOTOMETRIC, 34892), (_COMPRESSION, 32767), (_COMPRESSION, 65535)}
_SHORT = 3
_ENTRY_BYTES = 12


def is_raw(file: BinaryIO) -> bool:
    file.seek(0)
    start = file.read(16)
    if order := _BYTE_ORDERS.get(start[:4]):
        tags = dict(_first_directory(file, order))
        # Nikon's and Sony's files start with a preview, and keep the picture in a sub-directory.
        is_preview = _SUB_DIRECTORIES in tags and tags.get(_SUBFILE_TYPE, 0) & _REDUCED_IMAGE
        if is_preview or _DNG_VERSION in tags or _SENSOR_DATA & tags.items():
            return True
    return any(start.startswith(signatures, offset) for offset, signatures in _SIGNATURES)


def _first_directory(file: BinaryIO, order: str) -> Iterator[tuple[int, int]]:
    """Each tag with its first number. Pillow is not asked, because it cannot open a file of sensor data at all."""
    with suppress(struct.error):
        file.seek(4)
        file.seek(*struct.unpack(f"{order}I", file.read(4)))
        [entries] = struct.unpack(f"{order}H", file.read(2))
        for tag, kind, _, value in struct.iter_unpack(f"{order}HHI4s", file.read(entries * _ENTRY_BYTES)):
            yield tag, struct.unpack_from(order + ("H" if kind == _SHORT else "I"), value)[0]
