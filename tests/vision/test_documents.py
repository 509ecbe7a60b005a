"""Files with several pages, odd EXIF, and RAW files."""

import io
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from fastapi.testclient import TestClient
from PIL import Image

from facesim import NoFaceError, UnreadablePhotoError
from facesim.images.photos import load_photo
from facesim.server import api
from tests.support import faces
from tests.support.running import facesim
from tests.vision.test_photos import saved

# Orientation 6, and a resolution that is the text "72" in place of a fraction.
ODD_EXIF = b"Exif\0\0II*\0" + struct.pack("<IH HHII HHI4s I", 8, 2, 0x112, 3, 1, 6, 0x11A, 2, 3, b"72", 0)


def document(format, face_on, pages):
    sheets = [Image.new("RGB", (400, 24), "white")] * pages
    sheets[face_on - 1] = faces.head("ada")
    return saved(sheets[0], format, save_all=True, append_images=sheets[1:])


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_the_orientation_is_applied_whatever_the_other_tags_hold(format):
    stored = saved(faces.head("ada").rotate(90, expand=True), format, exif=ODD_EXIF)
    for photo in (stored, Image.open(io.BytesIO(stored))):
        assert np.abs(load_photo(photo).pixels[:, :, ::-1].astype(int) - faces.head("ada")).mean() < 4


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("junk", [b"not exif at all", b"Exif\0\0not exif either", b"Exif\0\0II*\0"])
def test_junk_in_place_of_exif_is_ignored(format, junk):
    assert load_photo(saved(faces.head("ada"), format, exif=junk)).pixels.shape[1::-1] == faces.head("ada").size


@pytest.mark.parametrize("tags", [[(50706, "B", 4, b"\1\4\0\0")], []], ids=["DNG", "NEF"])
def test_a_raw_file_that_starts_with_its_thumbnail_is_refused_as_raw(vision, tags):
    file, picture = io.BytesIO(), np.asarray(faces.head("ada"))
    with tifffile.TiffWriter(file) as tiff:
        tiff.write(picture[::10, ::10], subfiletype=1, subifds=1, extratags=tags)
        tiff.write(picture)
    with pytest.raises(UnreadablePhotoError, match="RAW"):
        vision.embed(file.getvalue())


@pytest.mark.parametrize(
    "start", [b"II*\0\x10\0\0\0CR\2\0", b"\0\0\0\x18ftypcrx \0\0\0\1", b"FUJIFILMCCD-RAW ", b"IIRO"]
)
def test_other_raw_files_are_refused_as_raw(start):
    with pytest.raises(UnreadablePhotoError, match="RAW"):
        load_photo(start + bytes(100))


@pytest.mark.slow
@pytest.mark.parametrize("format", ["TIFF", "PDF"])
@pytest.mark.parametrize(("face_on", "pages", "reported"), [(1, 1, None), (2, 3, 2), (10, 12, 10)])
def test_a_face_is_found_on_any_of_the_first_ten_pages(recognizer, photos, format, face_on, pages, reported):
    recognizer.enroll("Ada", photos.ada)
    [face] = recognizer.identify(document(format, face_on, pages))
    assert (face.name, face.page) == ("Ada", reported)
    assert recognizer.verify(document(format, face_on, pages), photos.ada).score > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_a_longer_document_says_how_far_it_was_read(vision, format):
    with pytest.raises(NoFaceError, match="first 10 pages"):
        vision.embed(document(format, face_on=11, pages=11))


def test_a_pdf_keeps_its_colours_when_many_threads_read_it():
    red = saved(Image.new("RGB", (4000, 4), "red"), "PDF")
    with ThreadPoolExecutor(8) as pool:
        for photo in pool.map(load_photo, [red] * 64):
            assert photo.pixels[5, 5] == pytest.approx((0, 0, 255), abs=5)


def test_a_damaged_pdf_says_so():
    with pytest.raises(UnreadablePhotoError, match="PDF is cut off or damaged"):
        load_photo(document("PDF", 1, 1)[:200])


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_annotate_draws_on_the_page_of_the_face(recognizer, photos, tmp_path, format):
    recognizer.enroll("Ada", photos.ada)
    (tmp_path / "scan").write_bytes(document(format, face_on=2, pages=3))
    [face] = facesim("identify", "scan", "--annotate", "out", "--json", cwd=tmp_path).lines[0]["faces"]
    assert face["page"] == 2
    [drawn] = recognizer.identify(tmp_path / "out" / "scan.jpg")
    assert drawn.name == "Ada"
    assert drawn.box == pytest.approx(face["box"], rel=0.2)


def test_the_api_gives_the_page_only_for_a_document(recognizer, photos):
    def face_in(photo):
        return TestClient(api.build(recognizer)).post("/api/v1/identify", files={"photo": photo}).json()["faces"][0]

    assert face_in(document("PDF", face_on=2, pages=2))["page"] == 2
    assert "page" not in face_in(photos.ada.read_bytes())
