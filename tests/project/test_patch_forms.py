"""Patches in the forms that people have, against a library that a program imports."""

import base64
import difflib
import quopri
import shutil
import textwrap

import pytest

from tests.support import miniature
from tests.support.needs import need
from tests.support.workspace import APP

TWIN = "func {}(n int) int {{\n\tn++\n\tn++\n\tn++\n\tn *= {}\n\tn--\n\tn--\n\tn--\n\treturn n\n}}\n\n"
LIB = 'package lib\n\nimport _ "embed"\n\n//go:embed data/word.txt\nvar Word string\n\n'
PUBLISHED = {
    "lib.go": LIB + TWIN.format("A", 2) + TWIN.format("B", 2),
    "lib_test.go": "package lib\n",
    "data/word.txt": "old",
    "data/logo.bin": "\0one",
    "unused/unused.go": "package unused\n",
}
MENDED = {"lib.go": LIB + TWIN.format("A", 9) + TWIN.format("B", 2), "data/word.txt": "né = new"}
MAIN = 'package main\n\nimport "example.com/twins"\n\nfunc main() { println(lib.A(0), lib.B(0), lib.Word) }\n'
MAIL = "From: A contributor <someone@example.com>\nSubject: [PATCH] Mend A\n"


@pytest.fixture
def user(app, upstream):
    """A program that prints `3 3 old`, whose recipe names p.patch."""
    need("git")
    upstream.publish("example.com/twins", "v1.0.0", PUBLISHED)
    miniature.write_app(app, MAIN, "require example.com/twins v1.0.0\n")
    app.append("schedforge.toml", '[[patch]]\nfile = "p.patch"\nmodule = "example.com/twins"\n')
    return app


def history(space, *commits, base=PUBLISHED):
    """The library's repository. None deletes a file."""
    repository = space.at(space / "../repository")
    for files in (base, *commits):
        for name, text in files.items():
            (repository / name).unlink() if text is None else repository.write(name, text)
        repository.git("init")
        repository.git("add", "--all")
        repository.git("commit", "--message", "Change it")
    return repository


def carry(space, *commits, base=PUBLISHED):
    series = history(space, *commits, base=base).git("format-patch", "--stdout", "--binary", f"-{len(commits)}")
    space.write("p.patch", series.out)


def prints(space):
    """From a fresh clone of what `lock` wrote."""
    space.ok("lock")
    shutil.rmtree(space / "build")
    space.ok("build")
    return space.call(space / APP).err.strip()


def plain_diff(before, after, *names):
    return "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), *names))


def in_mail(encoding, encode):
    return lambda patch: f"{MAIL}Content-Transfer-Encoding: {encoding}\n\n{encode(patch.encode()).decode()}"


@pytest.mark.parametrize(
    ("options", "send"),
    [
        pytest.param(["--color=always"], str, id="colour"),
        pytest.param(["--unified=0"], str, id="no context"),
        pytest.param(["--src-prefix=x/old/", "--dst-prefix=x/new/"], str, id="longer prefixes"),
        pytest.param([], in_mail("quoted-printable", quopri.encodestring), id="quoted-printable"),
        pytest.param([], in_mail("base64", base64.encodebytes), id="base64"),
        pytest.param([], lambda patch: "You wrote:\n" + textwrap.indent(patch, "> "), id="quoted"),
        pytest.param([], lambda patch: f"Try this.\n\n{patch}\n-- \nSent from a terminal\n", id="pasted"),
    ],
)
def test_a_patch_lands_however_it_was_written_and_sent(user, options, send):
    user.write("p.patch", send(history(user, MENDED).git("diff", *options, "HEAD~").out))
    assert prints(user) == "24 3 né = new"


def test_a_later_commit_takes_up_a_file_that_an_earlier_one_moved(user):
    moved = {"lib.go": None, "unused/lib.txt": PUBLISHED["lib.go"]}
    carry(user, moved, {"unused/lib.txt": MENDED["lib.go"]}, {"unused/lib.txt": None, "back.go": MENDED["lib.go"]})
    assert prints(user) == "24 3 old"


def test_patched_code_can_embed_a_file_that_was_not_vendored(user):
    carry(user, {"lib.go": PUBLISHED["lib.go"].replace("data/word.txt", "unused/unused.go")})
    assert prints(user) == "3 3 package unused"


def test_source_can_import_a_package_that_a_patch_adds(user):
    carry(user, {"added/added.go": 'package added\n\nimport "example.com/lib"\n\nfunc init() { print(lib.Name()) }\n'})
    user.write("more.go", 'package main\n\nimport _ "example.com/twins/added"\n')
    assert prints(user) == "lib v1.2.03 3 old"
    assert "nothing changed" in user.ok("lock").err


