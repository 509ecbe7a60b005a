import gc
import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter

from facesim import Recognizer, cli
from facesim import __main__ as entry_point
from tests.support import faces
from tests.support.running import eventually, facesim


@pytest.fixture
def run(photos, tmp_path):
    """Commands in a folder that has the photos, and Ada and Bob in its gallery."""
    shutil.copytree(photos.folder, tmp_path, dirs_exist_ok=True)
    with Recognizer(tmp_path / "gallery") as recognizer:
        recognizer.enroll("Ada", photos.ada)
        recognizer.enroll("Bob", photos.bob)
    return lambda *arguments, **options: facesim(*arguments, cwd=tmp_path, **options)


def test_a_folder_is_enrolled_past_bad_photos_and_only_once(photos, tmp_path):
    (tmp_path / "staff" / "Ada").mkdir(parents=True)
    for name, photo in {"Ada/1.jpg": photos.ada, "Ada/2.jpg": photos.blank, "[b]Zoë.jpg": photos.bob}.items():
        shutil.copy(photo, tmp_path / "staff" / name)
    for status in ("enrolled", "already_enrolled"):
        outcome = facesim("enroll", "--from", "staff", "--json", cwd=tmp_path)
        found = [(line["name"], line["status"], bool(line["reason"])) for line in outcome.lines]
        assert (outcome.code, found) == (
            1,
            [("Ada", status, False), ("Ada", "rejected", True), ("[b]Zoë", status, False)],
        )
        assert str(tmp_path / "gallery") in outcome.err
    assert "[b]Zoë" in facesim("gallery", "list", cwd=tmp_path).out


def test_identify_gives_the_promised_keys_and_annotates_without_overwriting(run, tmp_path):
    before = (tmp_path / "ada2.jpg").read_bytes()
    outcome = run("identify", "ada2.jpg", "cyd.jpg", "blank.jpg", "gone.jpg", "--json", "--top", 1, "--annotate", ".")
    assert (outcome.code, [line["status"] for line in outcome.lines]) == (1, ["ok", "ok", "no_face", "unreadable"])
    ada, stranger = (line["faces"][0] for line in outcome.lines[:2])
    assert " ".join(ada) == (
        "box name id external_id score threshold outcome warnings candidates person "
        "reason advice score_fmr liveness_score"
    )
    assert (ada["name"], len(ada["candidates"]), stranger["name"], stranger["id"]) == ("Ada", 1, None, None)
    assert (tmp_path / "ada2.jpg").read_bytes() == before
    assert Image.open(tmp_path / "ada2-2.jpg").size == Image.open(tmp_path / "ada2.jpg").size


def test_verify_answers_with_its_exit_code_and_reads_a_gallery_only_when_told(run):
    run("gallery", "settings", "--threshold", 0.999)
    assert run("verify", "ada.jpg", "ada2.jpg").code == 0
    assert run("verify", "ada.jpg", "ada2.jpg", "--gallery", "gallery").code == 1
    assert run("verify", "ada.jpg", "bob.jpg", "--json").lines[0]["match"] is False
    run("gallery", "settings", "--reset")
    assert run("verify", "--person", "ada", "ada2.jpg").code == 0


def test_embed_writes_paths_and_unit_vectors(run, tmp_path):
    assert run("embed", "ada.jpg", "blank.jpg", "bob.jpg", "--out", "vectors.npz").code == 1
    with np.load(tmp_path / "vectors.npz") as saved:
        assert saved["paths"].tolist() == ["ada.jpg", "bob.jpg"]
        assert np.linalg.norm(saved["vectors"], axis=1) == pytest.approx([1, 1])


