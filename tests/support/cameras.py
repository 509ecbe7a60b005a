"""Cameras on loopback: a real RTSP server with a camera that sends to it, and an MJPEG camera."""

import json
import os
import shutil
import ssl
import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av

from tests.support.loopback import ServerProcess
from tests.support.running import eventually, free_port
from tests.support.videos import EMPTY, RATE, add_h264, scene

MEDIAMTX = shutil.which(os.environ.get("MEDIAMTX", "mediamtx"))
PASSWORD = "s3cret@#!"


class RtspServer(ServerProcess):
    def __init__(self, folder, certificate=None, transport="tcp"):
        """With a certificate, it also serves rtsps."""
        super().__init__(folder)
        self.transport = transport
        self._certificate, self.tls_port = certificate, free_port()

    def command(self):
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": [self.transport],
            "rtpAddress": f"127.0.0.1:{self.port // 2 * 2}",
            "rtcpAddress": f"127.0.0.1:{self.port // 2 * 2 + 1}",
            "readTimeout": "60s",
            "authInternalUsers": users,
            "paths": {"all_others": {}},
        }
        if self._certificate:
            settings |= dict(zip(("rtspServerCert", "rtspServerKey"), map(str, self._certificate), strict=True))
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.tls_port}"}
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        return [MEDIAMTX, "mediamtx.yml"]

    def address(self, path="door", password=PASSWORD):
        return f"rtsp://viewer:{password}@127.0.0.1:{self.port}/{path}"


class Publisher:
    """A camera that sends to the RTSP server in real time, and shows whom it is told to."""

    def __init__(self, server, path="door", resize=lambda frame: frame):
        self._url, self.resize = f"rtsp://127.0.0.1:{server.port}/{path}", resize
        self._frames, self._stopping, self.is_frozen = [EMPTY], threading.Event(), False
        self.is_sending, self._options = False, {"rtsp_transport": server.transport}
        self._thread = threading.Thread(target=self._keep_sending, daemon=True)

    def __enter__(self):
        self._thread.start()
        eventually(lambda: self.is_sending)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def show(self, name):
        self._frames = scene((name, 2))

    def _keep_sending(self):
        while not self._stopping.wait(0.1):
            with suppress(av.FFmpegError, OSError), av.open(self._url, "w", "rtsp", self._options) as out:
                self._send(out)
            self.is_sending = False

    def _send(self, out):
        stream, start = add_h264(out, self.resize(EMPTY)), time.monotonic()
        for number in count():
            if self._stopping.wait(max(start + number / RATE - time.monotonic(), 0)):
                return
            frame = av.VideoFrame.from_ndarray(self.resize(self._frames[number % len(self._frames)]), "bgr24")
            if frame.width != stream.width:
                return
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            if not self.is_frozen:
                out.mux(stream.encode(frame))
                self.is_sending = True


class HttpCamera:
    """Streams `jpeg` as MJPEG, over TLS if it is given a certificate, and keeps the logins that it was sent."""

    def __init__(self, jpeg, certificate=None):
        self.jpeg, self.logins, self._stopping, camera = jpeg, [], threading.Event(), self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if not self.headers["authorization"]:
                    self.send_response(401)
                    self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                    return self.end_headers()
                camera.logins.append(self.headers["authorization"])
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=b")
                self.end_headers()
                certificate = camera.certificate
                with suppress(OSError):
                    while not camera._stopping.wait(0.05) and certificate == camera.certificate:
                        head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(
                            jpeg := camera.jpeg
                        )
                        self.wfile.write(head + jpeg + b"\r\n")
                return None

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            def finish_request(self, request, address):
                with suppress(OSError):
                    if camera.certificate:
                        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                        context.load_cert_chain(*camera.certificate)
                        request = context.wrap_socket(request, server_side=True)
                    with request:
                        super().finish_request(request, address)

        self.certificate, self._server = certificate, Server(("127.0.0.1", 0), Handler)
        self.address = f"{'https' if certificate else 'http'}://admin:hush@127.0.0.1:{self._server.server_port}/video"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()
