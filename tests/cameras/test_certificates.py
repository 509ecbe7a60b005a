"""A camera's password goes only to whoever has the right certificate."""

import shlex
import subprocess
from contextlib import suppress

import pytest

from facesim import VideoError
from tests.support import assets
from tests.support.cameras import PASSWORD, HttpCamera, Publisher, RtspServer
from tests.support.loopback import own_certificate
from tests.support.running import eventually, facesim, running_app
from tests.support.videos import scene


@pytest.fixture
def camera(tmp_path, recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    with HttpCamera(assets.jpeg(scene(("ada", 1))[0]), own_certificate(tmp_path, "camera")) as camera:
        yield camera


def test_a_false_certificate_gets_no_password(camera, recognizer, folder):
    with suppress(VideoError):
        recognizer.watch(camera.address).close()
    assert camera.logins == []
    done = facesim("watch", camera.address, "--gallery", folder)
    assert (done.code, "--trust-certificate" in done.err, "hush" in done.err) == (2, True, False)


def test_ffmpeg_itself_refuses_a_certificate_that_is_swapped_after_our_look(camera, recognizer, tmp_path, monkeypatch):
    from facesim.video import certificates

    recognizer.cameras.add("Door", camera.address)
    trusted = recognizer.cameras.certificate("Door")
    (other := tmp_path / "other").mkdir()
    camera.certificate = own_certificate(other, "camera")
    monkeypatch.setattr(certificates, "_name_in_the_trusted", lambda source: "camera")
    with pytest.raises(VideoError):
        recognizer.watch(camera.address, certificate=trusted)
    assert camera.logins == []


def test_a_certificate_that_an_authority_signed_needs_no_trust(camera, recognizer, tmp_path, monkeypatch):
    (authority, its_key), files = own_certificate(tmp_path, "authority"), (tmp_path / "a.crt", tmp_path / "a.key")
    words = shlex.split(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    words += ["-addext", "basicConstraints=CA:FALSE", "-CA", authority, "-CAkey", its_key]
    subprocess.run([*words, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    camera.certificate = files
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    with pytest.raises(VideoError, match="certificate"):
        recognizer.watch(camera.address)
    with recognizer.watch(camera.address.replace("127.0.0.1", "localhost")) as watch:
        assert next(iter(watch)).name == "Ada"


@pytest.mark.slow
def test_a_cameras_own_certificate_is_trusted_once_and_a_change_stops_it(camera, recognizer, folder, tmp_path):
    def trust(answer):
        return facesim("camera", "edit", "Door", "--trust-certificate", "--gallery", folder, typed=answer)

    recognizer.cameras.add("Door", camera.address, liveness=False)
    with running_app(folder):
        eventually(lambda: recognizer.cameras.get("Door").awaits_trust)
        words = ["openssl", "x509", "-noout", "-fingerprint", "-sha256", "-in", camera.certificate[0]]
        fingerprint = subprocess.run(words, capture_output=True, text=True).stdout.strip().partition("=")[2]
        declined = trust("n\n")
        assert (declined.code, len(fingerprint), fingerprint in declined.err, camera.logins) == (2, 95, True, [])
        assert trust("y\n").code == 0
        eventually(lambda: recognizer.cameras.get("Door").state == "up")
        camera.certificate, logins = own_certificate(tmp_path, "another"), len(camera.logins)
        eventually(lambda: "no longer the one" in (recognizer.cameras.get("Door").trouble or ""))
        assert len(camera.logins) == logins


@pytest.mark.peers
def test_rtsps_is_checked_too(recognizer, photos, tmp_path):
    recognizer.enroll("Ada", photos.ada)
    with RtspServer(tmp_path, own_certificate(tmp_path, "camera")) as server, Publisher(server) as publisher:
        publisher.show("ada")
        address = f"rtsps://viewer:{PASSWORD}@127.0.0.1:{server.tls_port}/door"
        with pytest.raises(VideoError, match="certificate"):
            recognizer.watch(address)
        recognizer.cameras.add("Door", address)
        with recognizer.watch(address, certificate=recognizer.cameras.certificate("Door")) as watch:
            assert next(event.name for event in watch if event.name) == "Ada"


def test_on_windows_a_trusted_stream_names_the_systems_store_and_a_jpeg_camera_needs_none(
    camera, recognizer, monkeypatch
):
    from facesim.video import certificates

    recognizer.cameras.add("Door", camera.address)
    trusted = recognizer.cameras.certificate("Door")
    monkeypatch.setattr(certificates, "FFMPEG_USES_THE_SYSTEMS_STORE", True)
    with recognizer.watch(camera.address, certificate=trusted) as watch:
        assert next(iter(watch)).name == "Ada"
    with pytest.raises(VideoError, match="Windows itself trusts"):
        recognizer.watch(camera.address.replace("https", "rtsps"), certificate=trusted)
