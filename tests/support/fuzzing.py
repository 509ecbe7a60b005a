"""Seeded damage to sound archives, tables and photos. A reader may raise only facesim's errors."""

import io
import random
import re
import warnings
import zipfile
from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pillow_heif

from facesim import FacesimError, Recognizer
from facesim.batch.pairs import pairs_in_table
from facesim.images.photos import load_photo
from facesim.tables.locating import UploadedPhotos
from facesim.tables.people import PeopleTable
from facesim.tables.reading import parse_table
from tests.support import faces
from tests.support.hostile import members_of, workbook_of, zipped
from tests.support.made_up import npz, units

_VALUES = (
    *(
        b"0",
        b"-1",
        b"1e999",
        b"9" * 30,
        b"NaN",
        b"null",
        b"true",
        b"[]",
        b"{}",
        b"[",
        b'""',
        b'"\\u0000"',
        b'"\\ud800"',
    ),
    *(b'"9999-12-31T23:59:59-10:00"', b'"0001-01-01T00:00:00+10:00"', b'"9999-12-31"', b'"0001-01-01"', b"0.5"),
)
_VALUE = re.compile(rb'"[^"]*"|[\w.+-]+')
_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA


def _damaged(content, chance):
    changed = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 8])):
        # Headers are where a reader believes what it is told.
        at = chance.randrange(min(len(changed), chance.choice([64, 400, 10**9])) or 1)
        values = list(_VALUE.finditer(changed[:20_000] if chance.random() < 0.3 else changed))
        match chance.randrange(7):
            case 0:
                changed[at : at + 1] = chance.randbytes(1)
            case 1:
                changed[at : at + 4] = chance.choice([b"\xff\xff\xff\xff", bytes(4), b"\x7f\xff\xff\xff"])
            case 2:
                del changed[at : at + chance.choice([1, 16, 10**9])]
            case 3:
                changed[at:at] = changed[at : at + chance.randrange(200)]
            case _ if values:
                changed[slice(*chance.choice(values).span())] = chance.choice(_VALUES)
    return bytes(changed)


def _variant(content, chance):
    """A zip is mostly damaged inside, where its checksums cannot tell."""
    if not content.startswith(b"PK"):
        return _damaged(content, chance)
    members = members_of(content)
    if chance.random() < 0.25:
        return _damaged(zipped(members, chance.choice(_METHODS)), chance)
    name = chance.choice(sorted(members))
    return zipped(members | {name: _damaged(members[name], chance)})


def _archives():
    stored = [path.read_bytes() for path in sorted((Path(__file__).parents[1] / "gallery/formats").glob("*.zip"))]
    return [*stored, npz(["Ada", "Bob"], units(2)).getvalue()]


def _import(content):
    with Recognizer(pack="sface") as recognizer:
        gallery = recognizer.gallery
        gallery.import_file(io.BytesIO(content))
        # What was let in must not break what comes after.
        assert gallery.check() == []
        recognizer.threshold()
        for person in gallery.people():
            [one.as_json() for one in (person, *gallery.photos(person.id), *gallery.visits())]
        gallery.export_file(io.BytesIO())


def _tables():
    people = [
        ["Member id", "Name", "Photo", "Last day"],
        [1001, "Zoë", "a.jpg", date(2030, 1, 2)],
        [7, "B", "b.jpg", ""],
    ]
    pairs = [["a", "b", "label"], ["a.jpg", "b.jpg", 1], ["a.jpg", "c d.png", 0]]
    texts = ["\r\n".join(",".join(map(str, row)) for row in rows) for rows in (people, pairs)]
    return [
        workbook_of(*people),
        workbook_of(*pairs),
        *(text.encode(how) for text in texts for how in ("utf-8", "utf-16")),
    ]


def _read_table(content):
    table = parse_table(content, "table")
    try:
        pairs_in_table(table, {}, None)
    finally:
        PeopleTable.of(table, {}, None, as_roster=True).members(UploadedPhotos.of([("a.jpg", b"")]))


def _photos():
    head, photos = faces.head("ada").resize((48, 64)), []
    deep = head.convert("L").convert("I;16")
    kinds = [(head, kind, {}) for kind in ("JPEG", "PNG", "WEBP", "BMP", "GIF", "PPM", "AVIF", "JPEG2000", "TIFF")]
    kinds += [(head, "JPEG", {"progressive": True}), (deep, "PNG", {}), (deep, "TIFF", {"compression": "tiff_lzw"})]
    for image, kind, options in [*kinds, (head, "PDF", {"creationDate": None, "modDate": None})]:
        image.save(file := io.BytesIO(), kind, **options)
        photos.append(file.getvalue())
    pillow_heif.from_pillow(head).save(file := io.BytesIO())
    return [*photos, file.getvalue()]


def _read_photo(content):
    pixels = load_photo(content, enough=20).pixels
    assert (pixels.dtype, pixels.shape[2], pixels.size > 0) == (np.uint8, 3, True)


READERS = {"archives": (_archives, _import), "tables": (_tables, _read_table), "photos": (_photos, _read_photo)}


def fuzz(kind, seeds):
    """How many were read and how many refused, and what went wrong with the others."""
    sound, read, ends, failures = READERS[kind][0](), READERS[kind][1], Counter(), []
    for seed in seeds:
        chance = random.Random(seed)
        content = _variant(chance.choice(sound), chance)
        try:
            with warnings.catch_warnings(action="ignore"):
                read(content)
            ends["read"] += 1
        except FacesimError:
            ends["refused"] += 1
        except Exception as error:
            failures.append(f"seed {seed}: {error!r:.300}")
    return ends, failures
