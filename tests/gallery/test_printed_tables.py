import subprocess
import sys

import pytest

from facesim.cli import console
from tests.support.running import environment

HEADINGS = ("Id", "Name", "Groups")


@pytest.mark.parametrize("rows", [[], [["1", "Ada [b]", ""], ["22", "山田 太郎", "a, b"], ["3", "Zoë", "c"]]])
def test_a_table_that_fits_is_laid_out_like_one_that_is_folded(capsys, rows):
    console._say_folded_table(HEADINGS, rows, 1000)
    folded = capsys.readouterr().out
    console.say_table(HEADINGS, rows)
    assert capsys.readouterr().out == folded


def test_a_short_table_is_folded_to_fit_and_a_long_one_is_not(capsys):
    row = (1, "x" * 1500, None)
    console.say_table(HEADINGS, [row])
    assert max(map(len, capsys.readouterr().out.splitlines())) == 1000
    console.say_table(HEADINGS, [row] * 1001)
    assert len(capsys.readouterr().out.splitlines()) == 1002


def test_listing_the_people_loads_nothing_that_only_other_work_needs(recognizer, folder):
    recognizer.gallery.add("Ada")
    words = [sys.executable, "-X", "importtime", "-m", "facesim", "gallery", "list", "--gallery", folder]
    result = subprocess.run(words, env=environment(), capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sqlalchemy" in loaded
    assert not loaded & {"rich", "filelock", "sqlalchemy.dialects.postgresql", "cv2", "onnxruntime"}
