"""What tests of a release share: covering up an edit, and checks by other people's tools."""

import json
import tarfile

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from spdx_tools.spdx.parser.parse_anything import parse_file
from spdx_tools.spdx.validation.document_validator import validate_full_spdx_document

from pipeline.artifacts import checksums, release
from pipeline.core import archive
from pipeline.core.archive import Member
from pipeline.core.digests import hash_file, sha256
from pipeline.signing import attestation
from tests.support.needs import need
from tests.support.workspace import NATIVE

BINARY = f"kube-scheduler-{NATIVE}"
IMAGE = "kube-scheduler.oci.tar"


def repack(path, changes, *, mend_manifest):
    with tarfile.open(path) as tar:
        contents = {entry.name: tar.extractfile(entry).read() for entry in tar if entry.isfile()}
    manifest = json.loads(contents["manifest.json"])
    for name, change in changes.items():
        contents[name] = change(contents.get(name, b""))
        manifest["files"][name] = sha256(contents[name])
    if mend_manifest:
        contents["manifest.json"] = json.dumps(manifest).encode()
    with path.open("wb") as file:
        archive.write_tar(file, {name: Member(content) for name, content in contents.items()})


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


def assert_sboms_are_valid(space):
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(space.read(f"release/{BINARY}.cdx.json")) is None
    assert validate_full_spdx_document(parse_file(str(space / f"release/{BINARY}.spdx.json"))) == []


def assert_sboms_list_what_syft_finds(space):
    need("syft")
    found = json.loads(
        space.at(SYFT_CHECK_FOR_APP_UPDATE="false").call("syft", f"file:release/{BINARY}", "-o", "json").out
    )
    theirs = {
        (a["name"], a["version"].removeprefix("go"))
        for a in found["artifacts"]
        if a["name"] != space.lock.source.module
    }
    cyclonedx, spdx = (json.loads(space.read(f"release/{BINARY}.{kind}.json")) for kind in ("cdx", "spdx"))
    assert {(entry["name"], entry["version"]) for entry in cyclonedx["components"]} == theirs
    assert {(entry["name"], entry["versionInfo"]) for entry in spdx["packages"][1:]} == theirs


def assert_cosign_accepts(space, public_key):
    need("cosign")
    trust = ("--key", public_key, "--insecure-ignore-tlog", "--bundle")
    space.call("sha256sum", "--check", "--strict", "SHA256SUMS", cwd="release")
    space.call("cosign", "verify-blob", *trust, release.SIGNED_SUMS, "SHA256SUMS", cwd="release")
    space.call(
        "cosign",
        "verify-blob-attestation",
        "--type=slsaprovenance1",
        *trust,
        release.SIGNED_PROVENANCE,
        BINARY,
        cwd="release",
    )
    space.call(
        "cosign",
        "verify-blob-attestation",
        f"--type={attestation.RUN}",
        *trust,
        release.SIGNED_RUN,
        "SHA256SUMS",
        cwd="release",
    )


def assert_image_runs(space, engine, image, version):
    with (space / "release/kube-scheduler.oci.tar").open("rb") as file:
        assert image in str(list(engine.api.load_image(file)))
    # As kubeadm's static pod does: by name, in place of the entry point.
    docker = space.at(DOCKER_HOST=engine.url)
    assert (
        docker.call("docker", "run", "--rm", "--network=none", "--entrypoint=kube-scheduler", image, "--version").out
        == f"Kubernetes {version}\n"
    )


def assert_published_digest_is_read_back(space, registry, tag):
    need("skopeo")
    space = space.at(DOCKER_CONFIG=registry.config)
    name, digest = space.ok("publish", "--repository", f"{registry.address}/team").out.strip().split("@")
    for source in (f"docker://{name}:{tag}", "oci-archive:release/kube-scheduler.oci.tar"):
        raw = space.call(
            "skopeo", "inspect", "--raw", "--tls-verify=false", f"--authfile={registry.config}/config.json", source
        ).out
        assert f"sha256:{hash_file(space.write('../raw.json', raw))}" == digest
    return name, digest
