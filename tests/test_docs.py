"""The manual's examples run as written, its links work, and its figures come from benchmarks."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import cv2
import pytest
from standardwebhooks import Webhook

from benchmarks.publishing import TIMED_BLOCKS, processor, rounded, write_block
from facesim.frontdesk.delivery.dispatcher import message_of
from facesim.frontdesk.outbox import Queued
from facesim.person import Identity
from tests.support import assets, documents
from tests.support.receivers import WebhookReceiver
from tests.support.running import environment, running_app
from tests.support.videos import scene, write_video

DOCS = assets.ROOT / "docs"
PAGES = [assets.ROOT / "README.md", assets.ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]

BOX = r"\(\d+, \d+, \d+, \d+\)"
# What each program of a page must print, in the page's order. Bob and Cyd are enrolled, and the door's photo is Ada's.
PRINTED = {
    "README.md": [r"Ada Lovelace 0\.[89]\d+\n"],
    "guides/verify.md": [r"Welcome\n"],
    "reference/migrating.md": [
        rf'{{"match": true, .*(enrolled.*){{4}}bob2\.jpg +Bob .*{BOX} 0\.\d+ [01]\.\d+ \(128,\)\n',
        rf"Ada {BOX}\n",
    ],
    "reference/api.md": [r"(\[None\]\n){3}"],
    "guides/python.md": [
        rf"Ada Lovelace 0\.[89]\d+ {BOX}\n",
        r"Same person\n",
        r"(Ada Lovelace\n){3}",
        rf"{BOX} [01]\.\d+ \(128,\)\nAda Lovelace\n",
        "",
        r"arrival Ada Lovelace 0\.\d\ndeparture Ada Lovelace 0\.2\n",
        r"arrival Ada Lovelace [\d.]+\ndeparture Ada Lovelace [\d.]+\nThe whole recording was read\.\n",
        r'\{"match": true, .*ada\.jpg +Ada Lovelace .*door\.jpg +Ada Lovelace .*',
        r"unreadable .*missing\.jpg.*\n",
        r"(0\.[89]\d\d)\d* 0\.\d+\n\1\d* \1\d*\n0\.9\d+\n",
    ],
}


# The pages whose steps tests/test_tutorials.py follows.
FOLLOWED_ELSEWHERE = ("guides/front-desk.md", "guides/batch.md")
# The pages whose examples need a selfie that passes the liveness check.
NEED_A_SELFIE = ("guides/verify.md",)
SELFIES = assets.CASES / "photos" / "black_bars"


def name_of(page):
    return page.relative_to(DOCS).as_posix() if page.is_relative_to(DOCS) else page.name


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language) and name_of(page) not in FOLLOWED_ELSEWHERE]
    pages = [pytest.param(page, marks=pytest.mark.shared) if name_of(page) in NEED_A_SELFIE else page for page in pages]
    return pytest.mark.parametrize("page", pages, ids=name_of)


@pytest.fixture
def desk(tmp_path, monkeypatch, photos, recognizer):
    """The files that the examples speak of, and an app. Gives what to run in place of an example's text."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(photos.ada, "ada.jpg")
    shutil.copy(photos.ada2, "door.jpg")
    shutil.copytree(photos.folder, "outings", ignore=shutil.ignore_patterns("blank.jpg"))
    if SELFIES.exists():
        shutil.copy(SELFIES / "no_bars.jpg", "selfie.jpg")
        shutil.copy(SELFIES / "owner.jpg", "signup.jpg")
        cv2.imwrite("card.jpg", documents.plain_card(cv2.imread("signup.jpg")))
    write_video("door.mp4", scene(("ada", 1)))
    Path("pairs.csv").write_text("a,b\nada.jpg,door.jpg\n")
    for name in ("Bob", "Cyd"):
        Path("people", name).mkdir(parents=True)
        for photo in photos.folder.glob(f"{name.lower()}*"):
            shutil.copy(photo, Path("people", name))
            recognizer.enroll(name, photo)
    monkeypatch.setenv("FACESIM_TOKEN", "secret")
    with running_app("gallery", FACESIM_TOKEN="secret") as app:
        yield lambda example: example.replace("127.0.0.1:8501", app.url.removeprefix("http://"))


