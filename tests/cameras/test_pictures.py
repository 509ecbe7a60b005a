"""The pictures that real cameras and recorders make."""

import io
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.bitstream import BitStreamFilterContext
from PIL import Image

from facesim import InvalidInputError, Recognizer, VideoError
from facesim.video.addresses import Source
from facesim.video.sources import open_video
from tests.support import assets, faces
from tests.support.running import facesim
from tests.support.videos import add_h264, scene, write_video

CLIPS = assets.CASES / "video"


@pytest.fixture(scope="module")
def twenty():
    recognizer = Recognizer()
    for photo in sorted((assets.CASES / "people").glob("*/*")):
        recognizer.enroll(photo.parent.name, photo)
    return recognizer


@pytest.fixture
def ada(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    return recognizer


def names(events):
    return list(dict.fromkeys(event.name for event in events if event.name))


def first_picture(file, **options):
    video = open_video(Source.of(file), **options)
    pixels = next(iter(video.frames())).pixels()
    video.close()
    return pixels


def room_with(size, *heads):
    """Each head is a name, its place, its scale and its roll."""
    room = Image.new("RGB", size, "gray")
    for name, place, scale, roll in heads:
        head = faces.head(name).convert("RGBA")
        head = head.resize([round(side * scale) for side in head.size], Image.Resampling.LANCZOS)
        head = head.rotate(roll, Image.Resampling.BICUBIC, expand=True)
        room.paste(head, place, head)
    return np.ascontiguousarray(np.asarray(room)[:, :, ::-1])


@pytest.mark.shared
@pytest.mark.parametrize(
    ("clip", "at_least"),
    [("4k", 10), ("interlaced", 19), ("squeezed-flagged", 20), ("squeezed-unflagged", 20), ("ceiling", 18)],
)
def test_the_people_of_a_difficult_clip_are_named_in_their_order(twenty, clip, at_least):
    named = names(twenty.watch(CLIPS / f"{clip}.mp4"))
    assert (len(named) >= at_least, named) == (True, sorted(named))


@pytest.mark.parametrize(("size", "scale", "roll"), [((3840, 2160), 0.35, 0), ((1280, 1280), 0.5, 130)])
def test_a_small_or_turned_face_is_found_where_it_moves_and_kept_when_it_rests(ada, size, scale, roll):
    with ada.live() as session:
        session.process(room_with(size), 0)
        frame = room_with(size, ("ada", (900, 700), scale, roll))
        seen = [[face.name for face in session.process(frame, 1 + step / 2)] for step in range(8)]
    assert seen[2:] == [["Ada"]] * 6


@pytest.mark.parametrize(
    ("size", "flag", "aspect", "shown"),
    [
        ((320, 480), 2, None, (640, 480)),
        ((960, 1080), 1, None, (1920, 1080)),
        ((352, 480), 1, None, (640, 480)),
        ((704, 288), 1, None, (704, 528)),
        ((320, 480), 1, 4 / 3, (640, 480)),
        ((960, 1080), 1, 8 / 9, (960, 1080)),
        ((720, 1280), 1, None, (720, 1280)),
    ],
)
def test_a_squeezed_picture_is_stretched(tmp_path, size, flag, aspect, shown):
    with av.open(path := tmp_path / "squeezed.mp4", "w") as container:
        stream = add_h264(container, frame := room_with(size))
        stream.codec_context.sample_aspect_ratio = Fraction(flag)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")), *stream.encode()])
    assert first_picture(path, aspect=aspect).shape[1::-1] == shown


def test_an_aspect_that_is_given_names_the_face_and_shapes_the_annotation(ada, folder, tmp_path):
    write_video(tmp_path / "thin.mp4", [cv2.resize(frame, (214, 480)) for frame in scene(("ada", 1))])
    words = "watch", tmp_path / "thin.mp4", "--gallery", folder
    assert "Ada" in facesim(*words, "--aspect", "4:3", "--annotate", tmp_path / "named.mp4").out
    assert first_picture(tmp_path / "named.mp4").shape[:2] == (480, 640)
    for aspect in ("wide", "16:0", "100:1", "nan", ""):
        with pytest.raises(InvalidInputError, match="16:9"):
            ada.watch(tmp_path / "thin.mp4", aspect=aspect)


def test_an_interlaced_picture_has_no_comb(tmp_path):
    woven = room_with((704, 576), ("ada", (100, 100), 1, 0))
    woven[1::2] = room_with((704, 576), ("ada", (130, 100), 1, 0))[1::2]
    pixels = first_picture(write_video(tmp_path / "woven.mp4", [woven] * 2, x264opts="tff=1", preset="fast"))
    assert pixels.shape == woven.shape
    assert np.abs(np.diff(pixels.astype(int), axis=0)).mean() < np.abs(np.diff(woven.astype(int), axis=0)).mean() / 4


def test_a_guessed_rate_is_said_to_be_one(ada, folder, tmp_path):
    (tmp_path / "bare.mjpeg").write_bytes(b"".join(map(assets.jpeg, scene(("ada", 1)))))
    timed = write_video(tmp_path / "timed.h264", scene(("ada", 1)), "h264")
    for file in [tmp_path / "bare.mjpeg", *CLIPS.glob("no-timing.h265")]:
        done = facesim("watch", file, "--gallery", folder)
        assert (done.code, "times are a guess" in done.err) == (0, True)
    with ada.watch(timed) as watch:
        assert (watch.notice, list(watch)[-1].time) == (None, pytest.approx(0.85, abs=0.15))


def test_a_title_in_latin_1_is_no_obstacle(ada):
    with av.open(file := io.BytesIO(), "w", "matroska", metadata_encoding="latin-1") as container:
        container.metadata["title"] = "Entrée"
        stream = add_h264(container, (frames := scene(("ada", 1)))[0])
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
    assert b"Entr\xe9e" in file.getvalue()
    assert names(ada.watch(io.BytesIO(file.getvalue()))) == ["Ada"]


@pytest.mark.parametrize(
    "tags", ["matrix_coefficients=3", "matrix_coefficients=10", "transfer_characteristics=9", "colour_primaries=0"]
)
def test_a_picture_with_unusual_tags_for_its_colours_is_read(ada, tmp_path, tags):
    with av.open(write_video(tmp_path / "plain.h264", scene(("ada", 1)), "h264")) as plain:
        tagging = BitStreamFilterContext(f"h264_metadata={tags}", plain.streams.video[0])
        tagged = b"".join(bytes(one) for packet in plain.demux() if packet.size for one in tagging.filter(packet))
    assert names(ada.watch(io.BytesIO(tagged))) == ["Ada"]


def test_ycgco_gives_the_true_colours(tmp_path):
    blue, green, red = 40, 120, 200
    planes = [red / 4 + green / 2 + blue / 4, 128 + green / 2 - red / 4 - blue / 4, 128 + red / 2 - blue / 2]
    with av.open(path := tmp_path / "ycgco.mp4", "w") as container:
        stream = add_h264(container, room_with((64, 64)), x264opts="colormatrix=YCgCo:fullrange=on")
        stream.pix_fmt = "yuv444p"
        picture = np.tile(np.array(planes, np.uint8)[:, None, None], (1, 64, 64))
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture, "yuv444p")), *stream.encode()])
    assert first_picture(path)[32, 32].tolist() == pytest.approx([blue, green, red], abs=3)


