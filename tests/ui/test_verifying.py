"""The Verify page: a selfie against a document, and words that follow the strictness."""

import cv2
import pytest
from playwright.sync_api import expect

from tests.support import assets, documents
from tests.support.browser import browsing, choose, pick, press, settle, shows, slide, upload, visit

pytestmark = pytest.mark.browser
CASES = assets.CASES / "photos"


@pytest.fixture
def card(tmp_path):
    cv2.imwrite(tmp_path / "card.jpg", documents.plain_card(cv2.imread(str(CASES / "black_bars/owner.jpg"))))
    return tmp_path / "card.jpg"


@pytest.mark.shared
@pytest.mark.parametrize(
    ("frame", "words"),
    [
        ("black_bars/bars.jpg", "The liveness check passed"),
        ("warm_print/print_warm.jpg", "It looks like a printed photo or a screen"),
    ],
)
def test_a_webcam_selfie_is_verified_against_a_card_and_a_print_is_refused(app, card, frame, words):
    with browsing([cv2.imread(str(CASES / frame))] * 2, base_url=app.url) as page:
        visit(page, "/verify")
        choose(page, "Selfie and document")
        upload(page, card)
        press(page, "Take Photo")
        shows(page, words)
        expect(page.get_by_role("heading", name="Match", exact=True)).to_have_count(int("passed" in words))


@pytest.mark.main_job
def test_the_words_follow_the_strictness(page, photos):
    visit(page, "/verify")
    upload(page, photos.ada)
    upload(page, photos.ada2, nth=1)
    shows(page, "very likely the same person")
    slide(page, "Home")
    shows(page, "This may be the same person. At this strictness, about 1 in 10 strangers match too.")


def test_a_held_card_is_uncertain_until_the_user_picks_a_face(page, photos, tmp_path):
    held = documents.holding(cv2.imread(str(photos.bob)), documents.plain_card(cv2.imread(str(photos.ada2))))
    cv2.imwrite(tmp_path / "held.jpg", held)
    visit(page, "/verify")
    upload(page, tmp_path / "held.jpg")
    upload(page, photos.ada, nth=1)
    shows(page, "The photo shows more than one person")
    page.get_by_role("button", name="Face 1").click()
    settle(page)
    shows(page, "very likely the same person")


@pytest.mark.shared
def test_a_batch_takes_selfies_and_documents(page, card, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\nprint_warm.jpg,card.jpg\n")
    visit(page, "/batch")
    upload(page, tmp_path / "table.csv")
    upload(page, [CASES / "warm_print/print_warm.jpg", card])
    pick(page, "What each row holds", "A selfie and a document")
    press(page, "Run")
    shows(page, "Selfie: It looks like a printed photo or a screen.")
