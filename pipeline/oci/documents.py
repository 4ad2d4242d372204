"""OCI documents, and a folder of blobs named by their digests."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from msgspec import Meta, Struct

from pipeline.core.digests import hash_file, sha256
from pipeline.core.documents import dump_json, parse_json
from pipeline.core.errors import VerificationError
from pipeline.core.text import read_bytes

T = TypeVar("T")

INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar"
DOCKER_INDEX = "application/vnd.docker.distribution.manifest.list.v2+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
DOCKER_LAYER = "application/vnd.docker.image.rootfs.diff.tar.gzip"


class Platform(Struct, frozen=True):
    os: str
    architecture: str

    def __str__(self) -> str:
        return f"{self.os}/{self.architecture}"


class Descriptor(Struct, rename="camel", omit_defaults=True, frozen=True):
    media_type: str
    digest: Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
    size: int
    platform: Platform | None = None
    annotations: dict[str, str] = {}

    @property
    def blob(self) -> str:
        """Its path in an image layout."""
        return f"blobs/sha256/{self.digest.removeprefix('sha256:')}"


class Index(Struct, rename="camel"):
    manifests: list[Descriptor]
    media_type: str = INDEX
    schema_version: int = 2


class Manifest(Struct, rename="camel"):
    config: Descriptor
    layers: list[Descriptor]
    media_type: str = MANIFEST
    schema_version: int = 2


class RootFs(Struct):
    diff_ids: list[str]
    type: str = "layers"


class Config(Struct, omit_defaults=True):
    os: str
    architecture: str
    rootfs: RootFs
    created: str | None = None
    config: dict[str, Any] | None = None


class Blobs(NamedTuple):
    root: Path

    def path(self, descriptor: Descriptor) -> Path:
        return self.root / descriptor.blob

    def put(self, media_type: str, document: object) -> Descriptor:
        data = dump_json(document)
        descriptor = Descriptor(media_type, f"sha256:{sha256(data)}", len(data))
        self.path(descriptor).parent.mkdir(parents=True, exist_ok=True)
        self.path(descriptor).write_bytes(data)
        return descriptor

    def take(self, media_type: str, file: Path) -> Descriptor:
        descriptor = Descriptor(media_type, f"sha256:{hash_file(file)}", file.stat().st_size)
        self.path(descriptor).parent.mkdir(parents=True, exist_ok=True)
        file.replace(self.path(descriptor))
        return descriptor

    def holds(self, descriptor: Descriptor) -> bool:
        path = self.path(descriptor)
        return path.is_file() and path.stat().st_size == descriptor.size and hash_file(path) == path.name

    def checked(self, descriptor: Descriptor) -> Path:
        if not self.holds(descriptor):
            raise VerificationError(f"the blob {descriptor.digest} is missing or altered")
        return self.path(descriptor)

    def get(self, descriptor: Descriptor, shape: type[T]) -> T:
        return parse_json(read_bytes(self.checked(descriptor)), shape, f"the blob {descriptor.digest}")
