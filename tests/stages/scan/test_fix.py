import pytest

from pipeline.stages.scan import fix
from tests.support import miniature
from tests.support.advisories import advisory, install
from tests.support.workspace import SCHEDULER

LIB = "example.com/lib"


SCAN = ("scan", "--no-reachability")


IN_LIB = advisory(1, LIB, "0", "1.2.0")


def test_a_fix_edits_the_plugin_of_that_module_and_no_other():
    plugins = 'plugin = [{package = "a.com/m/p", version = "v1.0.0"}, {package = "a.com/m/v2/p", version = "v2.0.0"}]\n'
    edited = fix.edit(plugins, {"a.com/m": fix.Raise("v1.2.0", ["GO-1"])}, ("a.com/m", "a.com/m/v2"))
    assert edited == plugins.replace("v1.0.0", "v1.2.0")


def test_fix_writes_the_lowest_version_keeps_comments_and_clears_it(built, upstream):
    upstream.publish(LIB, "v1.3.0", miniature.library("v1.3.0"))
    install(built, IN_LIB)
    built.prepend("schedforge.toml", "# Ours.\n")
    before = built.read("schedforge.toml")
    assert "v1.1.0  v1.2.0" in built.ok(*SCAN, "--fix").out
    assert (
        built.read("schedforge.toml")
        == before + f'\n[require]\n"{LIB}" = {{version = "v1.2.0", reason = "fixes GO-2099-0001"}}\n'
    )
    built.ok("build")
    assert "lib v1.2.0" in built.call(built / SCHEDULER, "--facts").out
    built.ok(*SCAN)


def test_a_fault_in_a_staging_module_moves_the_whole_release(project):
    project.edit("schedforge.toml", '"v1.37.2"', '"v1.37.1" # our line')
    project.ok("lock")
    install(project, advisory(1, "k8s.io/apiserver", "0", "0.36.9", "0.37.0", "0.37.2"))
    project.ok(*SCAN, "--fix")
    assert 'kubernetes = "v1.37.2"  # our line; fixes GO-2099-0001' in project.read("schedforge.toml")
    assert project.lock.module["k8s.io/client-go"].version == "v0.37.2"


def test_a_fault_in_the_standard_library_moves_the_go_pin():
    assert 'go = "1.26.9"' in fix.edit('go = "1.26.8"\n', {"stdlib": fix.Raise("v1.26.9", ["GO-1"])}, ())


@pytest.mark.parametrize(
    ("entry", "replace", "code", "words"),
    [
        (advisory(1, LIB, "0"), "", 1, "no version has a fix"),
        (advisory(1, "k8s.io/kubernetes", "0", "1.38.0"), "", 1, "no release of this Kubernetes line"),
        (IN_LIB, f"replace {LIB} => {LIB} v1.0.0\n", 1, "would override the fix"),
        (advisory(1, LIB, "0", "1.9.0"), "", 2, "v1.9.0 does not exist"),
        (advisory(1, "stdlib", "0", "1.26.99"), "", 3, "Go 1.26.99"),
    ],
)
def test_a_fix_that_does_not_fit_changes_nothing(built, entry, replace, code, words):
    built.append("go.mod", replace)
    built.ok("lock")
    install(built, entry)
    before = built.listing()
    built.fails(code, *SCAN, "--fix", saying=words)
    assert built.listing() == before


def test_a_fix_that_another_module_lifts_into_an_affected_version_changes_nothing(built, upstream):
    upstream.publish(LIB, "v1.3.0", miniature.library("v1.3.0"))
    lifted = miniature.library("v1.2.1") | {"more.go": 'package lib\n\nimport _ "example.com/lifter"\n'}
    upstream.publish(LIB, "v1.2.1", lifted, go_mod="require example.com/lifter v1.0.0\n")
    upstream.publish("example.com/lifter", "v1.0.0", miniature.library("", "lifter"), go_mod=f"require {LIB} v1.3.0\n")
    install(built, advisory(1, LIB, "0", "1.2.1", "1.3.0"))
    before = built.listing()
    built.fails(1, *SCAN, "--fix", saying="would still have GO-2099-0001")
    assert built.listing() == before
