import pytest

from tests.support.fuzzing import fuzz


@pytest.mark.parametrize(("kind", "tries"), [("archives", 120), ("tables", 400), ("photos", 400)])
@pytest.mark.slow
def test_a_damaged_file_is_read_or_gets_one_of_facesims_errors(kind, tries):
    ends, failures = fuzz(kind, range(tries))
    assert failures == []
    assert min(ends["read"], ends["refused"]) > tries / 40
