"""The set-up page, on a machine whose proxy refuses every download."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from facesim.packs.catalog import BUILT_IN
from tests.support import assets
from tests.support.browser import browsing, second_tab, shows, type_into, upload, visit
from tests.support.running import running_app

pytestmark = pytest.mark.browser
SFACE = BUILT_IN["sface"]
FOLDER_FIELD = "Or a folder on the machine that runs facesim"


class RefusingProxy(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(407)


@pytest.fixture
def page(folder, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingProxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_port}"
        with (
            running_app(folder, "--models", str(tmp_path / "models"), https_proxy=address) as app,
            browsing(base_url=app.url) as page,
        ):
            visit(page, "/")
            shows(page, "Could not download")
            yield page
        proxy.shutdown()


def published(file):
    return assets.models() / file.folder / file.name


def test_a_truncated_file_is_named_although_a_good_one_came_with_it(page, tmp_path):
    (tmp_path / "stick").mkdir()
    truncated = tmp_path / "stick" / SFACE.embedder.name
    truncated.write_bytes(published(SFACE.embedder).read_bytes()[:1000])
    complaint = page.get_by_test_id("stAlert").filter(has_text="incomplete or damaged")
    upload(page, [published(SFACE.detector), truncated])
    expect(complaint).to_contain_text(truncated.name, timeout=5000)
    (tmp_path / "stick" / SFACE.mesh.name).write_bytes(published(SFACE.mesh).read_bytes())
    type_into(page, FOLDER_FIELD, str(tmp_path / "stick"))
    shows(page, f"{SFACE.mesh.name} is here")
    expect(complaint).to_contain_text(truncated.name)


def test_a_failed_download_is_no_longer_shown_once_a_file_is_added_by_hand(page):
    upload(page, published(SFACE.detector))
    shows(page, "is here")
    expect(page.get_by_test_id("stAlert")).to_have_count(0, timeout=5000)


def test_a_second_tab_follows_the_set_up_and_then_leaves_it(page):
    other = second_tab(page, "/")
    upload(page, published(SFACE.detector))
    expect(other.get_by_text("is here")).to_be_visible(timeout=10000)
    type_into(page, FOLDER_FIELD, str(assets.models()))
    expect(other.get_by_role("heading", level=1)).to_have_text("Identify")
