"""Each rule has one home. These tests change it there and watch every way in, or look for a second one."""

import re
from dataclasses import fields
from typing import get_type_hints

import pytest
from fastapi.exceptions import ResponseValidationError
from fastapi.testclient import TestClient
from streamlit import get_option

from facesim import Caller, ConflictError, Verification
from facesim.batch.pairs import pairs_among
from facesim.batch.scoring import score_pairs
from facesim.matching.thresholds import Threshold
from facesim.packs.loading import detector_session, embedder_session
from facesim.person import DETAILS, Details
from facesim.recognition import admission
from facesim.server import api, streamlit_internals
from facesim.settings import SettingChanges, Settings
from facesim.tables.locating import PhotosOnDisk
from facesim.vision.aligners import Aligner
from facesim.vision.detection import YuNet
from facesim.vision.detection.finder import FaceFinder
from facesim.vision.embedder import Embedder
from facesim.vision.pipeline import Pipeline
from tests.support import assets
from tests.support.running import facesim, running_app

SOURCE = assets.ROOT / "facesim"
_EXAMPLES = {"line": "12", "paragraph": "Sits by the door", "day": "2099-01-02", "groups": "Staff"}


def files_that_match(pattern):
    found = (path for path in SOURCE.rglob("*.py") if re.search(pattern, path.read_text("utf-8"), re.MULTILINE))
    return {path.relative_to(SOURCE).as_posix() for path in found}


def passes(recognizer, photo):
    """By each way in, whether Ada is named or matched."""
    client, session = TestClient(api.build(recognizer)), recognizer.live()
    files = {"photo": photo.read_bytes()}
    try:
        is_verified = recognizer.verify_person("Ada", photo).match
    except ConflictError:
        is_verified = False
    return {
        "identify": recognizer.identify(photo)[0].name == "Ada",
        "identify_many": next(recognizer.identify_many([photo])).faces[0].name == "Ada",
        "verify_person": is_verified,
        "video": [session.process(photo) for _ in range(3)][-1][0].name == "Ada",
        "api": client.post("/api/v1/identify", files=files).json()["faces"][0]["name"] == "Ada",
        "compreface": "Ada" in client.post("/api/v1/recognition/recognize", files={"file": files["photo"]}).text,
    }


def test_a_higher_bar_in_the_decision_holds_on_every_way_in(recognizer, photos, monkeypatch):
    recognizer.enroll("Ada", photos.ada)
    pairs = pairs_among([("Ada", "ada.jpg"), ("Ada", "ada2.jpg")])

    def verdicts():
        scored = score_pairs(recognizer, pairs, PhotosOnDisk(photos.folder), lambda *progress: None)
        return {
            *passes(recognizer, photos.ada2).values(),
            recognizer.verify(photos.ada, photos.ada2).match,
            *scored.matches,
        }

    assert verdicts() == {True}
    monkeypatch.setattr(
        Threshold, "following", lambda rule, curve, people, **_: Threshold(0.999, None, people, "fixed")
    )
    assert verdicts() == {False}


def test_a_new_rule_at_the_door_holds_on_every_way_in(recognizer, photos, monkeypatch):
    recognizer.enroll("Ada", photos.ada)
    assert set(passes(recognizer, photos.ada2).values()) == {True}
    monkeypatch.setattr(admission, "_is_in_an_allowed_group", lambda policy, person: False)
    assert set(passes(recognizer, photos.ada2).values()) == {False}


