import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from skimage import data

from facesim.vision import pipeline
from facesim.vision.detection import YuNet, scans
from facesim.vision.detection.finder import FaceFinder
from tests.support import assets, faces


@pytest.mark.parametrize("canvas", [None, (4000, 3000), (4000, 4000)])
def test_all_six_faces_of_the_group_are_found(vision, tmp_path, canvas):
    group = Image.open(assets.GROUP_PHOTO)
    photo = Image.new("RGB", canvas or group.size, "gray")
    photo.paste(group, (2500, 300) if canvas else (0, 0))
    photo.save(tmp_path / "group.jpg", quality=95)
    found, originals = vision.all_portraits(tmp_path / "group.jpg"), vision.all_portraits(group)
    assert len(found) == 6
    assert all(max(face.vector @ other.vector for other in found) > 0.85 for face in originals)


@pytest.mark.parametrize("zoom", [0.2, 0.35, 0.5, 0.7, 1, 2])
def test_a_face_is_found_once_wherever_the_seams_of_the_tiles_cross_it(vision, photos, zoom):
    head = ImageOps.scale(Image.open(photos.ada), zoom)
    (across, _), (down, _) = scans._cores(2048)[1], scans._cores(1408)[1]
    for offset in range(-60, 61, 20):
        photo = Image.new("RGB", (2048, 1400), "gray")
        photo.paste(head, (across + offset - head.width // 2, down - offset - head.height // 2))
        assert len(vision.all_portraits(photo)) == 1


@pytest.mark.parametrize("zoom", [0.4, 1, 8])
def test_a_face_that_fills_the_frame_is_found(vision, photos, zoom):
    whole = vision.portrait(photos.ada)
    assert vision.embed(ImageOps.scale(Image.open(photos.ada).crop(whole.box), zoom)) @ whole.vector > 0.6


def head_of_size(vision, name, size):
    """A head whose face is `size` pixels large."""
    left, top, right, bottom = vision.portrait(faces.head(name)).box
    return ImageOps.scale(faces.head(name), size / ((right - left) * (bottom - top)) ** 0.5)


# Cyd's eyes are shut, and the detector needs her at 48 pixels even when she is alone.
@pytest.mark.parametrize(
    ("name", "size", "small"),
    [("bob", (4096, 3072), 36), ("ada", (4096, 3072), 36), ("bob", (6000, 4000), 60), ("cyd", (4096, 3072), 48)],
)
def test_a_small_face_is_found_beside_a_large_one_in_a_large_jpeg(vision, tmp_path, name, size, small):
    photo = Image.new("RGB", size, "gray")
    photo.paste(head_of_size(vision, "ada", 800), (300, 600))
    photo.paste(head_of_size(vision, name, small), (3211, 1507))
    photo.save(tmp_path / "both.jpg", quality=92)
    _, found = vision.all_portraits(tmp_path / "both.jpg")
    assert found.vector @ vision.embed(faces.head(name)) > 0.6
    assert found.box[:2] == pytest.approx((3211, 1507), abs=small)


@pytest.mark.parametrize(("width", "height", "size"), [(14_000, 2500, 70), (1080, 20_000, 100), (40_000, 600, 100)])
def test_every_face_of_a_panorama_is_found(vision, tmp_path, width, height, size):
    photo = Image.new("RGB", (width, height), "gray")
    for place, name in enumerate(faces.NAMES * 2):
        photo.paste(head_of_size(vision, name, size), ((width - 300) * place // 5, (height - 300) * place // 5))
    photo.save(tmp_path / "long.jpg", quality=92)
    assert len(vision.all_portraits(tmp_path / "long.jpg")) == 6


@pytest.fixture
def scanned(monkeypatch):
    """How many pixels the detector was given, each time."""
    seen, detect = [], YuNet.__call__

    def counting(detector, image, *floor):
        seen.append(image.shape[0] * image.shape[1])
        return detect(detector, image, *floor)

    monkeypatch.setattr(YuNet, "__call__", counting)
    return seen


def test_an_upright_portrait_and_a_steady_face_cost_few_detector_pixels(vision, scanned):
    vision.embed(faces.head("bob"))
    assert 0 < sum(scanned) <= 3 * 128**2
    scanned.clear()
    live, frame = vision.live(), faces.clip("bob", frames=1)[0]
    for number in range(10):
        live.process(frame, number / 100)
    assert sum(scanned) <= 640 * 480 + 11 * 128**2


def backdrop(kind, size):
    return (
        Image.fromarray(data.brick()).convert("RGB").resize(size) if kind == "brick" else Image.new("RGB", size, kind)
    )


@pytest.mark.parametrize("kind", ["gray", "brick"])
@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080), (2016, 1512)])
def test_beside_a_large_face_a_small_one_is_found_for_less_than_the_whole_finest_scan(vision, scanned, size, kind):
    small, large = head_of_size(vision, "bob", 20), head_of_size(vision, "ada", size[0] // 6)
    for left, top in np.random.default_rng(0).integers((size[0] // 2, 0), np.subtract(size, 50), (5, 2)).tolist():
        photo = backdrop(kind, size)
        photo.paste(large, (50, 100))
        photo.paste(small, (left, top))
        scanned.clear()
        _, found = vision.all_portraits(photo)
        assert found.box[:2] == pytest.approx((left, top), abs=20)
        # With that scan, the search takes over 1.5 times the photo's pixels.
        assert sum(scanned) < 1.2 * size[0] * size[1]


@pytest.mark.parametrize("large_faces", [0, 1])
def test_a_crowd_gets_the_whole_finest_scan(vision, scanned, large_faces):
    photo, small = backdrop("brick", (1280, 720)), head_of_size(vision, "bob", 20)
    for place in range(12):
        photo.paste(small, (500 + 61 * place, 50 + 47 * place))
    if large_faces:
        photo.paste(head_of_size(vision, "ada", 200), (0, 100))
    scanned.clear()
    assert len(vision.all_portraits(photo)) == 12 + large_faces
    assert sum(size > 600 * 380 for size in scanned) >= 3


def test_the_main_face_is_the_large_central_one(vision, photos):
    photo = Image.new("RGB", (900, 500), "gray")
    photo.paste(ImageOps.scale(Image.open(photos.bob), 0.6), (0, 0))
    photo.paste(Image.open(photos.ada), (320, 90))
    main = vision.portrait(photo)
    assert main.vector @ vision.embed(photos.ada) > 0.9
    assert main.stands_out
    assert not vision.portrait(assets.GROUP_PHOTO).stands_out


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: ImageOps.scale(image, 0.2), "too small"),
        (lambda image: image.filter(ImageFilter.GaussianBlur(6)), "blurred"),
        (lambda image: ImageEnhance.Brightness(image).enhance(0.18), "too dark"),
    ],
)
def test_a_poor_face_says_how_to_retake_it(vision, photos, spoil, reason):
    assert vision.portrait(photos.ada).problem is None
    assert reason in vision.portrait(spoil(Image.open(photos.ada))).problem


@pytest.mark.slow
@pytest.mark.shared
def test_the_quality_gate_accepts_orl_and_a_frontal_video(vision):
    ordinary = [*assets.ORL.rglob("*.pgm"), *assets.frames("book.mkv")[::5]]
    assert np.mean([portrait.problem is None for portrait in vision.portrait_many(ordinary)]) > 0.98


@pytest.mark.shared
def test_liveness_tells_the_sample_photos_apart_and_passes_video(vision):
    def live(photo):
        return vision.identify(photo, liveness=True)[0].live

    assert [live(assets.DATA / "liveness" / f"image_{name}.jpg") for name in ("T1", "F1", "F2")] == [True, False, False]
    for clip in ("book.mkv", "walk.mkv"):
        assert np.mean([live(frame) for frame in assets.frames(clip)[::3]]) >= 0.95


@pytest.mark.parametrize(("size", "decodings"), [(880, 1), (400, 1), (250, 2)])
def test_a_phones_photo_is_searched_once_and_decoded_again_only_for_a_small_face(
    vision, tmp_path, monkeypatch, size, decodings
):
    photo, loads, searches = Image.new("RGB", (4032, 3024), "gray"), [], []
    photo.paste(head_of_size(vision, "bob", size), (900, 700))
    photo.save(tmp_path / "phone.jpg")
    expected, load, search = vision.embed(faces.head("bob")), pipeline.load_photo, FaceFinder.in_photo
    monkeypatch.setattr(pipeline, "load_photo", lambda *given, **options: loads.append(1) or load(*given, **options))
    monkeypatch.setattr(FaceFinder, "in_photo", lambda *given: searches.append(1) or search(*given))
    assert vision.embed(tmp_path / "phone.jpg") @ expected > 0.9
    assert (len(loads), len(searches)) == (decodings, 1)
