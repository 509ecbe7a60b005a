"""The real programs around a door, all on loopback: an RTSP server, an MQTT broker and a webhook's receiver."""

import base64
import getpass
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av
import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from standardwebhooks import Webhook

from tests.support.running import eventually, free_port
from tests.support.videos import EMPTY, RATE, add_h264, scene

MEDIAMTX = shutil.which(os.environ.get("MEDIAMTX", "mediamtx"))
MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
PASSWORD = "s3cret@#!"


class _Server:
    """It can be killed, and started again on the same port."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=subprocess.DEVNULL)

        def listens():
            assert self.process.poll() is None
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        eventually(listens)
        assert {one.laddr.ip for one in psutil.Process(self.process.pid).net_connections()} == {"127.0.0.1"}

    def kill(self):
        self.process.kill()
        self.process.wait()


class RtspServer(_Server):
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


class Broker(_Server):
    def __init__(self, folder, writable="#"):
        super().__init__(folder)
        self.writable = writable

    def command(self):
        (self.folder / "acl").write_text(f"topic read #\ntopic write {self.writable}\n")
        # As root it would go on as another user, who cannot read the folder.
        settings = f"listener {self.port} 127.0.0.1", "allow_anonymous true", "log_dest none", "acl_file acl"
        (self.folder / "mosquitto.conf").write_text("\n".join([*settings, f"user {getpass.getuser()}\n"]))
        return [MOSQUITTO, "-c", "mosquitto.conf"]

    @property
    def url(self):
        return f"mqtt://127.0.0.1:{self.port}"


class Listener:
    """Hears everything on a broker, for as long as that runs."""

    def __init__(self, broker):
        self.messages, subscribed = [], threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self.client.on_message = lambda client, data, message: self.messages.append(message)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", broker.port)
        self.client.subscribe("#", 1)
        self.client.loop_start()
        assert subscribed.wait(10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    @property
    def events(self):
        return [json.loads(one.payload) for one in list(self.messages) if one.topic.endswith(("/event", "/test"))]

    def latest(self):
        return {one.topic: one.payload for one in list(self.messages)}


class WebhookReceiver:
    """Keeps the events that it acknowledged. `answer` gives each request's status, 0 to hang up, or None to hang."""

    SECRET = f"whsec_{base64.b64encode(b'a secret of thirty-two bytes....').decode()}"

    def __init__(self):
        self.port, self.events, self.tries, self.answer = free_port(), [], [], lambda event: 200
        self.headers, self.drips = {}, lambda event: False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def variables(self):
        return {"FACESIM_WEBHOOK_URL": f"http://127.0.0.1:{self.port}/hook", "FACESIM_WEBHOOK_SECRET": self.SECRET}

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                event = Webhook(receiver.SECRET).verify(body, dict(self.headers))
                receiver.tries.append(self.headers["webhook-id"])
                if (status := receiver.answer(event)) is None:
                    time.sleep(8)
                    return
                if not status:
                    return
                if status == 200:
                    receiver.events.append(event | {"received": time.time()})
                self.send_response(status)
                for name, value in receiver.headers.items():
                    self.send_header(name, value)
                self.flush_headers()
                with suppress(OSError):
                    while receiver.drips(event):
                        self.wfile.write(b"x")
                        time.sleep(0.1)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def kill(self):
        self._server.shutdown()
        self._server.server_close()


def arrivals(events):
    """The names, in order. A receiver may get an event twice, and knows that by its id."""
    return list({one["event_id"]: one["name"] for one in list(events) if one["type"] == "arrival"}.values())


def own_certificate(folder, name):
    """A self-signed one, as cameras make them: it does not name the address. Gives its file and its key's."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    words = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}".split()
    subprocess.run([*words, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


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


class Relay:
    """Passes connections on to a port. It can drop the client's side, and leave the server to believe in its own."""

    def __init__(self, port):
        self._listener, self._target, self.pairs = socket.create_server(("127.0.0.1", 0)), port, []
        self.port, self.admits = self._listener.getsockname()[1], lambda first_bytes: True

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in [self._listener, *(end for pair in self.pairs for end in pair)]:
            with suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                threading.Thread(target=self._connect, args=(client,), daemon=True).start()

    def _connect(self, client):
        with suppress(OSError), client:
            if self.admits(client.recv(64, socket.MSG_PEEK)):
                self.pairs.append(pair := (client, socket.create_connection(("127.0.0.1", self._target))))
                threading.Thread(target=self._pass_on, args=pair[::-1], daemon=True).start()
                self._pass_on(*pair, keeps_it_open=True)

    @staticmethod
    def _pass_on(source, sink, keeps_it_open=False):
        with suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)
            if not keeps_it_open:
                sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def serving(answer):
    """An HTTP server that calls `answer` with the handler of each GET. Gives its host and port."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            with suppress(OSError):
                answer(self)

        def reply(self, status, body=None, **headers):
            """Without a body, the answer lasts as long as the connection."""
            self.send_response(status)
            for name, value in (headers | ({} if body is None else {"Content_Length": len(body)})).items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body or b"")
            self.close_connection = body is None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def running(work):
    """`work` gets an event that is set at the end of the block, as the app's threads do."""
    stopping = threading.Event()
    thread = threading.Thread(target=work, args=(stopping,))
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
