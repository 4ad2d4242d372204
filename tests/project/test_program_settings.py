"""A program's own version, tags, variables and image."""

import json
import shutil
import tarfile

import pytest

from pipeline.go import buildinfo
from pipeline.oci import image
from tests.support import miniature
from tests.support.needs import need
from tests.support.workspace import APP, NATIVE, RELEASE

MAIN = "package main\n\nvar v, unread string\n\nfunc main() { print(v) }\n"
CONTROLLER = """[image]
repository = "{repository}/team"
user = "1"
files = {{ "/etc/both" = "go.mod" }}

[[program]]
name = "controller"
package = "example.com/sched/controller"
version_tag = "v2.3.0"
variables = {{ "main.v" = "{{version}} for {{kubernetes}} of {{date}}" }}
image = {{ path = "/bin/ctl", user = "65532", repository = "{repository}/own", files = {{ "/etc/own" = "go.sum" }} }}
"""
DOCKER = pytest.param("docker", marks=pytest.mark.real)


def with_variables(space, variables):
    miniature.write_app(space, MAIN)
    entries = ", ".join(f'"{name}" = {json.dumps(value, ensure_ascii=False)}' for name, value in variables.items())
    space.append("schedforge.toml", f"variables = {{ {entries} }}\n")
    space.ok("lock")


def with_controller(space, repository="registry.example.com"):
    space.write("controller/main.go", MAIN)
    space.append("schedforge.toml", CONTROLLER.format(repository=repository))
    space.ok("lock")


@pytest.mark.parametrize("value", ["two  words", "it's here", 'a "b"', "'", "-s=1", "é\t$HOME `id` \\n", ""])
def test_a_value_arrives_whole(app, value):
    with_variables(app, {"main.v": value})
    assert "warning" not in app.ok("build").err
    assert app.call(app / APP).err == value


def test_a_backslash_keeps_a_word_in_braces_as_text(app):
    with_variables(app, {"main.v": '/api/\\{id} \\{version} {version} {"a": {{.B}}}'})
    app.ok("build")
    assert app.call(app / APP).err == '/api/{id} {version} v0.0.0 {"a": {{.B}}}'


@pytest.mark.parametrize("sandbox", ["host", "bwrap", DOCKER])
def test_a_value_with_both_quotes_arrives_whole_in_each_sandbox(request, app, sandbox):
    need(*["bwrap"] * (sandbox == "bwrap"))
    app = app.at(DOCKER_HOST=request.getfixturevalue("engine").url) if sandbox == "docker" else app
    value = 'it\'s "so" \\n\nand ends in a space '
    with_variables(app, {"main.v": value})
    app.ok("build", "--sandbox", sandbox)
    assert app.call(app / APP).err == value


@pytest.mark.parametrize("name", ["main.V", "example.com/app.v", "main.unread", "example.com/other.v"])
def test_a_variable_that_the_linker_ignores_is_reported(app, name):
    with_variables(app, {name: "x", "main.v": "y"})
    warnings = [line for line in app.ok("build").err.splitlines() if line.startswith("warning")]
    assert len(warnings) == 1
    assert f"uses no variable {name}," in warnings[0]


def test_tags_choose_the_files_and_imports_of_their_own_program_and_its_tests(app):
    app.write("extra.go", '//go:build extra\n\npackage main\n\nimport _ "example.com/lib"\n')
    app.write("extra_test.go", '//go:build extra\n\npackage main\n\nimport "testing"\n\nfunc TestX(*testing.T) {}\n')
    app.prepend("schedforge.toml", 'tests = ["."]\n')
    app.append("schedforge.toml", '[[program]]\nname = "extra"\npackage = "example.com/app"\ntags = ["extra"]\n')
    app.ok("lock")
    assert "go test -tags=extra ." in app.ok("check").lines("ok")
    assert list(buildinfo.read(app / APP).modules) == []
    assert list(buildinfo.read(app / f"dist/{NATIVE}/extra").modules) == ["example.com/lib"]
    app.ok("verify")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ('version_tag = "v2"', "app version_tag"),
        ('tags = ["extra"]', "app tags"),
        ('variables = { "main.v" = "x" }', "app variable main.v"),
        ('image = { user = "7" }', "app image user"),
    ],
)
def test_each_key_is_locked_and_shown_by_diff(app, line, name):
    app.ok("lock")
    shutil.copy(app / "lockfiles/schedforge.lock", app / "../old.lock")
    app.append("schedforge.toml", f"{line}\n")
    app.fails(1, "build", saying="stale")
    app.ok("lock")
    assert [change["name"] for change in app.ok("diff", "--json", "../old.lock", ".").json["changes"]] == [name]


