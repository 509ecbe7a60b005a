"""The other ways to get facesim running."""

import subprocess
import sys
import sysconfig

import cv2
import psutil
import pytest
from playwright.sync_api import expect

from tests.support import assets
from tests.support.browser import browsing, visit
from tests.support.running import environment, running_app


def run(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.browser
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout_it_enrolls_identifies_and_serves(origin, tmp_path, photos):
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, assets.ROOT)
        source = next(tmp_path.glob("*.whl"))
    elif (assets.ROOT / ".git").exists():
        source = f"git+{assets.ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git clone")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", tmp_path / "x", source)
    assert (tmp_path / "x" / "facesim" / "py.typed").is_file()
    # The dependencies come from this environment. Without `site`, its link to the checkout is not followed.
    search_path = [str(tmp_path / "x"), sysconfig.get_path("purelib")]
    script = str(tmp_path / "x" / "bin" / "facesim")
    starter = f"import sys, runpy; sys.path += {search_path}; runpy.run_path({script!r}, run_name='__main__')"
    command = [sys.executable, "-I", "-S", "-c", starter]
    run(*command, "enroll", "Ada", photos.ada, cwd=tmp_path)
    assert "Ada" in run(*command, "identify", photos.ada2, cwd=tmp_path)
    with running_app("gallery", command=[*command, "app", "--port"], cwd=tmp_path) as app, browsing() as page:
        visit(page, f"{app.url}/gallery")
        expect(page.get_by_text("Ada", exact=True)).to_be_visible()
        assert app.http.get("/kiosk").status_code == 200


@pytest.mark.browser
def test_streamlit_run_serves_the_same_app_on_loopback_only(recognizer, folder, photos):
    recognizer.enroll("Ada", photos.ada)
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.port"]
    with running_app(folder, command=command, cwd=assets.ROOT) as app, browsing([cv2.imread(photos.ada2)]) as page:
        sockets = psutil.Process(app.process.pid).net_connections()
        assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
        assert app.http.get("/", headers={"Host": "other.test"}).status_code == 403
        visit(page, app.url)
        expect(page.locator(".label")).to_have_text("Ada")
