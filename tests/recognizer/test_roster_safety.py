"""A roster never stores a face without consent, and never takes one member for another."""

from datetime import date, timedelta

import pytest

from facesim import Caller, ConflictError, ForbiddenError, InvalidInputError, Member, NotFoundError
from facesim.errors import NoPhotoError
from facesim.tables.locating import PhotosOnDisk
from facesim.tables.people import PeopleTable
from facesim.tables.reading import parse_table
from tests.support.made_up import at_cosine, portrait, search, units

TODAY = date.today()


@pytest.fixture
def plan_of(store, photos):
    def plan(text, **named):
        table = PeopleTable.of(parse_table(text.encode(), "roster.csv"), named, "dmy", as_roster=True)
        return store.plan_sync(table.members(PhotosOnDisk(photos.folder)))

    return plan


@pytest.fixture
def sync(plan_of):
    return lambda text, agreed=False: list(plan_of(text).apply(agreed=agreed))


@pytest.mark.parametrize("heading", ["Consent (Y/N)", "Biometric consent", "Photo consent", "Consent given?", "Opt-in"])
def test_a_heading_about_consent_is_followed(store, sync, heading):
    sync(f"Badge,Name,Photo,{heading}\n1,Ada,ada.jpg,No\n2,Bob,bob.jpg,Y\n")
    assert [(person.photos, person.consent) for person in store.gallery.people()] == [(0, None), (1, TODAY)]


@pytest.mark.parametrize("heading", ["Marketing consent", "Opted out", "Consent withdrawn", "No consent"])
def test_a_heading_that_may_mean_something_else_is_asked_about(plan_of, heading):
    text = f"Badge,Name,Photo,{heading}\n1,Ada,ada.jpg,yes\n"
    with pytest.raises(InvalidInputError, match=heading):
        plan_of(text)
    assert not plan_of(text, consent="").changes[0].without_photo


def test_a_day_and_an_answer_may_stand_in_two_columns(store, sync):
    sync("Badge,Name,Photo,Consent (Y/N),Consent date\n1,Ada,ada.jpg,N,2026-01-02\n2,Bob,bob.jpg,Y,2026-01-03\n")
    assert [(one.photos, one.consent) for one in store.gallery.people()] == [(0, None), (1, date(2026, 1, 3))]


def test_a_member_who_is_marked_no_is_not_matched_until_the_roster_says_yes(store, sync, photos):
    def name():
        return store.identify(photos.ada2)[0].name

    sync("Badge,Name,Photo\n1,Ada,ada.jpg\n2,Bob,bob.jpg\n")
    assert name() == "Ada"
    assert "no longer recognised" in sync("Badge,Consent,Expiry\n1,no,nonsense\n2,yes,\n")[0].reason
    for roster in ("Badge,Consent\n1,no\n2,yes\n", "Badge,Consent\n1,\n2,\n", "Badge\n1\n2\n"):
        assert {change.change for change in sync(roster)} == {"unchanged"}
        assert (name(), store.gallery.person("Ada").photos, store.gallery.check()) == (None, 1, [])
    with pytest.raises(NoPhotoError, match="does not agree"):
        store.verify_person("Ada", photos.ada2)
    with pytest.raises(ConflictError, match="consent"):
        store.enroll("Ada", photos.ada2)
    sync("Badge,Consent\n1,yes\n2,yes\n")
    assert (name(), store.gallery.person("Ada").consent) == ("Ada", TODAY)


def test_a_merge_does_not_make_a_declined_face_matchable(store):
    store.enroll("Ada", portrait(1), external_id="1")
    store.gallery.add("Ada again")
    list(store.plan_sync([Member("1", agreed=False)]).apply())
    store.gallery.merge("Ada", "Ada again")
    assert search(store, portrait(1).vector) == []


@pytest.mark.parametrize("leavers", ["expire", "remove"])
def test_somebody_who_withdrew_and_has_a_new_badge_is_held_back(store, leavers):
    store.enroll("Ada", portrait(1), external_id="1")
    store.gallery.withdraw("Ada")
    photo = portrait(2, at_cosine(units(1, 1)[0], 0.9))
    for _ in range(2):
        plan = store.plan_sync([Member("77", {"name": "ada"}, [("new.jpg", photo)])], leavers=leavers, force=True)
        [change] = plan.apply(agreed=True)
        assert (change.change, "withdrew" in change.reason) == ("rejected", True)
    [outcome] = store.enroll_many([("Ada", photo, "77")], namesakes="if_ids_differ", agreed=True)
    assert (outcome.status, search(store, photo.vector)) == ("rejected", [])
    assert store.enroll("Ada", photo, external_id="77", namesake=True)


