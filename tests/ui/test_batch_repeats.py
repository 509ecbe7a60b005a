"""The Batch page's search for people who appear more than once."""

import pytest
from playwright.sync_api import expect

from facesim.images.photos import content_hash
from tests.support.browser import press, settle, shows, upload, visit

pytestmark = pytest.mark.browser


def test_each_persons_faces_are_shown_and_follow_a_mark_on_a_pair_that_was_not_listed(page, photos, recognizer):
    visit(page, "/batch")
    upload(page, [photos.ada, photos.ada2, photos.bob, photos.cyd], nth=1)
    shows(page, "4 photos")
    press(page, "Run")
    shows(page, "1 person appears more than once")
    faces = page.get_by_test_id("stImage")
    expect(faces).to_have_count(2)

    hashes = sorted(content_hash(photo)[:32] for photo in (photos.bob, photos.cyd))
    recognizer.gallery.mark(" ".join(hashes), "same", reviewer="Kim")
    shows(page, "2 people appear more than once")
    expect(faces).to_have_count(4)

    # The first text of these words is the title of a count.
    page.get_by_text("No match", exact=True).last.click()
    settle(page)
    press(page, "Remove the mark")
    shows(page, "1 person appears more than once")
