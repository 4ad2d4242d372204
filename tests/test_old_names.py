"""A program written against an earlier release keeps working."""

import importlib
import inspect
from inspect import Parameter

import pytest

from tests.support.workspace import REPOSITORY


def released_names():
    """Each module, and the lines of names.txt that are indented below it."""
    modules = {}
    for line in (REPOSITORY / "tests/formats/names.txt").read_text().splitlines()[1:]:
        if line.startswith(" "):
            next(reversed(modules.values())).append(line.strip())
        else:
            modules[line] = []
    return modules


RELEASED = released_names()


def assert_takes_the_old_arguments(function, old):
    """Those of `old` that can be given by position are where they were, and no other is required."""
    parameters = inspect.signature(function).parameters
    in_order = [name for name, parameter in parameters.items() if parameter.kind is not Parameter.KEYWORD_ONLY]
    by_position = []
    for word in old:
        if word.startswith("*"):
            break
        by_position.append(word.rstrip("="))
    assert in_order[: len(by_position)] == by_position
    assert {word.strip("*=") for word in old} - {""} <= parameters.keys()
    required = {name for name, parameter in parameters.items() if parameter.default is Parameter.empty}
    assert required <= {word.lstrip("*") for word in old if not word.endswith("=")}


@pytest.mark.parametrize("module", RELEASED)
def test_every_released_name_is_there_with_its_parameters_and_fields(module):
    imported = importlib.import_module(module)
    assert imported.__name__ == module
    for line in RELEASED[module]:
        name, is_callable, parameters = line.removesuffix(")").partition("(")
        top, _, member = name.partition(".")
        found = getattr(imported, top)
        if member.startswith("self."):
            assert member in inspect.getsource(found.__init__), line
        elif member and is_callable:
            found = getattr(found, member)
        elif member:
            assert hasattr(found, member) or member in found.__annotations__, line
        if is_callable:
            assert_takes_the_old_arguments(found, parameters.split(", ") if parameters else [])
