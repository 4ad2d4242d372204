import base64
import json
import shutil
import tarfile

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, utils

from pipeline.artifacts import checksums, keys, licenses, release
from pipeline.core.digests import hash_file
from tests.support import miniature, releases, servers
from tests.support.needs import need
from tests.support.releases import BINARY
from tests.support.web import Web
from tests.support.workspace import NATIVE, REPOSITORY, flip_byte

IMAGE = "kube-scheduler.oci.tar"
ARGUMENTS = ("release", "--platform", NATIVE.replace("-", "/"), "--sandbox", "host")


@pytest.fixture
def key(tmp_path):
    return servers.key_pair(tmp_path)


@pytest.fixture
def released(built, key):
    built.ok(*ARGUMENTS, "--key", key.private)
    return built


def regenerate(space, *, provenance=False):
    """As someone would who swapped a file and covered the traces."""
    if provenance:
        statement = json.loads(space.read(f"release/{release.PROVENANCE}"))
        for subject in statement["subject"]:
            subject["digest"]["sha256"] = hash_file(space / "release" / subject["name"])
        space.write(f"release/{release.PROVENANCE}", json.dumps(statement))
    listed = {
        name: digest
        for name, digest in space.listing("release").items()
        if "SHA256SUMS" not in name and name not in release.SIGNATURES
    }
    space.write("release/SHA256SUMS", checksums.dump(listed))


def test_a_release_verifies_with_no_go_no_project_and_no_network(released, key, tmp_path):
    shutil.copytree(released / "release", tmp_path / "auditor/files")
    auditor = released.at(tmp_path / "auditor", PATH="", GOPROXY="off")
    result = auditor.ok("verify", "files", "--key", key.public)
    assert {line.split()[1] for line in result.lines("ok").splitlines()} == {
        "checksum",
        "signature",
        "inputs",
        "provenance",
        "lock",
        "sbom",
        "image",
    }
    assert "rebuild" in result.lines("not checked")
    assert "signature" in auditor.ok("verify", "files").lines("not checked")


def test_another_folder_and_sandbox_give_the_same_set(released, tmp_path):
    need("bwrap")
    other = released.at(
        shutil.copytree(released.root, tmp_path / "other", ignore=shutil.ignore_patterns("build", "dist", "release"))
    )
    assert "UNSIGNED" in other.ok(*ARGUMENTS[:-1], "bwrap").err
    assert other.listing("release") == {
        name: digest for name, digest in released.listing("release").items() if name not in release.SIGNATURES
    }
    assert released.ok("diff", "release", other / "release").out == "no difference\n"


def test_altering_or_removing_any_file_fails_and_names_it(released, key):
    names = list(released.listing("release"))
    assert len(names) == 11
    for name in names:
        original = (path := released / "release" / name).read_bytes()
        flip_byte(path)
        assert name in released.fails(1, "verify", "release", "--key", key.public).lines("failed")
        path.unlink()
        assert name in released.fails(1, "verify", "release", "--key", key.public).lines("failed")
        path.write_bytes(original)
    released.write("release/extra", "")
    released.fails(1, "verify", "release", saying="extra is not listed")


@pytest.mark.parametrize(
    ("name", "check"),
    [
        (BINARY, "lock"),
        (f"{BINARY}.cdx.json", "sbom"),
        (f"{BINARY}.spdx.json", "sbom"),
        (IMAGE, "image"),
        (release.INPUTS, "provenance"),
        (release.SIGNED_RUN, "signature"),
    ],
)
def test_a_file_from_another_release_fails_though_checksums_and_provenance_are_regenerated(released, key, name, check):
    shutil.move(released / "release", released / "../earlier")
    released.ok(*ARGUMENTS, "--suffix", "next", "--key", key.private)
    shutil.copy(released / "../earlier" / name, released / "release")
    regenerate(released, provenance=check != "signature")
    failed = {
        finding["rule"]
        for finding in released.fails(1, "verify", "release", "--json", "--key", key.public).json["findings"]
    }
    assert {check, "signature"} <= failed


def test_a_swapped_file_fails_on_the_provenance_even_with_no_key(released):
    released.append(f"release/{release.NOTICES}", "more")
    regenerate(released)
    assert release.NOTICES in released.fails(1, "verify", "release").lines("failed       provenance")


def test_only_the_key_given_counts(released, tmp_path):
    released.fails(1, "verify", "release", "--key", servers.key_pair(tmp_path, "other").public, saying="another key")
    released.fails(2, "verify", "release", "--key", "schedforge.toml", saying="not an ECDSA P-256 public key")
    released.ok(*ARGUMENTS)
    released.fails(1, "verify", "release", "--key", tmp_path / "key.pub", saying="is not signed")


