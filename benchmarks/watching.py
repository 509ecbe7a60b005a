"""Recordings and cameras: against OpenCV, the time to an announcement, the cost of a camera, and memory."""

import io
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from benchmarks.measuring import command, megabytes, seconds_of, table
from benchmarks.peers import opencv_models
from benchmarks.publishing import publish
from benchmarks.with_opencv import OpenCv
from facesim import Recognizer
from tests.support import assets
from tests.support.cameras import Publisher, RtspServer
from tests.support.receivers import WebhookReceiver
from tests.support.running import eventually, running_app
from tests.support.videos import scene, write_video

RATE, SECONDS = 25, 40
# When she is in view, and for how long. Together that is a fifth of the recording.
APPEARANCES = {3.1: 1, 9.32: 1, 15.0: 3, 24.56: 1, 32.2: 2}
AS_A_CAMERA_ENCODES = {"preset": "veryfast", "g": "50", "crf": "23"}


def room_frames(seconds: int, *, is_still: bool) -> Iterator[np.ndarray]:
    """A room at 1080p with a sensor's noise. Unless it is still, a box is carried through it all the time."""
    walk = assets.frames("walk.mkv")
    room = cv2.resize(np.hstack([walk[0][:, :200], walk[0][:, 440:]]), (1920, 1080))
    noise = [np.random.default_rng(seed).integers(0, 5, room.shape, np.uint8) for seed in range(7)]
    for number in range(seconds * RATE):
        frame = room.copy()
        if not is_still:
            frame[800:1000, (left := 7 * number % 1700) : left + 200] = 60, 110, 160
            for place, (start, length) in enumerate(APPEARANCES.items()):
                if 0 <= (step := number - round(start * RATE)) < length * RATE:
                    frame[60:780, 200 * place : 200 * place + 960] = cv2.resize(walk[step], (960, 720))
        yield cv2.add(frame, noise[number % 7])


def _with_opencv(path: Path, work: Callable[[np.ndarray], object]) -> None:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (frame := capture.read()[1]) is not None:
        work(frame)


def _recordings(recognizer: Recognizer, busy: Path, peer: OpenCv) -> None:
    arrivals = [event.time for event in recognizer.watch(busy) if event.type == "arrival" and event.name]
    found = sum(any(start <= time <= start + length for time in arrivals) for start, length in APPEARANCES.items())
    seconds = {
        "OpenCV, on every frame": seconds_of(_with_opencv, busy, peer.embed),
        "OpenCV, on every frame reduced to 640 pixels": seconds_of(
            _with_opencv, busy, lambda frame: peer.embed(cv2.resize(frame, (640, 360)))
        ),
        "`facesim watch`, the whole command": command("watch", busy, "--gallery", recognizer.gallery.place).seconds,
    }
    table(
        [f"{SECONDS} s of 1080p", "Seconds"],
        ([title, f"{own:.1f}"] for title, own in seconds.items()),
        published_as="recording",
    )
    print(f"She is named in {found} of her {len(APPEARANCES)} appearances.\n")


def _replay(path: Path, url: str, stopping: threading.Event) -> None:
    """Send a file's packets in real time, again and again, which costs far less than encoding them."""
    with av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as out:
        number, start, stream = 0, time.monotonic(), None
        while True:
            with av.open(path) as video:
                stream = stream or out.add_stream_from_template(video.streams.video[0])
                for packet in filter(lambda packet: packet.size, video.demux(video=0)):
                    if stopping.wait(max(start + number / RATE - time.monotonic(), 0)):
                        return
                    packet.pts = packet.dts = round(number / RATE / packet.time_base)
                    packet.stream, number = stream, number + 1
                    out.mux(packet)


