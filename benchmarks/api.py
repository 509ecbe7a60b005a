"""16 clients send 10,000 identify requests over loopback, on the cores that the app has too."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path

from urllib3 import encode_multipart_formdata

from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, megabytes
from benchmarks.publishing import publish
from facesim import Recognizer
from tests.support import assets
from tests.support.running import running_app

CLIENTS, REQUESTS = 16, 10_000


def _client(url: str, forms: list[tuple[bytes, str]]) -> Counter[int]:
    """The standard library's client, because it takes the least from the server."""
    statuses = Counter[int]()
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        for body, kind in forms:
            connection.request("POST", "/api/v1/identify", body, {"Content-Type": kind})
            response = connection.getresponse()
            response.read()
            statuses[response.status] += 1
    return statuses


def run(scratch: Path) -> None:
    photos = lfw_photos()
    with Recognizer(scratch / "gallery") as recognizer:
        list(recognizer.enroll_many((photo.parent.name, photo) for photo in photos[::50]))
    embedded = len(photos) / command("embed", assets.LFW, "--out", scratch / "vectors.npz").seconds
    identified = len(photos) / command("identify", assets.LFW, "--gallery", scratch / "gallery").seconds
    forms = [encode_multipart_formdata({"photo": (p.name, p.read_bytes())}) for p in islice(cycle(photos), REQUESTS)]
    with running_app(scratch / "gallery") as app, ThreadPoolExecutor(CLIENTS) as pool:
        statuses, memory, start = Counter[int](), [], time.perf_counter()
        for part in range(5):
            own = forms[part::5]
            statuses = sum(pool.map(_client, cycle([app.url]), [own[n::CLIENTS] for n in range(CLIENTS)]), statuses)
            memory.append(round(megabytes(app.process.pid)))
        rate = REQUESTS / (time.perf_counter() - start)
    publish(
        "api",
        f"It answers {rate:.0f} a second, which is {rate / embedded:.2f} of `facesim embed`, "
        f"and {rate / identified:.2f} of `facesim identify`.",
    )
    print(f"Statuses: {dict(statuses)}. MB after each fifth: {memory}")
