import inspect
import os
import re
import sys
from pathlib import Path

import pytest

from pipeline import api
from pipeline.cli.main import VERBS
from pipeline.core import digests
from pipeline.go import toolchain
from tests.support import miniature
from tests.support.needs import need
from tests.support.workspace import NATIVE, REPOSITORY, SCHEDULER, flip_byte


def test_the_manuals_example_makes_two_projects_at_once_and_prints_nothing(space):
    need("go")
    space.write("stock/schedforge.toml", miniature.RECIPE)
    miniature.write_plugin_project(space.at(space / "own"))
    example = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/api.md").read_text(), re.DOTALL)[1]
    assert space.call(sys.executable, space.write("example.py", example), "stock", "own").text == ""
    assert "Demo first" in space.call(space / "own" / SCHEDULER, "--facts").out
    assert "Demo" not in space.call(space / "stock" / SCHEDULER, "--facts").out


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_has_a_typed_function(verb):
    signature = inspect.signature(getattr(api, verb))
    assert signature.parameters["progress"].default is None
    assert issubclass(signature.return_annotation, api.results.Report)


def test_a_failed_check_is_a_result_and_bad_input_is_an_exception(built):
    assert api.verify(built.root, environ=built.env).ok
    flip_byte(built / SCHEDULER)
    report = api.verify(built / "dist", environ=built.env)
    assert not report.ok
    assert {verdict.check for verdict in report.verdicts if verdict.failed} >= {"checksum", "record"}
    built.edit("schedforge.toml", "v1.37.2", "v1.37.1")
    assert not api.lock(built.root, check=True, environ=built.env).ok
    with pytest.raises(api.VerificationError, match="stale"):
        api.build(built.root, environ=built.env)
    with pytest.raises(api.MachineError, match="cache"):
        api.build(built.root, environ=built.at(SCHEDFORGE_CACHE_DIR=built / "go.mod/cache").env)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"platforms": ["windows/amd64"]}, "not a platform"),
        ({"sandbox": "none"}, "not a sandbox"),
        ({"record": True, "bundle": "file"}, "cannot be used together"),
        ({"folder": "/nonexistent"}, "not a folder"),
    ],
)
def test_a_wrong_option_is_refused(space, options, words):
    with pytest.raises(api.InputError, match=words):
        api.build(**{"folder": space.root} | options, environ=space.env)


def test_a_call_reports_progress_and_leaves_the_process_as_it_was(built, capfd):
    built.edit("demo/demo.go", "first", "progress")
    before = (Path.cwd(), dict(os.environ))
    events = []
    report = api.check(built.root, progress=events.append, environ=built.env)
    assert [event.verdict for event in events if event.kind == "verdict"] == list(report.verdicts)
    assert [event.done for event in events if event.kind == "count"][:3] == [0, 1, 2]
    assert (Path.cwd(), dict(os.environ)) == before
    assert capfd.readouterr() == ("", "")


def test_a_result_is_frozen(built):
    result = api.build(built.root, environ=built.env)
    assert list(result.binaries) == [f"{NATIVE}/kube-scheduler"]
    with pytest.raises(AttributeError):
        result.inputs = ""
    with pytest.raises(TypeError):
        result.binaries["other"] = None


def test_a_release_checks_the_toolchain_once(built, monkeypatch):
    built.prepend("schedforge.toml", 'tests = ["./demo"]\n')
    built.edit("demo/demo.go", "first", "once")
    checked = []
    covered_files = toolchain.covered_files
    monkeypatch.setattr(toolchain, "covered_files", lambda *args: checked.append(args) or covered_files(*args))
    assert api.release(built.root, sandbox="host", environ=built.env).ok
    assert len(checked) == 1


def test_the_verb_after_lock_does_not_hash_the_vendor_tree_again(built, monkeypatch):
    monkeypatch.setattr(digests, "_settled", lambda *_: True)  # the miniature is locked within one tick of the clock
    api.lock(built.root, upgrade=["example.com/lib"], environ=built.env)
    hashed = []
    hash_file = digests.hash_file
    monkeypatch.setattr(digests, "hash_file", lambda path: hashed.append(path) or hash_file(path))
    assert api.vendor(built.root, environ=built.env).file_count
    assert [path for path in hashed if "/vendor/" in path] == []
