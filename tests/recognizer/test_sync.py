import io
import shutil
from collections import Counter
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from facesim import ConflictError, ExternalId, InvalidInputError, Member, Recognizer
from tests.support.browser import browsing, choose, press, upload, visit
from tests.support.made_up import at_cosine, contents, portrait, units
from tests.support.running import facesim, running_app

YESTERDAY, LATER = date.today() - timedelta(1), date(2099, 1, 1)


def member(number, photos=1, sitting=0, **fields):
    face = units(1, number)[0]
    own = [portrait(100 * number + 10 * sitting + seed, at_cosine(face, 0.9, seed)) for seed in range(photos)]
    return Member(
        str(number), {"name": f"Person {number}"} | fields, [(f"{seed}.jpg", one) for seed, one in enumerate(own)]
    )


def sync(recognizer, members, **options):
    plan = recognizer.plan_sync(members, **options)
    changes = list(plan.apply())
    assert changes == plan.changes
    return {change.external_id: change.change for change in changes}


entries = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["Ann", "ann", "Bob", "Cyd"]),
        "note": st.sampled_from([None, "x", "y"]),
        "groups": st.sampled_from([(), ("A",), ("A", "B")]),
        "expiry": st.sampled_from([None, date(2020, 1, 1), LATER]),
        "photos": st.integers(1, 2),
    }
)


@pytest.mark.slow
@settings(max_examples=25)
@given(
    st.lists(st.dictionaries(st.integers(1, 5), entries, min_size=1), min_size=1, max_size=4),
    st.sampled_from(["expire", "remove"]),
    st.booleans(),
)
def test_after_any_series_of_rosters_the_gallery_equals_the_last(rosters, leavers, has_expiry):
    recognizer = Recognizer()
    recognizer.enroll("Ann", portrait(999), note="left alone")
    bystander = recognizer.gallery.person(1)
    erasures = Counter()
    for roster in rosters:
        # Whoever was erased comes back only with new photos.
        members = [
            member(number, sitting=erasures[number], **{key: own[key] for key in own if has_expiry or key != "expiry"})
            for number, own in roster.items()
        ]
        erasures.update(set(range(1, 6)) - set(roster) if leavers == "remove" else ())
        assert "rejected" not in sync(recognizer, members, leavers=leavers).values()
    before = contents(recognizer.gallery)
    assert set(sync(recognizer, members, leavers=leavers).values()) == {"unchanged"}
    assert (contents(recognizer.gallery), recognizer.gallery.person(1), recognizer.gallery.check()) == (
        before,
        bystander,
        [],
    )
    stored = {int(one.external_id): one for one in recognizer.gallery.people() if one.external_id}
    for number, own in roster.items():
        person = stored.pop(number)
        assert (person.name, person.note, person.groups) == (own["name"], own["note"], own["groups"])
        assert (person.expiry, person.photos >= own["photos"]) == (own["expiry"] if has_expiry else None, True)
    assert all(leavers == "expire" and person.expired for person in stored.values())


def test_a_return_undoes_the_leaving_and_nothing_else_also_after_a_backup(store):
    sync(store, [member(1, expiry=LATER), member(2), member(3)])
    store.gallery.edit(ExternalId("2"), expiry=date(2020, 1, 1))
    assert sync(store, [member(2), member(3)]) == {"2": "unchanged", "3": "unchanged", "1": "left"}
    assert store.gallery.person(1).expiry == YESTERDAY
    store.gallery.export_file(archive := io.BytesIO())
    (restored := Recognizer()).gallery.import_file(archive)
    for recognizer in (store, restored):
        assert sync(recognizer, [member(1), member(2), member(3)])["1"] == "updated"
        assert [one.expiry for one in recognizer.gallery.people()] == [LATER, date(2020, 1, 1), None]


def test_a_cut_off_roster_does_not_empty_the_gallery(recognizer):
    everybody = list(map(member, range(1, 31)))
    sync(recognizer, everybody)
    with pytest.raises(ConflictError, match="11 of 30"):
        sync(recognizer, everybody[:19], force=True)
    assert recognizer.gallery.count(expired=True) == 0
    list(recognizer.plan_sync(everybody[:19]).apply(allow_mass_leave=True))
    assert sync(recognizer, everybody[:9])["10"] == "left"


def test_a_run_that_is_cut_off_is_finished_by_the_next_and_an_edit_meanwhile_is_kept(recognizer):
    sync(recognizer, [member(8), member(9)])
    roster = list(map(member, (1, 2, 3)))
    next(recognizer.plan_sync(roster, leavers="remove").apply())
    plan = recognizer.plan_sync(roster, leavers="remove")
    recognizer.gallery.edit(ExternalId("9"), expiry=LATER)
    assert [one.change for one in plan.apply()] == ["unchanged", "added", "added", "left", "unchanged"]
    assert [one.external_id for one in recognizer.gallery.people()] == ["1", "2", "3", "9"]


def test_ids_that_a_spreadsheet_changed_find_their_person_or_are_asked_about(recognizer):
    recognizer.enroll("Person 1001", member(1001).photos[0][1], external_id="1001.0")
    assert sync(recognizer, [member(1001)]) == {"1001": "unchanged"}
    recognizer.enroll("Person 31", portrait(31), external_id="0031")
    with pytest.raises(InvalidInputError, match="zeros"):
        sync(recognizer, [member(1001), member(31)])


