"""What a scan goes by."""

import json
import shutil
import tarfile

import pytest

from pipeline.core import archive
from pipeline.core.digests import sha256
from pipeline.stages.scan import reachability
from pipeline.vulnerabilities.matching import Subject
from pipeline.vulnerabilities.vulnerability import Vulnerability
from tests.support import miniature
from tests.support.advisories import advisory, install
from tests.support.workspace import APP, NATIVE, RELEASE

LIB = "example.com/lib"
SCAN = ("scan", "--no-reachability")
IN_LIB = advisory(1, LIB, "0", "1.2.0")
BINARY = f"release/app-{NATIVE}"


@pytest.fixture
def uses_lib(app):
    miniature.write_app(app, miniature.importing(LIB), f"require {LIB} v1.0.0\n")
    install(app, IN_LIB)
    app.ok("lock")
    return app


def test_a_module_that_leaves_its_build_tag_is_found_with_no_new_lock(app):
    app.write("debug.go", f'//go:build debug\n\npackage main\n\nimport _ "{LIB}"\n')
    app.append("go.mod", f"require {LIB} v1.0.0\n")
    install(app, IN_LIB)
    app.ok("lock")
    assert "required only" in app.ok(*SCAN).out
    assert "every module counts as linked" in app.at(PATH="", GOPROXY="off").fails(1, *SCAN).err
    app.edit("debug.go", "//go:build debug\n\n", "")
    app.ok("lock", "--check")
    app.fails(1, *SCAN, saying="GO-2099-0001")
    app.fails(1, *RELEASE, "--scan", saying="GO-2099-0001")


def test_a_binary_of_earlier_inputs_is_named_and_one_that_was_swapped_in_is_an_error(uses_lib):
    uses_lib.ok("build")
    old = (uses_lib / APP).read_bytes()
    uses_lib.ok("lock", "--upgrade", LIB)
    assert f"{APP} is of earlier inputs, and links what GO-2099-0001 is about" in uses_lib.ok(*SCAN).out
    uses_lib.ok("build")
    assert "GO-2099-0001" not in uses_lib.ok(*SCAN).out
    uses_lib.write(APP, old)
    found = uses_lib.fails(1, *SCAN, "--json").json["findings"]
    assert [(finding["rule"], finding["severity"]) for finding in found] == [
        ("GO-2099-0001", "error"),
        ("altered-binary", "error"),
    ]


def test_a_binary_is_current_by_its_own_word_whatever_suffix_the_record_has(built):
    install(built, IN_LIB)
    built.ok("build", "--suffix", "acme.1")
    built.edit("dist/build.json", "acme.1", "other")
    found = built.at(PATH="", GOPROXY="off").fails(1, *SCAN, "--json")
    assert [finding["rule"] for finding in found.json["findings"]] == ["GO-2099-0001"]
    assert "counts as linked" not in found.err


def test_gos_version_is_the_binarys(uses_lib):
    install(uses_lib, advisory(2, "stdlib", "0", "1.26.1"))
    uses_lib.ok("build")
    uses_lib.ok(*SCAN, "GO-2099-0002")
    uses_lib.write(APP, (uses_lib / APP).read_bytes().replace(f"go{miniature.GO}".encode(), b"go1.26.0"))
    assert uses_lib.fails(1, *SCAN, "--json", "GO-2099-0002").json["vulnerabilities"][0]["version"] == "v1.26.0"


def test_a_second_version_that_a_replace_links_is_found_beside_the_fixed_one(app):
    go_mod = f"require {LIB} v1.2.0\nrequire example.com/former v1.0.0\nreplace example.com/former => {LIB} v1.0.0\n"
    miniature.write_app(app, miniature.importing(LIB, "example.com/former"), go_mod)
    install(app, IN_LIB)
    app.ok("lock")
    for verb in ("vendor", "build"):
        app.ok(verb)
        for ticket in ([], ["GO-2099-0001"]):
            (found,) = app.fails(1, *SCAN, "--json", *ticket).json["vulnerabilities"]
            assert (found["version"], found["status"]) == ("v1.0.0", "open")


