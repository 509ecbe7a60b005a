import pytest

from tests.support.stress import Crashes, write_together


@pytest.mark.slow
def test_a_kill_at_any_moment_loses_nothing_that_was_acknowledged(tmp_path):
    assert Crashes(tmp_path).inflict(kills=12, seed=1).total() == 12


@pytest.mark.slow
def test_four_writers_and_a_camera_share_a_gallery(place, photos):
    writes, frames = write_together(place, photos.ada, seconds=5)
    assert writes >= 12
    assert frames
