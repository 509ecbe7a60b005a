"""A program that was written against a release keeps working. These fail when anything in `surface` goes."""

import builtins
import csv
import dataclasses
import inspect
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import typer

import facesim
from facesim import ui
from facesim.cli import commands
from facesim.matching import diversity, measures
from tests.released import surface
from tests.support import running
from tests.support.receivers import Broker, Listener, WebhookReceiver
from tests.support.videos import scene, write_video


def lacking(keys, answer):
    def has(value, key):
        first, _, rest = key.partition(".")
        value = value[0] if isinstance(value, list) else value
        return first in value and (not rest or has(value[first], rest))

    return [key for key in keys.split() if not has(answer, key)]


@pytest.fixture(scope="module")
def desk(tmp_path_factory, photos):
    """A folder in which every command has something to say."""
    folder = tmp_path_factory.mktemp("desk")
    shutil.copytree(photos.folder, folder, dirs_exist_ok=True)
    (folder / "pairs.csv").write_text("a,b,label\nada.jpg,ada2.jpg,1\nada.jpg,bob.jpg,0\n")
    (folder / "roster.csv").write_text("Member no,Name,Photo\n7,Cyd,cyd.jpg\n")
    write_video(folder / "door.mp4", scene(("ada", 1)))
    with facesim.Recognizer(folder / "gallery") as recognizer:
        recognizer.cameras.add("Lab", "browser")
        recognizer.keys.add("Bell", "identify", "Lab")
        for name, photo in (("Ada", photos.ada), ("Bob", photos.bob), ("Bob again", photos.bob2)):
            recognizer.enroll(name, photo, force=True)
        recognizer.gallery.configure(log=True, liveness=False)
        session = recognizer.live()
        running.eventually(lambda: session.process(photos.ada2) and recognizer.gallery.visits())
        recognizer.gallery.export_file(folder / "backup.zip")
    return folder


@pytest.fixture(scope="module")
def library(desk):
    with facesim.Recognizer(desk / "gallery") as recognizer, recognizer.watch(desk / "door.mp4") as watch:
        parts = {"session": recognizer.live(), "gallery": recognizer.gallery, "calibration": recognizer.calibrate()}
        parts |= {"facesim": facesim, "watch": watch, "guide": recognizer.guided_capture()}
        parts |= {"plan": recognizer.plan_sync([facesim.Member("7")])}
        yield SimpleNamespace(
            Recognizer=facesim.Recognizer, recognizer=recognizer, measures=measures, diversity=diversity, **parts
        )


@pytest.mark.parametrize("name", surface.OPTIONS)
def test_a_command_keeps_its_options(name):
    command = typer.main.get_command(commands)
    for word in name.split():
        command = command.commands[word]
    options = {option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)}
    assert {*surface.OPTIONS[name].split(), "--verbose"} - options == set()


@pytest.mark.parametrize("command", surface.JSON_KEYS)
def test_a_command_keeps_its_json_keys(desk, command):
    outcome = running.facesim(*command.split(), "--json", cwd=desk)
    assert (outcome.code, lacking(surface.JSON_KEYS[command], outcome.lines[0])) == (0, [])


@pytest.mark.parametrize("command", surface.COLUMNS)
def test_a_table_keeps_its_columns_in_their_places(desk, command):
    running.facesim(*command.split(), "--out", "table.csv", cwd=desk)
    headings = next(csv.reader((desk / "table.csv").read_text("utf-8-sig").splitlines()))
    released = surface.COLUMNS[command].split()
    assert headings[: len(released)] == released


@pytest.mark.parametrize("option", surface.ARRAYS)
def test_embed_keeps_its_arrays(desk, option):
    running.facesim("embed", "ada.jpg", "--out", "arrays.npz", *option.split(), cwd=desk)
    with np.load(desk / "arrays.npz") as saved:
        assert set(surface.ARRAYS[option].split()) <= set(saved)


def test_the_variables_keep_their_meaning(desk, tmp_path):
    assert running.facesim("gallery", "list", "--json", cwd=tmp_path, FACESIM_GALLERY=str(desk / "gallery")).lines
    assert str(tmp_path) in running.facesim("models", "list", FACESIM_MODELS=str(tmp_path)).err
    assert "'half'" in running.facesim("verify", "ada.jpg", "bob.jpg", cwd=desk, FACESIM_PRECISION="half").err


