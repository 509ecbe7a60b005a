"""The desk beside a kiosk, checking in by hand, consent, and the kiosk's languages, in a real browser."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest
from playwright.sync_api import expect

from facesim import Recognizer
from tests.support.browser import (
    browsing,
    choose,
    click_face,
    new_visitor,
    open_page,
    pick,
    press,
    search_for,
    settle,
    shows,
    sign_in,
    toasts,
    type_into,
    upload,
    visit,
)
from tests.support.door import enroll_unlike, offer, origins
from tests.support.faces import clip
from tests.support.made_up import at_cosine, fill
from tests.support.running import eventually, running_app

pytestmark = pytest.mark.browser


def test_a_member_is_missed_at_the_kiosk_confirmed_at_the_desk_and_named_on_the_next_visit(folder):
    frames = clip("ada")
    with Recognizer(folder, pack="sface") as stored:
        fill(stored, 1000)
        enroll_unlike(stored, "**Ada**", frames[0], 0.47)
        stored.gallery.configure(log=True, liveness=False)
        stored.cameras.add("Door", "browser")
        tablet, reception = stored.keys.add("Tablet", "kiosk", "Door")[1], stored.keys.add("Reception", "desk")[1]
        with running_app(folder, FACESIM_TOKEN="owner") as app, browsing(frames, base_url=app.url) as kiosk:
            desk = new_visitor(kiosk.context.browser, base_url=app.url)
            sign_in(desk, "/", reception)
            expect(desk.get_by_role("heading", level=1)).to_have_text("Desk")
            sign_in(kiosk, "/", tablet)
            expect(kiosk.locator("#greeting")).to_contain_text("we do not recognise you")
            shows(desk, "Is this **Ada**?")
            kiosk.goto("about:blank")
            desk.get_by_role("button", name="Yes, check in").dblclick()
            shows(desk, "**Ada** is checked in")
            shows(desk, "By hand (Reception)")
            assert origins(stored, "**Ada**") == ["enrolled"]
            press(desk, "Keep the photo")
            toasts(desk, "Kept the photo of **Ada**.")
            assert [(one.by, one.key, one.camera) for one in stored.gallery.visits()] == [("hand", "Reception", "Door")]
            kiosk.goto("/")
            expect(kiosk.locator("#greeting")).to_have_text("Welcome, **Ada**")
            eventually(lambda: stored.gallery.visits()[-1].by == "camera")
            stored.gallery.edit("**Ada**", expiry=date(2020, 1, 1))
            shows(desk, "Expired on 2020-01-01")
            press(desk, "Renew")
            press(desk, "Renew")
            expect(kiosk.locator("#greeting")).to_have_text("Welcome, **Ada**")
            kiosk.goto("about:blank")
            visit(desk, "/desk")
            expect(desk.get_by_role("heading", level=1)).to_have_text("Desk")
            assert desk.url == f"{app.url}/"
            open_page(desk, "Identify")
            desk.reload()
            expect(desk.get_by_role("heading", level=1)).to_have_text("Identify")


def test_a_member_without_a_face_is_added_found_checked_in_excused_and_corrected(two, page):
    visit(page, "/enroll")
    choose(page, "Photos")
    press(page, "Add a member without a photo")
    type_into(page, "Name", "Dee")
    press(page, "Add the member")
    shows(page, "is a member now")
    visit(page, "/gallery")
    pick(page, "Show", "Without a face")
    shows(page, "1 person")
    visit(page, "/desk")
    shows(page, "The log is off")
    search_for(page, "dee")
    press(page, "Check in")
    toasts(page, "The log is off")
    two.configure(log=True)
    page.get_by_role("button", name="Check in", exact=True).dblclick()
    settle(page)
    shows(page, "By hand (owner, not signed in)")
    assert [one.name for one in two.visits()] == ["Dee"]
    press(page, "Change")
    page.get_by_text("It was somebody else").click()
    settle(page)
    click_face(page, "Bob")
    type_into(page, "Came at", "noon")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("is not a date")
    type_into(page, "Came at", "0:00")
    press(page, "Save")
    toasts(page, re.compile("Bob is checked in on .* at 00.+00"))
    search_for(page, "ada")
    press(page, "Check in")
    page.get_by_role("button", name="Change").first.click()
    settle(page)
    press(page, "Remove it")
    press(page, "Remove for good")
    toasts(page, "Removed the visit of Ada")
    search_for(page, "ada")
    press(page, "Other time or excuse")
    page.get_by_text("Excused absence").click()
    settle(page)
    type_into(page, "Reason", "Ill")
    press(page, "Excuse")
    toasts(page, "Ada is excused on")
    assert sorted((one.name, one.excused, one.reason) for one in two.visits()) == [
        ("Ada", True, "Ill"),
        ("Bob", False, None),
    ]


def test_learning_is_offered_where_members_are_missed_and_its_photos_are_marked(two, recognizer, page):
    two.configure(log=True)
    visit(page, "/desk")
    expect(page.get_by_text("Members are being missed")).to_have_count(0)
    for days in (2, 3):
        two.check_in("Ada", at=datetime.now(UTC) - timedelta(days))
    shows(page, "Members are being missed")
    visit(page, "/gallery?show=Often+by+hand")
    click_face(page, "Ada")
    shows(page, "by hand on 2 of their last 2 visits")
    press(page, "Turn learning on")
    press(page, "Turn it on")
    toasts(page, "Learning is on.")
    offer(recognizer, two.person("Ada").id, at_cosine(two.template("Ada"), 0.8), datetime.now(UTC))
    shows(page, "Learned", exact=True)
    press(page, "Remove 1 learned photo")
    press(page, "Remove for good")
    toasts(page, "Removed 1 learned photo.")
    assert origins(recognizer, "Ada") == ["enrolled"]


def test_consent_is_withdrawn_and_given_again_with_a_second_click(two, page, photos):
    id = two.person("Ada").id
    visit(page, f"/person?id={id}")
    press(page, "Withdraw consent")
    press(page, "Erase the face for good")
    shows(page, "withdrew their consent on")
    assert two.person(id).photos == 0
    press(page, "Add photos")
    choose(page, "Photos")
    upload(page, photos.ada2)
    choose(page, "This person agreed to be enrolled")
    press(page, "Enroll")
    shows(page, "This records that they agree again.")
    assert two.person(id).withdrawn
    press(page, "Enroll anyway")
    shows(page, "can be recognised now")
    assert (two.person(id).withdrawn, two.person(id).consent) == (None, date.today())


def test_the_kiosk_speaks_the_browsers_language_or_the_one_in_its_address_and_takes_the_owners_words(two, app):
    two.configure(liveness=False)
    with browsing(clip("ada"), base_url=app.url, locale="vi-VN") as kiosk:
        greeting = expect(kiosk.locator("#greeting"))
        kiosk.goto("/kiosk")
        greeting.to_have_text("Chào mừng Ada")
        kiosk.goto("/kiosk?lang=es")
        greeting.to_have_text("Le damos la bienvenida, Ada")
        expect(kiosk.locator(".controls")).to_contain_text("Espejo")
        visit(owner := new_visitor(kiosk.context.browser, base_url=app.url), "/cameras")
        press(owner, "Kiosk messages")
        pick(owner, "Language", "Español")
        type_into(owner, "Welcome, {name}", "</script><b>$& {name}")
        pick(owner, "Language", "Deutsch")
        press(owner, "Save")
        toasts(owner, "Reworded 1 message.")
        greeting.to_have_text("</script><b>$& Ada")
        kiosk.reload()
        greeting.to_have_text("</script><b>$& Ada")


def test_the_kiosk_shows_a_visitor_no_path_and_no_flag(folder, tmp_path):
    with running_app(folder, FACESIM_MODELS=str(tmp_path)) as app, browsing(clip("ada"), locale="de") as kiosk:
        kiosk.goto(f"{app.url}/kiosk")
        expect(kiosk.locator(".trouble p")).to_have_text("Dieses Terminal ist nicht bereit.")
        assert not re.search(
            r"--|facesim|\.onnx|/tmp",
            kiosk.locator("body").inner_text().replace(kiosk.locator("select").inner_text(), ""),
        )
