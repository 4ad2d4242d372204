"""The bubblewrap sandbox: an empty root with the job's folders mounted in it."""

import shutil
from pathlib import Path

from pipeline.core import machine, process
from pipeline.core.context import Context
from pipeline.core.process import LineHandler, Outcome
from pipeline.sandbox.local import writable_folders
from pipeline.sandbox.protocol import TEMP, WORK, Job, UnavailableError

_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "sandbox")
_HOSTS = "127.0.0.1 localhost sandbox\n::1 localhost\n"
_DEVICES = ("--proc", "/proc", "--dev", "/dev")


class Bwrap:
    name = "bwrap"
    isolation = "no network; sees only the toolchain, the module and its caches"

    def __init__(self, context: Context) -> None:
        self._cache = context.cache
        self.host = machine.host()
        self.resources = machine.resources()
        program = shutil.which("bwrap", path=context.environ.get("PATH", ""))
        if not program:
            raise UnavailableError("bubblewrap is not installed", hint="install the package `bubblewrap` (Linux only)")
        self._program = program
        probe = [program, *_ISOLATION, "--ro-bind", "/", "/", *_DEVICES, program, "--version"]
        outcome = process.run(probe, env={}, cwd=Path("/"), timeout=20)
        if outcome.status:
            raise UnavailableError(
                f"bubblewrap cannot start: {outcome.stderr.strip()}",
                hint="on Ubuntu 24.04, give bwrap an AppArmor profile with `userns`; in CI, "
                "set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0",
            )

    def run(self, job: Job, on_line: LineHandler | None = None) -> Outcome:
        readable = job.inputs() | job.toolchain()
        with writable_folders(job, self._cache) as writable:
            argv = [self._program, *_ISOLATION, *_DEVICES]
            for option, folders in (("--ro-bind", readable), ("--bind", writable)):
                for place, folder in folders.items():
                    argv += [option, str(folder), place]
            # Go has no other way to learn what `localhost` is. Docker gives a container the same.
            hosts = writable[TEMP].with_name("hosts")
            hosts.write_text(_HOSTS)
            argv += ["--ro-bind", str(hosts), "/etc/hosts"]
            argv += ["--remount-ro", "/", "--chdir", WORK, "--", *job.argv]
            return process.run(argv, env=job.env, cwd=Path("/"), timeout=job.timeout, on_line=on_line)
