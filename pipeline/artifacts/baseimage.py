"""A base image, fetched by digest into the cache."""

import re
from typing import TypeVar

import msgspec

from pipeline.artifacts import oci
from pipeline.artifacts.image import Base
from pipeline.artifacts.oci import Blobs, Config, Descriptor, Manifest
from pipeline.artifacts.registry import Repository
from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.digests import sha256
from pipeline.core.documents import parse_json
from pipeline.core.errors import InputError, VerificationError

T = TypeVar("T")


class _AnyIndex(msgspec.Struct):
    manifests: list[Descriptor] = []


class BaseImage:
    def __init__(self, reference: str, context: Context) -> None:
        self._reference = reference
        name, _, self._digest = reference.partition("@")
        self._name = re.sub(r":[\w.-]+$", "", name)
        self._context = context
        self._blobs = Blobs(context.cache.area("images"))
        self._connection: Repository | None = None

    @property
    def _repository(self) -> Repository:
        self._connection = self._connection or Repository(self._name, self._context.environ)
        return self._connection

    def for_platform(self, platform: str) -> Base:
        entries = self._document(self._digest, _AnyIndex).manifests
        digest = next(
            (entry.digest for entry in entries if str(entry.platform) == platform), None if entries else self._digest
        )
        manifest = self._document(digest, Manifest) if digest else None
        for blob in (manifest.config, *manifest.layers) if manifest else ():
            if not self._blobs.holds(blob):
                with files.replacing(self._blobs.path(blob)) as file:
                    self._repository.pull_blob(blob, file)
                self._blobs.checked(blob)
        config = self._blobs.get(manifest.config, Config) if manifest else None
        if not manifest or not config or f"{config.os}/{config.architecture}" != platform:
            raise InputError(
                f"{self._reference} has no image for {platform}", hint="pin the digest of its multi-platform index"
            )
        return Base(config, [(self._blobs.path(layer), _as_oci(layer)) for layer in manifest.layers])

    def _document(self, digest: str, shape: type[T]) -> T:
        path = self._blobs.path(Descriptor("", digest, 0))
        data = path.read_bytes() if path.exists() else None
        if data is None or sha256(data) != path.name:
            if (data := self._repository.manifest(digest)) is None:
                raise InputError(f"{self._name} has no image {digest}", hint="check `base` in the recipe")
            if sha256(data) != path.name:
                raise VerificationError(f"the registry's answer for {self._name}@{digest} has another digest")
            files.write_atomically(path, data)
        return parse_json(data, shape, self._reference)


def _as_oci(layer: Descriptor) -> Descriptor:
    return Descriptor(
        f"{oci.LAYER}+gzip" if layer.media_type == oci.DOCKER_LAYER else layer.media_type, layer.digest, layer.size
    )
