"""From group photos to a gallery: `cluster --out`, names typed into the table, and `enroll --from`."""

import csv
import shutil

import cv2
import numpy as np
import openpyxl
import pytest

from facesim import Recognizer
from facesim.matching.clustering import MAX_FACES
from facesim.tables import clusters
from tests.support.groups import group_photo
from tests.support.running import facesim

ADA, BOB, ALONE = "1", "2", ""


@pytest.fixture(scope="module")
def party(photos, tmp_path_factory):
    """Ada is in three photos, Bob in two and Cyd in one."""
    folder = tmp_path_factory.mktemp("party")
    chance = np.random.default_rng(0)
    for number, names in enumerate((["ada", "bob"], ["bob2", "cyd", "ada2"], ["ada"])):
        cv2.imwrite(folder / f"{number}.jpg", group_photo([getattr(photos, name) for name in names], chance))
    return folder


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def written(party, tmp_path_factory):
    table = tmp_path_factory.mktemp("table") / "faces.csv"
    assert facesim("cluster", party.name, "--out", table, cwd=party.parent).code == 0
    return table


@pytest.fixture
def rows(written):
    """Rows 2 to 4 are Ada, 5 and 6 are Bob, and 7 is Cyd."""
    return read(written)


@pytest.fixture
def run(tmp_path):
    return lambda *arguments, **options: facesim(*arguments, cwd=tmp_path, **options)


