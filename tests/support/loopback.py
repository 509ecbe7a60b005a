"""Servers of any kind on loopback, and a relay that can cut the way to one."""

import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from tests.support.running import eventually, free_port


class ServerProcess:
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


def own_certificate(folder, name):
    """A self-signed one, as cameras make them: it does not name the address. Gives its file and its key's."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    words = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}".split()
    subprocess.run([*words, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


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
