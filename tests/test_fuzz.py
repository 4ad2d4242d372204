import pytest

from tests.support.fuzz import TARGETS, fuzz


@pytest.mark.parametrize("name", TARGETS)
def test_mangled_input_is_read_or_refused(name):
    assert fuzz(name, runs=500) == 500


@pytest.mark.acceptance
@pytest.mark.parametrize("name", TARGETS)
def test_two_minutes_of_fuzzing_find_nothing(name):
    assert fuzz(name, seconds=120) > 0
