"""A selfie against a document, and photos as base64, through the API, the command and a batch."""

import base64
import csv
import io

import cv2
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from facesim import Caller, UnreadablePhotoError
from facesim.images.encoded import decoded
from facesim.server import api
from tests.support import assets, documents
from tests.support.running import facesim

CASES = assets.CASES / "photos"
LIVE, PRINT = CASES / "black_bars/no_bars.jpg", CASES / "warm_print/print_warm.jpg"
SPELLINGS = {
    "plain": lambda content: base64.b64encode(content).decode(),
    "url-safe": lambda content: base64.urlsafe_b64encode(content).decode(),
    "unpadded": lambda content: base64.urlsafe_b64encode(content).decode().rstrip("="),
    "in lines": lambda content: base64.encodebytes(content).decode(),
    "data URL": lambda content: f"data:image/jpeg;base64,{base64.b64encode(content).decode()}",
}


@pytest.fixture
def client(recognizer):
    return TestClient(api.build(recognizer))


@pytest.fixture
def card(tmp_path):
    cv2.imwrite(tmp_path / "card.jpg", documents.plain_card(cv2.imread(str(CASES / "black_bars/owner.jpg"))))
    return tmp_path / "card.jpg"


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


@given(st.binary(), st.sampled_from(list(SPELLINGS.values())))
def test_every_spelling_of_base64_gives_the_same_bytes(content, spell):
    assert decoded(spell(content)) == content


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_photo_may_be_base64_everywhere(recognizer, client, photos, spelling):
    # With a byte more, the length needs padding whatever it was.
    contents = (photos.ada.read_bytes(), photos.ada2.read_bytes())
    first, second = (SPELLINGS[spelling](content + b"\0" * (1 if len(content) % 3 == 0 else 0)) for content in contents)
    enrolled = client.post("/api/v1/enroll", json={"name": "Ada", "photo": first, "groups": ["Staff"], "note": None})
    assert (enrolled.json()["status"], recognizer.gallery.person("Ada").groups) == ("enrolled", ("Staff",))
    assert recognizer.enroll("Ada", first).status == "already_enrolled"
    assert recognizer.verify(first, second).match
    assert [result.path for result in recognizer.identify_many([second])] == [None]
    assert client.post("/api/v1/verify", json={"a": first, "b": second, "liveness": False}).json()["match"]
    assert client.post("/api/v1/verify", files={"a": (None, first), "b": contents[1]}).json()["match"]
    assert client.post("/api/v1/identify", json={"photo": second, "top": 1}).json()["faces"][0]["name"] == "Ada"
    assert "Ada" in client.post("/api/v1/recognition/recognize", json={"file": second}).text


@pytest.mark.parametrize("text", ["data:image/png;base64," + "QUJD" * 2000, "QUJD" * 2000, "QUJD." * 2000])
def test_an_error_does_not_repeat_the_photo(vision, photos, text):
    with pytest.raises(UnreadablePhotoError) as raised:
        vision.verify(photos.ada, text)
    assert str(raised.value).startswith("Second photo: ")
    assert "QUJD" not in str(raised.value)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("[]", 400, "JSON object"),
        ("{", 400, "JSON object"),
        ('{"photo": "https://example.org/a.jpg"}', 422, "does not fetch"),
        ('{"photo": "é"}', 422, "base64"),
        ('{"photo": "QUJD", "livenes": true}', 422, "Did you mean `liveness`"),
        ('{"photo": "QUJD", "liveness": true, "liveness": false}', 422, "2 times"),
        ("{}", 422, "photo: Field required"),
    ],
)
def test_a_wrong_json_body_is_refused_with_its_cause(client, body, status, words):
    answer = client.post("/api/v1/identify", content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, words in answer.json()["error"]["message"]) == (status, True)