@pytest.mark.parametrize("size", [(60000, 1), (1, 60000), (1, 1), (33, 17)])
def test_a_video_of_any_size_can_be_annotated(ada, tmp_path, size):
    frames = [Image.new("L", size, shade) for shade in (0, 200)]
    frames[0].save(tmp_path / "odd.gif", save_all=True, append_images=frames[1:], duration=500)
    assert list(ada.watch(tmp_path / "odd.gif", annotate=tmp_path / "named.mp4")) == []
    assert 2 <= max(first_picture(tmp_path / "named.mp4").shape[:2]) <= 8192


def test_no_face_counts_in_an_ignored_area(ada, photos):
    ada.enroll("Bob", photos.bob)
    ada.cameras.add("Hall", "browser", liveness=False)
    frame = room_with((1280, 720), ("ada", (100, 200), 1, 0), ("bob", (900, 200), 1, 0))
    with ada.live(camera="Hall") as session:
        for areas, seen in (([(1, 0, 0.6, 1)], {"Ada"}), ([], {"Ada", "Bob"}), ([(0, 0, 0.5, 1)], {"Bob"})):
            ada.cameras.edit("Hall", ignore=areas)
            assert [{face.name for face in session.process(frame)} for _ in range(14)][-1] == seen


def test_on_macos_a_camera_that_does_not_open_is_blamed_on_the_permission(ada, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(VideoError, match="facesim watch 97"):
        patch.setattr(sys, "platform", "darwin")
        open_video(Source.of(97))
