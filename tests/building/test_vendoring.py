import shutil
from pathlib import Path

from tests.support.needs import need
from tests.support.workspace import flip_byte

LIB_GO = "build/module/vendor/example.com/lib/lib.go"


def test_the_module_is_plain_and_a_bare_go_build_works_offline(built):
    shutil.rmtree(built / "build")
    built.fails(1, "vendor", "--check", saying="vendor yet")
    built.ok("vendor")
    built.at(GOPROXY="off", GOFLAGS="").call("go", "list", "-deps", "./cmd/kube-scheduler", cwd="build/module")
    built.ok("vendor", "--check")


def test_one_changed_byte_stops_the_build_and_vendor_restores_it(built):
    built.ok("build")
    flip_byte(built / LIB_GO)
    built.fails(1, "build", saying="vendor/example.com/lib/lib.go (changed)")
    assert "lib.go (changed)" in built.ok("vendor").err
    built.ok("vendor", "--check")


def test_check_names_each_file_and_changed_line_ends(built):
    built.edit(LIB_GO, "\n", "\r\n")
    built.write("build/module/vendor/example.com/lib/extra.go", "package lib\n")
    (built / "build/module/demo/demo.go").unlink()
    findings = built.fails(1, "vendor", "--check", "--json").json["findings"]
    assert [finding["rule"] for finding in findings] == ["missing", "added", "changed"]
    assert "line ends" in findings[2]["message"]


def test_check_blames_a_gitignore_for_a_dropped_file(built):
    need("git")
    built.git("init")
    built.write(".gitignore", "json/\n")
    shutil.rmtree(built / "build/module/vendor/k8s.io/component-base/logs/json")
    built.fails(1, "vendor", "--check", saying="by the rule `json/` (.gitignore:1)")


def test_a_listing_that_was_edited_to_match_is_not_believed(built):
    old = built.listing()[LIB_GO]
    flip_byte(built / LIB_GO)
    built.edit("build/vendor.sha256", old, built.listing()[LIB_GO])
    built.fails(1, "vendor", "--check", saying="not the locked one")


def test_an_edited_module_cache_is_caught(built):
    built.ok("lock")
    shutil.rmtree(built / "build")
    cached = Path(built.env["GOMODCACHE"], "example.com/lib@v1.1.0/lib.go")
    cached.chmod(0o644)
    flip_byte(cached)
    built.fails(1, "vendor", saying="module cache was edited")
    assert not (built / "build/module/vendor").exists()


def test_taking_an_import_out_needs_no_lock(built):
    built.write("demo/more.go", 'package demo\n\nimport _ "k8s.io/component-base/term"\n')
    built.ok("lock")
    (built / "demo/more.go").unlink()
    shutil.rmtree(built / "build")
    built.ok("vendor")
    assert not (built / "build/module/demo/more.go").exists()
