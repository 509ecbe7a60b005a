"""One check for every enrollment: the same cases through the library, the commands, the API and the page's forms."""

import re
import shutil
from contextlib import nullcontext
from dataclasses import replace
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from facesim import Caller, ForbiddenError, WrongPersonError
from tests.support import assets, faces
from tests.support.browser import browsing, choose, press, settle, upload, visit
from tests.support.made_up import at_cosine, portrait, units
from tests.support.running import facesim, running_app

AGREED_ON = date(2020, 1, 2)


@pytest.fixture
def cases(photos, recognizer, tmp_path):
    """For each: the name, the photo, and the refusal or the warning that it must get."""
    recognizer.enroll("Ada", photos.ada, consent=AGREED_ON)
    recognizer.enroll("Bob", photos.bob, expiry=date(2020, 1, 1))
    faces.head("ada").rotate(5).save(tmp_path / "ada3.jpg")
    faces.head("bob").rotate(5).save(tmp_path / "bob3.jpg")
    rows = [
        ("Ada", photos.ada2, None, None),
        ("Ada", photos.cyd, "is not the same person", None),
        ("Again", tmp_path / "ada3.jpg", None, "already belongs to Ada"),
        ("Bob", photos.bob2, None, "Bob expired on 2020-01-01"),
        ("Robert", tmp_path / "bob3.jpg", None, "already belongs to Bob, who has expired"),
    ]
    yield [
        SimpleNamespace(name=name, photo=photo, refusal=refusal, warning=warning)
        for name, photo, refusal, warning in rows
    ]
    counts = {person.name: person.photos for person in recognizer.gallery.people()}
    assert counts == {"Ada": 2, "Again": 1, "Bob": 2, "Robert": 1}
    assert recognizer.gallery.person("Ada").consent == AGREED_ON
    assert [photo.source for photo in recognizer.gallery.photos("Ada")] == ["ada.jpg", "ada2.jpg"]


@pytest.mark.slow
@pytest.mark.parametrize("front_end", ["library", "command", "folder", "api"])
def test_every_program_gets_the_same_refusals_and_warnings(cases, front_end, recognizer, folder, tmp_path):
    def enroll(case, app):
        if front_end == "library":
            return next(recognizer.enroll_many([(case.name, case.photo)])).as_json()
        if front_end == "api":
            files = {"photo": (case.photo.name, case.photo.read_bytes())}
            return app.http.post("/api/v1/enroll", files=files, data={"name": case.name}).json()
        if front_end == "command":
            return facesim("enroll", case.name, case.photo, "--json", cwd=tmp_path).lines[0]
        return facesim("enroll", "--from", folder_of(case, tmp_path), "--json", cwd=tmp_path).lines[0]

    with running_app(folder) if front_end == "api" else nullcontext() as app:
        for case in cases:
            answer = enroll(case, app)
            assert answer["status"] == ("rejected" if case.refusal else "enrolled")
            assert (case.refusal or "") in (answer["reason"] or "")
            assert [case.warning in warning for warning in answer.get("warnings", [])] == [True] * bool(case.warning)


def folder_of(case, tmp_path):
    (own := tmp_path / f"{case.photo.stem} upload" / case.name).mkdir(parents=True)
    shutil.copy(case.photo, own)
    return own.parent


@pytest.mark.browser
def test_the_form_for_one_person_waits_for_a_second_click(cases, recognizer, folder):
    with running_app(folder) as app, browsing() as page:
        for case in cases:
            before = sum(person.photos for person in recognizer.gallery.people())
            visit(page, f"{app.url}/enroll")
            choose(page, "Photos")
            upload(page, case.photo)
            choose(page, "This person agreed to be enrolled")
            # The name comes last, and the click follows at once.
            page.get_by_role("textbox", name="Name", exact=True).fill(case.name)
            press(page, "Enroll")
            if objection := case.refusal or case.warning:
                expect(page.get_by_text(objection)).to_be_visible()
                page.get_by_test_id("stMain").get_by_role("button", name=re.compile("Enroll$")).click()
                settle(page)
                assert sum(person.photos for person in recognizer.gallery.people()) == before
                expect(page.get_by_role("button", name="Enroll anyway")).to_have_count(1 if case.warning else 0)
            if case.warning:
                press(page, "Enroll anyway")
            if not case.refusal:
                expect(page.get_by_test_id("stToast")).to_contain_text("1 new photo")