def test_people_are_renamed_merged_expired_exported_and_removed(run):
    def listed(*options):
        return [(line["name"], line["photos"]) for line in run("gallery", "list", "--json", *options).lines]

    run("gallery", "export", "backup.zip")
    run("gallery", "rename", "Ada", "Ada L.")
    assert run("gallery", "merge", "Bob", "Ada L.", typed="n\n").code == 2
    run("gallery", "merge", "Bob", "Ada L.", typed="y\n")
    assert listed() == [("Ada L.", 2)]
    assert run("gallery", "audit", "--json").lines[0]["kind"] == "wrong_photo"
    assert "bob.jpg" in run("gallery", "show", "ada l.").out
    run("gallery", "edit", "Ada L.", "--expiry", "2020-01-01")
    assert "expired" in run("verify", "--person", "Ada L.", "ada.jpg").err
    run("gallery", "remove", "--expired", "--yes")
    assert listed() == []
    run("gallery", "import", "backup.zip", "--person", "Ada", "--person", "Bob")
    assert listed() == [("Ada", 1), ("Bob", 1)]
    assert run("gallery", "check").code == 0


def test_the_log_is_exported_with_names_as_text(run, tmp_path):
    with Recognizer(tmp_path / "gallery") as recognizer:
        recognizer.gallery.edit("Ada", name="=1+1")
        recognizer.gallery.configure(log=True, liveness=False)
        session = recognizer.live()
        for _ in range(4):
            session.process(tmp_path / "ada2.jpg")
    run("log", "--out", "log.csv")
    assert ",'=1+1," in (tmp_path / "log.csv").read_text("utf-8")
    assert run("log", "--since", "2999-01-01", "--json").lines == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["verify", "ada.jpg", "blank.jpg"], "No face was found in blank.jpg"),
        (["verify", "ada.jpg", "gone.jpg"], "gone.jpg"),
        (["verify", "ada.jpg", "bob.jpg", "--threshold", "2"], "from -1 to 1"),
        (["verify", "ada.jpg", "bob.jpg", "--pack", "nope"], "no pack 'nope'"),
        (["verify", "--person", "Nobody", "ada.jpg"], "'Nobody'"),
        (["identify", "ada.jpg", "--fmr", "0"], "above 0"),
        (["identify", "ada.jpg", "--gallery", "new"], "no gallery"),
        (["enroll", " ", "ada.jpg", "--gallery", "new"], "name is empty"),
        (["gallery", "rename", "Ada", "BOB"], "already in the gallery"),
        (["gallery", "list", "--gallery", "new"], "no gallery"),
        (["app", "--host", "0.0.0.0", "--gallery", "new"], "FACESIM_TOKEN"),
    ],
)
def test_what_cannot_run_says_why_in_one_line_and_makes_nothing(run, tmp_path, arguments, cause):
    outcome = run(*arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
    assert not (tmp_path / "new").exists()


def test_a_calibration_is_applied_follows_the_gallery_and_is_reset(run, photos, tmp_path):
    for name in faces.NAMES:
        (tmp_path / "people" / name).mkdir(parents=True)
        for photo in photos.folder.glob(f"{name}*"):
            shutil.copy(photo, tmp_path / "people" / name)

    def in_force():
        return run("gallery", "settings", "--json").lines[0]["in_force"]

    before = in_force()
    [result] = run("calibrate", "people", "--apply", "--json").lines
    assert (result["people"], len(result["measures"])) == (3, 4)
    calibrated = in_force()
    assert (calibrated["basis"], calibrated["cosine"] >= before["cosine"] - 1e-9) == ("calibration", True)
    run("enroll", "Cyd", "cyd.jpg")
    assert in_force()["cosine"] > calibrated["cosine"]
    run("gallery", "settings", "--reset")
    assert in_force()["basis"] == "curve"


def test_verify_says_why_its_threshold_is_not_the_usual_one(run, tmp_path):
    for name in ("ada.jpg", "ada2.jpg"):
        with Image.open(tmp_path / name) as photo:
            photo.filter(ImageFilter.GaussianBlur(5)).save(tmp_path / f"blurred-{name}")
    outcome = run("verify", "blurred-ada.jpg", "blurred-ada2.jpg")
    assert "The threshold is higher than the usual 0.39, because" in outcome.err


def test_the_garbage_collector_rests_only_while_a_command_starts(monkeypatch):
    while_starting = []
    monkeypatch.setattr(cli, "main", lambda: while_starting.append(gc.isenabled()))
    try:
        entry_point.main()
        assert while_starting == [False]
        eventually(gc.isenabled)
    finally:
        gc.enable()
