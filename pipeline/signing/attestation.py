"""In-toto statements: SLSA v1 provenance, which is reproducible, and the record of one run, which is not."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, field

from pipeline.artifacts.dist import Binary, Dist
from pipeline.core.documents import dump_json, parse_json
from pipeline.core.errors import VerificationError
from pipeline.go import dirhash, toolchain
from pipeline.project.git import SourceState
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


class _Source(Struct, rename="camel"):
    git_commit: str = ""
    modified: bool | None = None
    modified_files: list[str] | None = None


class _Run(Struct):
    binaries: dict[str, Binary]
    source: _Source = field(default_factory=_Source)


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
    """The modules, the toolchains, the patches and the base images, each with its digest."""
    found = [_module(*module.origin(path), module.h1) for path, module in lock.module.items() if module.h1]
    for host in lock.go.toolchain:
        pin = lock.pin(host)
        found.append(_module(toolchain.MODULE, pin.module_version, pin.h1))
    found += [_file(patch.file, patch.digest) for patch in lock.patch]
    bases = {(program.image and program.image.base) or base_image for program in lock.program.values()}
    found += [_file(*base.split("@")) for base in sorted(bases) if "@" in base]
    return found


def _module(path: str, version: str, h1: str) -> dict[str, Any]:
    return {"uri": purl(path, version), "digest": {"dirHash": dirhash.to_hex(h1)}}


def _file(name: str, digest: str) -> dict[str, Any]:
    return {"name": name, "digest": {"sha256": digest.removeprefix("sha256:")}}


def describes(statement: Statement, lock: Lock, base_image: str) -> bool:
    """Whether a provenance names this lock's suffix, flags and dependencies."""
    definition = statement.predicate["buildDefinition"]
    return (
        parameters(statement, "the provenance").suffix == lock.source.suffix
        and dump_json(definition.get("internalParameters")) == dump_json({"flags": lock.flags})
        and definition.get("resolvedDependencies") == _dependencies(lock, base_image)
    )


def source_record(state: SourceState) -> dict[str, object]:
    """For a run. `modified` is null where git cannot tell; `modifiedFiles` shows that untracked files were counted."""
    record: dict[str, object] = {"gitCommit": state.commit} if state.commit else {}
    if state.unknown and not state.modified:
        # Git's own words can name a folder of the builder's, which has no place in a published record.
        return record | {"modified": None, "note": "git could not tell whether the source is committed"}
    return record | {"modified": bool(state.modified), "modifiedFiles": list(state.modified)}


def describe_source(statement: Statement) -> str:
    """What a run says of its source, in words."""
    source = parse_json(dump_json(statement.predicate), _Run, "the run").source
    if source.modified is None:
        return "it does not know whether the source was committed"
    if source.modified:
        return f"it says that the source was MODIFIED since commit {source.git_commit[:12]}"
    if source.modified_files is None:
        return f"it names commit {source.git_commit[:12]}, but did not look for untracked files"
    return f"it says that the source is that of commit {source.git_commit[:12]}"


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