def test_a_truncated_archive_or_a_line_that_points_outside_fails(released):
    released.write(f"release/{IMAGE}", (released / "release" / IMAGE).read_bytes()[:30_000])
    released.append("release/SHA256SUMS", f"{hash_file(released / 'go.mod')}  ../go.mod\n")
    released.fails(1, "verify", "release", saying=["truncated", "not a plain path inside"])


def test_a_failing_check_keeps_the_old_release(released):
    before = released.listing("release")
    released.append("demo/demo.go", 'func init() { panic("boom") }\n')
    released.fails(1, *ARGUMENTS, saying="nothing was released")
    assert released.listing("release") == before


def test_a_file_of_the_users_in_the_release_folder_is_not_lost(released):
    released.write("release/notes.md", "mine")
    released.fails(2, *ARGUMENTS, saying="notes.md, which is not a release's")


def test_a_suffix_is_recorded_for_the_rebuild_and_diff_names_it(released):
    shutil.move(released / "release", released / "../earlier")
    released.ok(*ARGUMENTS, "--suffix", "acme.1")
    assert "is the same when rebuilt" in released.at(GOPROXY="off").ok("verify", "release", "--rebuild").lines("ok")
    changes = released.ok("diff", "--json", "../earlier", "release").json["changes"]
    assert changes[0] == {"cause": "stamp", "name": "suffix", "old": "", "new": "acme.1"}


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
    built.ok(*ARGUMENTS)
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


def test_a_key_from_the_environment_signs_and_a_bad_one_is_never_shown(built, key):
    secret = key.private.read_text()
    built.at(KEY=secret).ok(*ARGUMENTS, "--key", "env://KEY")
    built.ok("verify", "release", "--key", key.public)
    for space, reference in ((built.at(KEY=secret[:120]), "env://KEY"), (built, "env://UNSET"), (built, secret)):
        assert secret.splitlines()[1] not in space.fails(2, *ARGUMENTS, f"--key={reference}").text


@pytest.mark.real
def test_cosigns_encrypted_key_signs_and_cosign_verifies(built):
    need("cosign")
    signer = built.at(COSIGN_PASSWORD="correct horse")
    signer.call("cosign", "generate-key-pair")
    assert (
        "battery"
        not in built.at(COSIGN_PASSWORD="battery")
        .fails(2, *ARGUMENTS, "--key", "cosign.key", saying="password is wrong")
        .text
    )
    signer.ok(*ARGUMENTS, "--key", "cosign.key")
    releases.assert_cosign_accepts(built, built / "cosign.pub")


@pytest.mark.real
def test_a_key_in_a_kms_is_handed_to_cosign(built, key):
    need("cosign")

    def vault(request):
        data = {"keys": {"1": {"public_key": key.public.read_text()}}, "latest_version": 1, "type": "ecdsa-p256"}
        if request.body:
            digest = base64.b64decode(json.loads(request.body)["input"])
            signature = key.key.sign(digest, ec.ECDSA(utils.Prehashed(keys.ECDSA.algorithm)))
            data = {"signature": f"vault:v1:{base64.b64encode(signature).decode()}"}
        return 200, json.dumps({"data": data}).encode()

    with Web(vault) as kms:
        built.at(VAULT_ADDR=kms.url, VAULT_TOKEN="token").ok(*ARGUMENTS, "--key", "hashivault://release")
    built.ok("verify", "release", "--key", key.public)
    built.at(PATH="").fails(3, *ARGUMENTS, "--key", "hashivault://release", saying="needs cosign")


@pytest.mark.real
def test_the_runtime_dockerfile_gives_the_same_files(released, engine):
    releases.assert_image_runs(released, engine, "localhost/kube-scheduler:v1.37.2", "v1.37.2")
    shutil.copy(REPOSITORY / "Dockerfiles/runtime.Dockerfile", released / "release/Dockerfile")
    assert "error" not in str(
        list(
            engine.api.build(str(released / "release"), tag="by-docker", rm=True, buildargs={"TARGETARCH": NATIVE[6:]})
        )
    )

    def contents(image):
        container = engine.api.create_container(image, network_disabled=True)
        exported = released.write("../export.tar", b"".join(engine.api.export(container)))
        engine.api.remove_container(container)
        settings = engine.api.inspect_image(image)["Config"]
        with tarfile.open(exported) as tar:
            found = {entry.name: (entry.mode, tar.extractfile(entry).read()) for entry in tar if entry.isfile()}
        return found, [settings[name] for name in ("User", "Env", "Entrypoint")]

    assert contents("by-docker") == contents("localhost/kube-scheduler:v1.37.2")
