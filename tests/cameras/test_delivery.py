"""The queue of events, and its receivers."""

import json
import re
import socket
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from email.utils import formatdate
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import Recognizer
from facesim.database import schema
from facesim.frontdesk import departures
from facesim.frontdesk.delivery import dispatcher, webhook
from facesim.frontdesk.delivery.mqtt import slug_of
from tests.support.inside import database_of
from tests.support.loopback import Relay
from tests.support.made_up import portrait
from tests.support.receivers import Broker, Listener, WebhookReceiver, arrivals
from tests.support.running import eventually, exchange, facesim, free_port, running, running_app

NAME = 'Zoë "+#/" {{x}}'


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(dispatcher, "_MAX_RETRY_SECONDS", 0.1)
    with WebhookReceiver() as receiver:
        for variable, value in receiver.variables.items():
            monkeypatch.setenv(variable, value)
        yield receiver


def delivering(recognizer, channel="webhook"):
    return running(partial(recognizer.receivers.run, channel))


def pass_by(recognizer, photo, **options):
    recognizer.gallery.configure(liveness=False)
    with recognizer.live(send=True, **options) as session:
        for _ in range(4):
            session.process(photo)


@pytest.mark.slow
def test_events_wait_through_errors_and_a_hang_and_keep_their_id_and_order(receiver, store, photos):
    store.enroll(NAME, photos.ada)
    answers = iter([500, None, 302])
    receiver.answer = lambda event: next(answers, 200)
    pass_by(store, photos.ada2)
    with delivering(store):
        eventually(lambda: "500" in (store.receivers.status("webhook").trouble or "") or len(receiver.tries) > 1)
        eventually(lambda: len(receiver.events) == 2)
    assert [(event["type"], event["name"]) for event in receiver.events] == [("arrival", NAME), ("departure", NAME)]
    assert receiver.tries[:4] == [receiver.events[0]["event_id"]] * 4
    status = store.receivers.status("webhook")
    assert (status.waiting, status.trouble, status.last_delivery is not None) == (0, None, True)


@pytest.mark.parametrize(("status", "events", "tries"), [(400, 20, 1), (500, 2, 6), (0, 1, 6)])
def test_events_that_are_always_refused_do_not_hold_up_the_rest(receiver, store, photos, status, events, tries):
    store.enroll("Ada", photos.ada)
    receiver.answer = lambda event: status if event["type"] == "test" else 200
    for _ in range(events):
        store.receivers.send_test("webhook")
    pass_by(store, photos.ada2)
    with delivering(store):
        assert eventually(lambda: arrivals(receiver.events)) == ["Ada"]
    assert receiver.tries.index(receiver.events[0]["event_id"]) == events * tries


def test_an_event_that_stepped_aside_is_tried_again(receiver, store, monkeypatch):
    monkeypatch.setattr(dispatcher, "_ASIDE_SECONDS", 0.2)
    answers = iter([400, 400])
    receiver.answer = lambda event: next(answers, 200)
    store.receivers.send_test("webhook")
    with delivering(store):
        eventually(lambda: store.receivers.status("webhook").waiting == 0)
    assert len(receiver.tries) == 3


def test_an_event_goes_with_its_person_follows_a_merge_and_has_a_bounded_life(receiver, store, photos):
    for name in ("ada", "bob", "cyd"):
        store.enroll(name, getattr(photos, name))
        pass_by(store, getattr(photos, f"{name}2"))
    eventually(lambda: store.receivers.status("webhook").waiting == 6)
    store.enroll("Robert", portrait(1))
    store.gallery.remove("ada")
    store.gallery.merge("bob", "Robert")
    with database_of(store).writing() as transaction:
        long_ago = {"queued": datetime.now(UTC) - timedelta(hours=25)}
        transaction.execute(schema.outbox.update().where(schema.outbox.c.person_id == 3), long_ago)
    store.gallery.tidy()
    with delivering(store):
        eventually(lambda: store.receivers.status("webhook").waiting == 0)
    assert (arrivals(receiver.events), store.receivers.status("webhook").given_up) == (["Robert"], 2)


