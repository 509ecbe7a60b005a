"""The pages that take uploads, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support import assets
from tests.support.browser import browsing, choose, press, settle, type_into, upload, visit
from tests.support.made_up import SFACE, portrait
from tests.support.running import running_app

pytestmark = pytest.mark.browser


@pytest.fixture
def page(folder):
    with running_app(folder) as app, browsing(base_url=app.url) as page:
        yield page


@pytest.fixture
def two(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.enroll("Bob", photos.bob)
    return recognizer.gallery


def shows(page, text, **options):
    expect(page.get_by_test_id("stMain").get_by_text(text, **options).filter(visible=True).first).to_be_visible()


def downloaded(page, label):
    with page.expect_download() as download:
        press(page, label)
    return download.value.path().read_bytes()


def test_one_photo_is_enrolled_another_is_named_and_a_stranger_is_unknown(page, photos):
    visit(page, "/enroll")
    choose(page, "Photos")
    upload(page, photos.ada)
    type_into(page, "Name", "Ada")
    choose(page, "This person agreed to be enrolled")
    press(page, "Enroll")
    expect(page.get_by_test_id("stToast")).to_contain_text("Enrolled Ada")
    visit(page, "/")
    choose(page, "Upload")
    upload(page, photos.ada2)
    shows(page, "Ada", exact=True)
    upload(page, photos.bob)
    shows(page, "Closest")
    expect(page.get_by_text("Ada", exact=True)).to_have_count(0)
    expect(page.locator(".stMarkdownBadge")).to_contain_text("Unknown")


def test_a_face_is_chosen_from_a_group_with_a_warning_if_it_is_taken(two, page):
    visit(page, "/enroll")
    choose(page, "Photos")
    upload(page, assets.GROUP_PHOTO)
    expect(page.get_by_role("button", name="Enroll").last).to_be_disabled()
    page.get_by_role("radiogroup", name="Which face").get_by_text("Face 1").click()
    shows(page, "This face already belongs to Bob.")


def test_a_folder_of_people_is_enrolled(recognizer, page, photos, tmp_path):
    (tmp_path / "staff" / "Ada").mkdir(parents=True)
    shutil.copy(photos.ada, tmp_path / "staff" / "Ada")
    shutil.copy(photos.bob, tmp_path / "staff" / "Bob.jpg")
    visit(page, "/enroll")
    choose(page, "Folder")
    choose(page, "Many people, as Name/photo.jpg or Name.jpg")
    upload(page, tmp_path / "staff")
    shows(page, "2 photos of 2 people")
    choose(page, "All of them agreed to be enrolled")
    press(page, "Enroll all")
    shows(page, "2 photos enrolled")
    assert [person.name for person in recognizer.gallery.people()] == ["Ada", "Bob"]


def test_verify_gives_a_verdict_for_two_photos_and_for_a_person(two, page, photos):
    visit(page, "/verify")
    upload(page, photos.ada)
    upload(page, photos.bob2, 1)
    shows(page, "No match")
    choose(page, "An enrolled person")
    page.get_by_role("combobox").click()
    page.get_by_role("option", name="Bob").click()
    expect(page.locator(".stMarkdownBadge")).to_contain_text("Match")


@pytest.mark.parametrize("name", ["![x](y) <b>../a", "**x** :red[y] :smile: $z$ www.a.test a@b.test -> `q`"])
def test_a_name_shows_as_typed(recognizer, page, name):
    recognizer.enroll(name, portrait(1), note=name)
    visit(page, "/gallery")
    shows(page, name, exact=True)
    press(page, "Open")
    title = page.get_by_role("heading", level=1)
    assert title.inner_text().replace("\u2060", "").strip() == name
    expect(title.locator("a, img, b, code")).to_have_count(0)


def test_a_person_is_found_renamed_merged_and_deleted(two, recognizer, page):
    for seed in range(30):
        recognizer.enroll(f"Aardvark {seed}", portrait(seed))
    visit(page, "/gallery")
    expect(page.get_by_role("button", name="Open")).to_have_count(21)
    type_into(page, "Search", "bo")
    press(page, "Open")
    press(page, "Edit")
    type_into(page, "Name", "Robert")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Robert")
    press(page, "Merge")
    page.get_by_role("combobox").press_sequentially("Ada")
    page.get_by_role("option", name="Ada", exact=True).click()
    settle(page)
    press(page, "Merge for good")
    shows(page, "2 photos")
    press(page, "Remove")
    press(page, "Remove for good")
    shows(page, "1 photo")
    press(page, "Delete")
    assert two.count() == 31
    press(page, "Delete for good")
    expect(page.get_by_role("heading", level=1)).to_have_text("Gallery")
    assert two.count() == 30


def test_the_audit_fixes_a_double_name_and_a_backup_restores_it(two, recognizer, page, photos, tmp_path):
    recognizer.enroll("Ada again", photos.ada2)
    visit(page, "/gallery")
    choose(page, "Backup")
    (tmp_path / "backup.zip").write_bytes(downloaded(page, "Export the gallery"))
    choose(page, "Audit")
    press(page, "Merge under the first name")
    expect(page.get_by_role("dialog")).to_contain_text("Kept: Ada")
    press(page, "Merge for good")
    shows(page, "No double names")
    choose(page, "Backup")
    upload(page, tmp_path / "backup.zip")
    press(page, "Import")
    shows(page, "Nothing was imported")
    choose(page, "Skip them")
    press(page, "Import")
    expect(page.get_by_text("Imported 1 person")).to_be_visible()
    assert two.count() == 3


def test_calibration_is_measured_and_applied(two, recognizer, page, photos):
    recognizer.enroll("Ada", photos.ada2)
    visit(page, "/calibrate")
    press(page, "Measure")
    shows(page, "can only become stricter")
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(2)
    press(page, "Apply to the gallery")
    shows(page, "(calibrated)")


def test_a_batch_is_run_filtered_and_downloaded(page, photos, tmp_path):
    (tmp_path / "pairs.csv").write_text("a;b;note\nphotos\\ada.jpg;ada2.jpg;=1+1\nada2.jpg;<script>.jpg;\n")
    visit(page, "/batch")
    upload(page, tmp_path / "pairs.csv")
    upload(page, [photos.ada, photos.ada2], 1)
    press(page, "Run")
    page.get_by_role("radio", name="Not scored").click()
    shows(page, "<script>.jpg", exact=True)
    assert b",true,ok,folder not found (a),'=1+1" in downloaded(page, "results.csv")
    assert b"&lt;script&gt;.jpg" in downloaded(page, "report.html")


def test_damaged_models_lead_to_a_set_up_page_that_takes_files_or_a_folder(folder, tmp_path):
    (tmp_path / "sface").mkdir()
    for file in SFACE.files:
        (tmp_path / "sface" / file.name).write_bytes(b"half")
    with running_app(folder, "--models", str(tmp_path)) as app, browsing() as page:
        visit(page, app.url)
        shows(page, SFACE.embedder.name)
        upload(page, assets.models() / "sface" / SFACE.detector.name)
        expect(page.get_by_role("link", name=SFACE.detector.name)).to_have_count(0)
        type_into(page, "A folder on the machine that runs facesim", str(assets.models()))
        expect(page.get_by_role("heading", level=1)).to_have_text("Identify")
