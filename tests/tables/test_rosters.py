"""Rosters as other systems export them. None may give access back by accident."""

import io
from datetime import date, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import ExternalId, Member, Recognizer
from facesim.tables.locating import UploadedPhotos
from facesim.tables.people import PeopleTable
from facesim.tables.reading import parse_table
from tests.support.made_up import at_cosine, portrait
from tests.support.running import facesim

PAST, YESTERDAY, LATER = date(2020, 3, 31), date.today() - timedelta(1), date(2099, 1, 1)
ANN, BEN = ExternalId("1"), ExternalId("2")


@pytest.fixture
def members(recognizer):
    recognizer.enroll("Ann Ash", portrait(1), external_id="1")
    recognizer.enroll("Ben Birch", portrait(2), external_id="2")
    return recognizer


def planned(recognizer, text, **options):
    table = parse_table(text if isinstance(text, bytes) else text.encode(), "roster")
    return recognizer.plan_sync(PeopleTable.of(table, {}, as_roster=True, **options).members(UploadedPhotos.of([])))


def follow(recognizer, text, **options):
    return {change.external_id: change for change in planned(recognizer, text, **options).apply()}


WHOLE = "Id,Name,Group,Valid until\n1,Ann Ash,Lab,2099-01-01\n2,Ben Birch,Lab,2020-03-31\n"


@pytest.mark.parametrize(
    "whole",
    [
        WHOLE,
        "Id,Name,Valid until,Status\n1,Ann Ash,2099-01-01,Active\n2,Ben Birch,2099-01-01,Terminated\n",
        "Id,Name,Valid until,Exit date\n1,Ann Ash,2099-01-01,\n2,Ben Birch,2099-01-01,2020-03-31\n",
        "Id,Name,Class,Status\n1,Ann Ash,A,Active\n2,Ben Birch,A,Withdrawn\n2,Ben Birch,B,Withdrawn\n",
    ],
)
def test_a_roster_that_is_cut_off_anywhere_lets_nobody_back_in(members, whole):
    follow(members, whole)
    for length in range(whole.index("2,Ben"), len(whole)):
        follow(members, whole[:length])
        assert members.gallery.person(BEN).expired, whole[:length]


def test_a_leaver_is_not_kept_in_by_a_second_row_that_is_cut_off(members):
    follow(members, "Id,Name,Class,Status\n1,Ann Ash,A,Active\n2,Ben Birch,A,Withdrawn\n2,Ben Birch,B")
    assert members.gallery.person(BEN).expired


@pytest.mark.parametrize(
    ("heading", "ann", "returns"), [("Status", "Active", False), ("Status", "", True), ("Disabled", "no", True)]
)
def test_a_blank_status_brings_a_leaver_back_only_where_it_stands_for_active(members, heading, ann, returns):
    follow(members, "Id,Name,Status\n1,Ann Ash,Active\n2,Ben Birch,Terminated\n")
    change = follow(members, f"Id,Name,{heading}\n1,Ann Ash,{ann}\n2,Ben Birch,\n")["2"]
    assert (members.gallery.person(BEN).expired, "is not changed" in change.reason) == (not returns, not returns)


@pytest.mark.parametrize("heading", ["Status code", "Status description", "Employment Status (HR)", "State"])
def test_a_status_column_is_also_known_by_its_words(members, heading):
    follow(members, f"Id,Name,{heading}\n1,Ann Ash,Ohio\n2,Ben Birch,Texas\n")
    assert not members.gallery.person(BEN).expired
    follow(members, f"Id,Name,{heading}\n1,Ann Ash,Active\n2,Ben Birch,Terminated\n")
    assert [one.expired for one in members.gallery.people()] == [False, True]


def test_a_short_row_keeps_its_field_and_a_blank_cell_clears_it(members):
    follow(members, WHOLE)
    changes = follow(members, "Id,Name,Group,Valid until\n1,Ann Ash,Lab,\n2,Ben Birch,Office\n")
    assert [(one.expiry, one.groups) for one in members.gallery.people()] == [(None, ("Lab",)), (PAST, ("Office",))]
    assert (changes["1"].gains, changes["2"].change) == ("no_last_day", "updated")


