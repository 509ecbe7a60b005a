"""A backup undoes a mistake, and brings back nothing that was erased unless somebody asks for that person."""

import io
import shutil
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from facesim import ConflictError, ExternalId, FacesimError, InvalidInputError, Member, NotFoundError, Recognizer
from tests.gallery.test_formats import FIXTURES
from tests.support.made_up import at_cosine, contents, npz, portrait, search, units
from tests.support.running import facesim

CHOICES = ("stop", "skip", "merge", "replace")


def backup_of(recognizer):
    recognizer.gallery.export_file(file := io.BytesIO())
    return file


def named(recognizer, seed):
    """Who has the very face of `portrait(seed)`."""
    return next((found.name for found in search(recognizer, portrait(seed).vector) if found.score > 0.6), None)


@pytest.fixture
def backup(store):
    store.enroll("Ada", portrait(1), external_id="1", groups=["Staff"], expiry=date(2099, 1, 1))
    store.enroll("Bob", portrait(2), external_id="2")
    store.gallery.add("Cyd", external_id="3")
    store.gallery.configure(log=True)
    store.gallery.check_in("Ada")
    return backup_of(store)


@pytest.mark.parametrize("choice", CHOICES[1:])
def test_erased_people_stay_erased_and_the_import_says_so(store, backup, choice):
    store.gallery.remove("Ada", "Cyd")
    imported = store.gallery.import_file(backup, on_conflict=choice)
    assert ([person.name for person in store.gallery.people()], named(store, 1)) == (["Bob"], None)
    assert "erased from this gallery: Ada (ID 1), Cyd (ID 3)" in imported.notes[0]
    assert store.gallery.visits() == []


@pytest.mark.parametrize("choice", CHOICES[1:])
@pytest.mark.parametrize("has_a_file", [True, False])
def test_a_misfiled_photo_stays_erased(store, choice, has_a_file):
    store.enroll("Ada", portrait(1))
    if has_a_file:
        store.enroll("Ada", portrait(9), force=True)
    else:
        store.gallery.import_file(npz(["Ada"], units(1, 9)), on_conflict="merge")
    backup = backup_of(store)
    store.gallery.remove_photos("Ada", store.gallery.photos("Ada")[1].id)
    store.gallery.import_file(backup, on_conflict=choice)
    assert (store.gallery.person("Ada").photos, named(store, 9)) == (1, None)
    store.gallery.remove("Ada")
    store.gallery.import_file(backup, people=["Ada"])
    assert (named(store, 1), named(store, 9)) == ("Ada", None)


def test_a_deleted_member_returns_by_name_with_their_visits_and_nobody_else_does(store, backup):
    before = store.gallery.person("Ada")
    store.gallery.remove("Ada", "Bob")
    assert store.gallery.import_file(backup, people=["ada"]).people == 1
    assert replace(store.gallery.person("Ada"), id=before.id) == before
    assert (named(store, 1), named(store, 2), len(store.gallery.visits())) == ("Ada", None, 1)
    assert store.gallery.import_file(backup, people=[ExternalId("1")], on_conflict="merge").photos == 0
    assert (len(store.gallery.visits()), store.gallery.check()) == (1, [])
    with pytest.raises(NotFoundError, match="does not hold 'Zed'"):
        store.gallery.import_file(backup, people=["Bob", "Zed"])
    assert named(store, 2) is None


@pytest.mark.parametrize("afterwards", ["stays", "is renamed", "is erased", "agrees again"])
def test_no_backup_brings_back_a_withdrawn_face(store, backup, afterwards):
    store.gallery.withdraw("Ada")
    if afterwards == "is renamed":
        store.gallery.edit("Ada", name="Ada King", external_id="11")
    elif afterwards == "is erased":
        store.gallery.remove("Ada")
        with pytest.raises(ConflictError, match="withdrew their consent"):
            store.gallery.import_file(backup, people=["Ada"])
    elif afterwards == "agrees again":
        store.gallery.edit("Ada", consent=date.today())
    for choice in CHOICES[1:]:
        store.gallery.import_file(backup, on_conflict=choice)
        if afterwards != "is erased":
            store.gallery.import_file(backup, on_conflict=choice, people=["Ada"])
        assert named(store, 1) is None


def test_what_was_erased_is_known_to_a_restored_gallery_too(store, backup, new_place):
    store.gallery.remove("Ada", "Cyd")
    with Recognizer(new_place()) as restored:
        restored.gallery.import_file(backup_of(store))
        restored.gallery.import_file(backup, on_conflict="merge")
        assert [person.name for person in restored.gallery.people()] == ["Bob"]


