"""What receives a door's events on loopback: a real MQTT broker, and a webhook."""

import base64
import getpass
import json
import shutil
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from standardwebhooks import Webhook

from tests.support.loopback import ServerProcess
from tests.support.running import free_port

MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")


class Broker(ServerProcess):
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
