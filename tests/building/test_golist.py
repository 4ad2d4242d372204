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


def test_optional_cgo_is_named(app):
    app.write("fast.go", f"//go:build cgo\n\n{CGO}")
    assert "left out, which `go build` takes where it finds a C compiler: fast.go" in app.ok("lock").lines("warning")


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
