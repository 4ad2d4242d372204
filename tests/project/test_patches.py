"""Patches as `git format-patch` really writes them, from a repository laid out as Kubernetes' is."""

import shutil

import pytest

from tests.support import miniature
from tests.support.needs import need
from tests.support.releases import repack
from tests.support.workspace import RELEASE, SCHEDULER

APP = "cmd/kube-scheduler/app/app.go"
BASE = "staging/src/k8s.io/component-base"
ORIGINAL = {APP: miniature.APP_GO, f"{BASE}/cli/cli.go": miniature.CLI_GO, f"{BASE}/cli/cli_test.go": "package cli\n"}
GREETING = {f"{BASE}/cli/cli.go": miniature.CLI_GO.replace("\treturn 0", '\tprintln("patched")\n\treturn 0')}


@pytest.fixture
def carry(built, tmp_path):
    need("git")

    def carry(changes, before=ORIGINAL, module=""):
        shutil.rmtree(tmp_path / "repository", ignore_errors=True)
        repository = built.at(tmp_path / "repository")
        for files in (before, changes):
            for name, content in files.items():
                repository.write(name, content) if content else (repository / name).unlink()
            repository.git("init")
            repository.git("add", "--all")
            repository.git("commit", "--message", "Change it\n\n--- not a header")
        built.write("patches/0001.patch", repository.git("format-patch", "--stdout", "-1").out)
        if "[[patch]]" not in built.read("schedforge.toml"):
            built.append("schedforge.toml", f'[[patch]]\nfile = "patches/0001.patch"\n{module}')
        return built

    return carry


def test_released_inputs_whose_patch_is_not_the_locked_one_fail(carry):
    built = carry(GREETING)
    built.ok("lock")
    built.ok(*RELEASE)
    edit = {"project/patches/0001.patch": lambda data: data.replace(b"patched", b"harmless")}
    repack(built / "release/inputs.tar", edit, mend_manifest=True)
    assert "0001.patch" in built.fails(1, "verify", "release").lines("failed       inputs")


def test_a_staging_patch_changes_the_binary_which_is_not_presented_as_pristine(carry):
    built = carry(GREETING | {f"{BASE}/cli/cli_test.go": "package cli // new\n", "CHANGELOG/1.37.md": "Fixed.\n"})
    report = built.ok("lock").out
    assert "skipped: k8s.io/component-base/cli/cli_test.go, k8s.io/kubernetes/CHANGELOG/1.37.md" in report
    shutil.rmtree(built / "build")
    assert "k8s.io/component-base is patched" in built.ok("check").out
    ran = built.call(built / SCHEDULER, "--facts")
    assert (ran.err, ran.out.split()[4]) == ("patched\n", "dirty")


def test_a_patch_may_add_packages_and_imports_and_move_files(carry, upstream):
    upstream.publish("example.com/extra", "v1.0.0", miniature.library("v1", "extra"))
    added = 'package added\nimport ("example.com/extra"; "k8s.io/component-base/term")\n'
    added += "func init() { println(extra.Name(), term.Name) }\n"
    changes = {
        "pkg/added/added.go": added,
        "cmd/kube-scheduler/app/more.go": 'package app\nimport _ "k8s.io/kubernetes/pkg/added"\n',
    }
    changes |= {
        APP: None,
        APP.replace("app.go", "moved.go"): miniature.APP_GO,
        "test/e2e/new.go": 'package e2e\nimport _ "no.such/module"\n',
    }
    built = carry(changes)
    built.ok("lock")
    assert "k8s.io/kubernetes/pkg/added\n" in built.read("build/module/vendor/modules.txt")
    built.call("go", "mod", "tidy")
    built.ok("lock")
    assert "nothing changed" in built.ok("lock").err
    shutil.rmtree(built / "build")
    built.ok("check")
    assert built.call(built / SCHEDULER, "--version").err == "extra v1 term\n"


def test_any_module_can_be_patched_and_a_changed_patch_is_stale_then_built(carry):
    for word in ("mended", "again"):
        built = carry(miniature.library(word), miniature.library("v1.1.0"), 'module = "example.com/lib"')
        built.fails(1, "build", saying="stale")
        built.ok("lock")
        built.edit("patches/0001.patch", "\n", "\r\n")
        built.ok("build")
        assert f"lib {word}" in built.call(built / SCHEDULER, "--facts").out


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (GREETING, {f"{BASE}/cli/cli.go": miniature.CLI_GO}, "is already in this release"),
        (GREETING, {name: text.replace("patched", "other") for name, text in GREETING.items()}, "no longer applies"),
        ({"pkg/gone/gone.go": "package a\n"}, {"pkg/gone/gone.go": "package b\n"}, "no longer applies"),
        ({"README.md": "a\n"}, {"README.md": "b\n"}, "changes nothing that is built"),
    ],
)
def test_a_patch_that_does_not_fit_is_named_as_such(carry, before, after, words):
    carry(after, before).fails(2, "lock", saying=f"patches/0001.patch {words}")
