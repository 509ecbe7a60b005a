"""The manual's HTTPS recipe, with a real Caddy or nginx, and a browser that takes the host for another machine."""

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
from tests.support.browser import browsing, choose, shows, sign_in, upload, visit
from tests.support.running import eventually, free_port, running_app

CADDY = shutil.which(os.environ.get("CADDY", "caddy"))
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
HOST = "door.example.org"
# Keeps Caddy on loopback, and away from this machine's trusted certificates.
CONTAINED = "{\nadmin off\nskip_install_trust\ndefault_bind 127.0.0.1\nauto_https disable_redirects\nhttps_port %d\n}\n"

pytestmark = pytest.mark.browser


@contextmanager
def caddy_before(app, home):
    recipe = re.search(r"```caddyfile\n(.*?)```", (assets.ROOT / "docs/guides/deployment.md").read_text(), re.DOTALL)[1]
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


@pytest.mark.skipif(not CADDY, reason="there is no `caddy` on the PATH, and CADDY names none")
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


@contextmanager
def nginx_before(app, home, port):
    recipe = re.search(r"```nginx\n(.*?)```", (assets.ROOT / "docs/guides/deployment.md").read_text(), re.DOTALL)[1]
    recipe = recipe.replace("http://127.0.0.1:8501", app.url).replace("/etc/ssl", str(home))
    recipe = recipe.replace("listen 8443", f"listen 127.0.0.1:{port}")
    files = ["-keyout", home / f"{HOST}.key", "-out", home / f"{HOST}.pem"]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={HOST}"]
    subprocess.run([*request, *files], check=True, capture_output=True)
    folders = "".join(f"{kind}_temp_path {home};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    contained = f"daemon off; master_process off; pid {home}/pid; events {{}} http {{ access_log off; {folders}"
    (home / "nginx.conf").write_text(f"{contained}\n{recipe}}}")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([NGINX, "-e", "stderr", "-c", home / "nginx.conf"]) as process:
        try:
            eventually(listens)
            yield f"https://{HOST}:{port}"
        finally:
            process.terminate()


@pytest.mark.skipif(not NGINX, reason="there is no `nginx` on the PATH")
def test_signing_in_the_camera_and_a_large_upload_work_behind_nginx_on_another_port(folder, photos, tmp_path):
    with Recognizer(folder) as recognizer:
        recognizer.enroll("Ada", photos.ada)
    cv2.imwrite(tmp_path / "large.bmp", cv2.resize(cv2.imread(photos.ada2), None, fx=4, fy=4))
    assert (tmp_path / "large.bmp").stat().st_size > 4 * 10**6
    port = free_port()
    flags = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1", "--no-proxy-server", "--ignore-certificate-errors"]
    with (
        running_app(folder, FACESIM_TOKEN="owner", FACESIM_HOSTS=f"{HOST}:{port}") as app,
        nginx_before(app, tmp_path, port) as url,
        browsing([cv2.imread(photos.ada2)], flags=flags, hosts=[HOST]) as page,
    ):
        sign_in(page, url, "owner")
        expect(page.locator(".label")).to_have_text("Ada")
        choose(page, "Upload")
        upload(page, tmp_path / "large.bmp")
        shows(page, "Enrolled", exact=True)
