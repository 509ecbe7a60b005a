"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

from tests.support.running import free_port

PROGRAMS = os.environ.get("POSTGRES_BIN")
LACKING = "POSTGRES_BIN does not name the bin folder of a PostgreSQL with pgvector"
PASSWORD = "open-sesame"
# PostgreSQL refuses to run as root.
_USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


class Server:
    def __init__(self, folder):
        self._folder, self._port, self._numbers = folder, free_port(), count()
        if _USER:
            shutil.chown(folder, _USER)
        self._run("initdb", "--username", "facesim", "--auth", "trust", "--encoding", "UTF8", "--locale", "C")

    def start(self):
        settings = f"-p {self._port} -k {self._folder} -h 127.0.0.1 -c shared_buffers=512MB"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "--options", settings)

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    @contextmanager
    def frozen(self):
        """Its processes are stopped, and its connections stay open."""
        main = psutil.Process(int((self._folder / "data" / "postmaster.pid").read_text().split()[0]))
        main.suspend()
        processes = [main, *main.children()]
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def new_database(self, *options):
        name = f"gallery{next(self._numbers)}"
        self._run("createdb", "--host", "127.0.0.1", "--port", self._port, "--username", "facesim", *options, name)
        return f"postgresql://facesim:{PASSWORD}@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        subprocess.run(
            [Path(PROGRAMS) / program, *map(str, arguments)],
            cwd=self._folder,
            env={"PGDATA": str(self._folder / "data"), "PGCTLTIMEOUT": "300"},
            user=_USER,
            stdout=subprocess.DEVNULL,
            check=True,
        )


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()
