import json
import shutil

import pytest

from pipeline.artifacts import release
from pipeline.core.digests import hash_file
from tests.support import servers
from tests.support.releases import BINARY, IMAGE, regenerate
from tests.support.workspace import RELEASE, flip_byte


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
        (release.SIGNED_PROVENANCE, "signature"),
    ],
)
def test_a_file_from_another_release_fails_though_checksums_and_provenance_are_regenerated(released, key, name, check):
    shutil.move(released / "release", released / "../earlier")
    released.ok(*RELEASE, "--suffix", "next", "--key", key.private)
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
    released.ok(*RELEASE)
    released.fails(1, "verify", "release", "--key", tmp_path / "key.pub", saying="is not signed")


def test_a_truncated_archive_or_a_line_that_points_outside_fails(released):
    released.write(f"release/{IMAGE}", (released / "release" / IMAGE).read_bytes()[:30_000])
    released.append("release/SHA256SUMS", f"{hash_file(released / 'go.mod')}  ../go.mod\n")
    released.fails(1, "verify", "release", saying=["truncated", "not a plain path inside"])


def edit_json(space, name, change):
    document = json.loads(space.read(f"release/{name}"))
    change(document)
    space.write(f"release/{name}", json.dumps(document))


def definition(statement):
    return statement["predicate"]["buildDefinition"]


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        (release.PROVENANCE, lambda s: definition(s)["resolvedDependencies"].pop(), "other flags or dependencies"),
        (release.PROVENANCE, lambda s: definition(s)["internalParameters"].clear(), "other flags or dependencies"),
        (release.PROVENANCE, lambda s: definition(s)["externalParameters"].update(suffix="x"), "other flags"),
        (
            release.PROVENANCE,
            lambda s: definition(s)["externalParameters"]["platforms"].append("linux/s390x"),
            "promises",
        ),
        (release.PROVENANCE, lambda s: definition(s)["externalParameters"].update(inputs="0" * 64), "other inputs"),
        (release.PROVENANCE, lambda s: s.update(predicateType="urn:other"), "is a statement of the type"),
        (f"{BINARY}.cdx.json", lambda sbom: sbom["components"].pop(1), "disagree on"),
        (f"{BINARY}.cdx.json", lambda sbom: sbom["components"][1].update(version="v9.9.9"), "v9.9.9"),
        (f"{BINARY}.cdx.json", lambda sbom: sbom["metadata"]["component"]["properties"].pop(), "or the flags"),
        (f"{BINARY}.spdx.json", lambda sbom: sbom["packages"][0].update(comment="Built with -race"), "or the flags"),
        (f"{BINARY}.spdx.json", lambda sbom: sbom["packages"][1].update(versionInfo="1.99.0"), "1.99.0"),
    ],
)
def test_a_claim_that_the_binary_or_the_lock_does_not_bear_out_fails(released, name, change, words):
    edit_json(released, name, change)
    regenerate(released, provenance=True)
    assert words in released.fails(1, "verify", "release").lines("failed")


def test_a_suffix_that_is_asked_for_must_be_the_releases(released):
    assert "suffix" in released.ok("verify", "release", "--suffix", "v1.37.2").lines("ok")
    released.fails(1, "verify", "release", "--suffix", "acme.1", saying="--suffix asks for acme.1")


def test_inputs_that_fail_their_signature_are_not_compiled(released, tmp_path):
    other = servers.key_pair(tmp_path, "other")
    result = released.fails(1, "verify", "release", "--rebuild", "--key", other.public)
    assert "are not compiled" in result.lines("not checked")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda bundle: bundle.update(mediaType="application/json"), "is not a Sigstore bundle"),
        (lambda bundle: bundle["dsseEnvelope"].update(payloadType="text/plain"), "holds no in-toto statement"),
        (lambda bundle: bundle["dsseEnvelope"]["signatures"][0].update(sig="AAAA"), "is not valid for the key"),
    ],
)
def test_a_signature_of_another_kind_does_not_count(released, key, change, words):
    edit_json(released, release.SIGNED_RUN, change)
    assert words in released.fails(1, "verify", "release", "--key", key.public).lines("failed")