@pytest.mark.browser
def test_the_form_for_many_people_previews_and_holds_back_warnings(cases, recognizer, folder, tmp_path):
    for case in cases:
        (own := tmp_path / "people" / case.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(case.photo, own)
    with running_app(folder) as app, browsing() as page:
        visit(page, f"{app.url}/enroll")
        choose(page, "Many people")
        upload(page, tmp_path / "people")
        expect(
            page.get_by_text("5 photos of 4 people: 4 photos to enroll, 0 already enrolled, 1 refused")
        ).to_be_visible()
        assert recognizer.gallery.count() == 2
        choose(page, "All of them agreed to be enrolled")
        press(page, "Enroll all")
        expect(
            page.get_by_text("1 photo enrolled, 0 already enrolled, 1 refused. 3 photos with a warning left out.")
        ).to_be_visible()
        press(page, "Enroll another folder")
        upload(page, tmp_path / "people")
        choose(page, "Also enroll the 3 photos with a warning")
        choose(page, "All of them agreed to be enrolled")
        press(page, "Enroll all")
        expect(page.get_by_text("3 photos enrolled, 1 already enrolled")).to_be_visible()


def test_force_overrides_and_a_doubtful_face_is_stored_with_a_warning(store):
    [ada] = units(1)
    store.enroll("Ada", portrait(0, ada))
    with pytest.raises(WrongPersonError):
        store.enroll("Ada", portrait(1, at_cosine(ada, 0.2)), note="must not be stored")
    assert store.gallery.person("Ada").note is None
    assert "may not be" in store.enroll("Ada", portrait(2, at_cosine(ada, 0.37))).warnings[0]
    assert "is not the same" in store.enroll("Ada", portrait(3), force=True).warnings[0]


@pytest.mark.parametrize("keep", [None, 2])
@pytest.mark.parametrize("wrong", range(4))
def test_the_odd_one_of_a_folder_is_refused_wherever_it_comes(recognizer, wrong, keep):
    own = [portrait(seed, at_cosine(units(1)[0], 0.85, seed)) for seed in range(3)]
    entries = [("Ada", one) for one in own]
    entries.insert(wrong, ("ada", portrait(9)))
    entries.insert(1, ("Bob", portrait(10)))
    outcomes = list(recognizer.enroll_many(entries, keep=keep))
    assert [row for row, one in enumerate(outcomes) if one.reason and not one.surplus] == [wrong + (wrong > 0)]
    assert recognizer.gallery.person("Ada").photos == (keep or 3)


def test_of_two_photos_that_disagree_neither_is_taken_on_trust(recognizer):
    outcomes = list(recognizer.enroll_many([("Ada", portrait(1)), ("Ada", portrait(2))]))
    assert ["not clear which" in one.reason for one in outcomes] == [True, True]
    assert recognizer.gallery.count() == 0


def test_a_preview_stores_nothing_and_sees_one_face_under_two_new_names(recognizer):
    first, second = recognizer.enroll_many([("Ada", portrait(1)), ("Eve", portrait(2, units(1, 1)[0]))], preview=True)
    assert (first.warnings, second.warnings) == ([], ["This face is also about to be enrolled as Ada."])
    assert recognizer.gallery.count() == 0


def test_two_faces_of_one_group_photo_are_two_photos(recognizer):
    first, second, *_ = recognizer.all_portraits(assets.GROUP_PHOTO)
    statuses = [recognizer.enroll("Ada", face, force=True).status for face in (first, second, second)]
    assert statuses == ["enrolled", "enrolled", "already_enrolled"]


@pytest.mark.shared
def test_one_loose_link_does_not_join_two_people(recognizer):
    numbers = {"Nicole_Kidman": (2, 3, 8, 11), "Vicente_Fox": (4, 9, 11, 15)}
    files = [assets.LFW / name / f"{name}_{number:04}.jpg" for name, own in numbers.items() for number in own]
    stored = [one.path for one in recognizer.enroll_many([("Nicole", file) for file in files]) if not one.reason]
    assert len({Path(path).parent for path in stored}) <= 1


def test_a_photo_that_resembles_two_people_does_not_join_them(recognizer):
    ada, bob = units(2)
    vectors = [*(at_cosine(ada, 0.9, seed) for seed in range(4)), ada + 0.6 * bob]
    vectors += [at_cosine(bob, 0.9, seed) for seed in range(4, 7)]
    outcomes = recognizer.enroll_many([("Ada", portrait(seed, vector)) for seed, vector in enumerate(vectors)])
    assert [one.status for one in outcomes] == ["enrolled"] * 5 + ["rejected"] * 3


def test_only_an_owner_forces_somebody_elses_face_and_the_history_says_so(store):
    desk = store.acting_for(Caller("Reception", "desk"))
    desk.enroll("Ada", portrait(1))
    desk.enroll("Ada", replace(portrait(2, at_cosine(portrait(1).vector, 0.8)), problem="Blurred."), force=True)
    with pytest.raises(ForbiddenError, match="Only an owner"):
        desk.enroll("Ada", portrait(3), force=True)
    store.enroll("Ada", portrait(3), force=True)
    assert ["forced" in (entry.detail or "") for entry in store.gallery.history()] == [False, False, True]