@pytest.mark.parametrize(("gallery_format", "archive_format"), [(3, 3), (6, 5), (7, 6)])
def test_a_backup_of_an_earlier_format_brings_nobody_back_either(folder, gallery_format, archive_format):
    folder.mkdir()
    shutil.copy(FIXTURES / f"gallery-{gallery_format}.sqlite", folder / "gallery.db")
    gallery = Recognizer(folder).gallery
    gallery.remove("Zoë", "Bare")
    gallery.edit("李", name="Renamed")
    assert gallery.import_file(FIXTURES / f"archive-{archive_format}.zip", on_conflict="replace").people == 0
    assert gallery.person("李").photos


def test_replace_puts_the_fields_back_after_a_roster_that_mixed_people_up(store, backup):
    before = store.gallery.people()
    store.gallery.edit("Bob", external_id="x")
    store.gallery.edit("Ada", name="Bobby", external_id="2", groups=[], expiry=date(2020, 1, 1), note="wrong")
    store.gallery.edit("Bob", external_id="1")
    imported = store.gallery.import_file(backup, on_conflict="replace")
    assert (store.gallery.people(), store.gallery.check()) == (before, [])
    assert "Ada (ID 1): Name becomes Ada (was Bobby)." in imported.changes


def test_a_dry_run_says_the_same_and_changes_nothing(store, backup):
    store.gallery.remove("Bob")
    store.gallery.edit("Ada", note="wrong")
    before = contents(store.gallery), store.gallery.revision
    options = {"on_conflict": "replace", "people": ["Ada", "Bob"]}
    preview = store.gallery.import_file(backup, dry_run=True, **options)
    assert ((contents(store.gallery), store.gallery.revision), named(store, 2)) == (before, None)
    assert vars(store.gallery.import_file(backup, **options)) == vars(preview)
    assert len(preview.changes) == 2


@pytest.mark.slow
def test_the_command_previews_restores_and_says_how_old_the_backup_is(recognizer, folder, tmp_path):
    recognizer.enroll("Ada", portrait(1))
    recognizer.keys.add("Reception", "desk")
    file, secret = tmp_path / "backup.zip.age", {"FACESIM_PASSPHRASE": "a long phrase"}
    recognizer.gallery.export_file(file, passphrase="a long phrase")
    preview = facesim("gallery", "import", file, "--dry-run", "--gallery", tmp_path / "new", **secret)
    assert ("Would import 1 person" in preview.out, (tmp_path / "new").exists()) == (True, False)
    restored = facesim("gallery", "import", file, "--gallery", tmp_path / "new", **secret)
    assert "less than an hour ago" in restored.err
    assert "These keys work again, even if they were revoked after the backup was made: Reception" in restored.err
    recognizer.gallery.remove("Ada")
    assert facesim("gallery", "import", file, "--person", "Ada", "--gallery", folder, **secret).code == 0
    assert named(recognizer, 1) == "Ada"


def test_dated_backups_are_rotated_and_other_files_are_left(recognizer, folder, tmp_path):
    recognizer.enroll("Ada", portrait(1))
    assert recognizer.gallery.last_backup is None
    (backups := tmp_path / "backups").mkdir()
    (other := backups / "facesim-2020-01-01.zip").write_text("made on the page")
    written = [recognizer.gallery.back_up(backups, 3) for _ in range(3)]
    assert facesim("gallery", "export", backups, "--keep", 2, "--gallery", folder).code == 0
    first, second, newest = sorted(backups.iterdir())
    assert (first, second) == (other, written[-1])
    assert Recognizer().gallery.import_file(newest).people == 1
    assert datetime.now(UTC) - recognizer.gallery.last_backup < timedelta(minutes=5)
    with pytest.raises(InvalidInputError, match="passphrase"):
        recognizer.gallery.back_up(backups, 1, passphrase="short")
    assert len(list(backups.iterdir())) == 3


def test_an_id_is_a_whole_number_and_a_setting_is_no_truth_value(store):
    store.enroll("Ada", portrait(1))
    gallery = store.gallery
    for wrong in (1.9, True, None, gallery.person("Ada")):
        with pytest.raises(InvalidInputError):
            gallery.remove(wrong)
        with pytest.raises(InvalidInputError):
            gallery.remove_photos("Ada", wrong)
    for setting in ("log_days", "history_days", "threshold"):
        with pytest.raises(InvalidInputError, match="is a number"):
            gallery.configure(**{setting: True})
    assert gallery.person("Ada").photos == 1


