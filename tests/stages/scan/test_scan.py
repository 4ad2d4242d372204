import shutil

import pytest

from pipeline.stages.scan import reachability
from tests.support import miniature
from tests.support.advisories import advisory, install
from tests.support.needs import go_env
from tests.support.workspace import RELEASE

LIB = "example.com/lib"
SCAN = ("scan", "--no-reachability")
IN_LIB = advisory(1, LIB, "0", "1.2.0")


def rules(result):
    return [(finding["rule"], finding["severity"]) for finding in result.json["findings"]]


def test_what_applies_is_found_and_what_does_not_is_not(built):
    install(
        built,
        IN_LIB,
        advisory(2, "stdlib", "1.26.0-0", "1.26.99"),
        advisory(3, LIB, "0", "1.1.0"),
        advisory(4, LIB, "0", withdrawn="2026-01-01T00:00:00Z"),
        advisory(5, LIB, "0", imports=[{"path": LIB, "goos": ["windows"]}]),
        advisory(6, "example.com/other", "0"),
    )
    result = built.at(PATH="", GOPROXY="off").fails(
        1, *SCAN, "--json", saying=["reachability was not checked", "2026-01-02", "days ago"]
    )
    assert rules(result) == [("GO-2099-0001", "error"), ("GO-2099-0002", "error"), ("GO-2099-0005", "note")]
    for ticket, answer in (
        ("cve-2099-0003", "outside its ranges"),
        ("GO-2099-0004", "withdrawn"),
        ("CVE-2099-0005", "other platforms"),
        ("CVE-2099-0006", "no version of it"),
    ):
        assert answer in built.ok(*SCAN, ticket).out
    built.fails(2, *SCAN, "CVE-1999-0001", saying="knows nothing of CVE-1999-0001")


@pytest.mark.parametrize(
    ("until", "expected"),
    [
        ("2999-01-01", [("GO-2099-0001", "note")]),
        ("2020-01-01", [("GO-2099-0001", "error"), ("expired-acceptance", "warning")]),
    ],
)
def test_an_acceptance_holds_until_its_date_for_scan_and_for_release(built, until, expected):
    install(built, IN_LIB)
    built.append("schedforge.toml", f'[[accept]]\nid = "CVE-2099-0001"\nreason = "switched off"\nuntil = {until}\n')
    result = built.run(*SCAN, "--json")
    assert rules(result) == expected
    assert built.run(*RELEASE, "--scan").code == result.code == (not (built / "release").exists())


def test_a_patch_that_fixes_it_counts_in_the_project_and_in_its_release(built):
    install(built, IN_LIB)
    built.write("p.patch", "--- /dev/null\n+++ b/more.go\n@@ -0,0 +1 @@\n+package lib\n")
    built.append("schedforge.toml", f'[[patch]]\nfile = "p.patch"\nmodule = "{LIB}"\nfixes = ["GO-2099-0001"]\n')
    built.ok("lock")
    built.ok(*RELEASE)
    assert "patched: by p.patch" in built.ok("scan", "release").out
    assert built.ok("scan", "--openvex").json["statements"][0]["status"] == "fixed"


def test_a_patch_excuses_only_the_modules_that_it_changes(built):
    install(built, advisory(1, "stdlib", "0"))
    built.write("p.patch", "--- /dev/null\n+++ b/more.go\n@@ -0,0 +1 @@\n+package lib\n")
    built.append("schedforge.toml", f'[[patch]]\nfile = "p.patch"\nmodule = "{LIB}"\nfixes = ["GO-2099-0001"]\n')
    built.ok("lock")
    built.fails(1, *SCAN)


def test_a_fork_is_never_declared_unaffected(built, upstream):
    upstream.publish("example.com/fork", "v0.1.0", miniature.library("") | {"go.mod": f"module {LIB}\n"})
    built.append("go.mod", f"replace {LIB} => example.com/fork v0.1.0\n")
    built.ok("lock")
    install(built, IN_LIB, advisory(2, LIB, "0", "1.0.0"))
    built.fails(1, *SCAN, saying="GO-2099-0001")
    assert built.ok(*SCAN, "--openvex", "GO-2099-0002").json["statements"][0]["status"] == "under_investigation"


def test_a_module_of_one_platform_counts_as_linked_unless_the_lock_knows_better(built, upstream):
    upstream.publish("example.com/big", "v1.0.0", miniature.library("", "big"))
    built.write("demo/x_s390x.go", 'package demo\n\nimport _ "example.com/big"\n')
    built.ok("lock")
    install(built, advisory(1, "example.com/big", "0"))
    assert "required only" in built.ok(*SCAN).out
    built.prepend("schedforge.toml", 'platforms = ["linux/s390x"]\n')
    built.fails(1, *SCAN, saying="linked")


def test_without_govulncheck_it_says_that_reachability_was_not_checked(built):
    install(built, IN_LIB)
    built.fails(1, "scan", saying=["reachability was not checked: ", "linked; reachability not checked"])


def test_a_long_call_path_is_shortened_and_the_shortest_is_taken():
    def finding(depth):
        return {"osv": "GO-1", "trace": [{"module": "m", "package": "m/p", "function": f"F{n}"} for n in range(depth)]}

    reach = reachability.furthest([finding(20), finding(9), {"osv": "GO-1", "trace": [{"module": "m"}]}])["GO-1", "m"]
    assert reach == ("called", ["p.F8", "…", "p.F2", "p.F1", "p.F0"])


@pytest.mark.real
def test_govulncheck_tells_called_from_linked_from_required(built, real_cache):
    install(
        built,
        advisory(1, LIB, "0", imports=[{"path": LIB, "symbols": ["Name"]}]),
        advisory(2, LIB, "0", imports=[{"path": LIB, "symbols": ["Other"]}]),
        advisory(3, "k8s.io/component-base", "0", imports=[{"path": "k8s.io/component-base/term"}]),
    )
    # govulncheck itself comes through `go` from the real proxy; the miniature is already vendored.
    online = built.at(
        **{name: go_env(name) for name in ("GOPROXY", "GOSUMDB", "GOMODCACHE")}, SCHEDFORGE_CACHE_DIR=real_cache
    )
    found = online.fails(1, "scan", "--json").json["vulnerabilities"]
    assert [(entry["level"], entry["reachability_checked"]) for entry in found] == [
        ("called", True),
        ("linked", True),
        ("required only", True),
    ]
    assert found[0]["calls"][-1] == "lib.Name"
    statuses = [(s["status"], s.get("justification")) for s in online.run("scan", "--openvex").json["statements"]]
    assert statuses == [
        ("affected", None),
        ("not_affected", "vulnerable_code_not_in_execute_path"),
        ("not_affected", "vulnerable_code_not_present"),
    ]
    online.fails(1, *RELEASE, "--scan", saying="GO-2099-0001")
    shutil.rmtree(built / "../db")
    install(built, advisory(2, LIB, "0", imports=[{"path": LIB, "symbols": ["Other"]}]))
    built.at(SCHEDFORGE_CACHE_DIR=real_cache).ok(*RELEASE, "--scan")


def test_a_govulncheck_that_is_not_the_pinned_one_is_not_run(built, upstream, tmp_path):
    upstream.publish("golang.org/x/vuln", "v1.10.0", {"cmd/govulncheck/main.go": "package main\n\nfunc main() {}\n"})
    install(built, advisory(1, LIB, "0", "1.2.0"))
    built.at(SCHEDFORGE_CACHE_DIR=tmp_path / "cache").fails(1, "scan", saying="is not the pinned one")
