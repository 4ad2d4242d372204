"""What `go build` would use beside the source: each is built, refused with the way to carry it over, or named."""

import re
import shutil

import pytest

from tests.support import miniature
from tests.support.needs import need
from tests.support.workspace import APP

MAIN = 'package main\n\nimport "example.com/lib"\n\nfunc main() { println(lib.Name()) }\n'
VENDORED = "vendor/example.com/lib/lib.go"


@pytest.fixture
def user(app):
    """It prints `lib v1.0.0`. ./lib is a copy of that library which nothing names yet."""
    miniature.write_app(app, MAIN, "require example.com/lib v1.0.0\n")
    app.write("lib/go.mod", "module example.com/lib\n\ngo 1.26.0\n")
    app.write("lib/lib.go", miniature.library("local")["lib.go"])
    app.ok("lock")
    return app


def prints(space):
    space.ok("build")
    return space.call(space / APP).err


def go_prints(space):
    return space.call("go", "run", ".").err


@pytest.mark.parametrize(
    "work",
    [
        "use (\n\t.\n\t./lib\n)\n",
        "use .\nreplace example.com/lib => ./lib\n",
        "use .\nreplace example.com/lib => example.com/lib v1.2.0\n",
        "use .\nuse ./other\n",
    ],
)
def test_a_go_work_that_selects_other_code_is_refused_and_its_hint_carries_it_over(user, work):
    prints(user)
    user.write("other/go.mod", "module example.com/other\n\ngo 1.26.0\n\nrequire example.com/lib v1.1.0\n")
    user.write("go.work", f"go 1.26.0\n{work}".replace("\n", "\r\n"))
    user.call("go", "mod", "download")
    expected = go_prints(user)
    user.fails(2, "build", saying="go.work is not used")
    user.fails(1, "lock", "--check", saying="go.work is not used")
    assert prints(user.at(GOWORK="off")) == "lib v1.0.0\n" != expected

    hint = user.fails(2, "lock").err
    user.call("bash", "-c", re.search("`(go mod edit .*?)`", hint)[1])
    assert "selects no other code" in user.ok("lock").out
    assert prints(user) == go_prints(user) == expected


def test_a_go_work_that_raises_a_module_through_a_dependency_is_refused(user):
    user.write("other/go.mod", f"module example.com/other\n\ngo 1.26.0\n\nrequire {miniature.CLIENT} v0.36.0\n")
    user.write("go.work", "go 1.26.0\nuse .\nuse ./other\n")
    user.fails(2, "lock", saying="raises example.com/lib to v1.1.0")
    assert not (user / "go.work.sum").exists()


def test_the_hint_carries_over_a_chain_of_modules_that_only_the_go_work_provides(user):
    for name, body in (("api", 'import _ "example.com/util"'), ("util", 'func init() { print("util ") }')):
        user.write(f"{name}/go.mod", f"module example.com/{name}\n\ngo 1.26.0\n")
        user.write(f"{name}/{name}.go", f"package {name}\n\n{body}\n")
    user.write("more.go", 'package main\n\nimport _ "example.com/api"\n')
    user.call("go", "work", "init", ".", "api", "util")
    user.call("bash", "-c", re.search("`(go mod edit .*?)`", user.fails(2, "lock").err)[1])
    user.ok("lock")
    assert prints(user) == go_prints(user) == "util lib v1.0.0\n"


def test_a_godebug_line_that_the_go_work_hides_is_named(user):
    user.append("go.mod", "godebug panicnil=1\n")
    user.call("go", "work", "init", ".")
    assert "`godebug` for panicnil is used, which go.work hides" in user.ok("lock").lines("warning")


def test_a_go_work_above_the_project_is_only_named(user):
    user.write("../go.work", "go 1.26.0\nuse ./project\nuse ./project/lib\n")
    assert "../go.work is not used" in user.ok("build").err


@pytest.mark.parametrize("kind", ["mod", "work"])
def test_a_fix_in_the_projects_vendor_is_refused_and_its_hint_carries_it_over(user, kind):
    need("git")
    if kind == "work":
        user.call("go", "work", "init", ".")
    user.call("go", kind, "vendor")
    assert prints(user) == "lib v1.0.0\n"
    user.write(VENDORED.replace("lib.go", "mended.go"), 'package lib\n\nfunc Name() string { return "lib mended" }\n')
    (user / VENDORED).unlink()
    user.fails(2, "build", saying="its edits to example.com/lib/lib.go")
    user.fails(1, "lock", "--check", saying="its edits to example.com/lib/lib.go")

    user.git("init")
    user.git("add", "vendor")
    user.git("commit", "--message", "Mend it")
    hint = user.fails(2, "lock").err
    user.call("bash", "-c", re.search(f"`(go {kind} vendor &&.*?)`", hint)[1])
    user.append("schedforge.toml", '[[patch]]\nfile = "vendor.patch"\n')
    user.ok("lock")
    assert prints(user) == go_prints(user) == "lib mended\n"


