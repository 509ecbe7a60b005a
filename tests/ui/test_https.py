"""The manual's HTTPS recipe, with a real Caddy and a browser that takes the host for another machine."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import cv2
import pytest
from playwright.sync_api import expect

from facesim import Recognizer
from tests.support import assets
from tests.support.browser import browsing, sign_in, visit
from tests.support.running import eventually, free_port, running_app

CADDY = shutil.which(os.environ.get("CADDY", "caddy"))
HOST = "door.example.org"
# Keeps Caddy on loopback, and away from this machine's trusted certificates.
CONTAINED = "{\nadmin off\nskip_install_trust\ndefault_bind 127.0.0.1\nauto_https disable_redirects\nhttps_port %d\n}\n"

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CADDY, reason="there is no `caddy` on the PATH, and CADDY names none"),
]


@contextmanager
def caddy_before(app, home):
    recipe = re.search(r"```caddyfile\n(.*?)```", (assets.ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
    port = free_port()
    (home / "Caddyfile").write_text(CONTAINED % port + recipe.replace("127.0.0.1:8501", app.url))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0 and any(home.rglob(f"{HOST}.json"))

    with subprocess.Popen([CADDY, "run"], cwd=home, env={"HOME": str(home)}) as process:
        try:
            eventually(listens)
            yield f"https://{HOST}:{port}"
        finally:
            process.terminate()


def test_the_kiosk_and_the_pages_work_behind_caddy(folder, photos, tmp_path):
    with Recognizer(folder) as recognizer:
        recognizer.enroll("Ada", photos.ada)
        recognizer.gallery.configure(liveness=False)
    flags = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1", "--no-proxy-server", "--ignore-certificate-errors"]
    with (
        running_app(folder, FACESIM_TOKEN="owner", FACESIM_KIOSK_TOKEN="kiosk", FACESIM_HOSTS=HOST) as app,
        caddy_before(app, tmp_path) as url,
        browsing([cv2.imread(photos.ada2)], flags=flags, hosts=[HOST]) as page,
    ):
        sign_in(page, f"{url}/kiosk", "kiosk")
        expect(page.locator("#greeting")).to_have_text("Welcome, Ada")
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True, True]
        sign_in(page, f"{url}/sign-in", "owner")
        visit(page, url)
        expect(page.locator(".label")).to_have_text("Ada")