def test_the_api_says_that_a_photo_without_a_face_is_too_dark(client, photos):
    night = assets.jpeg(cv2.imread(str(photos.blank)) // 20)
    assert "too dark" in client.post("/api/v1/identify", files={"photo": night}).json()["warnings"][0]
    error = client.post("/api/v1/verify", files={"a": night, "b": night}).json()["error"]
    assert (error["code"], error["reason"]) == ("no_face", "too_dark")


def test_a_document_goes_with_a_selfie_and_nothing_else(client, photos):
    photo = photos.ada.read_bytes()
    for files, fields in (({"a": photo}, {}), ({"photo": photo}, {"person": "Ada"}), ({}, {"person": "Ada"})):
        assert client.post("/api/v1/verify", files=files | {"document": photo}, data=fields).status_code == 422


@pytest.mark.shared
def test_the_api_asks_for_a_live_selfie_unless_that_is_turned_off(client, card):
    def verified(selfie, **fields):
        files = {"photo": selfie.read_bytes(), "document": card.read_bytes()}
        return client.post("/api/v1/verify", files=files, data=fields).json()

    assert [photo["live"] for photo in verified(LIVE)["photos"]] == [True, None]
    assert [verified(LIVE)["reason"], verified(PRINT)["reason"]] == [None, "not_live"]
    assert verified(PRINT, liveness="false")["match"]


@pytest.mark.shared
def test_a_key_at_a_door_cannot_turn_the_check_off(recognizer, card):
    recognizer.cameras.add("Lab", "browser")
    tied = recognizer.acting_for(Caller("Bell", "identify", "Lab"))
    assert tied.verify_document(PRINT, card, liveness=False).reason == "not_live"
    assert tied.verify_document(LIVE, card, liveness=False).match


@pytest.mark.shared
def test_the_command_verifies_a_selfie_and_says_why_it_refuses_one(card):
    assert facesim("verify", LIVE, "--document", card).code == 0
    refused = facesim("verify", PRINT, "--document", card)
    assert (refused.code, "print_warm.jpg: It looks like a printed photo" in refused.err) == (1, True)
    assert facesim("verify", PRINT, "--document", card, "--no-liveness").code == 0
    assert facesim("verify", LIVE, card, "--document", card).code == 2


@pytest.mark.shared
def test_a_batch_of_documents_decides_as_verify_does(vision, card, tmp_path):
    selfies = [LIVE, PRINT, CASES / "dim_live/dim.jpg", CASES / "held_card/stranger_holds_card.jpg"]
    selfies += [CASES / "close_live/plain.jpg"]
    lines = ["Passport,Applicant,Selfie", *(f"{card},Somebody,{selfie}" for selfie in [*selfies, "missing.jpg"])]
    (tmp_path / "table.csv").write_text("\n".join(lines))
    for flags, liveness in (((), True), (("--no-liveness",), False)):
        facesim("batch", "table.csv", "--document-column", "Passport", *flags, cwd=tmp_path)
        *rows, missing = rows_of(tmp_path / "results.csv")
        results = [vision.verify_document(selfie, card, liveness=liveness) for selfie in selfies]
        assert [(row["match"] == "true", row["uncertain"] == "true", row["reason"] or None) for row in rows] == [
            (result.match, result.uncertain, result.reason) for result in results
        ]
        assert missing["reason"] == "missing"
        assert ("not live (a)" in rows[1]["review"]) == liveness


def test_an_ordinary_batch_and_the_compreface_route_doubt_a_held_card(client, photos, tmp_path):
    held = documents.holding(cv2.imread(str(photos.bob)), documents.plain_card(cv2.imread(str(photos.ada2))))
    cv2.imwrite(tmp_path / "held.jpg", held)
    (tmp_path / "pairs.csv").write_text(f"a,b\n{photos.ada},held.jpg\n{photos.ada},{photos.bob}\n")
    facesim("batch", "pairs.csv", cwd=tmp_path)
    doubted, different = rows_of(tmp_path / "results.csv")
    assert (doubted["match"], doubted["uncertain"], doubted["reason"]) == ("false", "true", "several_people")
    assert ("several people (b)" in doubted["review"], different["reason"]) == (True, "low_score")
    for source, target in ((assets.jpeg(held), photos.ada.read_bytes()), (photos.ada.read_bytes(), assets.jpeg(held))):
        answer = client.post("/api/v1/verification/verify", files={"source_image": source, "target_image": target})
        assert max(face["similarity"] for face in answer.json()["result"][0]["face_matches"]) < 0.4
