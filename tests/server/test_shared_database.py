import threading
from itertools import count

import pytest

from facesim import Recognizer
from tests.support.postgres import PASSWORD
from tests.support.running import eventually, exchange, running_app


@pytest.mark.slow
def test_two_apps_on_one_database_see_each_change_at_once(postgres_server, photos):
    place, probe = postgres_server.new_database(), photos.ada2.read_bytes()
    with running_app(place) as first, running_app(place) as second:
        assert second.post("identify", probe).json()["faces"][0]["name"] is None
        id = first.post("enroll", photos.ada.read_bytes(), name="Ada").json()["id"]
        assert second.post("identify", probe).json()["faces"][0]["name"] == "Ada"
        first.http.delete(f"/api/v1/people/{id}")
        assert second.post("identify", probe).json()["faces"][0]["name"] is None


@pytest.mark.slow
def test_a_database_crash_under_load_loses_nothing_acknowledged(own_postgres, photos):
    place, photo, answers, numbers = own_postgres.new_database(), photos.ada.read_bytes(), [], count()
    stopping = threading.Event()

    def enroll():
        while not stopping.is_set():
            answers.append(app.post("enroll", photo, name=f"Person {next(numbers)}"))

    def wait_for(status):
        start = len(answers)
        eventually(lambda: [answer.status_code for answer in answers[start:]].count(status) >= 10)

    with running_app(place) as app, app.socket() as camera:
        clients = [threading.Thread(target=enroll) for _ in range(3)]
        for client in clients:
            client.start()
        try:
            wait_for(200)
            own_postgres.crash()
            try:
                wait_for(503)
                assert exchange(camera, photo)["error"]["code"] == "gallery_unavailable"
                assert app.http.get("/api/v1/health").status_code == 503
            finally:
                own_postgres.start()
            wait_for(200)
            assert len(exchange(camera, photo)["faces"]) == 1
        finally:
            stopping.set()
            for client in clients:
                client.join()
    assert {answer.status_code for answer in answers} == {200, 503}
    assert not any(PASSWORD in answer.text for answer in answers)
    with Recognizer(place) as recognizer:
        held = {person.name for person in recognizer.gallery.people()}
        assert {answer.json()["name"] for answer in answers if answer.is_success} <= held
        assert recognizer.gallery.check() == []