@pytest.mark.slow
@pages_with("console")
def test_the_commands_of_a_page_succeed(page, desk):
    for name, content in re.findall(r"```csv (\S+)\n(.*?)```", text_of(page), re.DOTALL):
        Path(name).write_text(content)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = environment(PATH=path, FACESIM_TOKEN="secret", no_proxy="127.0.0.1")
    for line in "".join(blocks(page, "console")).splitlines():
        if line == "$ facesim app":
            continue  # The fixture has started it.
        done = subprocess.run(desk(line.removeprefix("$ ")), shell=True, env=env, capture_output=True, text=True)
        assert done.returncode == 0, (line, done.stderr)


@pytest.mark.slow
@pages_with("python")
def test_the_programs_of_a_page_run(page, desk, monkeypatch, capsys):
    open_video, frame, shown = cv2.VideoCapture, cv2.imread("door.jpg"), []
    for number in range(4):
        cv2.imwrite(f"frame{number}.png", frame)
    monkeypatch.setattr(cv2, "VideoCapture", lambda camera: open_video("frame%d.png"))
    monkeypatch.setattr(cv2, "waitKey", lambda delay: -1)
    monkeypatch.setattr(cv2, "imshow", lambda title, drawn: shown.append((drawn != frame).any()))
    for program, expected in zip(blocks(page, "python"), PRINTED[name_of(page)], strict=True):
        exec(desk(program), {})
        printed = capsys.readouterr().out
        assert re.fullmatch(expected, printed, re.DOTALL), printed
        if "imshow" in program:
            assert shown == [True] * 4


def test_the_door_recipe_opens_only_for_a_fresh_signed_name(monkeypatch):
    monkeypatch.setenv("FACESIM_WEBHOOK_SECRET", WebhookReceiver.SECRET)
    exec(blocks(DOCS / "guides" / "cameras.md", "py")[0], recipe := {})

    def opens(age=0, outcome="named"):
        fields = {"type": "arrival", "outcome": outcome, "score": 0.8, "time": time.time() - age, "camera": "Lab"}
        body, now = json.dumps(message_of(Queued(1, "msg_1", fields, Identity("Ada", 1, None)))), datetime.now(UTC)
        signature = Webhook(WebhookReceiver.SECRET).sign("msg_1", now, body)
        headers = {
            "webhook-id": "msg_1",
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signature,
        }
        return recipe["should_open"](body.encode(), headers)

    assert [opens(), opens(age=60), opens(outcome="expired")] == [True, False, False]


@pytest.mark.slow
def test_every_route_is_in_the_manual(folder):
    with running_app(folder) as app:
        paths = app.http.get("/api/v1/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"\| `([A-Z]+ /\S+)` \|", text_of(DOCS / "reference" / "api.md"))) == routes


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_guides_stay_short():
    words = [len(text_of(page).split()) for page in (DOCS / "guides").glob("*.md")]
    assert 0 < sum(words) <= 12_000


def test_each_block_of_figures_is_written_by_a_benchmark_and_each_benchmark_has_its_block():
    code = "".join(map(text_of, (assets.ROOT / "benchmarks").glob("*.py")))
    written = set(re.findall(r'(?:published_as=|publish\(\s*)"([a-z-]+)"', code))
    assert set(re.findall(r"<!--(?!end)([a-z-]+)-->\n(?!<!--)\S", text_of(DOCS / "performance.md"))) == written


def test_a_benchmark_replaces_only_its_own_block(tmp_path):
    (page := tmp_path / "page.md").write_text("<!--a-->\nold\n<!--end-->\ntext\n<!--b-->\nkept\n<!--end-->\n")
    for text in ("first", r"50 % \1"):
        write_block("a", text, (page,))
    assert text_of(page) == "<!--a-->\n50 % \\1\n\n<!--end-->\ntext\n<!--b-->\nkept\n<!--end-->\n"


def test_times_are_published_with_their_machine(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!--live-->\nold\n<!--end-->\n")
    write_block("live", "30 frames", (page,))
    assert f"30 frames\n\nTimed on {processor()}.\n" in text_of(page)

    blocks = re.findall(r"<!--([\w-]+)-->(.*?)<!--end-->", text_of(DOCS / "performance.md"), re.DOTALL)
    assert {name for name, text in blocks if "Timed on" in text} == TIMED_BLOCKS


def test_published_percentages_are_rounded_to_what_they_can_show():
    text = "7.12 %, 1.64 %, 0.297 %, 0.0532 %, 99.58 %, 92.19 %, 100 %, 0.0 %, 1.36 x"
    assert rounded(text) == "7 %, 1.6 %, 0.3 %, 0.05 %, 99.6 %, 92 %, 100 %, 0 %, 1.36 x"
