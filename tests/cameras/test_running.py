"""Cameras in a running app, with a real RTSP server, broker and receiver."""

import re
import signal
import socket

import cv2
import pytest

from tests.support.cameras import Publisher, RtspServer
from tests.support.inside import database_of
from tests.support.made_up import bytes_in
from tests.support.receivers import Broker, Listener, WebhookReceiver, arrivals
from tests.support.running import eventually, exchange, facesim, running_app

pytestmark = pytest.mark.peers


def camera_in(recognizer, state, cause="", name="Door"):
    return eventually(lambda: (one := recognizer.cameras.get(name)).state == state and cause in (one.trouble or ""), 45)


@pytest.mark.slow
def test_no_logged_arrival_goes_undelivered_whatever_is_killed(recognizer, folder, photos, tmp_path):
    for name in ("ada", "bob", "cyd"):
        recognizer.enroll(name, getattr(photos, name))
    recognizer.gallery.configure(log=True, liveness=False)

    def comes(name):
        camera.show(name)
        eventually(lambda: name in [visit.name for visit in recognizer.gallery.visits() if visit.camera == "Door"])

    with (
        RtspServer(tmp_path) as server,
        Broker(tmp_path) as broker,
        WebhookReceiver() as hook,
        Publisher(server) as camera,
    ):
        variables = hook.variables | {"FACESIM_MQTT_URL": broker.url}
        with running_app(folder, **variables) as app:
            with Listener(broker) as before:
                facesim("camera", "add", "Door", server.address(), "--gallery", folder)
                comes("ada")
                eventually(lambda: arrivals(hook.events) == arrivals(before.events) == ["ada"])
                server.kill()
                camera_in(recognizer, "down")
                eventually(lambda: hook.events[-1]["type"] == before.events[-1]["type"] == "departure")
            hook.kill()
            broker.kill()
            camera.show("bob")
            server.start()
            comes("bob")
            eventually(lambda: all(recognizer.receivers.status(channel).trouble for channel in ("webhook", "mqtt")))
            hook.start()
            # The app waits until the test has subscribed again, as a broker without a saved session would forget it.
            app.process.send_signal(signal.SIGSTOP)
            broker.start()
            with Listener(broker) as between:
                app.process.send_signal(signal.SIGCONT)
                eventually(lambda: (arrivals(hook.events), arrivals(between.events)) == (["ada", "bob"], ["bob"]))
            hook.kill()
            broker.kill()
            comes("cyd")
            app.process.kill()
        camera.show(None)
        camera_in(recognizer, "not_running")
        hook.start()
        broker.start()
        with Listener(broker) as after, running_app(folder, **variables):
            eventually(lambda: "cyd" in arrivals(after.events))
            eventually(lambda: arrivals(hook.events) == [visit.name for visit in recognizer.gallery.visits()])
            camera_in(recognizer, "up")
    assert {event["camera"] for event in hook.events} == {"Door"}


@pytest.mark.slow
def test_a_silent_camera_stalls_no_other_and_a_frozen_or_resized_one_recovers(
    recognizer, folder, photos, tmp_path, capfd
):
    recognizer.enroll("Ada", photos.ada)
    recognizer.gallery.configure(liveness=False)
    with RtspServer(tmp_path) as server, WebhookReceiver() as hook, socket.create_server(("127.0.0.1", 0)) as silent:
        recognizer.cameras.add("A silent one", f"rtsp://127.0.0.1:{silent.getsockname()[1]}/door")
        recognizer.cameras.add("Locked", server.address(password="wr0ng"))
        recognizer.cameras.add("Door", server.address())
        with running_app(folder, "--verbose", **hook.variables):
            camera_in(recognizer, "down", "no stream at that path")
            with Publisher(server) as camera:
                camera_in(recognizer, "up")
                camera_in(recognizer, "down", "refused the user name", "Locked")
                camera.is_frozen = True
                camera_in(recognizer, "down")
                camera.resize, camera.is_frozen = lambda frame: cv2.resize(frame, (960, 720)), False
                camera.show("ada")
                eventually(lambda: arrivals(hook.events) == ["Ada"], 45)
                camera_in(recognizer, "down", "not answer", "A silent one")
    assert not re.search("wr0ng|s3cret", capfd.readouterr().err)


@pytest.mark.slow
def test_of_two_apps_one_runs_a_camera_and_the_other_takes_over(store, place, photos, tmp_path):
    store.enroll("Ada", photos.ada)
    store.enroll("Bob", photos.bob)
    with RtspServer(tmp_path) as server, WebhookReceiver() as hook, Publisher(server) as camera:
        store.cameras.add("Door", server.address(), liveness=False)
        with running_app(place, **hook.variables) as first:
            camera_in(store, "up")
            with running_app(place, **hook.variables):
                # Only the second app can take a camera while the first is stopped, which shows that it has looked.
                with database_of(store).writing():
                    first.process.send_signal(signal.SIGSTOP)
                store.cameras.add("Unplugged", "rtsp://127.0.0.1:9/", liveness=False)
                eventually(lambda: store.cameras.get("Unplugged").trouble)
                first.process.send_signal(signal.SIGCONT)
                camera.show("ada")
                eventually(lambda: arrivals(hook.events) and not store.receivers.status("webhook").waiting)
                first.process.kill()
                camera.show("bob")
                eventually(lambda: arrivals(hook.events) == ["Ada", "Bob"])
                assert [one["name"] for one in hook.events if one["type"] == "arrival"] == ["Ada", "Bob"]


def test_a_cameras_password_is_never_shown_or_exported_and_is_erased_with_it(recognizer, folder, tmp_path):
    def run(*words):
        done = facesim(*words, "--gallery", folder)
        assert "hush" not in done.out + done.err
        return done

    assert (
        "nobody is in the group"
        in run("camera", "add", "Lab", "rtsp://u:hush@127.0.0.1:9/a?pwd=hush", "--allow", "Staff").err
    )
    assert run("camera", "add", "lab", "0").code == 2
    for source in (
        "/etc/passwd",
        "file:///etc/passwd",
        "concat:a|b",
        "u:hush@127.0.0.1/a",
        "rtsp://u:hush",
        "rtps://u:hush@a/",
    ):
        assert run("camera", "add", "Other", source).code == 2
    assert "Staff" in run("camera", "list").out
    [listed] = run("camera", "list", "--json").lines
    assert (listed["source"], listed["state"]) == ("rtsp://127.0.0.1:9/a…", "not_running")
    run("gallery", "export", tmp_path / "all.zip")
    assert (b"hush" in (tmp_path / "all.zip").read_bytes(), b"hush" in bytes_in(folder)) == (False, True)
    assert [run("camera", "remove", "Lab", "--yes").code for _ in range(2)] == [0, 2]
    assert b"hush" not in bytes_in(folder)


@pytest.mark.slow
def test_whoever_is_in_view_departs_when_a_kiosk_stops_sending(recognizer, folder, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.gallery.configure(liveness=False)
    with WebhookReceiver() as hook, running_app(folder, **hook.variables) as app, app.socket() as socket:
        for _ in range(3):
            exchange(socket, photos.ada2.read_bytes())
        eventually(lambda: [event["type"] for event in hook.events] == ["arrival", "departure"])
