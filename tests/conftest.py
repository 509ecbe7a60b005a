import compileall
import os
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

from facesim import Recognizer
from tests.support import assets, faces, postgres
from tests.support.browser import CHROMIUM
from tests.support.cameras import MEDIAMTX
from tests.support.inside import pipeline_of
from tests.support.receivers import MOSQUITTO

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

_NEEDS = {
    "shared": (assets.LFW.is_dir(), f"the face collections are not in {assets.DATA}"),
    "browser": (CHROMIUM, "there is no `chromium` on the PATH, and CHROMIUM names none"),
    "peers": (MEDIAMTX and MOSQUITTO, "`mosquitto` and `mediamtx`, or MEDIAMTX, are not on the PATH"),
}


def pytest_addoption(parser):
    parser.addoption(
        "--forbid-skips", action="store_true", help="Fail a test that skips for any reason but the face collections."
    )


def pytest_configure(config):
    for variable in [name for name in os.environ if name.startswith("FACESIM_") and name != "FACESIM_SHARED"]:
        del os.environ[variable]
    os.environ["FACESIM_MODELS"] = str(assets.models())
    for marker in _NEEDS:
        config.addinivalue_line("markers", f"{marker}: skipped, with the reason, where that is lacking")
    config.addinivalue_line("markers", "slow: for `make test-slow`, because it takes more than about two seconds")
    config.addinivalue_line("markers", "main_job: one of the few browser tests that `make test` runs")
    if not hasattr(config, "workerinput"):
        # Hundreds of processes import facesim, and an installation has its bytecode too.
        compileall.compile_dir(assets.ROOT / "facesim", quiet=1)
        # The embedder's forms are timed against each other once, which must not happen while workers load the cores.
        pipeline_of(Recognizer())


def _is_slow_by_its_kind(item):
    in_a_browser = item.get_closest_marker("browser") and not item.get_closest_marker("main_job")
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    in_postgres = parameters.get("new_place") == "postgres" or {"postgres_server", "own_postgres"} & {
        *item.fixturenames
    }
    return in_a_browser or in_postgres


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _is_slow_by_its_kind(item):
            item.add_marker(pytest.mark.slow)
        for marker, (present, reason) in _NEEDS.items():
            if not present and item.get_closest_marker(marker):
                item.add_marker(pytest.mark.skip(reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--forbid-skips") and _NEEDS["shared"][1] not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"--forbid-skips does not allow this. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Real faces that need no download: `ada` and `ada2` (mirrored, tilted, darker) and so on, and a `blank`."""
    folder = tmp_path_factory.mktemp("photos")
    for name in faces.NAMES:
        faces.head(name).save(folder / f"{name}.jpg", quality=95)
        faces.another_photo(name).save(folder / f"{name}2.jpg")
    Image.new("RGB", (320, 240), "slategray").save(folder / "blank.jpg")
    return SimpleNamespace(folder=folder, **{path.stem: path for path in folder.iterdir()})


@pytest.fixture(scope="session")
def vision():
    """For looking at photos. Nobody enrolls here."""
    return Recognizer()


def _postgres_server():
    if not postgres.PROGRAMS:
        pytest.skip(postgres.LACKING)
    with postgres.running_postgres() as server:
        yield server


postgres_server = pytest.fixture(_postgres_server, scope="session", name="postgres_server")
# After a crash PostgreSQL syncs every file of every database, which takes minutes on the shared server.
own_postgres = pytest.fixture(_postgres_server, name="own_postgres")


@pytest.fixture(params=["sqlite", "postgres"])
def new_place(request, tmp_path_factory):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_server").new_database
    return lambda: tmp_path_factory.mktemp("gallery")


@pytest.fixture
def place(new_place):
    return new_place()


@pytest.fixture
def store(place):
    """An empty gallery in each kind of database."""
    with Recognizer(place, pack="sface") as recognizer:
        yield recognizer


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "gallery"


@pytest.fixture
def recognizer(folder):
    with Recognizer(folder) as recognizer:
        yield recognizer
