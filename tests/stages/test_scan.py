import gzip
import json
import os
import shutil
import zipfile

import pytest

from pipeline.artifacts import osv
from pipeline.stages import reachability, scan_fix
from tests.stages.test_release import ARGUMENTS
from tests.support import miniature
from tests.support.advisories import advisory, database, install
from tests.support.needs import go_env
from tests.support.web import Web
from tests.support.workspace import REPOSITORY, SCHEDULER, Workspace

LIB = "example.com/lib"
SCAN = ("scan", "--no-reachability")
IN_LIB = advisory(1, LIB, "0", "1.2.0")


def rules(result):
    return [(finding["rule"], finding["severity"]) for finding in result.json["findings"]]


@pytest.mark.parametrize(
    ("events", "version", "fixed"),
    [
        (("0", "1.2.0"), "v0.0.0-20200101000000-aaaaaaaaaaaa", "v1.2.0"),
        (("0", "1.2.0"), "v1.1.1-0.20200101000000-aaaaaaaaaaaa", "v1.2.0"),
        (("0", "1.2.0"), "v1.2.0-rc.1", "v1.2.0"),
        (("0", "1.2.0"), "v1.2.0", "v1.2.0"),
        (("1.3.0", "1.3.5", "0", "1.2.0"), "v1.2.5", "v1.2.5"),
        (("1.3.0", "1.3.5", "0", "1.2.0"), "v1.3.0", "v1.3.5"),
        (("0", "1.2.0", "1.3.0"), "v9.0.0", None),
    ],
)
def test_ranges_give_the_lowest_fix(events, version, fixed):
    assert osv.parse(json.dumps(advisory(1, LIB, *events)).encode(), "e").lowest_fix(LIB, version) == fixed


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


def test_a_url_a_zip_and_a_plain_folder_give_the_same_answer(built, tmp_path):
    files = database(IN_LIB)
    with zipfile.ZipFile(tmp_path / "vulndb.zip", "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    built.write("../plain/GO-2099-0001.json", json.dumps(IN_LIB))
    with Web(lambda request: (200, gzip.compress(files[request.path[1:-3]]))) as web:
        for location in (web.url, tmp_path / "vulndb.zip", tmp_path / "plain"):
            assert rules(built.run(*SCAN, "--json", "--db", location)) == [("GO-2099-0001", "error")]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no vulnerability database"),
        ({"README": b""}, "is empty"),
        (database(), "is empty"),
        (database(IN_LIB) | {"ID/GO-2099-0001.json": json.dumps(IN_LIB).encode()[:90]}, "GO-2099-0001.json"),
        (database(IN_LIB | {"schema_version": "2.0.0"}), "unknown schema version 2.0.0"),
    ],
)
def test_a_missing_empty_or_damaged_database_is_an_error(built, files, words):
    for name, content in files.items():
        built.write(f"../bad/{name}", content)
    built.fails(2, *SCAN, "--db", "../bad", saying=words)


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
    assert built.run(*ARGUMENTS, "--scan").code == result.code == (not (built / "release").exists())


def test_a_patch_that_fixes_it_counts_in_the_project_and_in_its_release(built):
    install(built, IN_LIB)
    built.write("p.patch", "--- /dev/null\n+++ b/more.go\n@@ -0,0 +1 @@\n+package lib\n")
    built.append("schedforge.toml", f'[[patch]]\nfile = "p.patch"\nmodule = "{LIB}"\nfixes = ["GO-2099-0001"]\n')
    built.ok("lock")
    built.ok(*ARGUMENTS)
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


def test_a_fix_edits_the_plugin_of_that_module_and_no_other():
    plugins = 'plugin = [{package = "a.com/m/p", version = "v1.0.0"}, {package = "a.com/m/v2/p", version = "v2.0.0"}]\n'
    edited = scan_fix.edit(plugins, {"a.com/m": scan_fix.Raise("v1.2.0", ["GO-1"])}, ("a.com/m", "a.com/m/v2"))
    assert edited == plugins.replace("v1.0.0", "v1.2.0")


def test_without_govulncheck_it_says_that_reachability_was_not_checked(built):
    install(built, IN_LIB)
    built.fails(1, "scan", saying=["reachability was not checked: ", "linked; reachability not checked"])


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
    assert 'go = "1.26.9"' in scan_fix.edit('go = "1.26.8"\n', {"stdlib": scan_fix.Raise("v1.26.9", ["GO-1"])}, ())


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
    online.fails(1, *ARGUMENTS, "--scan", saying="GO-2099-0001")
    shutil.rmtree(built / "../db")
    install(built, advisory(2, LIB, "0", imports=[{"path": LIB, "symbols": ["Other"]}]))
    online.ok(*ARGUMENTS, "--scan")


@pytest.mark.real
def test_sarif_and_openvex_validate(built, tmp_path):
    install(built, IN_LIB, advisory(2, "stdlib", "0"), advisory(3, LIB, "0", "1.0.0"))
    built.append("schedforge.toml", '[[accept]]\nid = "GO-2099-0002"\nreason = "switched off"\nuntil = 2999-01-01\n')
    tickets = [f"GO-2099-000{number}" for number in (1, 2, 3)]
    sarif, vex = (
        built.write(f"../{form}", built.run(*SCAN, f"--{form}", *tickets).out) for form in ("sarif", "openvex")
    )
    go = Workspace(REPOSITORY / "tests/stages/validate", dict(os.environ))
    go.call("go", "build", "-o", validate := tmp_path / "validate")
    go.call(validate, sarif, vex)
    built.edit("../sarif", '"error"', '"fatal"')
    assert "validation failed" in go.call(validate, sarif, vex, check=False).err