def test_a_first_photo_needs_consent_as_a_joiners_does_and_a_blank_cell_keeps_the_day(store, plan_of, sync):
    sync("Badge,Name\n1,Ada\n")
    text = "Badge,Name,Photo,Agreed on\n1,Ada,ada.jpg,\n"
    assert plan_of(text).changes[0].needs_consent
    sync(text, agreed=True)
    assert [change.change for change in sync(text)] == ["unchanged"]
    assert store.gallery.person("Ada").consent == TODAY


def test_only_an_owner_records_consent_after_a_withdrawal(store):
    store.enroll("Ada", portrait(1))
    store.gallery.withdraw("Ada")
    desk = store.acting_for(Caller("Reception", "desk"))
    with pytest.raises(ForbiddenError):
        desk.gallery.edit("Ada", consent=TODAY)
    with pytest.raises(ForbiddenError):
        list(desk.enroll_many([("Ada", portrait(2))], agreed=True, may_renew_consent=True))
    assert store.gallery.person("Ada").withdrawn
    assert not store.gallery.edit("Ada", consent=TODAY).withdrawn


@pytest.mark.parametrize(
    "whole",
    [
        "Name,Group,Badge\nB,Visitors,12",
        "Name,Group,Badge\nA,Staff,1\nB,Visitors,12",
        "Name,Badge,Group\nA,1,Staff\nB,12,Visitors",
        "Badge,Name,Expiry\n1,A,31/12/2099\n12,B,30/06/2029",
        "Badge,Name,Expiry\n1,A,2099-12-31\n12,B,2029-06-30",
        "Badge,Expiry,Name\n1,31/12/2099,A\n12,30/06/2029,Bea Smith",
    ],
)
def test_a_last_row_that_is_cut_off_in_its_last_cell_changes_nobody(store, sync, whole):
    store.gallery.add("A", external_id="1")
    assert "rejected" not in [change.change for change in sync(whole)]
    store.gallery.edit("A", expiry=date(2099, 12, 31))
    before = store.gallery.people()
    last_cell = whole.rsplit(",", 1)[1]
    for lost in range(1, len(last_cell)):
        changes = sync(whole[:-lost])
        assert "rejected" in [change.change for change in changes], whole[:-lost]
        assert store.gallery.people() == before, whole[:-lost]


def test_a_file_without_a_final_line_ending_still_changes_its_last_row(store, sync):
    sync("Name,Badge,Expiry\nA,1,\nB,12,\n")
    sync("Name,Badge,Expiry\nA,1,01/01/30\nBea,12,30/06/20")
    assert store.gallery.person("Bea").expiry == date(2020, 6, 30)
    sync("Name,Badge\nC,123\nA,1")
    assert [person.name for person in store.gallery.people() if not person.expired] == ["A", "C"]


def test_last_days_in_the_past_count_as_a_mass_leave(store, plan_of, sync):
    def roster(day):
        return "Badge,Name,Expiry\n" + "".join(f"{number},Person {number},{day}\n" for number in range(1, 31))

    sync(roster("2099-01-01"))
    with pytest.raises(ConflictError, match="30 of 30"):
        sync(roster(TODAY - timedelta(1)))
    assert plan_of(roster(TODAY)).mass_leave is None


def test_a_first_photo_by_name_alone_comes_with_a_warning(store):
    store.gallery.add("Ada", external_id="1", groups=["Vault"])
    [by_name] = store.enroll_many([("Ada", portrait(1))], preview=True)
    assert "already a member, in Vault" in by_name.warnings[0]
    assert store.enroll("Ada", portrait(1), external_id="1").warnings == []


def test_photos_for_a_given_person_never_make_a_new_one(store):
    ada = store.gallery.add("Ada")
    store.gallery.edit("Ada", name="Ada King")
    assert store.enroll(ada, portrait(1)).name == "Ada King"
    store.gallery.remove(ada.id)
    with pytest.raises(NotFoundError):
        store.enroll(ada, portrait(2))