def test_govulncheck_does_not_clear_code_that_it_knows_by_another_name():
    linked = Vulnerability("GO-1", [], "", LIB, "v1.0.0", None, "linked", False)
    found = [(Subject("v1.0.0", True, "example.com/former"), linked), (Subject("v1.0.0", True, LIB), linked)]
    judged = reachability.applied({("GO-1", LIB): reachability.Reach("required only", [])}, found)
    assert [vulnerability.severity for vulnerability in judged] == ["error", "note"]


def test_an_advisory_about_the_projects_own_module_may_apply_until_it_is_accepted(app):
    install(app, advisory(1, "example.com/app", "0.5.0", "0.6.0"))
    app.ok("lock")
    app.fails(1, *SCAN, saying="possibly affected")
    app.fails(1, *SCAN, "--fix", saying="the project's own module; once your source has the fix")
    app.ok(*RELEASE)
    assert app.fails(1, *SCAN, "--openvex", "release").json["statements"][0]["status"] == "under_investigation"
    app.append("schedforge.toml", '[[accept]]\nid = "GO-2099-0001"\nreason = "merged"\nuntil = 2999-01-01\n')
    assert "accepted" in app.ok(*SCAN).out


def test_a_folder_of_unknown_version_names_the_advisories_of_other_versions(app):
    app.write("lib/go.mod", f"module {LIB}\n")
    app.write("lib/lib.go", "package lib\n")
    miniature.write_app(app, miniature.importing(LIB), f"require {LIB} v0.0.0\nreplace {LIB} => ./lib\n")
    install(app, advisory(1, LIB, "1.0.0", "1.2.0"))
    app.ok("lock")
    assert "as another version it may have GO-2099-0001" in app.ok(*SCAN).out


def test_a_release_is_scanned_by_its_binary_or_says_that_it_was_not(uses_lib):
    uses_lib.ok("build")
    old = (uses_lib / APP).read_bytes()
    uses_lib.ok("lock", "--upgrade", LIB)
    uses_lib.ok(*RELEASE)
    uses_lib.write(BINARY, old)
    uses_lib.fails(1, *SCAN, "release", saying=["GO-2099-0001", "is not what the lock describes"])
    (uses_lib / BINARY).unlink()
    assert "is not in the folder, so its inputs were scanned" in uses_lib.ok(*SCAN, "release").out


def test_an_acceptance_slipped_into_a_releases_inputs_is_not_believed(uses_lib):
    uses_lib.ok(*RELEASE)
    with tarfile.open(uses_lib / "release/inputs.tar") as tar:
        contents = {entry.name: tar.extractfile(entry).read() for entry in tar if entry.isfile()}
    contents["project/schedforge.toml"] += b'[[accept]]\nid = "GO-2099-0001"\nreason = "x"\nuntil = 2999-01-01\n'
    manifest = json.loads(contents["manifest.json"])
    manifest["files"]["project/schedforge.toml"] = sha256(contents["project/schedforge.toml"])
    contents["manifest.json"] = json.dumps(manifest).encode()
    with (uses_lib / "release/inputs.tar").open("wb") as file:
        archive.write_tar(file, {name: archive.Member(content) for name, content in contents.items()})
    uses_lib.fails(1, *SCAN, "release", saying="inputs.tar is not the file that SHA256SUMS lists")


def test_an_entry_that_a_databases_index_lacks_is_still_read(uses_lib):
    install(uses_lib, IN_LIB, advisory(2, "example.com/other", "0"))
    uses_lib.write("../db/index/modules.json", '[{"path": "example.com/other", "vulns": [{"id": "GO-2099-0002"}]}]')
    zipped = shutil.make_archive(uses_lib / "../packed", "zip", uses_lib / "../db")
    for database in ("../db", zipped):
        uses_lib.fails(1, *SCAN, "--db", database, saying="GO-2099-0001")