@pytest.mark.parametrize("wanted", ["", "1"])
def test_strangers_are_sent_only_on_request_and_never_under_a_name(receiver, folder, photos, monkeypatch, wanted):
    monkeypatch.setenv("FACESIM_SEND_STRANGERS", wanted)
    with Recognizer(folder) as recognizer, delivering(recognizer):
        recognizer.enroll("Ada", photos.ada, expiry=date(2020, 1, 1))
        recognizer.enroll("Bob", photos.bob)
        pass_by(recognizer, photos.cyd, threshold=-1)
        pass_by(recognizer, photos.ada2)
        eventually(lambda: len(receiver.events) == 2 + 2 * bool(wanted))
    sent = [(event["outcome"], event["name"], event["person"]) for event in receiver.events[::2]]
    assert sent == [("unknown", None, None)] * bool(wanted) + [
        ("expired", None, {"name": "Ada", "id": 1, "external_id": None})
    ]


@pytest.mark.parametrize(
    "variables",
    [
        {"FACESIM_WEBHOOK_URL": "http://127.0.0.1:9/hush"},
        {"FACESIM_WEBHOOK_URL": "hush", "FACESIM_WEBHOOK_SECRET": WebhookReceiver.SECRET},
        {"FACESIM_WEBHOOK_URL": "http://127.0.0.1:9/", "FACESIM_WEBHOOK_SECRET": "hushhush"},
        {"FACESIM_MQTT_URL": "mqtt://user:hush#1@127.0.0.1"},
    ],
)
def test_a_receiver_that_is_set_up_wrongly_stops_the_start(folder, variables):
    done = facesim("app", "--gallery", folder, "--port", free_port(), **variables)
    assert (done.code, "FACESIM_" in done.err, "hush" in done.err) == (2, True, False)


@given(st.text(min_size=1).filter(lambda text: text.isprintable()), st.sampled_from(["_", " ", "-", "+"]))
def test_any_name_is_one_plain_level_of_a_topic_and_its_own(name, sign):
    assert re.fullmatch(r"[a-z0-9][a-z0-9_-]*", slug_of(name))
    assert slug_of(f"a{sign}{name}") != slug_of(f"a/{name}")


@pytest.mark.peers
def test_home_assistant_discovers_each_camera_and_nothing_about_a_person_is_retained(
    folder, tmp_path, photos, monkeypatch
):
    config = f"homeassistant/event/facesim/{slug_of(NAME)}/config"
    with Broker(tmp_path) as broker, Listener(broker) as heard:
        monkeypatch.setenv("FACESIM_MQTT_URL", broker.url)
        with Recognizer(folder) as recognizer:
            recognizer.enroll("Ada", photos.ada)
            recognizer.cameras.add(NAME, "browser")
            with delivering(recognizer, "mqtt"):
                pass_by(recognizer, photos.ada2, camera=NAME)
                eventually(lambda: len(heard.events) == 2)
                entity = json.loads(heard.latest()[config])
                arrival = json.loads(next(one.payload for one in heard.messages if one.topic == entity["state_topic"]))
                assert (entity["device"]["name"], arrival["camera"], arrival["name"]) == (NAME, NAME, "Ada")
                assert arrival["event_type"] in entity["event_types"]
                with Listener(broker) as late:
                    eventually(lambda: len(late.messages) == 3)
                    assert b"Ada" not in b"".join(late.latest().values())
                    late.client.publish("homeassistant/status", "online")
                    eventually(lambda: [one.topic for one in late.messages].count(config) == 2)
            eventually(lambda: heard.latest()["facesim/status"] == b"offline")
            recognizer.cameras.remove(NAME)
            with delivering(recognizer, "mqtt"):
                eventually(lambda: heard.latest()[config] == b"")


