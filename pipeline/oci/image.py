"""One multi-platform image in a tar that Docker, containerd, podman and skopeo all load. No daemon is involved."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from posixpath import dirname
from typing import IO, Any, NamedTuple

import msgspec

from pipeline.artifacts import release
from pipeline.core import archive, files
from pipeline.core.archive import Member
from pipeline.core.digests import Listing
from pipeline.core.documents import dump_json, parse_json
from pipeline.core.errors import VerificationError
from pipeline.core.text import read_bytes
from pipeline.oci import documents
from pipeline.oci.documents import Blobs, Config, Descriptor, Index, Manifest, Platform, RootFs

_BIN = "usr/local/bin"
_TAG = "org.opencontainers.image.ref.name"


class Base(NamedTuple):
    config: Config
    layers: Sequence[tuple[Path, Descriptor]]


class Spec(NamedTuple):
    repository: str
    program: str
    version: str
    created: str
    user: str
    files: Mapping[str, Path]  # by absolute path in the image
    labels: Mapping[str, str]
    path: str = ""  # of the binary, if the recipe gives one


class Image(NamedTuple):
    """An archive, unpacked, whose documents have been checked against their digests."""

    blobs: Blobs
    tag: str
    top: Descriptor  # the multi-platform index
    manifests: Sequence[tuple[Descriptor, Manifest]]


def binary_path(program: str, chosen: str = "") -> str:
    """Unless the recipe has chosen another: on PATH, where kubeadm's static pod looks for it."""
    return chosen.lstrip("/") or f"{_BIN}/{program}"


def notices_path(program: str) -> str:
    return f"/usr/share/doc/{program}/{release.NOTICES}"


def tag_of(version: str) -> str:
    """A tag cannot hold `+`; kubeadm writes `_` for it too."""
    return version.replace("+", "_")


def write(
    target: IO[bytes], spec: Spec, binaries: Mapping[str, Path], bases: Mapping[str, Base], scratch: Path
) -> None:
    """`binaries` and `bases` are by platform."""
    blobs = Blobs(scratch)
    tag = tag_of(spec.version)
    name = f"{spec.repository or 'localhost'}/{spec.program}:{tag}"
    entries = []
    for_docker: list[dict[str, object]] = []
    for platform, binary in binaries.items():
        system = Platform(*platform.split("/"))
        manifest = _manifest(spec, system, binary, bases.get(platform), blobs)
        entries.append(msgspec.structs.replace(blobs.put(documents.MANIFEST, manifest), platform=system))
        # Docker's classic store holds one platform under a tag, so only the first gets the plain one.
        tagged = f"{name}-{system.architecture}" if for_docker else name
        for_docker.append(_as_docker_lists_it(manifest) | {"RepoTags": [tagged]})
    # podman and skopeo want exactly one entry in index.json, so the platforms' index is nested.
    annotations = {"io.containerd.image.name": name, _TAG: tag}
    top = msgspec.structs.replace(blobs.put(documents.INDEX, Index(entries)), annotations=annotations)
    members = {
        "oci-layout": Member(dump_json({"imageLayoutVersion": "1.0.0"})),
        "index.json": Member(dump_json(Index([top]))),
        "manifest.json": Member(dump_json(for_docker)),
    }
    members |= {blob: Member(scratch / blob) for blob, _ in files.walk(scratch)}
    members |= {layer.blob: Member(path) for base in bases.values() for path, layer in base.layers}
    archive.write_tar(target, members)


def _as_docker_lists_it(manifest: Manifest) -> dict[str, object]:
    return {"Config": manifest.config.blob, "Layers": [layer.blob for layer in manifest.layers]}


