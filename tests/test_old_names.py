"""A program written against an earlier release keeps working."""

import contextlib
import importlib
import inspect
import io
import sys
from inspect import Parameter

import pytest

from pipeline.core.errors import PipelineError
from tests.support.advisories import advisory, install
from tests.support.workspace import NATIVE, REPOSITORY, SCHEDULER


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


def test_the_stages_still_run_by_their_old_names_and_arguments(built):
    from pipeline.cli.options import locked_project
    from pipeline.cli.render import comparison
    from pipeline.go import buildinfo
    from pipeline.stages import build, inspection, outdated, reachability, release, scan, scan_fix, vendor

    install(built, advisory(1, "example.com/lib", "0", "1.2.0"))
    context = built.context
    request = scan.Request(built.env["GOVULNDB"], reachability=False)
    with contextlib.chdir(built.root), locked_project(context) as locked:
        project, tree = locked.project, vendor.prepare(locked, context)
        platforms = project.recipe.platforms
        info = buildinfo.read(built / SCHEDULER)
        assert list(inspection.departures(info, f"{NATIVE}/kube-scheduler", tree)) == []
        assert outdated.outdated(locked, context).newer_line == "v1.38.0"
        assert not release.release(
            locked, release.Request(sandbox="host", scan_database=request.database), context
        ).hashes
        assert release.release(locked, release.Request(sandbox="host"), context).hashes
        for found in (
            scan.scan(project.recipe, locked.lock, platforms, lambda: tree, request, context),
            scan.scan_project(locked, request, context),
            scan.scan_release(project.release, request, context),
        ):
            assert [exposure.id for exposure in found.exposures] == ["GO-2099-0001"]
        subjects = scan.subjects_of(locked.lock, platforms)
        assert list(scan.match(found.database.advisories[0], subjects, platforms)) == found.exposures
        assert scan.gate(project, tree, platforms, request, context)[0].failed
        with pytest.raises(PipelineError, match=r"golang\.org/x/vuln"):
            reachability.analyse(tree, found.database.raw, platforms, context, build.Options())
        fixed = scan_fix.fix(locked, request, context)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        comparison(fixed.moved, "text")
    assert "v1.1.0  v1.2.0" in printed.getvalue()


def test_nothing_of_ours_uses_an_old_name(space):
    without_table = "import pipeline.old_names, pkgutil, importlib; pipeline.old_names.MOVED.clear()\n"
    without_table += "for m in pkgutil.walk_packages(pipeline.__path__, 'pipeline.'):\n"
    without_table += "    m.name.endswith('__main__') or print(importlib.import_module(m.name).__name__)"
    assert "pipeline.stages.scan.fix" in space.call(sys.executable, "-c", without_table).out