def test_hunks_that_no_build_uses_are_counted_even_if_they_would_not_apply(user):
    unused = {"lib_test.go": "package lib // new\n", "unused/unused.go": "package other\n", "data/logo.bin": "\0two"}
    carry(user, MENDED | unused, base=PUBLISHED | {"lib_test.go": "package lib_test\n"})
    assert "p.patch: 3 of 5 hunks not vendored" in user.ok("lock").out


def test_a_change_to_go_mod_is_named_as_having_no_effect(user):
    carry(user, MENDED | {"go.mod": "module example.com/twins\n\ngo 1.26.1\n"}, base=PUBLISHED | {"go.mod": "\n"})
    assert "changes a go.mod, which has no effect" in user.ok("lock").lines("warning")


@pytest.mark.parametrize(
    ("base", "change", "words"),
    [
        pytest.param(
            {"lib.go": LIB + TWIN.format("A", 2) + TWIN.format("B", 1)},
            {"lib.go": PUBLISHED["lib.go"]},
            "p.patch is already in this release",
            id="released",
        ),
        pytest.param(
            {"data/word.txt": "older"},
            MENDED | {"data/word.txt": "old"},
            "part of p.patch is already in this release",
            id="partly released",
        ),
        pytest.param(
            {"data/was.txt": "old"},
            {"lib.go": MENDED["lib.go"], "data/was.txt": "new"},
            "data/was.txt is not in this version",
            id="data that has moved",
        ),
        pytest.param({}, {"data/word.txt": "\0new"}, "data/word.txt is a binary file", id="binary"),
        pytest.param({"lib.go": PUBLISHED["lib.go"].replace("\t", "  ")}, {"lib.go": LIB}, "white space", id="tabs"),
    ],
)
def test_a_hunk_for_a_used_file_that_cannot_land_stops_lock(user, base, change, words):
    carry(user, change, base=PUBLISHED | base)
    user.fails(2, "lock", saying=words)
    assert user.lock is None


@pytest.mark.parametrize(("released", "words"), [(9, "is already in this release"), (5, "is not certain")])
def test_a_hunk_does_not_land_on_a_twin_of_its_function(user, upstream, released, words):
    carry(user, {"lib.go": MENDED["lib.go"]})
    later = PUBLISHED | {"lib.go": LIB + TWIN.format("A", released) + TWIN.format("B", 2)}
    upstream.publish("example.com/twins", "v1.1.0", later)
    user.edit("go.mod", "v1.0.0", "v1.1.0")
    user.fails(2, "lock", saying=words)


def test_a_file_that_diff_names_without_its_changes_stops_lock(user):
    for folder, files in (("old", PUBLISHED), ("new", PUBLISHED | MENDED | {"more.go": "package lib\n"})):
        for name, text in files.items():
            user.write(f"../{folder}/{name}", text)
    user.write("p.patch", user.call("diff", "-ur", "old", "new", cwd="..", check=False).out)
    user.fails(2, "lock", saying="more.go is named without its changes")


@pytest.mark.parametrize(
    ("old", "new"),
    [("lib.go.orig", "lib.go"), ("lib.go", "lib_fixed.go"), ("/cache/twins@v1.0.0/lib.go", "mine/lib.go")],
)
def test_a_diff_of_two_files_lands_on_the_one_that_exists(user, old, new):
    user.write("p.patch", plain_diff(PUBLISHED["lib.go"], MENDED["lib.go"], old, new))
    assert prints(user) == "24 3 old"


def test_a_diff_with_no_prefixes_does_not_land_on_a_namesake_further_up(user, upstream):
    upstream.publish("example.com/twins", "v1.0.0", PUBLISHED | {"word.txt": "old\n", "data/word.txt": "old\n"})
    user.write("p.patch", plain_diff("old\n", "new\n", "data/word.txt.orig", "data/word.txt"))
    assert prints(user) == "3 3 new"


def test_a_moved_hunk_whose_result_is_further_away_is_doubted_but_not_called_released(user, upstream):
    before, after = (LIB + TWIN.format("A", 9) + TWIN.format("B", factor) for factor in (2, 9))
    upstream.publish("example.com/twins", "v1.0.0", PUBLISHED | {"lib.go": f"// Later.\n{before}"})
    user.write("p.patch", plain_diff(before, after, "a/lib.go", "b/lib.go"))
    user.fails(2, "lock", saying="not certain whether the hunk")


def test_a_file_beside_the_code_need_not_fit_and_may_become_a_folder(user, upstream):
    base = PUBLISHED | {"logo.png": "\0one", "util": "a script\n"}
    upstream.publish("example.com/twins", "v1.0.0", base)
    util = {
        "util": None,
        "util/util.go": "package util\n",
        "use.go": 'package lib\n\nimport _ "example.com/twins/util"\n',
    }
    carry(user, MENDED | util | {"logo.png": "\0two"}, base=base)
    assert "skipped: example.com/twins/logo.png" in user.ok("lock").out
    assert prints(user) == "24 3 né = new"
