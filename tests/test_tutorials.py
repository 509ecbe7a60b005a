"""Each tutorial is followed from its first line to its last, in an empty folder."""

import re
import shlex
import shutil
from contextlib import ExitStack
from datetime import date, datetime

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support.browser import browsing, sign_in
from tests.support.faces import clip
from tests.support.running import facesim, running_app
from tests.test_docs import DOCS, blocks, text_of


def steps_of(tutorial, folder, photos):
    """Lays out its tables and these photos, and gives the arguments of each command."""
    page = DOCS / "guides" / tutorial
    for name, content in re.findall(r"```csv (\S+)\n(.*?)```", text_of(page), re.DOTALL):
        (folder / name).write_text(content)
    for name, photo in photos.items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(photo, folder / name)
    commands = "".join(blocks(page, "console")).replace("$(date +%Y-%m-01)", f"{date.today():%Y-%m-01}")
    return [shlex.split(line.removeprefix("$ facesim ")) for line in commands.splitlines()]


def rows_of(workbook):
    headings, *rows = openpyxl.load_workbook(workbook).worksheets[0].values
    return [dict(zip(headings, row, strict=True)) for row in rows]


@pytest.mark.browser
def test_the_front_desk(tmp_path, photos):
    given = {f"photos/100{number}.jpg": photo for number, photo in enumerate((photos.ada, photos.bob, photos.cyd), 1)}
    printed = ""
    with ExitStack() as running:
        for words in steps_of("front-desk.md", tmp_path, given):
            if words == ["app"]:
                app = running.enter_context(running_app("gallery", cwd=tmp_path))
                with browsing(clip("ada")) as page:
                    sign_in(page, f"{app.url}/sign-in", printed.strip())
                    # The head fills the clip, so liveness cannot be judged. Without the model, that is the reason.
                    expect(page.get_by_text(re.compile("step back|is not ready")).first).to_be_visible()
                    assert facesim("camera", "edit", "Entrance", "--no-liveness", cwd=tmp_path).code == 0
                    expect(page.locator("#greeting")).to_have_text("Welcome, First member")
            else:
                done = facesim(*words, cwd=tmp_path)
                assert done.code == 0, (words, done.err)
                printed = done.out
    statuses = [(row["name"], row["status"]) for row in rows_of(tmp_path / "month.xlsx")]
    # Before opening time, only those who came are listed.
    assert statuses == [("First member", "present"), ("Second member", "excused")][: 1 + (datetime.now().hour >= 6)]


def test_the_badge_photos(tmp_path, photos):
    old, new = (photos.ada, photos.bob, photos.cyd), (photos.ada2, photos.cyd2, photos.blank)
    folders = {"on-file": old, "new": new}
    given = {f"{name}/100{number}.jpg": one for name, own in folders.items() for number, one in enumerate(own, 1)}
    this_week, next_week, repeats = steps_of("batch.md", tmp_path, given | {"new/1003-again.jpg": photos.cyd2})
    assert facesim(*this_week, cwd=tmp_path).code == 1
    results = [
        (str(row["Badge"]), row["status"], row["match"], row["review"]) for row in rows_of(tmp_path / "results.xlsx")
    ]
    assert results == [
        ("1001", "ok", "true", None),
        ("1002", "ok", "false", "should match, and does not"),
        ("1003", "no_face", None, "no face (b)"),
    ]
    assert "new/1002.jpg" in (tmp_path / "report.html").read_text().split("<h2>")[1]
    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    columns = {cell.value: cell.column for cell in book.active[1]}
    for heading, text in {"marked": "different", "marked_by": "Kim", "marked_reason": "A colleague"}.items():
        book.active.cell(3, columns[heading], text)
    book.save(tmp_path / "results.xlsx")
    assert "0 to review" in facesim(*next_week, cwd=tmp_path).out
    assert [(row["marked"], row["marked_by"]) for row in rows_of(tmp_path / "later.xlsx")][1] == ("different", "Kim")
    facesim(*repeats, cwd=tmp_path)
    found = [{row["a"], row["b"]} for row in rows_of(tmp_path / "repeats.xlsx") if row["match"] == "true"]
    assert found == [{"1002.jpg", "1003-again.jpg"}]
