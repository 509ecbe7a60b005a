"""Files that are small to send and dear to read, and the damaging of sound ones."""

import io
import struct
import zipfile
import zlib
from functools import cache

import openpyxl


@cache
def blank_png(width, height, *, in_colour=False):
    """It is written without ever being in memory."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    row, packer, step = bytes(1 + (3 * width if in_colour else -(-width // 8))), zlib.compressobj(1), 1 + height // 500
    pieces = [packer.compress(row * min(step, height - top)) for top in range(0, height, step)]
    header = struct.pack(">IIBBBBB", width, height, *((8, 2) if in_colour else (1, 0)), 0, 0, 0)
    content = b"".join(pieces) + packer.flush()
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", content) + chunk(b"IEND", b"")


def members_of(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as source:
        return {name: source.read(name) for name in source.namelist()}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as target:
        for name, content in members.items():
            target.writestr(name, content)
    return file.getvalue()


def workbook_of(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def workbook_with_a_row_of(cells, padding=b""):
    members, sheet = members_of(workbook_of(["a", "b"])), "xl/worksheets/sheet1.xml"
    members[sheet] = members[sheet].replace(b"</row>", b"<c/>" * cells + b"</row>")
    return zipped(members | {"padding": padding})