@pytest.fixture
def enroll(run, tmp_path):
    def save_and_enroll(rows, *options, delimiter=","):
        with (tmp_path / "named.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, {key: None for row in rows for key in row}, delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)
        return run("enroll", "--from", "named.csv", *options)

    return save_and_enroll


@pytest.fixture
def people(run):
    return lambda: {line["name"]: line["photos"] for line in run("gallery", "list", "--json").lines}


def test_clustering_needs_no_gallery_and_creates_none(run, party, tmp_path):
    outcome = run("cluster", party)
    assert outcome.code == 0
    assert "6 faces in 3 photos: 2 clusters, and 1 face in no cluster." in outcome.out
    assert "--out" in outcome.err
    assert list(tmp_path.iterdir()) == []
    assert f"{MAX_FACES:,} faces" in run("cluster", "--help").out


def test_json_has_a_line_for_each_face_and_the_names_of_the_gallery(run, party, photos):
    run("enroll", "Bob", photos.bob)
    lines = run("cluster", party, "--json").lines
    assert list(lines[0])[:4] == ["path", "box", "cluster", "name"]
    found = sorted((line["cluster"] or 0, line["name"]) for line in lines)
    assert found == [(0, None), (1, None), (1, None), (1, None), (2, "Bob"), (2, "Bob")]


def test_the_table_is_ordered_by_cluster_and_quality(rows):
    assert [row["cluster"] for row in rows] == [ADA, ADA, ADA, BOB, BOB, ALONE]
    qualities = [float(row["quality"]) for row in rows[:3]]
    assert qualities == sorted(qualities, reverse=True)


def test_bad_photos_and_outputs_are_reported(run, photos, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.jpg").write_bytes(b"not a photo")
    assert "There are no photos" in run("cluster", "empty").err
    outcome = run("cluster", photos.blank)
    assert (outcome.code, outcome.out) == (0, "No faces were found in 1 photo.\n")
    outcome = run("cluster", "broken.jpg", photos.ada)
    assert (outcome.code, "broken.jpg" in outcome.err) == (1, True)
    for out in ("missing/faces.csv", "empty", "broken.jpg"):
        assert run("cluster", "broken.jpg", "--out", out).code == 2


def test_an_interrupt_leaves_no_half_written_table(run, photos, tmp_path, monkeypatch):
    def interrupt(face):
        raise KeyboardInterrupt

    monkeypatch.setattr(clusters, "_cells_of", interrupt)
    assert run("cluster", photos.ada, "--out", "faces.csv").code == 130
    assert list(tmp_path.iterdir()) == []


def test_typed_names_are_not_overwritten_without_a_question(run, enroll, rows, photos, tmp_path):
    rows[0]["name"] = "Ada"
    enroll(rows, "--gallery", "other")
    assert run("cluster", photos.ada, "--out", "named.csv").code == 2
    assert read(tmp_path / "named.csv") == rows
    assert run("cluster", photos.ada, "--out", "named.csv", "--gallery", "other").code == 0


def test_one_name_enrolls_the_faces_of_its_cluster_once_in_any_order(enroll, rows, people, photos, tmp_path):
    rows[4]["name"] = "Bob"
    rows[5]["name"] = "Cyd"
    rows[0]["name"] = "?"
    outcome = enroll(rows)
    assert (outcome.code, people()) == (0, {"Bob": 2, "Cyd": 1})
    assert "Skipped 1 cluster without a name" in outcome.err
    with Recognizer(tmp_path / "gallery") as recognizer:
        assert [recognizer.identify(photo)[0].name for photo in (photos.ada, photos.bob, photos.cyd)] == [
            None,
            "Bob",
            "Cyd",
        ]
    again = enroll(sorted(rows, key=lambda row: row["box"]), "--json", delimiter=";")
    assert (again.code, [line["status"] for line in again.lines]) == (0, ["already_enrolled"] * 3)


def test_keep_limits_the_photos_and_the_rest_is_no_failure(enroll, rows, people):
    rows[0]["name"] = "Ada"
    for _ in range(2):
        assert (enroll(rows, "--keep", 1).code, people()) == (0, {"Ada": 1})


def test_a_table_without_names_is_no_error_and_creates_no_gallery(enroll, rows, tmp_path):
    assert enroll(rows).code == 0
    assert not (tmp_path / "gallery").exists()


def test_two_names_in_one_cluster_are_refused_with_their_rows(enroll, rows, people):
    rows[0]["name"], rows[2]["name"], rows[3]["name"] = "Ada", "Eve", "Bob"
    outcome = enroll(rows)
    assert (outcome.code, people()) == (1, {"Bob": 2})
    assert "'Ada' in row 2, 'Eve' in row 4" in outcome.err


def test_one_person_twice_in_a_photo_is_refused_even_by_force(enroll, rows, people):
    rows[3] |= {"name": "Bob", "external_id": "7"}
    rows[5]["name"] = "bob"
    outcome = enroll(rows, "--force")
    assert (outcome.code, people()) == (1, {})
    assert "and 7 are two faces of 1.jpg" in outcome.err


def test_a_face_taken_out_of_its_cluster_does_not_return_through_a_copy(enroll, rows, people, tmp_path):
    rows.append(rows[1] | {"photo": shutil.copy(rows[1]["photo"], tmp_path / "copy.jpg")})
    rows[0]["name"] = "Ada"
    rows[1]["cluster"] = ""
    assert (enroll(rows).code, people()) == (0, {"Ada": 2})


def test_a_filled_in_table_survives_lost_zeros_and_an_emptied_cluster_cell(
    run, enroll, party, photos, people, tmp_path
):
    run("enroll", "Bob", photos.bob, "--external-id", "007")
    assert "Bob (ID 007)" in run("cluster", party, "--out", "faces.csv").out
    rows = read(tmp_path / "faces.csv")
    assert [(row["name"], row["external_id"]) for row in rows[3:]] == [("Bob", "007"), ("Bob", "007"), ("", "")]
    rows[3]["external_id"] = "07-Jan"
    rows[4]["cluster"] = ""
    outcome = enroll(rows)
    assert (outcome.code, "Row 5: Bob (ID 007) is enrolled" in outcome.err) == (1, True)
    rows[3]["external_id"] = "7"
    assert enroll(rows).code == 0
    assert [(line["external_id"], line["photos"]) for line in run("gallery", "list", "--json").lines] == [("007", 2)]


def test_a_workbook_gives_a_roster_member_their_first_photos(run, party, tmp_path):
    with Recognizer(tmp_path / "gallery") as recognizer:
        recognizer.gallery.add("Ada", external_id="1")
    run("cluster", party, "--out", "faces.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "faces.xlsx")
    workbook.active["D3"] = "ada"
    workbook.save(tmp_path / "faces.xlsx")
    outcome = run("enroll", "--from", "faces.xlsx")
    assert (outcome.code, "already a member" in outcome.err) == (0, True)
    assert [(line["external_id"], line["photos"]) for line in run("gallery", "list", "--json").lines] == [("1", 3)]


def test_a_detail_on_one_row_holds_for_the_cluster(run, enroll, rows):
    rows[0]["name"], rows[3]["name"] = "Ada", "Bob"
    rows[2]["groups"] = "Choir"
    rows[4]["consent"] = "no"
    assert "Row 6 says that they do not agree" in enroll(rows, "--keep", 1).err
    assert [(line["name"], line["groups"]) for line in run("gallery", "list", "--json").lines] == [("Ada", ["Choir"])]


@pytest.mark.parametrize("box", ["1.2034E+11", "", "[0 0 9 9]"])
def test_a_damaged_box_never_enrolls_another_face(enroll, rows, people, box):
    rows[5] |= {"name": "Cyd", "box": box}
    outcome = enroll(rows)
    assert (outcome.code, "Row 7: " in outcome.err, people()) == (1, True, {})


@pytest.mark.parametrize("column", ["box", "cluster"])
def test_a_table_that_lost_a_column_is_not_taken_for_a_table_of_people(enroll, rows, column):
    outcome = enroll([{key: cell for key, cell in row.items() if key != column} | {"name": "Ada"} for row in rows])
    assert (outcome.code, f"lost the column `{column}`" in outcome.err) == (2, True)


def test_a_table_of_clusters_is_no_roster(run, written):
    assert "not a roster" in run("gallery", "sync", written).err


def test_a_table_of_people_may_have_columns_with_the_same_headings(enroll, photos, people):
    assert enroll([{"name": "Ada", "photo": photos.ada, "Cluster": "North", "Box": "12"}]).code == 0
    assert people() == {"Ada": 1}
