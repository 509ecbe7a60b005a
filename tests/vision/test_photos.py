import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facesim import NoFaceError, UnreadablePhotoError
from facesim.images.photos import load_photo
from facesim.tables.folders import photo_files

pillow_heif.register_heif_opener()  # To write the test photos. facesim reads HEIC without it.

_UNDO_ORIENTATION = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


@pytest.fixture
def likeness(vision, photos):
    return lambda photo: float(vision.embed(photo) @ vision.embed(photos.ada))


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        *(("RGB", format) for format in ("PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF")),
        *(("CMYK", "JPEG"), ("CMYK", "TIFF"), ("L", "JPEG"), ("P", "PNG"), ("RGBA", "PNG"), ("LA", "PNG")),
    ],
)
def test_every_format_matches_its_original(likeness, photos, mode, format):
    assert likeness(saved(Image.open(photos.ada).convert(mode), format)) > 0.75


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("colours", [cv2.IMREAD_GRAYSCALE, cv2.IMREAD_COLOR])
def test_sixteen_bits_are_not_clipped(likeness, photos, suffix, colours):
    deep = cv2.imread(str(photos.ada), colours).astype(np.uint16) * 257
    assert likeness(cv2.imencode(suffix, deep)[1].tobytes()) > 0.8


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", _UNDO_ORIENTATION)
def test_every_exif_orientation_comes_out_upright(photos, orientation, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = saved(Image.open(photos.ada).transpose(_UNDO_ORIENTATION[orientation]), format, exif=exif)
    assert np.abs(load_photo(stored).pixels.astype(int) - load_photo(photos.ada).pixels).mean() < 4


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_photo_without_a_tag_matches(likeness, photos, degrees):
    assert likeness(Image.open(photos.ada).rotate(degrees, expand=True)) > 0.9


def test_fifty_megapixels_match_and_the_box_is_in_their_pixels(vision, likeness, photos):
    small = Image.open(photos.ada)
    large = saved(small.resize((small.width * 24, small.height * 24)), "JPEG")
    assert likeness(large) > 0.9
    assert np.array(vision.portrait(large).box) / 24 == pytest.approx(vision.portrait(small).box, abs=10)


def test_a_path_bytes_an_image_and_an_array_are_the_same_photo(likeness, photos):
    for form in (str(photos.ada), photos.ada.read_bytes(), Image.open(photos.ada), cv2.imread(str(photos.ada))):
        assert likeness(form) > 0.99


def test_each_unusable_input_names_its_cause(vision, photos, tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 16_000, 16_000, 8, 2, 0, 0, 0)
    huge = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    for photo, cause in [
        (tmp_path / "gone.jpg", "gone.jpg: no such file"),
        (tmp_path, "not a file"),
        (b"", "empty"),
        (b"name,photo", "not an image"),
        (photos.ada.read_bytes()[:3000], "cut off"),
        (huge, "250 megapixels"),
        (None, "None"),
        (np.zeros((9, 9, 3)), "uint8"),
    ]:
        with pytest.raises(UnreadablePhotoError, match=cause):
            vision.embed(photo)


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 5000, 3), (3000, 2), (240, 320, 4)])
def test_odd_shapes_simply_have_no_face(vision, shape):
    with pytest.raises(NoFaceError):
        vision.embed(np.zeros(shape, np.uint8))


@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_decodes_or_is_called_unreadable(format, place, noise):
    content = saved(Image.linear_gradient("L"), format)
    try:
        assert load_photo(content[:place] + noise + content[place + len(noise) :], max_pixels=10**6).pixels.ndim == 3
    except UnreadablePhotoError as error:
        assert "\n" not in str(error)


def test_folders_give_their_photos_without_litter_or_loops(photos, tmp_path):
    wanted = ["A.JPG", "b/Zoë 李.png", "b/no extension"]
    (tmp_path / "b").mkdir()
    for name in [*wanted, "._A.JPG", ".DS_Store", "Thumbs.db"]:
        (tmp_path / name).write_bytes(photos.ada.read_bytes())
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert photo_files([tmp_path]) == [tmp_path / name for name in wanted]
