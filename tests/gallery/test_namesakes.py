"""An external id says who somebody is, so two people may share a name. People also belong to groups."""

import io

import pytest

from facesim import ConflictError, ExternalId, Recognizer
from tests.support.made_up import contents, portrait
from tests.support.running import facesim, running_app


@pytest.fixture
def anns(store):
    store.enroll("Ann Lee", portrait(1), external_id="1", groups=["Staff", "Émigrés"])
    store.enroll("Ann Lee", portrait(2), external_id="2", namesake=True, groups="staff; Lab")
    return store.gallery


def test_a_mistyped_badge_is_still_a_conflict_and_a_shared_name_lists_the_ids(store, anns):
    with pytest.raises(ConflictError, match="namesake"):
        store.enroll("Ann Lee", portrait(3), external_id="3")
    for ambiguous in (lambda: anns.person("ann  lee"), lambda: store.enroll("Ann Lee", portrait(1))):
        with pytest.raises(ConflictError, match="'1', '2'"):
            ambiguous()
    assert store.enroll("Ann Lee", portrait(2), external_id="2").status == "already_enrolled"
    assert anns.edit(ExternalId("2"), note="x").note == "x"
    with pytest.raises(ConflictError, match="needs an external id"):
        anns.edit(ExternalId("2"), external_id=None)
    assert anns.check() == []


def test_groups_filter_the_list_whatever_their_case(anns):
    assert [len(anns.people(group=group)) for group in ("STAFF", "émigrés", "lab", "la", "%")] == [2, 1, 1, 0, 0]
    assert len(anns.groups()) == 3
    assert (anns.edit(1, groups=None).groups, anns.count(group="staff")) == ((), 1)


def test_namesakes_and_groups_survive_an_archive_and_join_a_gallery_that_has_one_of_them(anns):
    anns.export_file(archive := io.BytesIO())
    empty, partial = Recognizer(), Recognizer()
    partial.enroll("Ann Lee", portrait(1), external_id="1")
    empty.gallery.import_file(archive)
    assert contents(empty.gallery) == contents(anns)
    partial.gallery.import_file(archive, on_conflict="merge")
    assert partial.gallery.people() == anns.people()


@pytest.mark.slow
def test_every_command_and_route_takes_an_external_id(photos, tmp_path, folder):
    def run(*words):
        outcome = facesim(*words, cwd=tmp_path)
        assert outcome.code == 0, outcome.err
        return outcome

    run("enroll", "Ann", photos.ada, "--external-id", "a", "--group", "Staff")
    run("enroll", "Ann", photos.bob, "--external-id", "b", "--namesake")
    run("enroll", "Cyd", photos.cyd, "--external-id", "c")
    assert "'a', 'b'" in facesim("gallery", "show", "Ann", cwd=tmp_path).err
    assert facesim("gallery", "show", "a", cwd=tmp_path).code == 2
    for words in (
        ["enroll", "a", photos.ada2],
        ["verify", "--person", "b", photos.bob2],
        ["gallery", "edit", "b", "--group", "Staff", "--group", "Lab"],
        ["gallery", "rename", "c", "Ann", "--namesake"],
        ["gallery", "export", "b.zip", "--person", "b"],
        ["gallery", "show", "b"],
    ):
        run(*words, "--by-external-id")
    assert [one["groups"] for one in run("gallery", "list", "--group", "lab", "--json").lines] == [["Lab", "Staff"]]
    with running_app(folder) as app:
        assert app.post("verify", photos.bob2.read_bytes(), person="Ann").status_code == 409
        assert app.post("verify", photos.bob2.read_bytes(), external_id="b").json()["match"]
        assert app.post("enroll", photos.bob2.read_bytes(), external_id="b").json()["id"] == 2
        assert app.http.get("/api/v1/people", params={"group": "staff"}).json()["total"] == 2
    assert "Lost: External id: c" in run("gallery", "merge", "c", "b", "--by-external-id", "--yes").err
    run("gallery", "remove", "b", "--by-external-id", "--yes")
    assert [(one["external_id"], one["photos"]) for one in run("gallery", "list", "--json").lines] == [("a", 2)]


def test_an_import_takes_1001_for_a_stored_1001_point_0(recognizer):
    recognizer.enroll("Ada L", portrait(1), external_id="1001.0")
    (other := Recognizer()).enroll("Ada Lovelace", portrait(2), external_id="1001")
    other.gallery.export_file(archive := io.BytesIO())
    with pytest.raises(ConflictError, match="belongs to 'Ada L'"):
        recognizer.gallery.import_file(archive)
