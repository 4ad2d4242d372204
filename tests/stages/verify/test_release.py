import json
import shutil

import pytest

from pipeline.artifacts import checksums, release
from pipeline.core.digests import hash_file
from tests.support import servers
from tests.support.releases import BINARY
from tests.support.workspace import RELEASE, flip_byte

IMAGE = "kube-scheduler.oci.tar"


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
