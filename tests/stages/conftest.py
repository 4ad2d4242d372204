import pytest

from pipeline.kubernetes import scheduler
from tests.support import miniature
from tests.support.needs import need


@pytest.fixture
def usual(space):
    """A scheduler's module as people write it today, with every staging module replaced."""
    need("go")
    space.write("go.mod", miniature.usual_go_mod())
    space.write("main.go", scheduler.main_go([]).replace(scheduler.GENERATED, "// Ours."))
    space.call("go", "mod", "tidy")
    return space
