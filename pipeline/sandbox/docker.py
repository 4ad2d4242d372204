"""The Docker sandbox. Files travel over the engine's API, never by bind mount, so the engine may be anywhere.

The toolchain and the vendor tree become images, named by their digests and made once. The rest is sent for each job.
"""

import contextlib
import os
import socket
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.core import archive, environment, files, limits, machine, process
from pipeline.core.archive import Member
from pipeline.core.context import Context
from pipeline.core.errors import MachineError
from pipeline.core.process import LineHandler, Outcome
from pipeline.sandbox.engine import ENGINE_ERRORS, LABEL, Engine, dockerfile
from pipeline.sandbox.protocol import CACHE, EXTRA, OUTPUT, TEMP, WORK, GoMounts, Job, UnavailableError

_VENDOR = "/sandbox/vendor"
_ABANDONED_AFTER = 24 * 3600


class Docker:
    name = "docker"
    isolation = "no network; read-only root; no capabilities; not root"

    def __init__(self, context: Context) -> None:
        self._cache = context.cache
        self._engine = Engine(context)
        self._api = self._engine.api
        info = self._engine.info
        if info["OSType"] != "linux":
            raise UnavailableError("the Docker engine does not run Linux containers", hint="switch it to Linux")
        self.host = f"linux-{machine.go_architecture(info['Architecture'])}"
        self._memory_limit = _memory_limit(environment.setting(context.environ, "SCHEDFORGE_DOCKER_MEMORY") or "")
        self.resources = machine.Resources(info["NCPU"], self._memory_limit or info["MemTotal"])

    def run(self, job: Job, on_line: LineHandler | None = None) -> Outcome:
        with self._engine.talking(), self._container(job) as container:
            for place, folder in job.inputs().items():
                is_module = bool(job.go) and place == WORK
                with self._engine.packed(_members(folder, link_vendor=is_module)) as tar:
                    self._api.put_archive(container, place, tar)
            outcome = self._follow(container, job.timeout, on_line)
            if outcome.status and self._api.inspect_container(container)["State"]["OOMKilled"]:
                raise MachineError(
                    "the container ran out of memory and was killed",
                    hint="give the Docker engine, or SCHEDFORGE_DOCKER_MEMORY, 4 GiB or more",
                )
            if job.output and not outcome.status:
                self._collect(container, job.output)
            return outcome

    def _image(self, job: Job) -> str:
        builder = self._builder_image(job.go)
        if not job.go:
            return builder
        tag = f"schedforge-vendor:{job.go.key}-{job.go.vendor_key}"
        if not self._engine.has_image(tag):
            context = {f"vendor/{name}": member for name, member in _members(job.work / "vendor").items()}
            recipe = f"FROM {builder}\nCOPY vendor/ {_VENDOR}/\n"
            self._engine.make_image(tag, context | {"Dockerfile": Member(recipe.encode())})
        return tag

    def _builder_image(self, go: GoMounts | None) -> str:
        """The toolchain on `scratch`; or for a job that needs no Go, only the empty folders."""
        tag = f"schedforge-builder:{go.key if go else 'empty'}"
        if not self._engine.has_image(tag):
            context = {"Dockerfile": Member(dockerfile("builder.Dockerfile"))}
            context |= {f"empty/{Path(place).name}/.keep": Member() for place in (CACHE, OUTPUT, TEMP)}
            if go:
                context |= {f"go/{name}": _member(go.root / name) for name in go.files}
            else:
                context["go/.keep"] = Member()
            self._engine.make_image(tag, context)
        return tag

    @contextlib.contextmanager
    def _container(self, job: Job) -> Iterator[str]:
        self._remove_abandoned()
        image = self._image(job)
        mounts: dict[str, dict[str, Any]] = {
            place: {"Type": "volume", "Target": place} for place in (WORK, EXTRA, CACHE, OUTPUT, TEMP)
        }
        if job.go and job.go.keeps_cache:
            volume = self._api.create_volume(f"schedforge-cache-{job.go.key}", labels={LABEL: "cache"})
            mounts[CACHE]["Source"] = volume["Name"]
        confinement = self._api.create_host_config(
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mounts=list(mounts.values()),
            log_config={"type": "none"},
            mem_limit=self._memory_limit,
            memswap_limit=self._memory_limit,
        )
        # Named by us, so that it can be removed even if Ctrl-C comes before the engine has answered.
        name = f"schedforge-{os.urandom(8).hex()}"
        try:
            self._api.create_container(
                image,
                list(job.argv),
                name=name,
                hostname="sandbox",
                environment=dict(job.env),
                host_config=confinement,
                labels={LABEL: f"{socket.gethostname()} {os.getpid()}"},
                use_config_proxy=False,
            )
            yield name
        finally:
            self._remove(name)

    def _follow(self, container: str, timeout: float | None, on_line: LineHandler | None) -> Outcome:
        stdout, stderr = bytearray(), bytearray()
        reported = 0
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            with contextlib.suppress(*ENGINE_ERRORS):
                self._api.kill(container)

        stream = self._api.attach(container, stream=True, demux=True)
        self._api.start(container)
        with process.deadline(timeout, expire):
            for out, err in stream:
                stdout += out or b""
                stderr += err or b""
                while on_line and b"\n" in stderr[reported:]:
                    end = stderr.index(b"\n", reported)
                    on_line(stderr[reported:end].decode(errors="replace"))
                    reported = end + 1
            status = self._api.wait(container)["StatusCode"]
        return Outcome(status, stdout.decode(errors="replace"), stderr.decode(errors="replace"), expired.is_set())

    def _collect(self, container: str, output: Path) -> None:
        """We write the files ourselves, so they are the user's, whoever the engine runs as."""
        with self._cache.scratch() as scratch, tempfile.TemporaryFile(dir=scratch) as tar:
            tar.writelines(self._api.get_archive(container, OUTPUT, chunk_size=limits.MIB)[0])
            tar.seek(0)
            with archive.open_tar(tar, "the container's output") as entries:
                for name, content in entries:
                    if Path(name).name != ".keep":
                        archive.unpack_entry(content, output / name.partition("/")[2])

    def _remove(self, container: str) -> None:
        with contextlib.suppress(*ENGINE_ERRORS):
            self._api.remove_container(container, v=True, force=True)

    def _remove_abandoned(self) -> None:
        """A run that was killed outright could not remove its container."""
        for container in self._api.containers(all=True, filters={"label": LABEL}):
            host, _, pid = container["Labels"][LABEL].partition(" ")
            orphaned = host == socket.gethostname() and pid.isdecimal() and not _is_alive(int(pid))
            if pid and (orphaned or time.time() - container["Created"] > _ABANDONED_AFTER):
                self._remove(container["Id"])


def _member(path: Path) -> Member:
    return Member(path, executable=bool(path.stat().st_mode & stat.S_IXUSR))


def _members(folder: Path, *, link_vendor: bool = False) -> dict[str, Member]:
    """With `link_vendor`, vendor/ becomes a link to the copy that the image holds."""
    skipped = ["vendor"] if link_vendor else []
    members = {name: _member(folder / name) for name, _ in files.walk(folder, skipped)}
    if link_vendor:
        members["vendor"] = Member(link=_VENDOR)
    return members


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _memory_limit(setting: str) -> int | None:
    units = {"m": limits.MIB, "g": limits.GIB}
    number, unit = setting[:-1], setting[-1:].lower()
    if number.isdecimal() and unit in units:
        return int(number) * units[unit]
    if setting:
        raise MachineError(f"SCHEDFORGE_DOCKER_MEMORY is {setting!r}", hint="write it as 4g or 3500m")
    return None
