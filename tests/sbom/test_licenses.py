import json
import re
import shutil
from pathlib import Path

import pytest

from pipeline.sbom import licensefiles, licenses
from tests.support import miniature
from tests.support.needs import go_env, need
from tests.support.workspace import NATIVE, RELEASE, REPOSITORY

APACHE = (REPOSITORY / "LICENSE").read_text()
MIT = "Copyright 2026 Example\n\n"
MIT += "Permission is hereby granted, free of charge, to any person obtaining a copy of this software\n"
AGPL = "GNU AFFERO GENERAL PUBLIC LICENSE\nVersion 3\n"
NOTICES = "release/THIRD_PARTY_NOTICES.txt"


@pytest.mark.parametrize(
    "name",
    [
        *("LICENSE", "license.md", "LICENCE.txt", "UNLICENSE", "COPYING.LESSER", "COPYRIGHT", "NOTICE.txt", "PATENTS"),
        *("MIT-LICENSE", "LICENSE-APACHE", "APACHE_LICENSE_2.0.txt", "ThirdPartyNotices.txt", "docs/License.rst"),
        *(
            "LICENSES/Apache-2.0.txt",
            "third_party/licenses/x/terms",
            "logo.svg.license",
            "legal/NOTICE",
            "GPL-3.0.txt",
            "EULA",
        ),
    ],
)
def test_a_common_name_or_place_is_known(name):
    assert licensefiles.is_license_file(name)


@pytest.mark.parametrize(
    "name",
    [
        "license.go",
        "hack/verify-licenses.sh",
        "testdata/LICENSE",
        "license.key",
        "illegal.txt",
        "legal/contract.txt",
        "._LICENSE",
    ],
)
def test_code_test_data_and_keys_are_not_licences(name):
    assert not licensefiles.is_license_file(name)


def test_a_known_text_is_recognised_until_terms_are_added_to_it():
    bsd = Path(go_env("GOROOT"), "LICENSE").read_text()
    assert licenses.identify({"a": bsd}) == "BSD-3-Clause"
    assert licenses.identify({"a": APACHE + bsd}) == "Apache-2.0 AND BSD-3-Clause"
    clause = "\n* Each advertisement for a product that holds this software has to name its authors in large print.\n"
    for altered in (
        bsd.replace("\nTHIS SOFTWARE", f"{clause}THIS SOFTWARE"),
        APACHE + "\nThe software may not be sold.",
        "Business Source License 1.1\nChange License: Apache License, Version 2.0",
        "Licensed under either of Apache License, Version 2.0 or the MIT licence.\n" + MIT,
        "Files in ee/ are under the Acme Enterprise License. Everything else is under the Apache License Version 2.0.",
        "Apache License Version 2.0 or the Elastic License 2.0",
        "This is no longer available under the Apache License, Version 2.0.",
        APACHE + "\nProduction use requires a paid subscription.",
        MIT + "word " * 20,
    ):
        assert licenses.identify({"a": altered}) is None
    assert licenses.identify({"a": MIT, "b": AGPL}) is None


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ({"LICENSE": APACHE, "NOTICE": "Made by us.", "unused/LICENSE": AGPL}, "Apache-2.0"),
        ({"LICENSE": APACHE, "sub/LICENSE": MIT}, "Apache-2.0 AND MIT"),
        ({"LICENSES/MIT.txt": MIT}, "MIT"),
        ({"LICENSE": AGPL, "sub/LICENSE": APACHE}, None),
        ({"LICENSE": APACHE, "sub/COPYING": AGPL}, None),
        ({"sub/LICENSE": APACHE}, None),
        ({"LICENSE-APACHE": APACHE, "LICENSE-MIT": MIT}, None),
        ({"NOTICE": APACHE}, None),
    ],
)
def test_a_licence_is_claimed_only_where_it_covers_all_the_code(tmp_path, texts, expected):
    (tmp_path / "code").write_text("package code\n")
    assert licenses.covering(texts, dict.fromkeys(["lib.go", "sub/sub.go"], tmp_path / "code")) == expected


def test_a_source_file_under_another_licence_leaves_the_module_unknown(tmp_path):
    for identifier, expected in (("MIT", "MIT"), ("GPL-2.0-only", None)):
        (tmp_path / "code").write_text(f"// SPDX-License-Identifier: {identifier}\npackage code\n")
        assert licenses.covering({"LICENSE": MIT}, {"lib.go": tmp_path / "code"}) == expected


