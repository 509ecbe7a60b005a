"""The other ways to get facesim running."""

import os
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import PureWindowsPath

import cv2
import psutil
import pytest
from playwright.sync_api import expect

from facesim import InvalidInputError
from facesim.database.sqlite_files import uri_of
from facesim.server import listen
from scripts.check_system import OLDEST_MACOS, OLDEST_PYTHON, SYSTEMS, obstacle
from tests.support import assets
from tests.support.browser import browsing, visit
from tests.support.running import environment, facesim_process, running_app

UV = sys.executable, "-m", "uv", "--quiet"


OUTSIDE_PROGRAM = """
import io

import numpy as np

import facesim
from facesim import AlignedCrop, Face, FacesimError, Recognizer, Rgb, WithBoxes


def names(recognizer: Recognizer, photo: bytes) -> list[str | None]:
    faces: list[Face] = recognizer.identify(io.BytesIO(photo), top=1)
    for portrait in recognizer.all_portraits(WithBoxes(Rgb(np.zeros((9, 9, 3), np.uint8)), [(0, 0, 5, 5)])):
        faces += recognizer.identify(portrait) + recognizer.identify(portrait.vector)
    return [face.name for face in faces]


try:
    with Recognizer("gallery") as recognizer:
        status: str = recognizer.enroll("Ada", "ada.jpg", external_id="7").status
        score: float = recognizer.verify([0.1] * 128, recognizer.embed(AlignedCrop("crop.png"))).score
        text: str = facesim.to_json(recognizer.gallery.people())
        times: list[float] = [event.time for event in recognizer.watch("door.mp4")]
except FacesimError as error:
    code: str = error.code
"""
IMPORT_EVERYTHING = """
import importlib, pkgutil, facesim
for module in pkgutil.walk_packages(facesim.__path__, "facesim."):
    if not module.name.endswith(("__main__", "migrations.env")):
        importlib.import_module(module.name)
"""


