"""Watching recordings and streams."""

import csv
import io
import json
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import InvalidInputError, VideoError
from facesim.video.addresses import Source, with_login
from tests.support import assets
from tests.support.cameras import Publisher, RtspServer
from tests.support.inside import pipeline_of
from tests.support.receivers import WebhookReceiver
from tests.support.running import FACESIM, environment, facesim, free_port
from tests.support.videos import scene, write_video


@pytest.fixture
def ada(recognizer, photos):
    recognizer.enroll("Ada", photos.ada, external_id="7")
    return recognizer


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    frames = scene((None, 3), ("ada", 1), (None, 4), ("cyd", 2), (None, 3), ("ada", 2))
    return write_video(tmp_path_factory.mktemp("videos") / "door.mkv", frames)


def told(events):
    return [(event.type, event.name or event.outcome) for event in events]


@pytest.mark.slow
def test_a_recording_gives_who_appeared_when_and_is_neither_logged_nor_sent(ada, recording, folder, tmp_path):
    ada.gallery.configure(log=True)
    options = "--gallery", folder, "--json", "--out", tmp_path / "who.csv", "--annotate", tmp_path / "named.mp4"
    with WebhookReceiver() as receiver:
        done = facesim("watch", recording, *options, **receiver.variables)
    assert [line["name"] or line["outcome"] for line in done.lines] == [
        "Ada",
        "Ada",
        "unknown",
        "unknown",
        "Ada",
        "Ada",
    ]
    assert [line["seconds"] for line in done.lines] == pytest.approx([3.2, 3.9, 8.2, 9.9, 13.2, 14.9], abs=0.35)
    assert (done.code, ada.gallery.visits(), receiver.tries, ada.receivers.status("webhook").waiting) == (0, [], [], 0)
    rows = list(csv.DictReader((tmp_path / "who.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["name"], round(float(row["arrived"]))) for row in rows] == [("Ada", 3), ("", 8), ("Ada", 13)]
    with av.open(tmp_path / "named.mp4") as written:
        frames = list(written.decode(video=0))
    drawn = np.abs(frames[290].to_ndarray(format="bgr24").astype(int) - (110, 118, 15)).max(axis=2) < 25
    assert (len(frames), frames[-1].time, drawn.sum() > 500) == (300, pytest.approx(14.95), True)


def test_a_still_empty_scene_is_hardly_searched(ada, tmp_path, monkeypatch):
    pipeline, searches = pipeline_of(ada), []
    detect = pipeline.detect_in_frame
    monkeypatch.setattr(pipeline, "detect_in_frame", lambda *given: searches.append(1) or detect(*given))
    assert list(ada.watch(write_video(tmp_path / "empty.mp4", scene((None, 25))))) == []
    assert len(searches) == 3


def test_a_change_of_resolution_and_of_the_clock_is_followed(ada):
    small, large = scene(("ada", 1), (None, 3)), [cv2.resize(one, (1280, 720)) for one in scene((None, 1), ("ada", 1))]
    joined = b"".join(write_video(io.BytesIO(), part, "mpegts").getvalue() for part in (small, large))
    events = list(ada.watch(io.BytesIO(joined)))
    assert told(events) == [("arrival", "Ada"), ("departure", "Ada")] * 2
    assert events[2].time == pytest.approx(5.2, abs=0.35)


def test_a_cut_off_file_gives_what_it_has_and_says_so(ada, recording, folder, tmp_path):
    (tmp_path / "half.mkv").write_bytes(recording.read_bytes()[: recording.stat().st_size // 2])
    done = facesim("watch", tmp_path / "half.mkv", "--gallery", folder)
    assert (done.code, "arrived  Ada" in done.out, "cut off after" in done.err) == (1, True, True)


def test_what_is_no_video_is_refused_with_its_cause(ada, recording, tmp_path):
    whole = write_video(tmp_path / "whole.mp4", scene(("ada", 1))).read_bytes()
    (tmp_path / "no index.mp4").write_bytes(whole[: len(whole) // 2])
    with av.open(tmp_path / "sound.mkv", "w") as sound:
        stream = sound.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        silence.sample_rate = 8000
        sound.mux(stream.encode(silence))
    (tmp_path / "door.mkv").write_bytes(recording.read_bytes())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile door.mkv\n")
    (tmp_path / "list.m3u8").write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:15\n#EXTINF:15,\n{recording}\n#EXT-X-ENDLIST\n"
    )
    causes = {"no index.mp4": "cut off", "sound.mkv": "no video", "list.mp4": "not a video", "list.m3u8": "not a video"}
    for name, cause in (causes | {"gone.mp4": "no such file", ".": "no such file"}).items():
        with pytest.raises(VideoError, match=cause):
            ada.watch(tmp_path / name)
    with pytest.raises(VideoError, match="no such file"):
        ada.watch(f"concat:{recording}")


@given(st.text(st.characters(exclude_categories=["C", "Z"], exclude_characters="%"), min_size=1, max_size=20))
def test_any_password_reaches_the_camera_as_typed_and_is_never_shown(password):
    source = Source.of(f"rtsp://admin:{password}@127.0.0.1:554/live?token=hush")
    parts = urlsplit(source.address)
    assert (unquote(parts.password), parts.hostname, parts.query) == (password, "127.0.0.1", "token=hush")
    assert (source.shown, repr(source).count("admin")) == ("rtsp://127.0.0.1:554/live…", 0)


def test_a_secret_after_the_host_is_not_shown_or_taken_for_the_host():
    for path in ("user=admin&pw=hush&ch=1", "hush0123456789ABC", "live/admin_hush;1", "admin/hush/live", "hush"):
        assert "hush" not in Source.of(f"rtsp://127.0.0.1/{path}").shown
    assert Source.of("rtsp://u:p@127.0.0.1/admin/hush/live").shown == "rtsp://127.0.0.1/…"
    for rest in ("/video.cgi?user=admin&pwd=my@hush", "/admin/my@hush/live", ":554/admin/my@hush/live"):
        with pytest.raises(InvalidInputError, match="%40"):
            Source.of(f"http://127.0.0.1{rest}")
    with pytest.raises(InvalidInputError, match="%40"):
        Source.of("rtsp://localhost:554/admin/my@hush/live")
    assert with_login("rtsp://admin@127.0.0.1/", "", "hush") == "rtsp://admin:hush@127.0.0.1/"


@pytest.mark.slow
@pytest.mark.peers
def test_a_stream_that_cannot_be_opened_says_why_without_its_password(ada, folder, tmp_path):
    with RtspServer(tmp_path) as server, Publisher(server):
        causes = {
            server.address(password="wr0ng"): "refused the user name or the password",
            server.address("elsewhere"): "no stream at that path",
            f"rtsp://viewer:wr0ng@127.0.0.1:{free_port()}/door": "refused the connection",
        }
        for address, cause in causes.items():
            done = facesim("watch", address, "--gallery", folder, "--verbose")
            assert (done.code, cause in done.err, re.search("wr0ng|s3cret", done.err)) == (2, True, None), done.err


@pytest.mark.slow
@pytest.mark.peers
def test_a_stream_is_watched_until_ctrl_c(ada, folder, tmp_path):
    with RtspServer(tmp_path) as server, Publisher(server) as camera:
        camera.show("ada")
        words = [*FACESIM, "watch", server.address(), "--json", "--gallery", folder, "--out", tmp_path / "who.csv"]
        # A shell that runs the tests in the background has them ignore Ctrl-C, and a child would inherit that.
        words = ["env", "--default-signal=INT", *words]
        with subprocess.Popen(words, env=environment(), stdout=subprocess.PIPE, text=True) as watching:
            arrival = json.loads(watching.stdout.readline())
            watching.send_signal(signal.SIGINT)
            departure = json.loads(watching.stdout.readline())
    assert (arrival["name"], arrival["camera"]) == ("Ada", f"rtsp://127.0.0.1:{server.port}/door")
    assert abs(datetime.fromisoformat(arrival["time"]) - datetime.now(UTC)) < timedelta(minutes=1)
    assert (departure["type"], watching.returncode, "Ada" in (tmp_path / "who.csv").read_text()) == (
        "departure",
        0,
        True,
    )


def test_an_http_camera_is_watched_and_a_playlist_cannot_reach_the_servers_files(ada, recording):
    jpeg = assets.jpeg(scene(("ada", 1))[0])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            is_playlist = self.path.endswith("m3u8")
            self.send_header(
                "Content-Type", "application/x-mpegurl" if is_playlist else "multipart/x-mixed-replace;boundary=b"
            )
            self.end_headers()
            if is_playlist:
                self.wfile.write(
                    f"#EXTM3U\n#EXT-X-TARGETDURATION:15\n#EXTINF:15,\nfile://{recording}\n#EXT-X-ENDLIST\n".encode()
                )
            with suppress(OSError):
                while not is_playlist:
                    self.wfile.write(
                        b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
                    )
                    time.sleep(0.05)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with ada.watch(f"http://127.0.0.1:{server.server_port}/video") as watch:
            assert (watch.is_recording, next(iter(watch)).name) == (False, "Ada")
        with pytest.raises(VideoError):
            ada.watch(f"http://127.0.0.1:{server.server_port}/list.m3u8")
        server.shutdown()


def test_a_photo_is_not_taken_for_a_video_without_faces(recognizer, photos):
    upload = io.BytesIO(photos.ada.read_bytes())
    with pytest.raises(VideoError, match="It is a single picture"), recognizer.watch(upload) as watch:
        list(watch)


# Exit handlers run in reverse, so this one sees what the interpreter would go on to shut down under.
LEAVES_A_STREAM_OPEN = """
import atexit, sys, threading
atexit.register(lambda: print(*(thread.name for thread in threading.enumerate())))
from facesim import Recognizer
events = iter(Recognizer(sys.argv[1]).watch(sys.argv[2]))
print(next(events).name)
"""


@pytest.mark.slow
@pytest.mark.peers
def test_no_thread_still_reads_a_stream_when_its_program_ends(ada, folder, tmp_path):
    with RtspServer(tmp_path) as server, Publisher(server) as camera:
        camera.show("ada")
        words = [sys.executable, "-c", LEAVES_A_STREAM_OPEN, folder, server.address()]
        done = subprocess.run(words, env=environment(), stdout=subprocess.PIPE, text=True, check=True)
    name, threads = done.stdout.splitlines()
    assert (name, {"facesim-feed", "facesim-demuxer"} & set(threads.split())) == ("Ada", set())