def _cameras_that_two_cores_hold(recognizer: Recognizer, server: RtspServer, path: Path, cameras: int) -> str:
    stopping, names = threading.Event(), [f"camera {number}" for number in range(cameras)]
    sender = threading.Thread(target=_replay, args=(path, f"rtsp://127.0.0.1:{server.port}/hall", stopping))
    sender.start()
    for name in names:
        recognizer.cameras.add(name, server.address("hall"))
    with running_app(recognizer.gallery.place) as app:
        eventually(lambda: {camera.state for camera in recognizer.cameras.all()} == {"up"})
        time.sleep(4)
        cores = psutil.Process(app.process.pid).cpu_percent(20) / 100
        slowest = min(camera.frame_rate or 0 for camera in recognizer.cameras.all())
    stopping.set()
    sender.join()
    for name in names:
        recognizer.cameras.remove(name)
    return f"{cameras} cameras take {cores:.2f} cores, and the slowest gets {slowest:.0f} frames a second."


def _announcements(recognizer: Recognizer, server: RtspServer) -> str:
    # The made-up visitor is a photo that moves, which the liveness check refuses.
    recognizer.cameras.add("Door", server.address(), liveness=False)
    with (
        WebhookReceiver() as hook,
        Publisher(server) as camera,
        running_app(recognizer.gallery.place, **hook.variables),
    ):
        eventually(lambda: recognizer.cameras.get("Door").state == "up")
        delays = []
        for visit in range(10):
            time.sleep(0.5 + visit * 0.037)
            camera.show("ada")
            shown = time.time()
            delays.append(eventually(lambda visit=visit: hook.events[2 * visit :])[0]["received"] - shown)
            camera.show(None)
            eventually(lambda visit=visit: hook.events[2 * visit + 1 :])
    recognizer.cameras.remove("Door")
    return f"From a face to the webhook takes {statistics.median(delays):.2f} s, and {max(delays):.2f} s at most."


def _reconnections(recognizer: Recognizer, server: RtspServer) -> None:
    for number in range(10):
        recognizer.cameras.add(f"camera {number}", server.address())
    sizes = []
    with running_app(recognizer.gallery.place) as app:
        for _ in range(23):
            with Publisher(server, resize=lambda frame: cv2.resize(frame, (320, 240))) as camera:
                camera.show("ada")
                eventually(lambda: {camera.state for camera in recognizer.cameras.all()} == {"up"})
                sizes.append(megabytes(app.process.pid))
            eventually(lambda: {camera.state for camera in recognizer.cameras.all()} == {"down"})
    print(
        f"Over 200 reconnections of ten cameras, the app holds {', '.join(f'{size:.0f}' for size in sizes[2::5])} MB."
    )


def _many_frames(recognizer: Recognizer, scratch: Path) -> None:
    frames = (cv2.resize(frame, (320, 240)) for frame in scene(("ada", 4), (None, 17), ("cyd", 4), (None, 25)))
    (scratch / "long.ts").write_bytes(write_video(io.BytesIO(), frames, "mpegts").getvalue() * 102)
    sizes = [megabytes(os.getpid()) for event in recognizer.watch(scratch / "long.ts") if event.name and event.since]
    assert len(sizes) == 102
    print(f"Over 100,000 frames, the process holds {', '.join(f'{size:.0f}' for size in sizes[1::25])} MB.")


def run(scratch: Path) -> None:
    peer = OpenCv(*opencv_models(scratch))
    busy = write_video(scratch / "busy.mp4", room_frames(SECONDS, is_still=False), rate=RATE, **AS_A_CAMERA_ENCODES)
    still = write_video(scratch / "still.mp4", room_frames(20, is_still=True), rate=RATE, **AS_A_CAMERA_ENCODES)
    print(f"The busy recording has {8e-6 * busy.stat().st_size / SECONDS:.1f} Mbit/s.\n")
    with Recognizer(scratch / "gallery") as recognizer, RtspServer(scratch) as server:
        recognizer.enroll("Walker", assets.frames("book.mkv")[0])
        recognizer.enroll("Ada", scene(("ada", 1))[0])
        _recordings(recognizer, busy, peer)
        publish(
            "cameras",
            f"Still: {_cameras_that_two_cores_hold(recognizer, server, still, 12)}",
            f"Busy: {_cameras_that_two_cores_hold(recognizer, server, busy, 8)}",
            _announcements(recognizer, server),
        )
        _reconnections(recognizer, server)
        _many_frames(recognizer, scratch)
