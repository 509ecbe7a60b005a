"""The Models page."""

import shutil
import threading
from http.server import ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from facesim import Recognizer
from facesim.evaluation.conclusion import Conclusion
from facesim.packs.catalog import BUILT_IN
from tests.support import assets
from tests.support.assets import SECOND_PACK
from tests.support.browser import browsing, choose, new_visitor, open_page, press, settle, shows, sign_in, upload, visit
from tests.support.inside import database_of
from tests.support.made_up import contents, portrait
from tests.support.running import running_app
from tests.ui.test_setup import RefusingProxy

pytestmark = pytest.mark.browser


def card(page, pack):
    return page.locator(f".st-key-pack-{pack}")


def click(page, pack, label):
    card(page, pack).get_by_role("button", name=label).click()
    settle(page)


@pytest.fixture
def own(folder):
    """A gallery for an app of the test's own, because a switch would outlast the test."""
    with Recognizer(folder) as recognizer:
        yield recognizer


@pytest.mark.shared
def test_an_owner_compares_two_packs_switches_and_is_recognised(own, folder):
    people = dict(list(assets.lfw_people(at_least=5).items())[:100])
    list(own.enroll_many(((name, photo) for name, photos in people.items() for photo in photos[:4]), force=True))
    assert own.gallery.count() == 100
    name, photos = next(iter(people.items()))
    expected = own.compare_pack("mobile")
    with running_app(folder) as app, browsing(base_url=app.url) as page:
        visit(page, "/")
        open_page(page, "Models", "Settings")
        click(page, "mobile", "Compare")
        expect(card(page, "mobile")).to_contain_text("set to accept 1 in 20 strangers", timeout=120_000)
        expect(card(page, "mobile")).to_contain_text(f"{expected.headline} {expected.evidence}")
        figures = card(page, "mobile").get_by_test_id("stMetricValue")
        expect(figures).to_have_count(4)
        shown = figures.all_inner_texts()
        missed = [float(figure.removesuffix(" %")) / 100 for figure in shown[::2]]
        assert missed == pytest.approx([expected.present.missed, expected.other.missed], abs=0.001)

        click(page, "mobile", "Switch")
        expect(page.get_by_role("dialog")).to_contain_text(expected.caution)
        press(page, "Switch the gallery")
        visit(page, "/models")
        expect(card(page, "mobile")).to_contain_text("The gallery now uses mobile", timeout=120_000)
        open_page(page, "Identify")
        choose(page, "Upload")
        upload(page, photos[4])
        shows(page, name)
        assert (app.post("identify", photos[4].read_bytes()).json()["faces"][0]["name"], own.pack) == (name, "mobile")
    # What the comparison foretold for the publisher's threshold is what the Calibrate page now measures.
    measured = Conclusion.of(own.calibrate(), own.policy()).now
    assert measured.named.value == pytest.approx(expected.strangers_at_its_threshold, abs=0.01)


def test_a_switch_asks_first_outlasts_a_reload_and_is_seen_by_another_owner(own, folder, photos):
    own.enroll("Ada", photos.ada)
    own.gallery.configure(threshold=0.45)
    with running_app(folder) as app, browsing(base_url=app.url) as page:
        other = new_visitor(page.context.browser, base_url=app.url)
        visit(other, "/models")
        visit(page, "/models")
        click(page, SECOND_PACK, "Compare")
        shows(page, "too small to tell")
        click(page, SECOND_PACK, "Switch")
        expect(page.get_by_role("dialog")).to_contain_text("threshold of 0.45 is dropped")
        press(page, "Cancel")
        assert own.pack == "sface"
        click(page, SECOND_PACK, "Switch")
        # The switch cannot save while another writer holds the gallery.
        with database_of(own).writing():
            press(page, "Switch the gallery")
            visit(page, "/models")
            shows(page, "Embedding the stored photos")
            expect(card(other, "buffalo_l")).to_be_visible()
            shows(other, "Embedding the stored photos")
            assert app.post("identify", photos.ada2.read_bytes()).json()["faces"][0]["name"] == "Ada"
        shows(page, f"The gallery now uses {SECOND_PACK}")
        expect(card(other, SECOND_PACK)).to_contain_text("In use")
        expect(page.get_by_text("too small to tell")).to_have_count(0)
        assert app.post("identify", photos.ada2.read_bytes()).json()["faces"][0]["name"] == "Ada"


