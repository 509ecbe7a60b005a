"""The search for repeats. Made-up vectors stand in for the faces, unless a test needs photos."""

import csv
import re
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image, ImageFilter

from facesim.batch import report, wording
from facesim.batch.journal import BatchInput, JournalInMemory
from facesim.batch.pairs import pairs_in_table
from facesim.batch.scoring import find_duplicates, score_pairs
from facesim.gallery.mark import Mark
from facesim.matching.thresholds import Rule
from facesim.tables.locating import PhotosOnDisk, UploadedPhotos
from facesim.tables.reading import parse_table
from tests.support import assets
from tests.support.made_up import CLUSTERS, SFACE, alike, at_cosine, units
from tests.support.running import facesim

CLEAR = SFACE.impostor_model.usual_norm * 1.1


def searched(recognizer, vectors, rule=None):
    """Search photos that are named by their rows."""
    journal = JournalInMemory()
    names = [f"{row:04}" for row in range(len(vectors))]
    for name, vector in zip(names, np.asarray(vectors, np.float32), strict=True):
        no_others = np.empty((0, len(vector)), np.float32)
        journal.note(name, BatchInput("ok", vector, content_hash=name * 16, norm=CLEAR, other_faces=no_others))
    photos = UploadedPhotos(dict.fromkeys(names, b""))
    return find_duplicates(recognizer, names, photos, lambda *_: None, journal, rule)


def mark(first, second, verdict):
    return {f"{f'{first:04}' * 8} {f'{second:04}' * 8}": Mark(verdict, "Kim", datetime.now(UTC))}


def photos_of(person, count, cosine, seed):
    return [at_cosine(person, cosine, 1000 * seed + photo) for photo in range(count)]


def test_people_who_appear_often_are_one_group_each_with_nothing_to_review(vision):
    people = units(20)
    result = searched(vision, [face for seed, one in enumerate(people) for face in photos_of(one, 12, 0.8, seed)])
    assert result.repeated == [[f"{12 * person + photo:04}" for photo in range(12)] for person in range(20)]
    assert (result.left_to_review, result.matches.all()) == (0, True)
    assert (result.scores >= result.decisions.thresholds).all()


def test_two_bursts_of_one_person_are_one_group(vision):
    [person] = units(1)
    bursts = [*photos_of(person, 15, 0.99, 1), *photos_of(at_cosine(person, 0.7), 15, 0.99, 2)]
    assert [len(group) for group in searched(vision, [*bursts, *units(30, 5)]).repeated] == [30]


def test_two_groups_that_are_alike_have_one_pair_to_review_and_a_mark_joins_them(vision):
    [person] = units(1)
    faces = [*photos_of(person, 6, 0.95, 1), *photos_of(at_cosine(person, 0.5), 6, 0.95, 2)]
    closest = float((np.array(faces[:6]) @ np.array(faces[6:]).T).max())
    result = searched(vision, faces, Rule(threshold=closest + 0.01))
    [row] = result.doubtful
    assert (len(result.repeated), result.scores[row]) == (2, pytest.approx(closest, abs=1e-5))
    joined = result.with_marks(mark(*(int(side[row]) for side in result.places), "same"))
    assert ([len(group) for group in joined.repeated], joined.left_to_review) == ([12], 0)


def test_one_face_between_two_people_does_not_join_them(vision):
    first, second = units(2)
    between = (first + second) / np.linalg.norm(first + second)
    faces = [*photos_of(first, 5, 0.95, 1), *photos_of(second, 5, 0.95, 2), between]
    result = searched(vision, faces, Rule(threshold=0.55))
    [row] = result.doubtful
    assert sorted(map(len, result.repeated)) == [5, 6]
    assert (result.uncertain[row], result.remarks.reasons[row]) == (True, "another_person_matches")
    assert wording.reasons_to_review(result, row) == ["These two faces match, but the other photos do not confirm it."]


def test_strangers_who_are_alike_are_not_grouped(vision):
    children = alike(300, 0.5 * CLUSTERS[-1] / np.linalg.norm(CLUSTERS[-1]))
    assert searched(vision, [*children, at_cosine(children[0], 0.85)]).repeated == [["0000", "0300"]]


