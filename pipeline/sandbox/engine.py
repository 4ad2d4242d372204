"""A connection to a Docker engine, and the images and volumes that we keep in it."""

import contextlib
import io
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import docker
import docker.errors
import requests
import urllib3

from pipeline.core.archive import Member, write_tar
from pipeline.core.context import Context
from pipeline.core.environment import setting
from pipeline.core.errors import MachineError
from pipeline.core.text import redact
from pipeline.sandbox.protocol import UnavailableError

LABEL = "dev.schedforge"
ENGINE_ERRORS = (
    docker.errors.DockerException,
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    ConnectionError,
)
_TRANSFER_TIMEOUT = 1800


def dockerfile(name: str) -> Path:
    """The wheel holds Dockerfiles/ inside the package; a checkout, beside it."""
    package = Path(__file__).parent.parent
    in_wheel = package / "Dockerfiles" / name
    return in_wheel if in_wheel.exists() else package.parent / "Dockerfiles" / name


class Engine:
    def __init__(self, context: Context) -> None:
        self._context = context
        environ = dict(context.environ)
        rootless = Path(environ.get("XDG_RUNTIME_DIR", os.devnull), "docker.sock")
        host, named_context, _ = (setting(environ, f"DOCKER_{name}") for name in ("HOST", "CONTEXT", "CONFIG"))
        chosen = host or named_context or Path("/var/run/docker.sock").exists()
        if not chosen and os.access(rootless, os.F_OK):
            environ["DOCKER_HOST"] = f"unix://{rootless}"
        try:
            # The SDK's stubs lag behind it, and its answers are plain JSON.
            self.api: Any = docker.from_env(environment=environ, timeout=10).api
            self.info: dict[str, Any] = self.api.info()
        except ENGINE_ERRORS as error:
            if "Permission denied" in str(error):
                hint = "join the `docker` group, or point DOCKER_HOST at a rootless engine"
                raise UnavailableError("no permission to use the Docker engine's socket", hint=hint) from None
            hint = "start Docker, or check DOCKER_HOST and `docker context ls`"
            raise UnavailableError("no Docker engine answers", hint=hint, detail=redact(str(error))) from None
        self.api.timeout = _TRANSFER_TIMEOUT

    @contextlib.contextmanager
    def talking(self) -> Iterator[None]:
        try:
            yield
        except docker.errors.APIError as error:
            hint = "check the engine's log and its free space"
            raise MachineError(f"the Docker engine refused: {error.explanation}", hint=hint) from None
        except ENGINE_ERRORS:
            raise MachineError("the Docker engine went away", hint="start it and run this again") from None

    @contextlib.contextmanager
    def packed(self, members: Mapping[str, Member]) -> Iterator[IO[bytes]]:
        with self._context.cache.scratch() as scratch, tempfile.TemporaryFile(dir=scratch) as file:
            write_tar(file, members)
            file.seek(0, io.SEEK_SET)
            yield file

    def has_image(self, tag: str) -> bool:
        return bool(self.api.images(name=tag, quiet=True))

    def make_image(self, tag: str, context: Mapping[str, Member]) -> None:
        """An image is tagged only when whole, so an upload that was cut short is never taken for one."""
        self._context.events.step(f"making the image {tag}")
        with self.packed(context) as tar:
            options = {"rm": True, "forcerm": True, "network_mode": "none", "use_config_proxy": False}
            for chunk in self.api.build(
                fileobj=tar, custom_context=True, tag=tag, labels={LABEL: "image"}, decode=True, **options
            ):
                # A failure arrives inside a 200 answer.
                if failure := chunk.get("errorDetail", {}).get("message") or chunk.get("error"):
                    raise MachineError(f"Docker could not make {tag}: {failure}", hint="check the engine's free space")

    def holdings(self) -> dict[str, int]:
        """Bytes in each image and volume of ours."""
        usage = self.api.df()
        sizes = {}
        for image in _ours(usage["Images"]):
            if image["RepoTags"]:
                sizes[f"image {image['RepoTags'][0]}"] = image["Size"]
        for volume in _ours(usage["Volumes"]):
            sizes[f"volume {volume['Name']}"] = volume["UsageData"]["Size"]
        return sizes

    def prune(self) -> None:
        """Removes all of ours that no running container uses."""
        ours = {"label": LABEL}
        self.api.prune_containers(filters=ours)
        self.api.prune_images(filters=ours | {"dangling": False})
        for volume in self.api.volumes(filters=ours | {"dangling": True})["Volumes"] or ():
            self.api.remove_volume(volume["Name"])


def _ours(objects: list[dict[str, Any]] | None) -> list[dict[str, Any]]:
    return [entry for entry in objects or () if LABEL in (entry.get("Labels") or {})]