@pytest.mark.slow
def test_an_event_that_takes_six_seconds_is_posted_once(receiver, recognizer):
    receiver.answer = lambda event: time.sleep(6) or 200
    recognizer.receivers.send_test("webhook")
    with delivering(recognizer):
        eventually(lambda: recognizer.receivers.status("webhook").waiting == 0)
    assert len(receiver.tries) == 1


@pytest.mark.slow
def test_an_answer_that_never_ends_is_timed_out_and_holds_up_no_other(receiver, recognizer, photos, monkeypatch):
    monkeypatch.setattr(webhook, "_ANSWER_SECONDS", 1)
    receiver.drips = lambda event: event["type"] == "test"
    recognizer.enroll("Ada", photos.ada)
    recognizer.receivers.send_test("webhook")
    pass_by(recognizer, photos.ada2)
    with delivering(recognizer):
        eventually(lambda: recognizer.receivers.status("webhook").waiting == 1)
    assert (arrivals(receiver.events), receiver.tries.count(receiver.tries[0])) == (["Ada"], 2)


@pytest.mark.slow
@pytest.mark.parametrize("as_a_date", [False, True])
def test_a_receiver_gets_the_pause_that_it_asks_for(receiver, recognizer, as_a_date):
    asked = []

    def answer(event):
        asked.append(time.time())
        receiver.headers = {"Retry-After": formatdate(time.time() + 3, usegmt=True) if as_a_date else "2"}
        return 429 if len(asked) == 1 else 200

    receiver.answer = answer
    recognizer.receivers.send_test("webhook")
    with delivering(recognizer):
        eventually(lambda: receiver.events)
    assert (len(asked), asked[1] - asked[0] > 1.9) == (2, True)


def test_a_receiver_that_is_gone_gets_nothing_more_until_a_test_is_sent(receiver, store, photos):
    receiver.answer = lambda event: 410
    store.enroll("Ada", photos.ada)
    pass_by(store, photos.ada2)
    for _ in range(2):
        with delivering(store):
            eventually(lambda: store.receivers.status("webhook").is_disabled)
            time.sleep(0.5)
    assert (len(receiver.tries), "410" in store.receivers.status("webhook").trouble) == (1, True)
    receiver.answer = lambda event: 200
    with delivering(store):
        store.receivers.send_test("webhook")
        eventually(lambda: store.receivers.status("webhook").waiting == 0)
    assert [event["type"] for event in receiver.events] == ["arrival", "departure", "test"]


def test_what_was_noted_of_a_receiver_is_not_shown_for_another(receiver, folder, monkeypatch):
    answers = iter([200])
    receiver.answer = lambda event: next(answers, 410)
    with Recognizer(folder) as before, delivering(before):
        for _ in range(2):
            before.receivers.send_test("webhook")
        assert eventually(lambda: (now := before.receivers.status("webhook")).is_disabled and now.last_delivery)
    monkeypatch.setenv("FACESIM_WEBHOOK_URL", f"{receiver.variables['FACESIM_WEBHOOK_URL']}/new")
    with Recognizer(folder) as after:
        status = after.receivers.status("webhook")
    assert (status.last_delivery, status.trouble, status.is_disabled, status.waiting) == (None, None, False, 1)


def test_an_arrival_does_not_wait_for_another_writer_and_is_sent_once(receiver, store, place, photos):
    store.enroll("Ada", photos.ada)
    store.gallery.configure(liveness=False, log=True)
    with delivering(store), Recognizer(place) as other, store.live(send=True) as session:
        with database_of(other).writing():
            for _ in range(4):
                session.process(photos.ada2)
            assert eventually(lambda: arrivals(receiver.events)) == ["Ada"]
        session.close()
        eventually(lambda: len(receiver.events) == 2 and store.receivers.status("webhook").waiting == 0)
    assert (len(receiver.tries), [visit.name for visit in store.gallery.visits()]) == (2, ["Ada"])


