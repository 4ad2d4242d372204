"""In-toto statements: SLSA v1 provenance, which is reproducible, and the record of one run, which is not."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, field

from pipeline.artifacts.dist import Binary, Dist
from pipeline.core.documents import dump_json, parse_json
from pipeline.core.errors import VerificationError
from pipeline.go import dirhash, toolchain
from pipeline.project.lock import Lock
from pipeline.project.tree import Tree
from pipeline.sbom.components import purl

PROVENANCE = "https://slsa.dev/provenance/v1"
RUN = "urn:schedforge:run:v1"

_CI_VARIABLES = (
    *("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_WORKFLOW_REF", "GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"),
    *("CI_JOB_URL", "BUILD_URL"),
)


class Subject(Struct):
    name: str
    digest: dict[str, str]


class Statement(Struct, rename="camel", kw_only=True):
    type: Literal["https://in-toto.io/Statement/v1"] = field(name="_type", default="https://in-toto.io/Statement/v1")
    subject: list[Subject]
    predicate_type: str
    predicate: dict[str, Any]

    @property
    def hashes(self) -> dict[str, str]:
        return {subject.name: subject.digest.get("sha256", "") for subject in self.subject}


class Parameters(Struct):
    inputs: str
    platforms: list[str]
    suffix: str


class _Definition(Struct, rename="camel"):
    external_parameters: Parameters


class _Predicate(Struct, rename="camel"):
    build_definition: _Definition


class _Run(Struct):
    binaries: dict[str, Binary]


def _statement(hashes: Mapping[str, str], predicate_type: str, predicate: dict[str, Any]) -> bytes:
    subjects = [Subject(name, {"sha256": hashes[name]}) for name in sorted(hashes)]
    return dump_json(Statement(subject=subjects, predicate_type=predicate_type, predicate=predicate))


def provenance(hashes: Mapping[str, str], tree: Tree, platforms: Sequence[str], base_image: str) -> bytes:
    lock = tree.lock
    definition = {
        "buildType": "urn:schedforge:build:v1",
        "externalParameters": Parameters(tree.inputs, list(platforms), lock.source.suffix),
        "internalParameters": {"flags": lock.flags},
        "resolvedDependencies": _dependencies(lock, base_image),
    }
    details = {"builder": {"id": "urn:schedforge:builder"}}
    return _statement(hashes, PROVENANCE, {"buildDefinition": definition, "runDetails": details})


def _dependencies(lock: Lock, base_image: str) -> list[dict[str, Any]]:
    """The modules, the toolchains, the patches and the base image, each with its digest."""
    found = [_module(*module.origin(path), module.h1) for path, module in lock.module.items() if module.h1]
    for host in lock.go.toolchain:
        pin = lock.pin(host)
        found.append(_module(toolchain.MODULE, pin.module_version, pin.h1))
    found += [_file(patch.file, patch.digest) for patch in lock.patch]
    name, _, digest = base_image.partition("@")
    if digest:
        found.append(_file(name, digest))
    return found


def _module(path: str, version: str, h1: str) -> dict[str, Any]:
    return {"uri": purl(path, version), "digest": {"dirHash": dirhash.to_hex(h1)}}


def _file(name: str, digest: str) -> dict[str, Any]:
    return {"name": name, "digest": {"sha256": digest.removeprefix("sha256:")}}


def run(hashes: Mapping[str, str], built: Dist, source: Mapping[str, object], environ: Mapping[str, str]) -> bytes:
    ci = {name: environ[name] for name in _CI_VARIABLES if environ.get(name)}
    return _statement(hashes, RUN, {"binaries": built.binaries, "source": source, "ci": ci})


def parse(data: bytes, name: str, predicate_type: str) -> Statement:
    statement = parse_json(data, Statement, name)
    if statement.predicate_type != predicate_type:
        raise VerificationError(f"{name} is a statement of the type {statement.predicate_type}, not {predicate_type}")
    return statement


def sandboxes(data: bytes) -> set[str]:
    """Those that a run says it built in."""
    predicate = dump_json(parse(data, "the run", RUN).predicate)
    return {binary.sandbox for binary in parse_json(predicate, _Run, "the run").binaries.values()}


def parameters(statement: Statement, name: str) -> Parameters:
    return parse_json(dump_json(statement.predicate), _Predicate, name).build_definition.external_parameters
