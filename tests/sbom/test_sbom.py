import json

from pipeline.artifacts import release
from pipeline.sbom import licenses
from tests.support import miniature, releases
from tests.support.releases import BINARY
from tests.support.workspace import RELEASE, REPOSITORY


def test_sboms_validate_and_show_forks_patches_and_licences(built, upstream):
    upstream.publish(
        "example.com/fork",
        "v0.1.0",
        {"client/c.go": 'package client\nconst Version = ""', "go.mod": f"module {miniature.CLIENT}"},
    )
    built.append("go.mod", f"replace {miniature.CLIENT} => example.com/fork v0.1.0\n")
    built.write("p.patch", "--- /dev/null\n+++ b/more.go\n@@ -0,0 +1 @@\n+package lib\n")
    built.append("schedforge.toml", '[[patch]]\nfile = "p.patch"\nmodule = "example.com/lib"\n')
    built.ok("lock")
    built.ok(*RELEASE)
    built.ok("verify", "release")
    releases.assert_sboms_are_valid(built)
    components = {entry["name"]: entry for entry in json.loads(built.read(f"release/{BINARY}.cdx.json"))["components"]}
    patched = components["example.com/lib"]
    assert ("hashes" in patched, patched["licenses"], len(patched["pedigree"]["patches"])) == (
        False,
        [{"expression": "Apache-2.0"}],
        1,
    )
    assert miniature.CLIENT in components["example.com/fork"]["pedigree"]["ancestors"][0]["purl"]
    assert "hashes" in components["k8s.io/kubernetes"]
    assert "k8s.io/kube-scheduler" in components
    assert "patched by p.patch" in built.read(f"release/{release.NOTICES}")


def test_an_unknown_licence_is_not_guessed():
    assert licenses.identify({"LICENSE": "All rights reserved."}) is None
    assert licenses.identify({"LICENSE": (REPOSITORY / "LICENSE").read_text()}) == "Apache-2.0"
