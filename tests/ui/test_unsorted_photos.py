"""Enrolling from unsorted photos: clustering, naming, correcting and saving."""

import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import choose, downloaded, open_page, press, settle, shows, upload, visit


@pytest.fixture
def party(photos, tmp_path):
    """Two photos of Ada with Bob, one of Cyd, a copy, and two files without a face."""
    folder = tmp_path / "party"
    folder.mkdir()
    for file, portraits in {"1.jpg": (photos.ada, photos.bob), "2.jpg": (photos.bob2, photos.ada2)}.items():
        cv2.imwrite(folder / file, np.hstack([cv2.resize(cv2.imread(path), (270, 330)) for path in portraits]))
    cv2.imwrite(folder / "3.jpg", cv2.imread(photos.cyd))
    shutil.copy(folder / "1.jpg", folder / "copy.jpg")
    shutil.copy(photos.blank, folder)
    (folder / "broken.jpg").write_bytes(b"not a photo")
    return folder


def cluster(page, folder):
    visit(page, "/enroll")
    choose(page, "Many people")
    choose(page, "Unsorted photos")
    upload(page, folder, 1)
    press(page, "Find the people in")


def row(page, number):
    return page.get_by_role("group", name=f"Cluster {number}", exact=True)


def name(page, number, text):
    row(page, number).get_by_role("combobox").fill(text)
    row(page, number).get_by_role("combobox").press("Enter")
    settle(page)


def click(page, number, label):
    row(page, number).get_by_role("button", name=label).first.click()
    settle(page)


def save(page):
    press(page, "Preview and save")
    shows(page, "to enroll")
    expect(page.get_by_role("button", name="Enroll all")).to_be_disabled()
    choose(page, "All of them agreed to be enrolled")
    press(page, "Enroll all")


def stored(recognizer):
    return {person.label: person.photos for person in recognizer.gallery.people()}


def test_clusters_are_named_after_a_reload_and_only_the_named_are_stored_once(recognizer, page, party):
    cluster(page, party)
    shows(page, "2 clusters")
    shows(page, "2 files without a usable face and 1 copy of another photo")
    name(page, 2, "Skipped")
    click(page, 2, "Skip")
    open_page(page, "Gallery")
    for external_id in "12":
        recognizer.gallery.add("Sam", external_id=external_id, namesake=True)
    visit(page, "/enroll")
    expect(row(page, 2)).to_contain_text("Nothing of it is stored")
    name(page, 1, "sam")
    expect(row(page, 1)).to_contain_text("Several members fit")
    row(page, 1).get_by_role("combobox").fill("Sa")
    page.get_by_role("option", name="Sam (ID 2)").click()
    settle(page)
    choose(page, "Faces in no cluster")
    # The click on the next button enters this name.
    row(page, 3).get_by_role("combobox").fill("*Cyd*")
    save(page)
    shows(page, "3 photos enrolled")
    assert stored(recognizer) == {"Sam (ID 1)": 0, "Sam (ID 2)": 2, "*Cyd*": 1}
    assert recognizer.gallery.person("*Cyd*").consent

    press(page, "Back to the clusters")
    press(page, "Preview and save")
    shows(page, "0 photos to enroll, 3 already enrolled")
    recognizer.gallery.remove("*Cyd*")
    shows(page, "0 photos to enroll, 2 already enrolled")


def test_clusters_are_corrected_and_each_change_is_undone(page, party):
    cluster(page, party)
    name(page, 1, "Ada")
    name(page, 2, "ada")
    expect(row(page, 2)).to_contain_text("Cluster 1 is already Ada. Both have a face in 1.jpg")
    expect(row(page, 2).get_by_role("combobox")).to_have_value("")
    click(page, 2, "Merge")
    click(page, 1, "Merge here")
    expect(row(page, 1)).to_contain_text("Not merged. Both have a face in 1.jpg")
    click(page, 1, "Split off the face in 2.jpg")
    expect(row(page, 1)).to_contain_text("1 face")
    choose(page, "Faces in no cluster")
    click(page, 4, "Merge")
    click(page, 1, "Merge here")
    expect(row(page, 1)).to_contain_text("2 faces")
    click(page, 1, "Undo this")
    expect(row(page, 4)).to_be_visible()
    click(page, 1, "Undo this")
    click(page, 1, "Undo this")
    expect(row(page, 1)).to_contain_text("2 faces")
    expect(row(page, 1).get_by_role("combobox")).to_have_value("")
    click(page, 1, "See the whole photo 2.jpg")
    expect(page.get_by_role("dialog")).to_contain_text("2.jpg")


def test_a_match_is_preselected_and_another_name_for_it_is_held_back(recognizer, page, party, photos):
    recognizer.enroll("Ada", photos.ada)
    cluster(page, party)
    matched = page.get_by_role("group").filter(has_text="Matches Ada")
    expect(matched.get_by_role("combobox")).to_have_value("Ada")
    expect(matched.get_by_alt_text("The enrolled face")).to_be_visible()
    number = int(matched.get_attribute("aria-label").split()[-1])
    name(page, number, "Eve")
    name(page, 3 - number, "Bob")
    press(page, "Preview and save")
    shows(page, "This face already belongs to Ada")
    press(page, "Back to the clusters")
    save(page)
    shows(page, "2 photos with a warning left out")
    assert stored(recognizer) == {"Ada": 1, "Bob": 2}
    press(page, "List each member's photos")
    expect(page.get_by_role("heading", level=1)).to_have_text("Identify")


def test_a_folder_without_faces_says_so(page, photos, tmp_path):
    (tmp_path / "walls").mkdir()
    shutil.copy(photos.blank, tmp_path / "walls")
    cluster(page, tmp_path / "walls")
    shows(page, "No face was found in the 1 photo")
    press(page, "Choose other photos")
    expect(page.get_by_role("button", name="Find the people")).to_be_disabled()


def test_a_named_folder_of_several_people_is_clustered_without_a_new_upload(page, photos, tmp_path):
    shutil.copytree(photos.folder, tmp_path / "events" / "Summer")
    visit(page, "/enroll")
    choose(page, "Many people")
    upload(page, tmp_path / "events")
    press(page, "Group these photos by face")
    shows(page, "3 clusters")


def test_an_id_that_is_typed_before_the_roster_is_loaded_finds_its_member(recognizer, page, party, tmp_path):
    cluster(page, party)
    name(page, 1, "101")
    expect(row(page, 1)).to_contain_text("No member has this ID")
    press(page, "Load a member list")
    expect(page.get_by_role("tab", name="Roster")).to_have_attribute("aria-selected", "true")
    settle(page)
    (tmp_path / "members.csv").write_text("Member no,Name\n101,Sam\n102,Kim\n")
    upload(page, tmp_path / "members.csv")
    press(page, "Preview")
    press(page, "Apply")
    press(page, "Back to naming the faces")
    shows(page, "1 member has no face yet")
    expect(row(page, 1).get_by_role("combobox")).to_have_value("Sam (ID 101)")
    save(page)
    shows(page, "2 photos enrolled")
    assert stored(recognizer) == {"Sam (ID 101)": 2, "Kim (ID 102)": 0}

    press(page, "List each member's photos")
    shows(page, "1 member is in these photos")
    listed = downloaded(page, "Download list by member").decode("utf-8-sig").splitlines()
    assert listed == ["name,external_id,photo", "Sam,101,1.jpg", "Sam,101,2.jpg"]