def test_a_comparison_and_a_switch_can_be_stopped(own, folder):
    list(own.enroll_many(((f"person {seed // 2}", portrait(seed)) for seed in range(800)), force=True))
    before = contents(own.gallery)
    with running_app(folder, "--workers", "1") as app, browsing(base_url=app.url) as page:
        visit(page, "/models")
        click(page, SECOND_PACK, "Compare")
        shows(page, "Comparing on your photos")
        press(page, "Stop")
        expect(page.get_by_role("progressbar")).to_have_count(0)
        click(page, SECOND_PACK, "Switch")
        press(page, "Switch the gallery")
        press(page, "Stop")
        shows(page, "The switch was stopped. The gallery still uses sface")
    assert contents(own.gallery) == before


def test_an_app_that_was_given_a_pack_switches_only_back_to_it(own, folder, photos):
    own.enroll("Ada", photos.ada)
    with running_app(folder, "--pack", "sface") as app, browsing(base_url=app.url) as page:
        visit(page, "/models")
        click(page, SECOND_PACK, "Switch")
        expect(page.get_by_role("dialog")).to_contain_text("would recognise nobody")
        expect(page.get_by_role("button", name="Switch the gallery")).to_be_disabled()
        press(page, "Cancel")
        own.gallery.use_pack(SECOND_PACK)
        shows(page, "so nobody is recognised")
        click(page, "sface", "Switch")
        press(page, "Switch the gallery")
        shows(page, "The gallery now uses sface")
        assert app.post("identify", photos.ada2.read_bytes()).json()["faces"][0]["name"] == "Ada"


@pytest.fixture
def offline(folder, tmp_path):
    """The page of an app that has only the default pack's files, and whose proxy refuses every download."""
    models = tmp_path / "models"
    ignored = shutil.ignore_patterns("buffalo_*", "mobile")
    shutil.copytree(assets.models(), models, ignore=ignored)
    with (models / SECOND_PACK / "pack.toml").open("a") as description:
        description.write('detector = "buffalo_sc"\n')
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingProxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_port}"
        with (
            running_app(folder, "--models", str(models), https_proxy=address) as app,
            browsing(base_url=app.url) as page,
        ):
            visit(page, "/models")
            yield page
        proxy.shutdown()


def test_a_non_commercial_pack_shows_its_licence_before_any_download(offline, tmp_path):
    page = offline
    click(page, "buffalo_l", "Get the files")
    shows(page, "The licence of these models")
    expect(card(page, "buffalo_l").get_by_role("progressbar")).to_have_count(0)
    click(page, "buffalo_l", "Download on those terms")
    shows(page, "Could not download")
    shows(page, "The licence of these models")
    (truncated := tmp_path / BUILT_IN["buffalo_l"].embedder.name).write_bytes(b"half")
    upload(page, truncated)
    shows(page, "incomplete or damaged")
    click(page, "buffalo_l", "Cancel")
    expect(card(page, "buffalo_l").get_by_role("button", name="Get the files")).to_be_visible()


@pytest.mark.shared
def test_an_uploaded_file_makes_a_pack_ready(offline):
    click(offline, SECOND_PACK, "Get the files")
    shows(offline, "Download the rest on those terms")
    upload(offline, assets.EXTRA_MODELS / "det_500m.onnx")
    click(offline, SECOND_PACK, "Compare")
    shows(offline, "too small to tell")


def test_the_front_desk_is_refused(own, folder):
    _, key = own.keys.add("Reception", "desk")
    with running_app(folder, FACESIM_TOKEN="owner's secret") as app, browsing(base_url=app.url) as page:
        sign_in(page, "/", key)
        expect(page.get_by_role("heading", level=1)).to_have_text("Desk")
        page.goto("/models")
        shows(page, "Only an owner can open this page.")
        expect(card(page, "sface")).to_have_count(0)
