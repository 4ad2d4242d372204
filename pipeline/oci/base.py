"""A base image, fetched by digest into the cache."""

import re
from functools import cached_property
from typing import TypeVar

import msgspec

from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.digests import sha256
from pipeline.core.documents import parse_json
from pipeline.core.errors import InputError, VerificationError
from pipeline.oci import documents
from pipeline.oci.documents import Blobs, Config, Descriptor, Manifest
from pipeline.oci.image import Base
from pipeline.oci.registry import Repository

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

    @cached_property
    def _repository(self) -> Repository:
        """Opened only if the cache lacks something."""
        return Repository(self._name, self._context.environ)

    def for_platform(self, platform: str) -> Base:
        manifest = self._document(self._manifest_digest(platform), Manifest)
        for blob in (manifest.config, *manifest.layers):
            self._fetch(blob)
        config = self._blobs.get(manifest.config, Config)
        if f"{config.os}/{config.architecture}" != platform:
            raise self._lacks(platform)
        return Base(config, [(self._blobs.path(layer), _as_oci(layer)) for layer in manifest.layers])

    def _manifest_digest(self, platform: str) -> str:
        entries = self._document(self._digest, _AnyIndex).manifests
        if not entries:
            return self._digest  # it is no index, but one platform's manifest
        for entry in entries:
            if str(entry.platform) == platform:
                return entry.digest
        raise self._lacks(platform)

    def _lacks(self, platform: str) -> InputError:
        hint = "pin the digest of its multi-platform index"
        return InputError(f"{self._reference} has no image for {platform}", hint=hint)

    def _fetch(self, blob: Descriptor) -> None:
        if not self._blobs.holds(blob):
            with files.replacing(self._blobs.path(blob)) as file:
                self._repository.pull_blob(blob, file)
            self._blobs.checked(blob)

    def _document(self, digest: str, shape: type[T]) -> T:
        path = self._blobs.path(Descriptor("", digest, 0))
        data = path.read_bytes() if path.exists() else b""
        if sha256(data) != path.name:
            data = self._pull_manifest(digest)
            files.write_atomically(path, data)
        return parse_json(data, shape, self._reference)

    def _pull_manifest(self, digest: str) -> bytes:
        data = self._repository.manifest(digest)
        if data is None:
            raise InputError(f"{self._name} has no image {digest}", hint="check `base` in the recipe")
        if f"sha256:{sha256(data)}" != digest:
            reason = f"the registry's answer for {self._name}@{digest} has another digest"
            raise VerificationError(reason, hint="do not trust this registry until its operator has looked into it")
        return data


def _as_oci(layer: Descriptor) -> Descriptor:
    is_dockers = layer.media_type == documents.DOCKER_LAYER
    media_type = f"{documents.LAYER}+gzip" if is_dockers else layer.media_type
    return Descriptor(media_type, layer.digest, layer.size)
