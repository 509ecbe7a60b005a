"""What an operator has of a running app: metrics, the request log, the health check and the systemd unit."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from facesim.database import schema
from tests.support import assets
from tests.support.inside import database_of
from tests.support.receivers import WebhookReceiver
from tests.support.running import FACESIM, bearing, eventually, exchange, free_port, running_app
from tests.test_docs import DOCS, blocks


@pytest.mark.slow
def test_metrics_and_the_log_tell_what_happens_and_name_nobody(folder, recognizer, photos):
    recognizer.enroll("Zebedee", photos.ada)
    recognizer.gallery.configure(liveness=False)
    recognizer.cameras.add("Zebedee's door", f"rtsp://127.0.0.1:{free_port()}/")
    key = bearing(recognizer.keys.add("Desk", "desk")[1])
    with running_app(folder, FACESIM_TOKEN="secret", **WebhookReceiver().variables) as app:
        app.http.headers.update(key)
        for photo in (photos.ada2, photos.ada2, photos.bob):
            app.post("identify", photo.read_bytes())
        for path in ("/api/v1/people?search=Zebedee", "/api/v1/people/Zebedee", "/api/Zebedee", "/zebedee"):
            app.http.get(path)
        with app.socket(additional_headers=key) as socket:
            for _ in range(3):
                exchange(socket, photos.ada2.read_bytes())

        def values():
            families = text_string_to_metric_families(app.http.get("/metrics").text)
            return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}

        expected = {
            ("facesim_requests_total", "POST", "/api/v1/identify", "200"): 3,
            ("facesim_request_seconds_count", "POST", "/api/v1/identify"): 3,
            ("facesim_outcomes_total", "photo", "named"): 2,
            ("facesim_outcomes_total", "photo", "unknown"): 1,
            ("facesim_outcomes_total", "live", "named"): 1,
            ("facesim_cameras", "down"): 1,
            ("facesim_events_waiting", "webhook"): 2,
            ("facesim_requests_waiting", "photos"): 0,
            ("facesim_gallery_up",): 1,
        }
        eventually(lambda: values().items() >= expected.items())
        # The camera is down and the receiver is away.
        assert app.http.get("/api/v1/health").status_code == 200
        log = app.log.read_text()
        assert "zebedee" not in (log + app.http.get("/metrics").text).lower()
    assert log.count("127.0.0.1 POST /api/v1/identify 200 ") == 3
    assert "SOCKET /api/v1/live 101" in log
    assert ("ms 'Desk'" in log, "fsk_" in log, "health" in log) == (True, False, False)


@pytest.mark.slow
def test_the_health_fails_when_no_face_could_be_searched_for(folder, recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    with running_app(folder) as app:
        with database_of(recognizer).writing() as transaction:
            transaction.execute(schema.people.update().values(template=sa.literal_column("x'00'"), revision=99))
        assert app.http.get("/api/v1/health").status_code == 503
        recognizer.gallery.check(repair=True)
        assert app.http.get("/api/v1/health").status_code == 200


def test_systemd_accepts_the_unit_of_the_manual(tmp_path):
    [unit] = blocks(DOCS / "guides" / "deployment.md", "ini")
    (tmp_path / "facesim.service").write_text(unit.replace("/opt/facesim/.venv/bin", str(Path(sys.executable).parent)))
    done = subprocess.run(["systemd-analyze", "verify", tmp_path / "facesim.service"], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "facesim.service" in line]) == (0, [])


@pytest.mark.slow
@pytest.mark.parametrize("with_its_home", [True, False])
def test_the_app_serves_in_the_environment_of_the_unit(tmp_path, with_its_home):
    """ProtectHome is imitated by a home that even root may not enter."""
    [unit] = blocks(DOCS / "guides" / "deployment.md", "ini")
    unit = unit.replace("/var/lib/facesim", str(tmp_path))
    variables = dict(pair.split("=") for line in re.findall("^Environment=(.*)", unit, re.M) for pair in line.split())
    (tmp_path / "home").mkdir(0o000)
    Path(variables["FACESIM_MODELS"]).symlink_to(assets.models())
    variables["HOME"] = variables["HOME"] if with_its_home else str(tmp_path / "home" / "facesim")
    rights = "-dac_override,-dac_read_search"
    bound = ["setpriv", f"--bounding-set={rights}", f"--inh-caps={rights}"] * (os.geteuid() == 0)
    words = [*bound, *FACESIM, *re.search("^ExecStart=(.*)", unit, re.M)[1].split()[1:], "--port"]
    folder = re.search("^WorkingDirectory=(.*)", unit, re.M)[1]
    with running_app(variables.pop("FACESIM_GALLERY"), command=words, cwd=folder, **variables) as app:
        eventually(lambda: app.http.get("/api/v1/health").status_code == 200)
        assert [app.http.get(path).status_code for path in ("/", "/kiosk", "/_stcore/health")] == [200] * 3
    (tmp_path / "home").chmod(0o700)


@pytest.mark.slow
def test_comprefaces_clients_are_told_why_they_are_refused(folder, recognizer):
    weak = recognizer.keys.add("Tablet", "kiosk")[1]
    refusals = [
        ({"x-api-key": "wrong"}, 401, "not valid"),
        ({"x-api-key": weak}, 403, "role kiosk"),
        ({"host": "facesim:8501"}, 403, "FACESIM_HOSTS"),
        ({"origin": "http://localhost:3000"}, 403, "another site"),
    ]
    with running_app(folder, FACESIM_TOKEN="a token of some length") as app:
        for headers, status, cause in refusals:
            answer = app.http.post("/api/v1/recognition/recognize", headers=headers)
            assert (answer.status_code, cause in answer.json()["message"], answer.json()["code"]) == (status, True, 0)
