"""The API under load, against the last release. The clients run on the cores that the apps have too."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice, pairwise
from pathlib import Path
from statistics import median

from urllib3 import encode_multipart_formdata

from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, lead, megabytes, seconds_of, table
from benchmarks.peers import folder_of
from benchmarks.publishing import publish
from benchmarks.release import Release
from tests.support.running import App, running_app

CLIENTS = 16
_REQUESTS_A_TURN = 240
_TURNS = 11
_REQUESTS_FOR_MEMORY = 10_000
Form = tuple[bytes, str]
"""A request's body and its content type."""


def _form(**photos: Path) -> Form:
    return encode_multipart_formdata({field: (photo.name, photo.read_bytes()) for field, photo in photos.items()})


def _client(app: App, route: str, forms: Sequence[Form]) -> None:
    """Send the forms one after another. The standard library's client takes the least time from the server."""
    with closing(HTTPConnection(app.url.removeprefix("http://"))) as connection:
        for body, content_type in forms:
            connection.request("POST", f"/api/v1/{route}", body, {"Content-Type": content_type})
            response = connection.getresponse()
            answer = response.read()
            assert response.status == 200, answer


def _send(app: App, route: str, forms: Sequence[Form]) -> None:
    shares = [forms[client::CLIENTS] for client in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(partial(_client, app, route), shares))


def _compared(title: str, ours: App, released: App, route: str, forms: Sequence[Form]) -> list[str]:
    """They take turns, because a shared machine's speed drifts. The first turn only warms them up."""
    remaining = cycle(forms)
    own_seconds = []
    released_seconds = []
    for _ in range(1 + _TURNS):
        turn = list(islice(remaining, _REQUESTS_A_TURN))
        own_seconds.append(seconds_of(_send, ours, route, turn))
        released_seconds.append(seconds_of(_send, released, route, turn))
    timed = own_seconds[1:], released_seconds[1:]
    rates = [f"{_REQUESTS_A_TURN / median(seconds):.0f}" for seconds in timed]
    return [title, *rates, lead(*timed)]


def run(scratch: Path) -> None:
    photos = lfw_photos()
    photo_counts = Counter(photo.parent for photo in photos)
    members = {folder for folder, count in photo_counts.items() if count >= 8}
    first_photos = {min(folder.iterdir()) for folder in members}
    of_members = [photo for photo in photos if photo.parent in members and photo not in first_photos]
    of_strangers = [photo for photo in photos if photo.parent not in members]
    people = folder_of(scratch / "people", sorted(first_photos))
    release = Release(scratch)
    release.command("enroll", "--from", people)
    command("enroll", "--from", people, "--gallery", scratch / "gallery", codes=(0, 1))

    strangers = [_form(photo=photo) for photo in of_strangers]
    loads = [
        ("`identify`, members", "identify", [_form(photo=photo) for photo in of_members]),
        ("`identify`, strangers", "identify", strangers),
        ("`verify`", "verify", [_form(a=first, b=second) for first, second in pairwise(photos[:3000])]),
        ("`embed`", "embed", strangers),
    ]
    with running_app(scratch / "gallery") as ours, release.app() as released:
        rows = (_compared(title, ours, released, route, forms) for title, route, forms in loads)
        table(["Route", "Requests a second", "Last release", "Lead"], rows, published_as="api")
        before = megabytes(ours.process.pid)
        _send(ours, "identify", list(islice(cycle(strangers), _REQUESTS_FOR_MEMORY)))
        after = megabytes(ours.process.pid)
    publish(
        "api-memory",
        f"The app holds {before:.0f} MB before {_REQUESTS_FOR_MEMORY:,} more requests, and {after:.0f} MB after them.",
    )
