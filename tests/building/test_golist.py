"""Go, and not our own reading, says which files and imports a build has."""

import pytest

from tests.support import miniature
from tests.support.workspace import APP

CGO = 'package main\n\nimport "C"\n'


def test_cgo_is_refused_only_on_a_platform_that_builds_the_file(app):
    app.write("clock_arm64.go", CGO)
    app.prepend("schedforge.toml", 'platforms = ["linux/s390x"]\n')
    app.ok("lock")
    app.fails(2, "build", "--platform", "linux/arm64", saying="needs cgo: clock_arm64.go")
    app.edit("schedforge.toml", "s390x", "arm64")
    app.fails(2, "lock", saying="needs cgo: clock_arm64.go")


def test_each_file_that_only_cgo_would_build_is_named(app, upstream):
    upstream.publish("example.com/c", "v1.0.0", {"c.go": 'package c\n\nimport "C"\n', "pure.go": "package c\n"})
    app.write("main.go", miniature.importing("example.com/c"))
    app.write("fast.go", f"//go:build cgo\n\n{CGO}")
    app.write("plain.go", "//go:build cgo\n\npackage main\n")
    names = "example.com/app/fast.go, example.com/app/plain.go, example.com/c/c.go"
    assert f"takes where it finds a C compiler: {names}" in app.ok("lock").lines("warning")
    assert "takes where it finds a C compiler: fast.go" in app.ok("build").err


def test_own_code_that_depends_on_one_of_upstreams_tags_is_named(app):
    app.write("labels.go", "//go:build selinux\n\npackage main\n")
    assert "labels.go depends on the build tag selinux" in app.ok("lock").lines("warning")


def test_a_first_lock_names_a_version_that_an_unbuilt_file_has_raised(app):
    miniature.write_app(app, miniature.importing("example.com/lib"), "require example.com/lib v1.0.0\n")
    app.write("debug.go", f'//go:build debug\n\npackage main\n\nimport _ "{miniature.CLIENT}/client"\n')
    assert "example.com/lib from v1.0.0 to v1.1.0" in app.ok("lock").lines("warning")


def test_a_bad_link_in_a_package_that_is_not_built_does_not_matter(app):
    app.write("e2e/e2e.go", "package e2e\n")
    (app / "e2e/generated.go").symlink_to("../_output/generated.go")
    (app / "e2e/outside.go").symlink_to(app.write("../outside.go", "package e2e\n"))
    app.ok("lock")
    app.write("main.go", miniature.importing("example.com/app/e2e"))
    app.fails(2, "lock", saying="e2e/generated.go is a link to nothing")


@pytest.mark.parametrize("package", ["example.com/private/sdk", "example.com/app/generated"])
def test_an_import_that_nothing_provides_matters_only_in_a_file_that_is_built(app, package):
    app.write("paid.go", f'//go:build paid\n\npackage main\n\nimport _ "{package}"\n')
    app.ok("lock")
    app.ok("build")
    app.append("schedforge.toml", 'tags = ["paid"]\n')
    app.fails(2, "lock", saying=package)


def test_an_import_that_was_let_pass_needs_a_lock_once_it_is_built(app):
    app.write("paid.go", '//go:build paid\n\npackage main\n\nimport _ "example.com/private/sdk"\n')
    app.ok("lock")
    app.edit("paid.go", "//go:build paid", "")
    app.fails(1, "build", saying="new import example.com/private/sdk")


def test_a_dependency_that_imports_the_projects_own_package_is_refused(app, upstream):
    upstream.publish("example.com/back", "v1.0.0", {"back.go": 'package back\n\nimport _ "example.com/app/api"\n'})
    app.write("api/api.go", "package api\n")
    app.write("main.go", miniature.importing("example.com/back"))
    app.fails(2, "lock", saying="a dependency imports example.com/app/api")


def test_a_dependency_that_imports_the_projects_root_package_is_refused_as_such(app, upstream):
    upstream.publish("example.com/back", "v1.0.0", {"back.go": 'package back\n\nimport _ "example.com/app"\n'})
    app.write("main.go", "package app\n")
    app.write("cmd/main.go", miniature.importing("example.com/back"))
    app.edit("schedforge.toml", "example.com/app", "example.com/app/cmd")
    app.fails(2, "lock", saying="a dependency imports example.com/app,")


def test_an_embedded_link_that_go_refuses_is_refused(app):
    app.write("data.go", 'package main\n\nimport _ "embed"\n\n//go:embed link.txt\nvar text string\n')
    (app / "link.txt").symlink_to("go.mod")
    app.ok("lock")
    app.fails(2, "build", saying=["`go build` refuses example.com/app", "irregular file"])


def test_a_copy_in_which_go_would_take_other_files_is_refused(app):
    """The link is code to Go and no data; the plain file in the copy would be both."""
    app.write("main.go", miniature.importing("example.com/app/d"))
    app.write("data.go", 'package main\n\nimport "embed"\n\n//go:embed d\nvar files embed.FS\n')
    app.write("d/d.go", "package d\n")
    (app / "d/link.go").symlink_to("d.go")
    app.ok("lock")
    app.fails(2, "build", saying="would not build from the same files: the embedded d/link.go")


def test_a_new_import_needs_one_lock(app, upstream):
    upstream.publish("example.com/tested", "v1.0.0", miniature.library("v1", "tested"))
    app.write("main_test.go", 'package main\n\nimport _ "example.com/tested"\n')
    app.ok("lock")
    app.write("main.go", miniature.importing("example.com/tested", f"{miniature.CLIENT}/client"))
    app.fails(1, "build", saying="new import")
    app.ok("lock")
    assert "nothing changed" in app.ok("lock").err
    app.call("go", "mod", "tidy", "-diff")
    app.ok("build")
    app.call(app / APP)