@pytest.mark.slow
def test_the_routes_keep_their_fields_and_their_answers(recognizer, folder, photos):
    recognizer.gallery.configure(log=True, liveness=False)
    ada, again = photos.ada.read_bytes(), photos.ada2.read_bytes()
    bodies = {
        "POST /api/v1/identify": {"files": {"photo": again}},
        "POST /api/v1/embed": {"files": {"photo": again}},
        "POST /api/v1/verify": {"files": {"a": ada, "b": again}},
        "POST /api/v1/enroll": {"files": {"photo": again}, "data": {"name": "Ada"}},
        "PATCH /api/v1/people/{id}": {"json": {"note": "new"}},
        "PATCH /api/v1/log/{visit_id}": {"json": {"reason": "Seen"}},
        "POST /api/v1/checkin": {"json": {"person": "Ada", "excused": True}},
    }
    with running.running_app(folder) as app:
        app.post("enroll", ada, name="Ada")
        with app.socket("/api/v1/live") as socket:
            assert lacking(f"{surface.FACES} faces.track", running.exchange(socket, again)) == []
            running.eventually(lambda: running.exchange(socket, again) and recognizer.gallery.visits())
        described = app.http.get("/api/v1/openapi.json").json()
        for route, (takes, gives) in surface.ROUTES.items():
            method, path = route.split()
            operation = described["paths"][path][method.lower()]
            fields = {parameter["name"] for parameter in operation.get("parameters", [])}
            for body in operation.get("requestBody", {}).get("content", {}).values():
                fields |= set(described["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]]["properties"])
            answer = app.http.request(method, path.format(id=1, photo_id=1, visit_id=1), **bodies.get(route, {}))
            assert (answer.status_code, set(takes.split()) - fields, lacking(gives, answer.json())) == (200, set(), [])
        assert lacking("error.code error.message", app.http.get("/api/v1/people/1").json()) == []
        assert [path for path in surface.PATHS.split() if app.http.get(path).status_code != 200] == []
        metrics = app.http.get("/metrics").text
        assert [name for name in surface.METRICS.split() if f"# TYPE facesim_{name}" not in metrics] == []


@pytest.mark.slow
def test_the_compreface_routes_keep_their_answers(recognizer, folder, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.enroll("Bob", photos.bob)
    files, image_id = dict.fromkeys(("file", "source_image", "target_image"), photos.cyd.read_bytes()), None
    bodies = {
        "POST /recognition/subjects": {"json": {"subject": "Cyd"}},
        "PUT /recognition/subjects/Cyd": {"json": {"subject": "Cyd Lee"}},
    }
    with running.running_app(folder) as app:
        for route, gives in surface.COMPREFACE.items():
            method, path = route.format(image_id=image_id).split()
            body = bodies.get(route, {"files": files} if method == "POST" else {})
            answer = app.http.request(method, f"/api/v1{path}", **body)
            assert (route, answer.is_success, lacking(gives, answer.json())) == (route, True, [])
            image_id = answer.json().get("image_id", image_id)


@pytest.mark.slow
@pytest.mark.peers
def test_the_events_keep_their_keys_and_their_topics(recognizer, folder, photos, tmp_path):
    recognizer.enroll("Ada", photos.ada)
    recognizer.gallery.configure(liveness=False)
    recognizer.cameras.add("Lab", "browser")
    with (
        Broker(tmp_path) as broker,
        Listener(broker) as heard,
        WebhookReceiver() as hook,
        running.running_app(folder, FACESIM_MQTT_URL=broker.url, **hook.variables) as app,
        app.socket("/api/v1/live?camera=Lab") as socket,
    ):
        running.eventually(lambda: running.exchange(socket, photos.ada2.read_bytes()) and hook.events and heard.events)
        assert lacking(surface.WEBHOOK, hook.events[0]) == []
        running.eventually(lambda: {*surface.MQTT, "facesim/status", "facesim/lab/status"} <= set(heard.latest()))
        assert [lacking(keys, json.loads(heard.latest()[topic])) for topic, keys in surface.MQTT.items()] == [[], []]


def test_the_pages_keep_their_paths():
    assert set(surface.PAGES.split()) <= {page.path for page in ui._PAGES}


@pytest.mark.parametrize("name", surface.ERRORS)
def test_an_error_keeps_its_base_and_its_code(name):
    error, (base, code) = getattr(facesim, name), surface.ERRORS[name]
    assert issubclass(error, facesim.FacesimError)
    assert issubclass(error, getattr(builtins, base, None) or getattr(facesim, base))
    assert error.code == code


@pytest.mark.parametrize("name", surface.RECORDS)
def test_a_record_keeps_its_fields_in_their_places(name):
    record, (fields, others) = getattr(facesim, name), map(str.split, surface.RECORDS[name].split("|"))
    assert [field.name for field in dataclasses.fields(record)][: len(fields)] == fields
    inspect.signature(record).bind(*fields)
    assert [other for other in others if not hasattr(record, other)] == []


@pytest.mark.parametrize("name", surface.CALLS)
def test_a_call_keeps_its_arguments(library, name):
    call = library
    for word in name.split("."):
        call = getattr(call, word)
    signature, (by_place, by_name) = inspect.signature(call), map(str.split, surface.CALLS[name].split("*"))
    assert list(signature.parameters)[: len(by_place)] == [word.rstrip("?") for word in by_place]
    signature.bind(*by_place, **{word.rstrip("?"): None for word in by_name})
    signature.bind(*(word for word in by_place if not word.endswith("?")))


@pytest.mark.parametrize("owner", surface.ATTRIBUTES)
def test_an_object_keeps_its_attributes(library, owner):
    assert [name for name in surface.ATTRIBUTES[owner].split() if not hasattr(getattr(library, owner), name)] == []