def run(*words, cwd=None, **variables):
    # The tests' own way to the checkout must not reach the other environment.
    env = {key: value for key, value in environment(**variables).items() if key not in ("PYTHONPATH", "https_proxy")}
    env |= {key: value for key, value in os.environ.items() if key == "https_proxy"}
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The programs of an environment that was empty, and got only facesim and what that asks for."""
    folder = tmp_path_factory.mktemp("installed")
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, assets.ROOT)
        source = next(folder.glob("*.whl"))
    elif (assets.ROOT / ".git").exists():
        source = f"git+{assets.ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git clone")
    run(*UV, "venv", "--python", sys.executable, folder / "env")
    pins = "--constraints", assets.ROOT / "requirements.txt"
    run(*UV, "pip", "install", "--python", folder / "env/bin/python", *pins, source)
    return folder / "env/bin"


@pytest.mark.browser
@pytest.mark.slow
def test_installed_into_an_empty_environment_it_enrolls_identifies_and_serves(installed, tmp_path, photos):
    assert "Result: Person A" in run(installed / "facesim", "demo", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
    run(installed / "facesim", "enroll", "Ada", photos.ada, cwd=tmp_path)
    assert "Ada" in run(installed / "facesim", "identify", photos.ada2, cwd=tmp_path)
    command = [installed / "facesim", "app", "--port"]
    with running_app("gallery", command=command, cwd=tmp_path, PYTHONPATH="") as app, browsing() as page:
        visit(page, f"{app.url}/gallery")
        expect(page.get_by_text("Ada", exact=True)).to_be_visible()
        assert {app.http.get(path).status_code for path in ("/kiosk", "/metrics", "/api/v1/docs")} == {200}


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
@pytest.mark.slow
def test_mypy_accepts_an_outside_program_and_finds_its_mistakes(installed, tmp_path):
    mypy = sys.executable, "-m", "mypy", "--strict", "--python-executable", installed / "python", "program.py"
    (tmp_path / "program.py").write_text(OUTSIDE_PROGRAM)
    run(*mypy, cwd=tmp_path)
    (tmp_path / "program.py").write_text(f"{OUTSIDE_PROGRAM}recognizer.identify(7)\nfacesim.Recogniser()\n")
    with pytest.raises(AssertionError, match="Found 2 errors"):
        run(*mypy, cwd=tmp_path)


@pytest.mark.slow
def test_the_pins_have_wheels_for_each_stated_system_and_python():
    def resolve(system, processor, minor):
        assert obstacle(system, processor, (3, minor)) is None
        options = "--python-platform", SYSTEMS[system, processor][1], "--python-version", f"3.{minor}"
        files = assets.ROOT / "requirements.txt", assets.ROOT / "pyproject.toml"
        macos = {"MACOSX_DEPLOYMENT_TARGET": f"{OLDEST_MACOS}.0"}
        run(*UV, "pip", "compile", *files, *options, "--only-binary", ":all:", **macos)

    stated = [(*key, minor) for key, (last, _) in SYSTEMS.items() for minor in range(OLDEST_PYTHON[1], last[1] + 1)]
    # They mostly wait for the package index.
    with ThreadPoolExecutor(5) as resolvers:
        list(resolvers.map(lambda one: resolve(*one), stated))


def test_any_other_system_gets_one_line_before_anything_is_installed():
    assert run(sys.executable, assets.ROOT / "scripts/check_system.py") == ""
    assert "this is 3.15. Install one, and use `py -3.14`" in obstacle("Windows", "amd64", (3, 15))
    assert "3.11 to 3.13" in obstacle("Darwin", "x86_64", (3, 14))
    assert "macOS 14 or later" in obstacle("Darwin", "arm64", (3, 12), 13)
    assert "no wheels for Linux on armv7l" in obstacle("Linux", "armv7l", (3, 12))


def test_a_share_of_windows_becomes_an_address_that_sqlite_takes(tmp_path):
    assert uri_of(PureWindowsPath(r"\\nas\faces\my #1\gallery.db")) == "file:////nas/faces/my%20%231/gallery.db"
    assert uri_of(PureWindowsPath(r"C:\faces\gallery.db")) == "file:///C:/faces/gallery.db"
    # On Linux, two slashes at the start of a path are as one, so SQLite can be shown such an address.
    sqlite3.connect(uri_of(PureWindowsPath(f"/{tmp_path}/gallery.db")), uri=True).execute("CREATE TABLE made (here)")
    assert (tmp_path / "gallery.db").exists()


def test_a_busy_port_is_named_also_by_the_number_that_windows_gives_it(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(InvalidInputError, match="already in use"):
        listen(*busy.getsockname())

    def as_on_windows(*arguments, **options):
        raise OSError(10048, "Only one usage of each socket address is normally permitted")

    monkeypatch.setattr(socket, "create_server", as_on_windows)
    with pytest.raises(InvalidInputError, match="already in use"):
        listen("127.0.0.1", 8501)


def test_a_cpu_package_that_was_put_over_the_gpus_is_named(tmp_path, photos):
    (tmp_path / "onnxruntime_gpu-1.32.0.dist-info").mkdir()
    (tmp_path / "onnxruntime_gpu-1.32.0.dist-info/METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.32.0\n")
    words = "verify", photos.ada, photos.bob, "--device", "cuda"
    assert "onnxruntime-gpu is not installed" in facesim_process(*words).err
    assert "CPU package over onnxruntime-gpu" in facesim_process(*words, cwd=tmp_path).err


@pytest.mark.browser
def test_streamlit_run_serves_the_same_app_on_loopback_only(recognizer, folder, photos):
    recognizer.enroll("Ada", photos.ada)
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.port"]
    with running_app(folder, command=command, cwd=assets.ROOT) as app, browsing([cv2.imread(photos.ada2)]) as page:
        sockets = psutil.Process(app.process.pid).net_connections()
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
        assert app.http.get("/", headers={"Host": "other.test"}).status_code == 403
        visit(page, app.url)
        expect(page.locator(".label")).to_have_text("Ada")


@pytest.mark.slow
def test_it_works_at_the_lower_bound_of_every_dependency(tmp_path, photos):
    python = tmp_path / "env/bin/python"
    run(*UV, "venv", "--python", sys.executable, tmp_path / "env")
    run(
        *UV,
        "pip",
        "install",
        "--python",
        python,
        "--resolution",
        "lowest-direct",
        "--editable",
        f"{assets.ROOT}[postgres]",
    )
    run(python, "-c", IMPORT_EVERYTHING, cwd=tmp_path)
    run(python, "-m", "facesim", "enroll", "Ada", photos.ada, cwd=tmp_path)
    assert "Ada" in run(python, "-m", "facesim", "identify", photos.ada2, cwd=tmp_path)