def _manifest(spec: Spec, platform: Platform, binary: Path, base: Base | None, blobs: Blobs) -> Manifest:
    layer = _our_layer(spec, binary, blobs)
    layers, diff_ids = [layer], [layer.digest]
    inherited: dict[str, Any] = {}
    if base:
        layers[:0] = [below for _, below in base.layers]
        diff_ids[:0] = base.config.rootfs.diff_ids
        inherited = base.config.config or {}
    labels = {"title": spec.program, "version": spec.version, "created": spec.created, **spec.labels}
    entrypoint = f"/{binary_path(spec.program, spec.path)}"
    settings = {
        "Entrypoint": [entrypoint],
        "Env": _with_on_path(inherited.get("Env") or (), dirname(entrypoint)),
        "User": spec.user,
        "Labels": {f"org.opencontainers.image.{key}": value for key, value in labels.items()},
    }
    config = Config(platform.os, platform.architecture, RootFs(diff_ids), spec.created, settings)
    return Manifest(blobs.put(documents.CONFIG, config), layers)


def _our_layer(spec: Spec, binary: Path, blobs: Blobs) -> Descriptor:
    members = {path.lstrip("/"): Member(source) for path, source in spec.files.items()}
    members[binary_path(spec.program, spec.path)] = Member(binary, executable=True)
    with (blobs.root / "layer").open("wb") as file:
        archive.write_tar(file, members, mtime=int(datetime.fromisoformat(spec.created).timestamp()))
    return blobs.take(documents.LAYER, blobs.root / "layer")


def _with_on_path(variables: Sequence[str], folder: str) -> list[str]:
    """The base's `NAME=VALUE` list, with the program's folder on PATH."""
    pairs = (variable.partition("=") for variable in variables)
    environment = {name: value for name, _, value in pairs}
    path = environment.setdefault("PATH", "/usr/bin:/bin")
    if folder not in path.split(":"):
        environment["PATH"] = f"{folder}:{path}"
    return [f"{name}={value}" for name, value in environment.items()]


def unpack(path: Path, folder: Path) -> Image:
    with path.open("rb") as file, archive.open_tar(file, path.name) as entries:
        for name, content in entries:
            archive.unpack_entry(content, folder / name)
    blobs = Blobs(folder)
    tops = parse_json(read_bytes(folder / "index.json"), Index, "index.json").manifests
    if len(tops) != 1:
        raise VerificationError("index.json does not name exactly one image")
    manifests = [(entry, blobs.get(entry, Manifest)) for entry in blobs.get(tops[0], Index).manifests]
    # Docker's classic loader reads only manifest.json, so it must tell the same story.
    for_docker = parse_json(read_bytes(folder / "manifest.json"), list[dict[str, Any]], "manifest.json")
    told = [{"Config": entry.get("Config"), "Layers": entry.get("Layers")} for entry in for_docker]
    if told != [_as_docker_lists_it(manifest) for _, manifest in manifests]:
        raise VerificationError("manifest.json and index.json describe different images")
    return Image(blobs, tops[0].annotations.get(_TAG, ""), tops[0], manifests)


def top_layers(image: Image, program: str, path: str = "") -> dict[str, Listing]:
    """The files that we put in each platform's image, once every blob and the entry point have been checked."""
    found: dict[str, Listing] = {}
    for entry, manifest in image.manifests:
        config = image.blobs.get(manifest.config, Config)
        layers = [image.blobs.checked(layer) for layer in manifest.layers]
        has_same_top = layers and config.rootfs.diff_ids[-1:] == [manifest.layers[-1].digest]
        has_same_platform = entry.platform == Platform(config.os, config.architecture)
        if not has_same_top or not has_same_platform or str(entry.platform) in found:
            raise VerificationError(f"the configuration for {entry.platform} does not agree with its manifest")
        settings = config.config or {}
        if settings.get("Entrypoint") != [f"/{binary_path(program, path)}"]:
            raise VerificationError(f"the entry point for {entry.platform} is not {program}")
        with layers[-1].open("rb") as file, archive.open_tar(file, "its top layer") as entries:
            found[str(entry.platform)] = {name: archive.hash_entry(content) for name, content in entries}
    return found
