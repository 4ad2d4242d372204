"""The sandbox for a machine with nothing installed: a clean environment, and no network where the kernel allows."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from pipeline.core import machine, process
from pipeline.core.context import Context
from pipeline.core.process import LineHandler, Outcome
from pipeline.sandbox.local import writable_folders
from pipeline.sandbox.protocol import Job

# A new network namespace has its loopback down. Go tests expect it up, as it is in the other sandboxes.
# Python adds LC_CTYPE to an empty environment; the job did not ask for it.
_RAISE_LOOPBACK = """
import _socket, fcntl, os, sys
fcntl.ioctl(_socket.socket(), 0x8914, b"lo".ljust(16, b"\\0") + (1).to_bytes(2, sys.byteorder) + bytes(22))
os.environ.pop("LC_CTYPE", None)
os.execv(sys.argv[1], sys.argv[1:])
"""


class Host:
    name = "host"

    def __init__(self, context: Context) -> None:
        self._cache = context.cache
        self.host = machine.host()
        self.resources = machine.resources()
        self._prefix = _network_cutter(context.environ)
        network = "no network" if self._prefix else "the network is NOT cut"
        self.isolation = f"clean environment; {network}; this machine's files are visible"

    def run(self, job: Job, on_line: LineHandler | None = None) -> Outcome:
        with writable_folders(job, self._cache) as writable:
            folders = job.inputs() | writable | job.toolchain()
            argv = [*self._prefix, *(_locate(word, folders) for word in job.argv)]
            env = {key: _locate(value, folders) for key, value in job.env.items()}
            return process.run(argv, env=env, cwd=job.work, timeout=job.timeout, on_line=on_line)


def _locate(word: str, folders: Mapping[str, Path]) -> str:
    for place, folder in folders.items():
        for inside, outside in ((place, str(folder)), (f"file://{place}", folder.as_uri())):
            if word == inside or word.startswith(f"{inside}/"):
                return outside + word.removeprefix(inside)
    return word


def _network_cutter(environ: Mapping[str, str]) -> list[str]:
    if unshare := shutil.which("unshare", path=environ.get("PATH", "")):
        # Root can do without a user namespace, and inside one would lose the right to read other users' files.
        for namespaces in (["--net"], ["--map-root-user", "--net"]):
            prefix = [unshare, *namespaces, sys.executable, "-ISc", _RAISE_LOOPBACK]
            if not process.run([*prefix, unshare, "--version"], env={}, cwd=Path("/"), timeout=20).status:
                return prefix
    return []