def test_a_changed_value_is_built_and_is_the_cause_that_diff_names(app):
    for value in ("one", "two"):
        with_variables(app, {"main.v": value})
        app.ok("build")
        shutil.copy(app / APP, app / f"../{value}")
    assert app.call(app / APP).err == "two"
    assert app.ok("diff", "--json", "../one", "../two").json["changes"][0]["name"] == "variables"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('version_tag = "v2 beta"', "`version_tag` cannot be"),
        ('tags = ["a,b"]', "give each build tag by itself"),
        ('variables = { version = "x" }', "name it as -X does"),
        ('variables = { "main.v" = "{verison}" }', "this recipe can have version, date"),
        ('variables = { "main.v" = "{kubernetes}" }', "this recipe can have version, date"),
        ('variables = { "main.v" = "\\u0000" }', "control character"),
        ('image = { path = "bin/app" }', "give the whole path"),
        ('image = { path = "/etc", files = { "/etc/x" = "go.mod" } }', "another of the image's files is there"),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(app, line, words):
    app.append("schedforge.toml", f"{line}\n")
    app.fails(2, "lock", saying=["schedforge.toml:6", words])


def test_a_schedulers_own_stamps_cannot_be_variables(project):
    program = '[[program]]\nname = "ours"\nkind = "scheduler"\npackage = "example.com/sched"\n'
    variables = 'variables = { "k8s.io/component-base/version.gitVersion" = "v2" }\n'
    project.append("schedforge.toml", f'source = "."\n{program}{variables}')
    project.write("go.mod", "module example.com/sched\n")
    project.write("main.go", miniature.importing("k8s.io/kubernetes/cmd/kube-scheduler/app"))
    project.fails(2, "lock", saying="give its own as `version_tag`")


def test_a_release_has_each_programs_own_version_and_image(built, tmp_path):
    with_controller(built)
    built.ok(*RELEASE, "--suffix", "rc.1")
    built.ok("verify", "release", "--rebuild")
    assert built.call(built / f"dist/{NATIVE}/controller").err == "v2.3.0-rc.1 for v1.37.2 of 2026-06-01T12:00:00Z"

    expected = {
        "controller": ("v2.3.0-rc.1", "65532", {"bin/ctl", "etc/both", "etc/own"}),
        "kube-scheduler": ("v1.37.2-rc.1", "1", {"usr/local/bin/kube-scheduler", "etc/both"}),
    }
    for program, (version, user, files) in expected.items():
        sbom = json.loads(built.read(f"release/{program}-{NATIVE}.cdx.json"))
        unpacked = image.unpack(built / f"release/{program}.oci.tar", tmp_path / program)
        manifest = unpacked.manifests[0][1]
        config = json.loads(unpacked.blobs.path(manifest.config).read_text())["config"]
        assert (sbom["metadata"]["component"]["version"], unpacked.tag, config["User"]) == (version, version, user)
        with tarfile.open(unpacked.blobs.path(manifest.layers[0])) as layer:
            names = {entry.name for entry in layer if entry.isfile()}
        assert names == {*files, f"usr/share/doc/{program}/THIRD_PARTY_NOTICES.txt"}


@pytest.mark.real
def test_each_image_is_published_to_its_own_repository(built, registry):
    with_controller(built, registry.address)
    built.ok(*RELEASE)
    published = built.at(DOCKER_CONFIG=registry.config).ok("publish", "--json").json
    assert {(entry["name"].removeprefix(registry.address), entry["tag"]) for entry in published} == {
        ("/own/controller", "v2.3.0"),
        ("/team/kube-scheduler", "v1.37.2"),
    }