@pytest.mark.parametrize("name", ["added.go", "added.s"])
def test_a_file_added_to_the_projects_vendor_is_an_edit(user, name):
    user.call("go", "mod", "vendor")
    user.write(f"vendor/example.com/lib/{name}", "package lib\n")
    user.fails(2, "build", saying=f"example.com/lib/{name}")


@pytest.mark.parametrize("name", ["added.rule", "second.rule"])
def test_adding_or_deleting_an_embedded_file_in_the_projects_vendor_is_an_edit(user, upstream, name):
    code = 'package rules\n\nimport "embed"\n\n//go:embed *.rule\nvar Files embed.FS\n'
    upstream.publish("example.com/rules", "v1.0.0", {"rules.go": code, "first.rule": "", "second.rule": ""})
    user.write("main.go", miniature.importing("example.com/rules"))
    user.ok("lock")
    user.call("go", "mod", "vendor")
    file = user / "vendor/example.com/rules" / name
    file.unlink() if file.exists() else file.touch()
    user.fails(2, "build", saying=f"its edits to example.com/rules/{name}")


def test_line_ends_and_other_tools_files_in_the_projects_vendor_are_no_edit(user):
    user.call("go", "mod", "vendor")
    user.edit(VENDORED, "\n", "\r\n")
    user.write("vendor/example.com/lib/BUILD.bazel", "")
    assert prints(user) == "lib v1.0.0\n"


def test_go_still_works_with_the_projects_vendor_after_lock_moves_a_version(user):
    user.call("go", "mod", "vendor")
    assert "made again" in user.ok("lock", "--upgrade", "example.com/lib").out
    assert prints(user) == go_prints(user) == "lib v1.2.0\n"


def test_a_vendor_that_holds_a_file_of_the_users_is_not_made_again(user):
    user.call("go", "mod", "vendor")
    notes = user.write("vendor/NOTES.md", "ours")
    assert "will drop your NOTES.md" in user.ok("lock", "--upgrade", "example.com/lib").lines("warning")
    assert notes.exists()


@pytest.mark.parametrize("name", ["go.mod", "lib.go", "README.md", "LICENSE"])
def test_an_edit_to_a_replacing_folder_makes_the_lock_stale(user, name):
    user.append("go.mod", "replace example.com/lib => ./lib\n")
    for text in ("README.md", "LICENSE"):
        user.write(f"lib/{text}", "")
    user.ok("lock")
    user.write("lib/lib_test.go", "package lib\n")
    user.ok("lock", "--check")
    user.append(f"lib/{name}", "// edited\n")
    user.fails(1, "build", saying="./lib, which replaces example.com/lib, has changed")
    user.ok("lock")
    shutil.rmtree(user / "build")
    assert prints(user) == "lib local\n"


def test_linked_code_in_a_replacing_folder_is_refused(user):
    user.append("go.mod", "replace example.com/lib => ./lib\n")
    (user / "lib/more.go").symlink_to(user.write("more.txt", "package lib\n"))
    user.fails(2, "lock", saying="more.go is a link")


def test_go_still_runs_a_tool_after_lock_moves_its_module(user, upstream):
    for version, needs in (("v1.0.0", "v1.0.0"), ("v1.1.0", "v1.1.0")):
        upstream.publish("example.com/tool", version, {"main.go": MAIN}, go_mod=f"require example.com/lib {needs}\n")
    user.write("main.go", miniature.importing())
    user.call("go", "get", "-tool", "example.com/tool@v1.0.0")
    user.ok("lock", "--upgrade", "example.com/tool")
    assert user.call("go", "tool", "example.com/tool").err == "lib v1.1.0\n"


@pytest.mark.parametrize(
    ("env", "file", "words"),
    [
        ({"GOFLAGS": "-modcacherw -tags=extra"}, None, "-tags in GOFLAGS"),
        ({"GOEXPERIMENT": "jsonv2"}, None, "GOEXPERIMENT=jsonv2"),
        ({"GOAMD64": "v3"}, None, "GOAMD64=v3"),
        ({}, "default.pgo", "default.pgo"),
    ],
)
def test_a_setting_that_go_build_would_use_is_named(user, env, file, words):
    assert "not used" not in user.ok("build").err
    if file:
        user.write(file, "")
    assert f"{words} is not used, and `go build` would use it" in user.at(**env).ok("build").err


def test_a_newer_toolchain_line_is_named(user):
    user.append("go.mod", "toolchain go1.26.99\n")
    assert "`toolchain go1.26.99` is not used" in user.ok("lock").lines("warning")
