"""A seeded differential test: a patch gives what `git apply` and GNU `patch` give, or else says why not."""

import re
import shutil
from random import Random

import pytest

from pipeline.project import unidiff
from pipeline.project.overlay import Overlay
from tests.support.needs import need

QUICK, FURTHER = range(10), range(10, 150)
NAMES = ("a.go", "pkg/b.go", "pkg/a/a.go", "b/c d.go", "pkg/é.txt", "docs/new.md", "pkg/e.go", "f.go")
LINES = ("\tn++\n", "\tn--\n", "\n", "}\n", "-- rule\n", "++ b/x\n", "@@ y\n", "From here\n", "\tx := 1 \n", "=3D\n")

# How each is written; then how git and GNU patch are told to read it.
FORMS = {
    "series": (("format-patch", "--stdout", "-M", "base"), (), ("-p1",)),
    "log": (("log", "--patch", "--reverse", "--no-renames", "base.."), (), ("-p1",)),
    "diff": (("diff", "-C", "base"), (), ("-p1",)),
    "no prefix": (("-c", "diff.noprefix=true", "diff", "--no-renames", "base"), ("-p0",), ("-p0",)),
    "mnemonic": (("-c", "diff.mnemonicPrefix=true", "-c", "core.quotePath=false", "diff", "base"), (), ("-p1",)),
    "bare empty lines": (("-c", "diff.suppressBlankEmpty=true", "diff", "--patience", "-U5", "base"), (), ("-p1",)),
    "one line": (("diff", "-U1", "--full-index", "base"), (), ("-p1",)),
    "Naur": (None, (), ("-p1",)),
}


def random_text(random):
    lines = []
    for number in range(random.randint(1, 4)):
        lines.append(f"func F{number}() {{\n")
        lines += [random.choice([*LINES, *[f"\tstep({random.random()})\n"] * 8]) for _ in range(random.randint(3, 12))]
    text = "".join(lines)
    return text.removesuffix("\n") if random.random() < 0.15 else text


def edited(random, text):
    lines = text.splitlines(keepends=True)
    for _ in range(random.randint(1, 3)):
        place = random.randint(0, len(lines))
        added = random.choices([*LINES, f"\tnew({random.random()})\n"], k=random.randint(0, 2))
        lines[place : place + random.randint(0, 2)] = added
    return "".join(lines) or "\n"


def next_commit(random, files):
    files = dict(files)
    for name in random.sample(sorted(files), min(2, len(files))):
        free = random.choice([other for other in NAMES if other not in files] or [name])
        match random.choice(["edit", "edit", "edit", "rename", "delete"]):
            case "edit":
                files[name] = edited(random, files[name])
            case "rename":
                files[free] = edited(random, files.pop(name))
            case "delete":
                del files[name]
    return {random.choice(NAMES): random_text(random)} | files


def drifted(random, text):
    """As a later release has it: with lines added here and there."""
    lines = text.splitlines(keepends=True)
    place = random.randrange(len(lines))
    lines[place:place] = [f"\tlater({number})\n" for number in range(random.randint(0, 9))]
    return "".join(lines)


def lay_out(space, folder, files):
    for name in NAMES:
        (space / folder / name).unlink(missing_ok=True)
    for name, text in files.items():
        space.write(f"{folder}/{name}", text)


def write_patches(space, commits):
    repository = space.at(space / "repository")
    for number, files in enumerate(commits):
        lay_out(space, "repository", files)
        repository.git("init")
        repository.git("add", "--all")
        repository.git("commit", "--allow-empty", "--message", f"Change {number}\n\n+ a point\n- another")
        if not number:
            repository.git("tag", "base")
    lay_out(space, "old", commits[0])
    lay_out(space, "new", commits[-1])
    patches = {form: repository.git(*written).out for form, (written, _, _) in FORMS.items() if written}
    return patches | {"Naur": space.call("diff", "-Naur", "old", "new", check=False).out}


def by_tool(space, patch, files, command):
    """None if it refuses. It gets a series one commit at a time: both tools lose track of renames in a whole one."""
    shutil.rmtree(space / "target", ignore_errors=True)
    lay_out(space, "target", files)
    for commit in re.split(r"(?m)^(?=(?:From|commit) [0-9a-f]{40})", patch):
        has_changes = "\ndiff " in f"\n{commit}"
        if has_changes and space.call(*command, cwd="target", input=commit, check=False).code:
            return None
    return {name: space.read(f"target/{name}") for name in space.listing("target")}


def by_us(patch, files):
    """The result, and what we say against it."""
    originals = {name: text.encode() for name, text in files.items()}
    overlay = Overlay(originals.get)
    misfits = overlay.apply(unidiff.parse(patch.encode(), "p.patch"))
    return {name: data.decode() for name, data in (originals | overlay.changes).items() if data is not None}, misfits


@pytest.mark.parametrize("seed", [*QUICK, *(pytest.param(seed, marks=pytest.mark.acceptance) for seed in FURTHER)])
def test_each_form_of_a_random_change_lands_as_with_both_tools(space, seed):
    need("git", "patch", "diff")
    random = Random(seed)
    commits = [{name: random_text(random) for name in random.sample(NAMES, 4)}]
    for _ in range(random.randint(1, 3)):
        commits.append(next_commit(random, commits[-1]))
    base, head = commits[0], commits[-1]
    later_releases = [{name: drifted(random, text) for name, text in base.items()} for _ in range(3)]

    for form, patch in write_patches(space, commits).items():
        _, git_options, gnu_options = FORMS[form]
        git = ("git", "apply", *git_options)
        gnu = ("patch", *gnu_options, "--fuzz=0", "--force", "--no-backup-if-mismatch")
        assert by_us(patch, base) == (head, []), form
        assert head in (by_tool(space, patch, base, git), by_tool(space, patch, base, gnu)), form
        assert by_us(patch, head)[1], f"{form} applies twice"

        for files in later_releases:
            ours, misfits = by_us(patch, files)
            by_git, by_gnu = by_tool(space, patch, files, git), by_tool(space, patch, files, gnu)
            if not misfits:
                assert [result for result in (by_git, by_gnu) if result] in ([ours], [ours, ours]), form
            elif by_git and by_gnu:
                assert all(misfit.was_applied for misfit in misfits), f"both tools take {form}"