def test_a_wrong_photo_is_refused_while_the_fields_still_follow(recognizer):
    sync(recognizer, [member(1)])
    wrong = Member("1", {"expiry": YESTERDAY}, [("2.jpg", portrait(2))])
    [change] = recognizer.plan_sync([wrong]).apply()
    assert (change.change, change.refused_photos, "not the same person" in change.reason) == ("updated", 1, True)
    assert (recognizer.gallery.person(1).expired, recognizer.gallery.person(1).photos) == (True, 1)
    assert sync(recognizer, [wrong], force=True) == {"1": "updated"}


def test_a_member_whose_id_is_missing_from_their_row_does_not_leave(recognizer):
    sync(recognizer, [member(1), member(2)])
    assert sync(recognizer, [member(1), Member(None, {"name": "person 2"})], leavers="remove") == {
        "1": "unchanged",
        None: "rejected",
    }


def test_an_id_that_passed_to_somebody_new_does_not_rename_the_old_face(recognizer):
    sync(recognizer, [member(1)])
    assert sync(recognizer, [Member("1", {"name": "Zed"}, [("zed.jpg", portrait(2))])]) == {"1": "rejected"}
    assert recognizer.gallery.person(1).name == "Person 1"


def test_somebody_who_is_enrolled_without_an_id_is_not_added_twice(recognizer):
    recognizer.enroll("Person 1", member(1).photos[0][1])
    assert (sync(recognizer, [member(1)]), recognizer.gallery.count()) == ({"1": "rejected"}, 1)


@pytest.fixture
def roster(tmp_path, photos):
    shutil.copytree(photos.folder, tmp_path / "photos")
    (path := tmp_path / "roster.csv").write_text(
        "Emp No;First name;Last name;Valid until;Team;Note;Desk;Photo\n"
        "0031;Test;One;30.06.2020;Lab;lapsed;1;photos/ada.jpg\n"
        "0032;Test;Two;31.12.2099;Lab, Staff;;2;photos/bob.jpg\n"
        "0033;Test;Two;;;a namesake;3;photos/cyd.jpg\n"
        "0033;Test;Two;;;;3;photos/cyd2.jpg\n"
    )
    return path


def fields_in(gallery):
    return [(one.external_id, one.name, one.expiry, one.groups, one.note, one.photos) for one in gallery.people()]


FIELDS = [
    ("0031", "Test One", date(2020, 6, 30), ("Lab",), "lapsed", 1),
    ("0032", "Test Two", date(2099, 12, 31), ("Lab", "Staff"), None, 1),
    ("0033", "Test Two", None, (), "a namesake", 2),
]


def test_the_command_shows_its_plan_asks_and_then_changes_nothing(roster, tmp_path, folder):
    def run(*options, **typed):
        return facesim("gallery", "sync", roster, *options, cwd=tmp_path, **typed)

    assert ([one["change"] for one in run("--dry-run", "--json").lines], folder.exists()) == (["added"] * 3, False)
    declined = run(typed="n\n")
    assert (declined.code, Recognizer(folder).gallery.count()) == (2, 0)
    assert all(said in declined.err for said in ("added: Test One (ID 0031)", "Columns ignored: Desk"))
    assert run(typed="y\n").code == 0
    assert fields_in(Recognizer(folder).gallery) == FIELDS
    assert [one["change"] for one in run("--json").lines] == ["unchanged"] * 3
    roster.write_text("Member number,Note,Valid until\n0031,,2099-01-01\n0032,x,someday\n")
    changed = run("--json", "--yes")
    assert (changed.code, [one["change"] for one in changed.lines]) == (1, ["updated", "rejected", "left"])
    assert fields_in(Recognizer(folder).gallery)[:2] == [("0031", "Test One", LATER, ("Lab",), None, 1), FIELDS[1]]


def test_enroll_reads_the_same_columns(roster, tmp_path, folder):
    for _ in range(2):
        outcome = facesim("enroll", "--from", roster, cwd=tmp_path)
        assert (outcome.code, "Columns ignored: Desk" in outcome.err) == (0, True)
        assert fields_in(Recognizer(folder).gallery) == FIELDS


@pytest.mark.browser
def test_the_page_previews_a_roster_applies_it_and_filters_by_group(roster, tmp_path, recognizer, folder):
    with running_app(folder) as app, browsing() as page:
        visit(page, f"{app.url}/gallery")
        choose(page, "Roster")
        upload(page, roster)
        upload(page, tmp_path / "photos", 1)
        press(page, "Preview")
        expect(page.get_by_text("Preview: 3 added")).to_be_visible()
        assert recognizer.gallery.count() == 0
        choose(page, "The new people agreed to be enrolled")
        press(page, "Apply")
        expect(page.get_by_text("Done: 3 added")).to_be_visible()
        assert fields_in(recognizer.gallery) == FIELDS
        choose(page, "People")
        page.get_by_role("combobox", name="Group").click()
        page.get_by_role("option", name="Staff").click()
        expect(page.get_by_text("1 person", exact=True)).to_be_visible()