PEOPLE = st.integers(1, 3)
STEPS = st.one_of(
    st.tuples(st.sampled_from(["enroll", "withdraw", "erase", "erase a photo", "ask for"]), PEOPLE),
    st.tuples(st.just("merge"), st.permutations([1, 2, 3])),
    st.tuples(st.just("sync"), st.dictionaries(PEOPLE, st.sampled_from(["", "new id", "no", "yes"]), min_size=1)),
    st.tuples(st.just("import"), st.tuples(st.integers(0, 20), st.sampled_from(CHOICES))),
)


class Story:
    """Three people with a face each. Every photo is new, so its hash says whose it is and which it is."""

    def __init__(self):
        self.recognizer = Recognizer()
        self.gallery = self.recognizer.gallery
        self.photos = {number: [] for number in (1, 2, 3)}
        self.backups, self.erased, self.withdrawn = [], set(), set()

    def photo_of(self, number):
        seed = 1000 * number + len(self.photos[number])
        self.photos[number].append(portrait(seed, at_cosine(units(1, number)[0], 0.9, seed)))
        return self.photos[number][-1]

    def owners(self):
        return {
            (photo.content_hash, person.id)
            for person in self.gallery.people()
            for photo in self.gallery.photos(person.id)
        }

    def do(self, step, about):
        name = f"Person {about}"
        if step == "enroll":
            self.recognizer.enroll(name, self.photo_of(about), external_id=str(about))
        elif step == "withdraw":
            self.gallery.withdraw(name)
        elif step == "erase":
            self.gallery.remove(name)
        elif step == "erase a photo":
            self.gallery.remove_photos(name, *[photo.id for photo in self.gallery.photos(name)][:1])
        elif step == "ask for":
            self.gallery.import_file(self.backups[len(self.backups) // 2], people=[name], on_conflict="merge")
        elif step == "merge":
            self.gallery.merge(f"Person {about[0]}", f"Person {about[1]}")
        elif step == "import":
            self.gallery.import_file(self.backups[about[0] % len(self.backups)], on_conflict=about[1])
        else:
            members = [self.member(number, remark) for number, remark in about.items()]
            list(self.recognizer.plan_sync(members, leavers="remove").apply(agreed=True))

    def member(self, number, remark):
        self.photo_of(number)
        badge = f"new {number}" if remark == "new id" else str(number)
        files = [("photo.jpg", photo) for photo in self.photos[number]]
        return Member(badge, {"name": f"Person {number}"}, files, agreed={"no": False, "yes": True}.get(remark))


@pytest.mark.slow
@settings(max_examples=40, phases=[Phase.generate])
@given(st.lists(STEPS, min_size=4, max_size=14))
def test_no_erased_face_returns_unasked_and_no_face_changes_its_owner_unasked(steps):
    story = Story()
    for step, about in [("enroll", 1), ("enroll", 2), ("enroll", 3), *steps]:
        story.backups.append(backup_of(story.recognizer))
        before = story.owners()
        refusers = {person.name for person in story.gallery.people() if person.withdrawn}
        try:
            story.do(step, about)
        except FacesimError:
            assert story.owners() == before
        after = story.owners()
        held_before, held = ({digest for digest, _ in owners} for owners in (before, after))
        assert not held & story.withdrawn
        assert not any(person.photos for person in story.gallery.people() if person.name in refusers)
        if step == "ask for":
            story.erased -= held
        assert not held & story.erased
        # Only a merge, or a roster that lists the photo for them, gives somebody a photo that another person had.
        if step not in ("merge", "sync"):
            assert {pair for pair in after if pair[0] in held_before} <= before
        if step in ("import", "ask for", "enroll"):
            assert before <= after
        (story.withdrawn if step == "withdraw" else story.erased).update(held_before - held)
        matchable = {person.id for person in story.gallery.people() if person.photos and not person.declined}
        assert {found.id for found in search(story.recognizer, units(1, 1)[0], top=20)} == matchable
    assert story.gallery.check() == []


def test_replace_leaves_the_fields_that_the_file_cannot_hold(store):
    store.gallery.import_file(FIXTURES / "archive-1.zip")
    before = store.gallery.edit("Zoë", groups=["Staff"])
    store.gallery.import_file(FIXTURES / "archive-1.zip", on_conflict="replace")
    assert store.gallery.person("Zoë") == before
    store.gallery.import_file(npz(["zoë"], units(1, 77)), on_conflict="replace")
    assert store.gallery.person("Zoë") == replace(before, photos=before.photos + 1)
