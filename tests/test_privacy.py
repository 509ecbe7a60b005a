"""What facesim writes is for its user alone, and stays text in a spreadsheet."""

import csv
import io
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim.tables.writing import write_table
from tests.support.running import facesim_process
from tests.support.videos import scene, write_video


@pytest.mark.slow
def test_no_result_can_be_read_by_another_user(recognizer, photos, tmp_path):
    recognizer.enroll("Ada", photos.ada)
    (tmp_path / "pairs.csv").write_text(f"a,b\n{photos.ada},{photos.ada2}\n")
    write_video(tmp_path / "door.mp4", scene(("ada", 1)))
    (out := tmp_path / "out").mkdir()
    for command in (
        "batch pairs.csv --out out/results.xlsx --doubtful out/doubtful.csv --report out/report.html",
        f"identify {photos.ada2} --out out/faces.csv --annotate out/photos",
        "watch door.mp4 --out out/seen.csv --annotate out/names.mp4",
    ):
        assert (
            facesim_process(*command.split(), cwd=tmp_path, under=["sh", "-c", 'umask 022; exec "$@"', "sh"]).code == 0
        )
    modes = [stat.S_IMODE(path.stat().st_mode) for path in out.rglob("*") if path.is_file()]
    assert modes == [0o600] * 7


@given(st.text('a;=1+@\t\n", -', max_size=8) | st.just("a;=1+1"), st.sampled_from(",;\t"))
def test_no_separator_makes_a_formula_of_a_name(name, separator):
    write_table(file := io.BytesIO(), "log.csv", ["time", "name"], [["now", name]])
    rows = csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""), delimiter=separator)
    assert [cell for row in rows for cell in row if cell.startswith(("=", "@"))] == []