def test_a_mark_counts_whatever_the_score_until_it_is_removed(vision):
    result = searched(vision, units(4)).noting("A note.")
    marked = result.with_marks(mark(1, 3, "same") | mark(0, 2, "different") | mark(1, 77, "same"))
    assert (marked.repeated, marked.pairs.a, marked.matches.any()) == ([["0001", "0003"]], ["0000", "0001"], False)
    assert (marked.notes[0], marked.left_to_review) == ("A note.", 0)
    assert (len(result.pairs), len(marked.with_marks({}).pairs)) == (0, 0)


@pytest.mark.parametrize("usable", [[], ["ada.jpg"]])
def test_a_folder_with_fewer_than_two_faces_lists_its_unusable_photos(vision, photos, usable):
    paths = ["blank.jpg", "gone.jpg", *usable]
    result = find_duplicates(vision, paths, PhotosOnDisk(photos.folder), lambda *_: None)
    assert (result.statuses, result.repeated) == (["no_face", "missing"], [])


@pytest.mark.slow
def test_a_mark_from_a_looser_run_is_carried_over(tmp_path, photos):
    (folder := tmp_path / "photos").mkdir()
    for photo in (photos.ada, photos.ada2):
        shutil.copy(photo, folder)
    facesim("batch", folder, "--out", "loose.csv", cwd=tmp_path)
    marked = (tmp_path / "loose.csv").read_text("utf-8-sig").replace(",false,,,,,", ",false,same,,,,")
    (tmp_path / "loose.csv").write_text(marked)
    strict = "batch", folder, "--threshold", "0.999", "--json"
    [unmarked] = facesim(*strict, cwd=tmp_path).lines
    [summary] = facesim(*strict, "--previous", "loose.csv", cwd=tmp_path).lines
    [row] = csv.DictReader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines())
    assert (unmarked["pairs"], summary["repeated"]) == (0, [["ada.jpg", "ada2.jpg"]])
    assert (row["match"], row["marked"]) == ("false", "same")


@pytest.mark.parametrize(("faces", "limit", "shown"), [(True, 600, 6), (True, 4, 4), (False, 600, 0)])
def test_the_report_shows_the_faces_of_each_group_up_to_a_limit(vision, photos, monkeypatch, faces, limit, shown):
    monkeypatch.setattr(report, "_MAX_REPEATED_FACES", limit)
    files = PhotosOnDisk(photos.folder)
    paths = [f"{name}{number}.jpg" for name in ("ada", "bob", "cyd") for number in ("", "2")]
    result = find_duplicates(vision, paths, files, lambda *_: None)
    html = report.render_report(vision, result, files, "photos", faces=faces).decode()
    groups = html.split("<h2>People who appear more than once (3)</h2>")[1].split("<h2>")[0]
    assert (groups.count("<img"), len(re.findall("<li>", groups))) == (shown, 3)


def test_a_card_names_the_flaw_and_the_known_answer(vision, photos, tmp_path):
    shutil.copy(photos.ada, tmp_path)
    Image.open(photos.ada2).filter(ImageFilter.GaussianBlur(4)).save(tmp_path / "soft.jpg")
    table = parse_table(b"a,b,same,Room\nada.jpg,soft.jpg,yes,12\n", "pairs.csv")
    result = score_pairs(vision, pairs_in_table(table, {}), PhotosOnDisk(tmp_path), lambda *_: None)
    assert wording.reasons_to_review(result, 0).count("Second photo: The face is blurred.") == 1
    assert wording.other_cells(result, 0, 80) == ["Known answer: same person", "Room: 12"]


@pytest.mark.shared
@pytest.mark.slow
def test_real_people_with_many_photos_are_one_group_each(vision):
    folders = [folder for folder in sorted(assets.LFW.iterdir()) if len(list(folder.iterdir())) >= 8][:12]
    paths = [f"{folder.name}/{photo.name}" for folder in folders for photo in sorted(folder.iterdir())[:12]]
    result = find_duplicates(vision, paths, PhotosOnDisk(assets.LFW), lambda *_: None)
    # Some of these people also stand in the background of each other's photos, so only main faces have known names.
    names = [
        [path.split("/")[0] for path, place in faces if result.inputs[place].face == 0]
        for faces in result.repeated_faces
    ]
    assert sorted(sorted(set(group)) for group in names if group) == [[folder.name] for folder in folders]
    assert result.left_to_review <= 10