@pytest.mark.slow
@pytest.mark.parametrize("stays", [True, False])
def test_a_visit_during_which_the_app_is_killed_has_one_arrival_and_one_departure(
    receiver, folder, photos, monkeypatch, stays
):
    with Recognizer(folder) as recognizer:
        recognizer.enroll("Ada", photos.ada)
        recognizer.cameras.add("Desk", "browser", liveness=False)
        with running_app(folder, **receiver.variables) as app, app.socket("/api/v1/live?camera=Desk") as kiosk:
            while not (receiver.events and recognizer.receivers.status("webhook").waiting == 0):
                exchange(kiosk, photos.ada2.read_bytes())
            app.process.kill()
        if stays:
            pass_by(recognizer, photos.ada2, camera="Desk")
        monkeypatch.setattr(dispatcher, "_CAMERAS_START_SECONDS", 0)
        monkeypatch.setattr(departures, "LAPSES_AFTER", timedelta(0))
        with delivering(recognizer):
            eventually(lambda: receiver.events[-1]["type"] == "departure")
            pass_by(recognizer, photos.ada2, camera="Desk")
            eventually(lambda: len(receiver.events) >= 4 and recognizer.receivers.status("webhook").waiting == 0)
    told = [(event["type"], event["name"], event["camera"]) for event in receiver.events]
    assert told == [("arrival", "Ada", "Desk"), ("departure", "Ada", "Desk")] * 2


@pytest.mark.peers
def test_a_message_that_the_broker_denies_is_not_counted_as_delivered(folder, tmp_path, monkeypatch):
    with Broker(tmp_path, writable="facesim/status") as broker:
        monkeypatch.setenv("FACESIM_MQTT_URL", broker.url)
        with Recognizer(folder) as recognizer, delivering(recognizer, "mqtt"):
            recognizer.cameras.add("Desk", "browser")
            eventually(lambda: "denies facesim/desk/status" in (recognizer.receivers.status("mqtt").trouble or ""))
            recognizer.receivers.send_test("mqtt")
            eventually(lambda: "access list" in recognizer.receivers.status("mqtt").trouble)
            status = recognizer.receivers.status("mqtt")
    assert (status.waiting, status.last_delivery) == (1, None)


@pytest.mark.peers
def test_a_late_will_does_not_leave_the_cameras_unavailable(folder, tmp_path, monkeypatch):
    def said():
        return [one.payload for one in list(heard.messages) if one.topic == "facesim/status"]

    with Broker(tmp_path) as broker, Listener(broker) as heard, Relay(broker.port) as relay:
        monkeypatch.setenv("FACESIM_MQTT_URL", f"mqtt://127.0.0.1:{relay.port}")
        with Recognizer(folder) as recognizer, delivering(recognizer, "mqtt"):
            eventually(lambda: said() == [b"online"])
            [(ours, the_brokers)] = relay.pairs
            ours.shutdown(socket.SHUT_RDWR)
            eventually(lambda: said().count(b"online") == 2)
            with suppress(OSError):
                the_brokers.shutdown(socket.SHUT_RDWR)
            recognizer.receivers.send_test("mqtt")
            eventually(lambda: heard.events)
            assert said()[-1] == b"online"
            # So comes the will of an app that this one has taken over from.
            heard.client.publish("facesim/status", "offline", retain=True)
            eventually(lambda: said().count(b"online") == 3)


@pytest.mark.peers
def test_a_broker_without_version_5_still_gets_the_events(folder, tmp_path, monkeypatch):
    with Broker(tmp_path) as broker, Listener(broker) as heard, Relay(broker.port) as relay:
        relay.admits = lambda first_bytes: b"MQTT\x05" not in first_bytes
        monkeypatch.setenv("FACESIM_MQTT_URL", f"mqtt://127.0.0.1:{relay.port}")
        with Recognizer(folder) as recognizer, delivering(recognizer, "mqtt"):
            recognizer.receivers.send_test("mqtt")
            assert [event["type"] for event in eventually(lambda: heard.events)] == ["test"]
