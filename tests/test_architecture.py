"""Each rule has one home. These tests change it there, or look for a second one."""

import re
import shutil

import pytest
from fastapi.exceptions import ResponseValidationError
from fastapi.testclient import TestClient
from streamlit import get_option

from facesim import Verification
from facesim.server import api, streamlit_internals
from tests.support import assets
from tests.support.running import exchange, facesim, running_app

SOURCE = assets.ROOT / "facesim"


def files_that_match(pattern):
    found = (path for path in SOURCE.rglob("*.py") if re.search(pattern, path.read_text("utf-8"), re.MULTILINE))
    return {path.relative_to(SOURCE).as_posix() for path in found}


@pytest.fixture
def edited(tmp_path):
    """Makes a copy of the package with some text replaced. Commands that run in `tmp_path` use that copy."""
    shutil.copytree(SOURCE, tmp_path / "facesim", ignore=shutil.ignore_patterns("__pycache__"))

    def edit(file, old, new):
        text = (tmp_path / "facesim" / file).read_text("utf-8")
        assert text.count(old) == 1
        (tmp_path / "facesim" / file).write_text(text.replace(old, new), "utf-8")

    return edit


def test_a_rule_added_to_the_decision_holds_in_every_front_end(edited, tmp_path, photos, recognizer, folder):
    recognizer.enroll("Ada", photos.ada)
    (tmp_path / "pairs.csv").write_text(f"a,b\n{photos.ada},{photos.ada2}\n")

    def verdicts():
        with running_app(folder, cwd=tmp_path) as app, app.socket() as socket:
            return [
                facesim("batch", "pairs.csv", "--json", cwd=tmp_path).lines[0]["matches"] == 1,
                facesim("identify", photos.ada2, "--json", cwd=tmp_path).lines[0]["faces"][0]["name"] == "Ada",
                facesim("verify", photos.ada, photos.ada2, "--json", cwd=tmp_path).lines[0]["match"],
                app.post("verify", photos.ada2.read_bytes(), person="Ada").json()["match"],
                [exchange(socket, photos.ada2.read_bytes()) for _ in range(3)][-1]["faces"][0]["name"] == "Ada",
            ]

    assert verdicts() == [True] * 5
    edited("matching/decision.py", "resembles = scores >= lowest", "resembles = scores >= 0.999")
    assert verdicts() == [False] * 5


def test_a_field_added_to_person_reaches_the_commands_the_api_and_archives(edited, tmp_path, photos):
    field = '    room: Annotated[str | None, Detail("line", "Room", "Where they sit.")] = None\n'
    edited("gallery/person.py", "    photos: int = 0\n", f"    photos: int = 0\n{field}")
    # A real change would add a migration. A gallery that is made anew shows the same.
    note = 'sa.Column("note", sa.Text),'
    edited("gallery/database/migrations/versions/format_1.py", note, f'{note} sa.Column("room", sa.Text),')
    assert facesim("enroll", "Ada", photos.ada, "--room", "12", cwd=tmp_path).code == 0
    with running_app("gallery", cwd=tmp_path) as app:
        assert app.http.get("/api/v1/people/1").json()["room"] == "12"
        app.http.patch("/api/v1/people/1", json={"room": "14"}).raise_for_status()
    facesim("gallery", "export", "all.zip", cwd=tmp_path)
    facesim("gallery", "import", "all.zip", "--gallery", "copy", cwd=tmp_path)
    assert facesim("gallery", "list", "--json", "--gallery", "copy", cwd=tmp_path).lines[0]["room"] == "14"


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


def test_only_one_module_reaches_past_streamlits_public_api():
    private = r"^\s*(from streamlit(?!\.typing )\b|import streamlit\.)|\bst\.(_|runtime)"
    assert files_that_match(private) == {"server/streamlit_internals.py"}


def test_streamlit_takes_the_settings_that_are_made_behind_its_public_api():
    streamlit_internals.apply()
    assert {key: get_option(key) for key in streamlit_internals._SETTINGS} == streamlit_internals._SETTINGS