def test_a_workbooks_last_blank_cell_is_a_blank(members):
    follow(members, WHOLE)
    workbook = openpyxl.Workbook()
    for row in (["Id", "Name", "Valid until"], ["1", "Ann Ash"], ["2", "Ben Birch", PAST]):
        workbook.active.append(row)
    workbook.save(file := io.BytesIO())
    follow(members, file.getvalue())
    assert members.gallery.person(ANN).expiry is None


def test_a_leaver_does_not_return_by_a_row_that_ends_before_its_status(members):
    follow(members, "Id,Name,Status\n1,Ann Ash,Active\n2,Ben Birch,Terminated\n")
    follow(members, "Id,Name,Status\n1,Ann Ash,Active\n2,Ben Birch")
    assert members.gallery.person(BEN).expired


@pytest.mark.parametrize(
    ("header", "active", "gone", "last_day"),
    [
        ("Employee ID,Name,Status,Termination Date", "Active,", "Terminated,2020-03-31", PAST),
        ("Student ID,Name,Enrollment Status,Exit Date", "Active,", "Withdrawn,", YESTERDAY),
        ("sourcedId,Name,status,enabledUser", ",true", "active,false", YESTERDAY),
        ("#TYPE ADUser\nEmployeeID,Name,Enabled,AccountExpirationDate", "True,", "True,3/31/2020 12:00:00 AM", PAST),
        ("Id,Name,Disabled", "no", "yes", YESTERDAY),
        ("Id,Name,Valid until,Status", "2099-01-01,Active", "2099-01-01,to be deleted", YESTERDAY),
        ("Id,Name,Valid until,Status", "2099-01-01,Active", "someday,Terminated", YESTERDAY),
    ],
)
def test_whoever_has_left_expires_stays_out_and_returns_only_when_the_roster_says_so(
    members, header, active, gone, last_day
):
    members.gallery.edit(BEN, expiry=LATER)
    roster = f"{header}\n1,Ann Ash,{active}\n2,Ben Birch,{gone}\n"
    assert follow(members, roster)["2"].change == "left"
    assert planned(members, roster).is_empty
    assert (members.gallery.person(ANN).expired, members.gallery.person(BEN).expiry) == (False, last_day)
    back = planned(members, f"{header}\n1,Ann Ash,{active}\n2,Ben Birch,{active}\n")
    assert (back.changes[0].external_id, back.changes[0].gains) == ("2", "access")
    list(back.apply())
    assert members.gallery.person(BEN).expiry == LATER


def test_somebody_who_left_the_roster_does_not_come_back_as_terminated(members):
    follow(members, "Id,Name\n1,Ann Ash\n")
    changes = follow(members, "Id,Name,Status\n1,Ann Ash,Active\n2,Ben Birch,Terminated\n3,Cy Cedar,Terminated\n")
    assert ({one.change for one in changes.values()}, members.gallery.person(BEN).expired) == ({"unchanged"}, True)


def test_a_day_of_leaving_that_is_still_to_come_is_the_last_day_and_can_be_put_off(members):
    for day in (date(2098, 1, 1), LATER, None):
        follow(members, f"Id,Name,Leaving date\n1,Ann Ash,\n2,Ben Birch,{day or ''}\n")
        assert members.gallery.person(BEN).expiry == day


def test_a_status_that_is_not_known_is_asked_about(members, folder, tmp_path):
    follow(members, "Id,Name\n1,Ann Ash\n")
    (roster := tmp_path / "roster.csv").write_text("Id,Name,Status\n1,Ann Ash,Active\n2,Ben Birch,On leave\n")
    asked = facesim("gallery", "sync", roster, "--yes", "--gallery", folder)
    assert (asked.code, "'On leave'" in asked.err, members.gallery.person(BEN).expired) == (1, True, True)
    told = facesim("gallery", "sync", roster, "--yes", "--active-status", "on leave", "--gallery", folder)
    assert (told.code, "Regaining access: 1" in told.err, members.gallery.person(BEN).expired) == (0, True, False)
    assert told.out.startswith("regains access: Ben Birch")


