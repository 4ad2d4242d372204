"""Nothing that the user gave is passed over in silence."""

import argparse
import importlib
import inspect

import pytest

from pipeline import api
from pipeline.cli.main import VERBS
from tests.support.workspace import RELEASE, REPOSITORY

REQUIRED = {"diff": ["a", "b"], "reproduce": ["mounter@v1.37.1"], "resolve": ["example.com/lib@latest"]}


def options_with_values():
    for verb in VERBS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"pipeline.cli.verbs.{verb}").configure(parser)
        for action in parser._actions:
            # argparse itself refuses an empty choice or number.
            if action.nargs != 0 and not action.choices and action.type is not float:
                yield pytest.param(verb, action.option_strings, id=f"{verb} {action.dest}")


@pytest.mark.parametrize(("verb", "option"), list(options_with_values()))
def test_an_empty_value_is_an_error_for_every_option(space, verb, option):
    spellings = [[*option, ""], [*option, " "], *([f"{name}="] for name in option)]
    for words in spellings:
        space.fails(2, verb, *words, *REQUIRED.get(verb, [])[0 if option else 1 :], saying=[*option, "is empty"])
    assert space.listing() == {}


def test_an_empty_python_is_not_the_default_one(space):
    result = space.at(PYTHON="").call(REPOSITORY / "nox", "--list", check=False)
    assert (result.code, result.err.splitlines()[0]) == (2, "error: PYTHON is set, but empty")


def test_an_empty_folder_is_not_the_working_directory(built):
    built.fails(2, "-C", "", "build", saying="-C is empty")


@pytest.mark.parametrize("verb", VERBS)
def test_an_empty_value_is_an_error_for_every_parameter_of_the_api(space, verb):
    function = getattr(api, verb)
    for name in inspect.signature(function).parameters.keys() - {"environ"}:
        for empty in ("", [""]):
            with pytest.raises(api.InputError, match=f"`{name}` was given an empty value"):
                function(**{name: empty}, environ=space.env)


@pytest.mark.parametrize(
    ("variable", "arguments"),
    [
        ("SCHEDFORGE_CACHE_DIR", ["build"]),
        ("SCHEDFORGE_HTTP_TIMEOUT", ["build"]),
        ("SCHEDFORGE_DOCKER_MEMORY", ["build"]),
        ("GOVULNDB", ["scan"]),
        ("GOVULNDB", [*RELEASE, "--scan"]),
        ("KUBEBUILDER_ASSETS", ["check", "--cluster"]),
        ("DOCKER_HOST", ["build", "--sandbox", "docker"]),
        ("DOCKER_CONTEXT", ["build", "--sandbox", "docker"]),
        ("DOCKER_CONFIG", ["build", "--sandbox", "docker"]),
    ],
)
def test_an_empty_variable_is_an_error(built, variable, arguments):
    built.at(**{variable: ""}).fails(2, *arguments, saying=f"{variable} is set, but empty")


@pytest.mark.parametrize(
    "arguments",
    [
        ["lock", "--check", "--toolchain", "linux-arm64"],
        ["lock", "--allow-downgrade"],
        ["vendor", "--toolchain", "linux-arm64"],
        ["build", "--merge", "dist", "--suffix", "x"],
        ["verify", "--sandbox", "host"],
        ["audit", "--offline", "--sibling", "main"],
        ["cache", "--unused", "3"],
        ["init", "--workflow", "--plugin", "Other"],
        ["init", "new", "--module", "a.com/m"],
    ],
    ids=" ".join,
)
def test_an_option_that_means_nothing_here_is_named(built, arguments):
    option = [word for word in arguments if word.startswith("--")][-1]
    said = built.ok(*arguments).err
    assert f"{option} is not used" in said or f"{option} was not used" in said


def test_a_repeated_option_is_added_up_or_named(built):
    assert "--suffix is given more than once" in built.ok("build", "--suffix", "a", "--suffix=b").err
    built.fails(2, "lock", "--upgrade", "a.com/stranger", "--upgrade", "example.com/lib", saying="a.com/stranger")


def test_a_missing_database_costs_no_build(built):
    assert built.fails(2, *RELEASE, "--db", "nowhere").err.startswith("error: there is no vulnerability database")


def test_a_negative_age_prunes_nothing(space):
    space.fails(2, "cache", "--prune", "--unused=-1", saying="not a number of days")