def declared(space):
    """Each component's licence, on which the two formats must agree."""
    spdx, cyclonedx = (json.loads(space.read(f"release/app-{NATIVE}.{kind}.json")) for kind in ("spdx", "cdx"))
    found = {package["name"]: package["licenseDeclared"] for package in spdx["packages"][1:]}
    unknown = [{"name": "schedforge:license", "value": "unknown"}]
    for component in cyclonedx["components"]:
        if found[component["name"]] == "NOASSERTION":
            assert (component.get("licenses"), component["properties"]) == (None, unknown)
        else:
            assert component["licenses"] == [{"expression": found[component["name"]]}]
    return found


@pytest.fixture
def deep(app, upstream):
    """It links one package, far from its module's licence files."""
    texts = {"licence.md": MIT, "LICENSES/MIT.txt": MIT, "docs/ThirdPartyNotices.txt": "Thanks."}
    upstream.publish("example.com/deep", "v1.0.0", texts | {"pkg/a/a.go": "package a\n"})
    miniature.write_app(app, miniature.importing("example.com/deep/pkg/a"), "require example.com/deep v1.0.0\n")
    app.ok("lock")
    return app


def test_the_notices_hold_files_that_vendoring_drops(deep):
    assert not list((deep / "build/module/vendor").rglob("*.txt"))[1:]
    deep.ok(*RELEASE)
    for name in ("licence.md", "LICENSES/MIT.txt", "docs/ThirdPartyNotices.txt"):
        assert f"--- example.com/deep/{name}\n" in deep.read(NOTICES)
    assert declared(deep) == {"stdlib": "BSD-3-Clause", "example.com/deep": "MIT", "example.com/app": "NOASSERTION"}


def test_a_release_that_cannot_get_the_modules_says_what_its_notices_may_lack(deep, tmp_path):
    result = deep.at(GOPROXY="off", GOMODCACHE=tmp_path / "empty").ok(*RELEASE)
    assert "the notices may lack licence files" in result.lines("not checked")
    assert "example.com/deep v1.0.0 (only the licence files that `go mod vendor` keeps)" in deep.read(NOTICES)
    assert declared(deep)["example.com/deep"] == "NOASSERTION"


def test_the_projects_own_module_is_in_the_sboms_and_the_notices(app):
    app.write("LICENSE", APACHE)
    app.write("docs/NOTICE", "Our notice.\r\n")
    (app / "COPYRIGHT").symlink_to(app.write("../secret", "not for the release"))
    app.ok("lock")
    app.ok(*RELEASE)
    first = app.listing("release")
    assert declared(app)["example.com/app"] == "Apache-2.0"
    assert "--- example.com/app/docs/NOTICE\n\nOur notice.\n" in app.read(NOTICES)
    assert "not for the release" not in app.read(NOTICES)
    assert "lists the 2 components of its binary\n" in app.ok("verify", "release").out
    shutil.copytree(app / "release", app / "earlier")
    app.ok(*RELEASE)
    assert app.listing("release") == first


def test_what_git_ignores_and_what_is_no_text_stay_out_of_the_notices(app):
    need("git")
    app.git("init")
    app.write(".gitignore", "/private/\n")
    app.write("private/LICENSE-for-a-customer.txt", "ignored")
    app.write("bin/go-licenses", b"\x7fELF\0 a tool")
    app.write("NOTICE", "untracked")
    app.ok("lock")
    app.ok(*RELEASE)
    assert re.findall("--- example.com/app/(.*)", app.read(NOTICES)) == ["NOTICE"]


def test_a_module_in_a_subfolder_has_its_repositorys_licence(app):
    app.write("../LICENSE", MIT)
    (app / "../.git").mkdir()
    app.ok("lock")
    app.ok(*RELEASE)
    assert declared(app)["example.com/app"] == "MIT"


def test_an_sbom_has_the_platform_and_flags_of_its_binary(app):
    app.ok("lock")
    app.ok(*RELEASE)
    properties = json.loads(app.read(f"release/app-{NATIVE}.cdx.json"))["metadata"]["component"]["properties"]
    settings = [
        line.split("\t")[2]
        for line in app.call("go", "version", "-m", f"release/app-{NATIVE}").out.splitlines()
        if "\tbuild\t" in line
    ]
    assert [f"{entry['name'].removeprefix('schedforge:build:')}={entry['value']}" for entry in properties] == settings