def test_enrolling_from_a_table_leaves_out_whoever_has_left(photos, folder, tmp_path):
    (table := tmp_path / "staff.csv").write_text(f"Name,Photo,Status\nAda,{photos.ada},Active\nBob,{photos.bob},Left\n")
    assert facesim("enroll", "--from", table, "--gallery", folder).code == 1
    assert [person.name for person in Recognizer(folder).gallery.people()] == ["Ada"]


def test_a_row_for_each_class_gives_all_of_them_but_those_that_were_left(members):
    rows = ["1,Ann Ash,Maths,Active", "1,Ann Ash,Art,Withdrawn", "1,Ann Ash,Physics,Active", "2,Ben Birch,Art,Active"]
    follow(members, "\n".join(["Student ID,Name,Class,Status", *rows, ""]))
    assert (members.gallery.person(ANN).groups, members.gallery.person(ANN).expired) == (("Maths", "Physics"), False)


def test_a_hash_for_a_number_the_last_name_first_and_a_date_of_zeros(members):
    follow(members, 'Employee #,"Last name, First name",End Date\n1,"Ash, Ann",0000-00-00\n2,"Birch, Ben",2020-03-31\n')
    assert [(one.name, one.expiry) for one in members.gallery.people()] == [("Ann Ash", None), ("Ben Birch", PAST)]


@given(st.text(st.characters(categories=["Lo", "Lu", "Ll"]), min_size=1, max_size=12) | st.just("既攻咳澜既攻咳"))
def test_any_name_in_utf_8_is_read(name):
    text = (
        f"Member no,Name,Valid until,Group,Note\n101,{name},2099-06-30,Staff,Front desk\n102,Ben,2098-03-04,Lab,Key\n"
    )
    assert parse_table(text.encode(), "roster").rows[1][1] == name


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("whole_person", [False, True])
def test_an_erased_photo_comes_back_only_by_enrolling_it(store, force, whole_person):
    roster, gallery = [Member("1", {"name": "Ann"}, [("ann.jpg", portrait(1))])], store.gallery
    list(store.plan_sync(roster).apply())
    gallery.remove(ANN) if whole_person else gallery.remove_photos(ANN, gallery.photos(ANN)[0].id)
    gallery.export_file(archive := io.BytesIO())
    (restored := Recognizer()).gallery.import_file(archive)
    for recognizer in (store, restored):
        [change] = recognizer.plan_sync(roster, force=force).apply()
        assert (recognizer.gallery.all_photos(0, 9)[1], "was erased" in change.reason) == (0, True)
    store.enroll("Ann", portrait(1), external_id="1")
    assert [(one.change, one.reason) for one in store.plan_sync(roster).changes] == [("unchanged", None)]


@pytest.mark.parametrize("whole_person", [False, True])
def test_a_strangers_photo_is_still_refused_after_the_members_own_was_erased(recognizer, whole_person):
    own, gallery = ("ann.jpg", portrait(1)), recognizer.gallery
    list(recognizer.plan_sync([Member("1", {"name": "Ann"}, [own])]).apply())
    gallery.remove(ANN) if whole_person else gallery.remove_photos(ANN, gallery.photos(ANN)[0].id)
    for other, stored in ((portrait(2), 0), (portrait(3, at_cosine(own[1].vector, 0.8)), 1)):
        list(recognizer.plan_sync([Member("1", {"name": "Ann"}, [own, ("other.jpg", other)])]).apply())
        assert [photo.source for photo in gallery.all_photos(0, 9)[0]] == ["other.jpg"] * stored


def test_a_leaver_whose_note_is_edited_after_the_plan_still_leaves(members):
    plan = planned(members, "Id,Name\n1,Ann Ash\n")
    members.gallery.edit(BEN, note="Has the lab key")
    list(plan.apply())
    assert (members.gallery.person(BEN).expired, members.gallery.person(BEN).note) == (True, "Has the lab key")


def test_somebody_who_is_locked_out_after_the_plan_stays_out(members):
    plan = planned(members, "Id,Name,Note,Valid until\n1,Ann Ash,,\n2,Ben Birch,new,2099-01-01\n")
    members.gallery.edit(BEN, expiry=PAST)
    list(plan.apply())
    assert (members.gallery.person(BEN).expiry, members.gallery.person(BEN).note) == (PAST, "new")