def test_a_tied_caller_gets_its_cameras_groups_on_every_call(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.cameras.add("Lab", "browser", ["Staff"], liveness=False)
    tied = recognizer.acting_for(Caller("Bell", "identify", "Lab"))
    assert next(tied.identify_many([photos.ada2])).faces[0].outcome == "not_allowed"
    assert recognizer.identify(photos.ada2)[0].outcome == "named"


def test_the_recipe_can_be_replaced(vision, photos):
    folder, pack = vision.models.folder, vision.models.pack
    finder = FaceFinder(YuNet(detector_session(folder, pack)))
    embedder = Embedder(embedder_session(folder, pack, "exact", "cpu")[0], pack, "none")
    shifting = Pipeline(pack, finder, Aligner("shifted", lambda pixels, landmarks: landmarks + 4), embedder, "shifted")
    [face], usual = shifting.embed([shifting.detect_main(photos.ada).main_face()]), vision.portrait(photos.ada)
    assert (face.recipe, (face.views[0].landmarks == face.detection.landmarks + 4).all()) == ("shifted", True)
    assert 0.7 < face.vector @ usual.vector < 0.99


@pytest.mark.slow
def test_every_detail_of_a_person_reaches_the_commands_the_api_and_archives(tmp_path, photos):
    given = {field: _EXAMPLES[detail.kind] for field, detail in DETAILS.items()}
    options = [f"--{field.removesuffix('s').replace('_', '-')}={value}" for field, value in given.items()]
    assert facesim("enroll", "Ada", photos.ada, *options, cwd=tmp_path).code == 0
    expected = given | {"groups": [given["groups"]]}
    with running_app("gallery", cwd=tmp_path) as app:
        assert app.http.get("/api/v1/people/1").json().items() >= expected.items()
        assert not any(app.http.patch("/api/v1/people/1", json=dict.fromkeys(given)).json()[field] for field in given)
        app.http.patch("/api/v1/people/1", json=expected).raise_for_status()
    facesim("gallery", "export", "all.zip", cwd=tmp_path)
    facesim("gallery", "import", "all.zip", "--gallery", "copy", cwd=tmp_path)
    assert facesim("gallery", "list", "--json", "--gallery", "copy", cwd=tmp_path).lines[0].items() >= expected.items()


def test_the_typed_keywords_are_the_fields_of_their_records():
    assert list(get_type_hints(Details)) == list(DETAILS)
    assert get_type_hints(SettingChanges) == {field.name: field.type for field in fields(Settings)}


def test_the_api_describes_an_answer_by_its_record(recognizer):
    schemas = TestClient(api.build(recognizer)).get("/api/v1/openapi.json").json()["components"]["schemas"]
    assert list(schemas["Verification"]["properties"]) == list(Verification.json_paths())
    assert "pixels of the upright photo" in schemas["Face"]["properties"]["box"]["description"]
    assert ("live" in schemas["Face"]["required"], "person" in schemas["Face"]["required"]) == (False, True)


def test_the_api_refuses_to_send_a_key_that_its_description_lacks(recognizer, photos, monkeypatch):
    client = TestClient(api.build(recognizer))
    files = {"a": photos.ada.read_bytes(), "b": photos.ada2.read_bytes()}
    assert client.post("/api/v1/verify", files=files).status_code == 200
    as_json = Verification.as_json
    monkeypatch.setattr(Verification, "as_json", lambda result: as_json(result) | {"undeclared": 1})
    with pytest.raises(ResponseValidationError, match="undeclared"):
        client.post("/api/v1/verify", files=files)


def test_only_the_config_reads_the_environment():
    assert files_that_match(r"environ\.get|getenv|environ\[[^]]*\](?! =)|envvar") == {"config.py"}


def test_only_two_modules_reach_past_streamlits_public_api():
    private = r"^\s*(from streamlit(?!\.typing )\b|import streamlit\.)|\bst\.(_|runtime)"
    assert files_that_match(private) == {"server/streamlit_internals.py", "server/run_queue.py"}


def test_streamlit_takes_the_settings_that_are_made_behind_its_public_api():
    streamlit_internals.apply()
    assert {key: get_option(key) for key in streamlit_internals._SETTINGS} == streamlit_internals._SETTINGS


def test_no_front_end_and_no_recognition_opens_a_transaction():
    packages = {path.partition("/")[0] for path in files_that_match(r"\.(reading|writing)\(")}
    assert packages == {"access", "backup", "frontdesk", "gallery", "library"}
