"""What the signed run record says of the source."""

import base64
import json
import shutil

import pytest

from tests.support import miniature
from tests.support.needs import need
from tests.support.workspace import RELEASE

EMBEDS = 'package main\n\nimport "embed"\n\n//go:embed data\nvar data embed.FS\n'


def commit(space):
    space.git("init")
    space.git("add", "--all")
    space.git("commit", "--message", "All")


@pytest.fixture
def committed(app):
    need("git")
    app.write("embeds.go", EMBEDS)
    app.write("data/kept.txt", "kept\n")
    app.write("spare.go", "package main\n")
    app.write(".gitignore", "build\ndist\nrelease\n*.local.*\n")
    app.ok("lock")
    commit(app)
    return app


def sign(space, key):
    result = space.ok(*RELEASE, "--key", key.private)
    envelope = json.loads(space.read("release/run.sigstore.json"))["dsseEnvelope"]
    return result, json.loads(base64.b64decode(envelope["payload"]))["predicate"]["source"]


def test_a_clean_checkout_is_unmodified_whatever_lies_beside_it(committed, key):
    committed.write("notes.md", "untracked, and compiled into nothing")
    committed.git("config", "core.autocrlf", "true")
    (committed / "main.go").unlink()
    committed.git("checkout", "main.go")
    result, source = sign(committed, key)
    head = committed.git("rev-parse", "HEAD").out.strip()
    assert source == {"gitCommit": head, "modified": False, "modifiedFiles": []}
    assert head[:12] in result.lines("ok           source")
    assert f"the source is that of commit {head[:12]}" in committed.ok("verify", "release", "--key", key.public).out


def hidden_edit(space):
    space.git("update-index", "--assume-unchanged", "main.go")
    space.append("main.go", "// edited\n")


def hidden_removal(space):
    space.git("update-index", "--skip-worktree", "spare.go")
    (space / "spare.go").unlink()


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda space: space.write("extra.go", "package main\n"), "extra.go"),
        (lambda space: space.write("extra.local.go", "package main\n"), "extra.local.go"),
        (lambda space: space.write("data/extra.local.txt", "embedded"), "data/extra.local.txt"),
        (lambda space: (space / "link.go").symlink_to("spare.go"), "link.go"),
        (lambda space: space.append(".gitignore", "more\n"), ".gitignore"),
        (lambda space: space.write("NOTICE", "in the notices"), "NOTICE"),
        (hidden_edit, "main.go"),
        (hidden_removal, "spare.go"),
    ],
)
def test_a_file_that_is_not_the_committed_one_is_named(committed, key, change, name):
    change(committed)
    result, source = sign(committed, key)
    assert (source["modified"], source["modifiedFiles"]) == (True, [name])
    assert f"warning: the source is not that of commit {source['gitCommit'][:12]}: {name}" in result.err
    assert "MODIFIED" in committed.ok("verify", "release", "--key", key.public).out


def test_a_project_that_its_repository_ignores_is_modified(committed, key):
    shutil.rmtree(committed / ".git")
    outer = committed.at(committed.root.parent)
    outer.write(".gitignore", "/*\n!/.gitignore\n")
    commit(outer)
    assert "project/main.go" in sign(committed, key)[1]["modifiedFiles"]


def test_a_submodule_is_compared_with_the_commit_that_is_recorded_for_it(committed, key):
    committed.write("inner/inner.go", "package inner\n")
    commit(committed.at(committed / "inner"))
    committed.write("main.go", miniature.importing("example.com/app/inner"))
    commit(committed)
    assert sign(committed, key)[1]["modified"] is False
    committed.write("inner/extra.go", "package inner\n")
    assert "inner/extra.go" in sign(committed, key)[1]["modifiedFiles"]


def replace_with_folder_outside(space):
    space.write("../lib/go.mod", "module example.com/lib\n")
    space.write("../lib/lib.go", "package lib\n")
    go_mod = "require example.com/lib v1.0.0\nreplace example.com/lib => ../lib\n"
    miniature.write_app(space, miniature.importing("example.com/lib"), go_mod)
    space.ok("lock")
    commit(space)
    return space


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda space: shutil.rmtree(space / ".git") or space, "not a git repository"),
        (lambda space: space.at(PATH=shutil.which("go").rpartition("/")[0]), "git is not installed"),
        (replace_with_folder_outside, "does not hold ../lib/"),
    ],
)
def test_where_git_cannot_tell_the_record_and_the_output_say_so(committed, key, change, words):
    result, source = sign(change(committed), key)
    assert source["modified"] is None
    assert words in result.lines("not checked")
    assert "does not know whether" in committed.ok("verify", "release", "--key", key.public).out
