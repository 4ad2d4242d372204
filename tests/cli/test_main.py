import os
import re
import subprocess
import sys

import pytest

from pipeline.cli.main import VERBS, main
from tests.support.workspace import COMMAND, REPOSITORY


def test_help_imports_nothing_heavy():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True, check=True
    )
    assert not re.search(r"\| +(argparse|msgspec|requests|docker|rich)$", imported.stderr, re.MULTILINE)


@pytest.mark.parametrize("verb", VERBS)
def test_each_option_is_in_the_manual(space, verb, capsys):
    with pytest.raises(SystemExit):
        main([verb, "--help"])
    manual = (REPOSITORY / "docs/commands.md").read_text()
    row = re.search(rf"(?m)^\| `{verb}\b.*", manual)[0]
    usage = capsys.readouterr().out.partition("\n\n")[0]
    offered = set(re.findall(r"--[a-z-]+", usage))
    assert ("--json" in offered) == (verb != "init")  # which the manual says once, for all verbs
    assert set(re.findall(r"--[a-z-]+", row)) == offered - {"--json"}


def test_a_build_with_nothing_to_do_imports_no_heavy_library(built):
    imported = built.call(sys.executable, "-X", "importtime", *COMMAND[1:], "build").err
    assert "is up to date" in imported
    assert not re.search(r"\| +(requests|docker|rich|cryptography|yaml|tomlkit|tarfile)$", imported, re.MULTILINE)


def test_a_wrong_verb_folder_or_project_gets_a_hint(space):
    space.fails(2, "biuld", saying="did you mean `build`?")
    space.fails(2, "-C", "nowhere", "build", saying="not a folder")
    space.fails(2, "build", saying="schedforge init")
    space.ok("init", "sub folder")
    space.fails(1, "-C", "sub folder", "build", saying="run `schedforge lock`")


def test_init_refuses_a_name_that_could_become_code_and_overwrites_nothing(space):
    space.fails(2, "init", "--plugin", 'A"B', saying="cannot name a plugin")
    space.fails(2, "init", "--kubernetes", '1"\nsuffix="x', saying="not a version")
    space.write("deploy/rbac.yaml", "mine")
    space.fails(2, "init", "--plugin", "Demo", saying="deploy/rbac.yaml would be overwritten")
    assert list(space.listing()) == ["deploy/rbac.yaml"]


def test_another_noxfile_gets_the_sessions_with_one_import_and_one_call(built):
    built.write("noxfile.py", "from pipeline.sessions import register\n\nregister()\n")
    assert "has the digest in lockfiles/SHA256SUMS" in built.call(sys.executable, "-m", "nox").out
    said = built.call(sys.executable, "-m", "nox", "-s", "lock", "--", "--check").err
    assert "the lock is fresh" in said
    assert "uv binary" not in said


def test_doctor_reports_a_stale_lock_and_an_unusable_cache(built):
    assert "has the locked digest" in built.ok("doctor").lines("ok")
    built.edit("schedforge.toml", "v1.37.2", "v1.37.1")
    assert "stale" in built.fails(1, "doctor", "--offline").lines("failed")
    built.at(SCHEDFORGE_CACHE_DIR=built / "go.mod/cache").fails(1, "doctor", saying="SCHEDFORGE_CACHE_DIR")


def test_doctor_reports_an_installed_go_that_is_not_the_locked_one(built):
    built.reseal(lambda lock: [entry.update(h1=f"h1:{'A' * 43}=") for entry in lock["go"]["toolchain"].values()])
    assert "toolchain" in built.fails(1, "doctor", "--offline").lines("failed")


def test_pruning_removes_only_what_is_ours(space):
    own = space.at(SCHEDFORGE_CACHE_DIR=space / "cache")
    own.context.cache.area("build")
    own.write("cache/build/aa/00/00-d", "12345")
    os.utime(own.write("cache/build/aa/00/01-d", "old"), (0, 0))
    own.write("cache/tools/theirs", "")
    assert own.ok("cache", "--prune", "--unused", "1", "--json").json["sizes"]["build"] == 5
    own.ok("cache", "--prune")
    assert list(own.listing("cache")) == ["tools/theirs"]


def test_the_shipped_locks_are_fresh(space):
    for project in (REPOSITORY, *(REPOSITORY / "examples").iterdir()):
        assert "fresh" in space.ok("-C", project, "lock", "--check").err
