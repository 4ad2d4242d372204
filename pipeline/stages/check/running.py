"""Starting a binary in a sandbox, and judging what it does."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.process import Outcome
from pipeline.core.report import Verdict
from pipeline.core.text import last_words
from pipeline.kubernetes import config
from pipeline.sandbox import choice
from pipeline.sandbox.protocol import EXTRA, OUTPUT, TEMP, Job, Sandbox

_QEMU_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64"}
_NOWHERE = "127.0.0.1:1"  # the API server of a scheduler that only loads its configuration
_LOAD_SECONDS = 20
_EMULATION_SLOWDOWN = 10


class Runner(NamedTuple):
    sandbox: Sandbox
    emulator: str | None
    binary: Path

    def run(self, folder: Path, *arguments: str) -> Outcome:
        """In `folder`, with `folder/out` to write to."""
        argv = [f"{EXTRA}/{self.binary.name}", *arguments]
        timeout = _LOAD_SECONDS
        if self.emulator:
            argv.insert(0, self.emulator)
            timeout *= _EMULATION_SLOWDOWN
        (folder / "out").mkdir(exist_ok=True)
        env = {"HOME": TEMP, "TMPDIR": TEMP}
        job = Job(argv, env, work=folder, output=folder / "out", extra=self.binary.parent, timeout=timeout)
        return self.sandbox.run(job)


def find_runner(binary: Path, platform: str, preferred: str, context: Context) -> Runner | None:
    """None if this machine has no way to run a binary of this platform."""
    host = platform.replace("/", "-")
    if host == machine.host():
        sandboxes = choice.working(preferred, context)
    elif emulator := _emulator(platform, context):
        # Only the host sandbox can see the emulator and its libraries.
        return Runner(choice.open_sandbox("host", context), emulator, binary)
    elif preferred == "docker" or not machine.host().startswith("linux-"):
        sandboxes = choice.working("auto", context, ["docker"])
    else:
        return None
    return next((Runner(sandbox, None, binary) for sandbox in sandboxes if sandbox.host == host), None)


def _emulator(platform: str, context: Context) -> str | None:
    architecture = platform.partition("/")[2]
    name = f"qemu-{_QEMU_ARCHITECTURES.get(architecture, architecture)}"
    path = context.environ.get("PATH", "")
    return shutil.which(name, path=path) or shutil.which(f"{name}-static", path=path)


def prints_version(runner: Runner, name: str, version: str, context: Context) -> Verdict:
    with context.cache.scratch() as folder:
        outcome = runner.run(folder, "--version")
    printed = outcome.stdout.strip()
    if printed != f"Kubernetes {version}":
        message = f"{name} prints {printed!r}, not Kubernetes {version}"
        return Verdict("version", "failed", message, last_words(outcome.stderr))
    under = f" under {Path(runner.emulator).name}" if runner.emulator else ""
    return Verdict("version", "ok", f"{name} prints {printed}{under}")


def loads_config(runner: Runner, name: str, label: str, text: str, context: Context) -> Verdict:
    """This parses the version stamp and runs each plugin's constructor, neither of which `--version` does."""
    with context.cache.scratch() as folder:
        (folder / "config.yaml").write_text(config.with_our_kubeconfig(text, label))
        (folder / config.KUBECONFIG).write_text(config.kubeconfig(f"https://{_NOWHERE}"))
        arguments = ("--config=config.yaml", "--secure-port=0", "--write-config-to", f"{OUTPUT}/written.yaml")
        outcome = runner.run(folder, *arguments)
        if not outcome.status and (folder / "out/written.yaml").exists():
            return Verdict("config", "ok", f"{name} loads {label}")
    last_line = outcome.stderr.strip().rpartition("\n")[2] or f"exit status {outcome.status}"
    if _NOWHERE in last_line or (outcome.timed_out and _NOWHERE in outcome.stderr):
        return Verdict("config", "not checked", f"{label}: a plugin's constructor needs an API server; use --cluster")
    cause = "it did not finish in time" if outcome.timed_out else _klog_error(last_line)
    detail = "" if "err=" in last_line else last_words(outcome.stderr)
    return Verdict("config", "failed", f"{name} does not load {label}: {cause}", detail)


def _klog_error(line: str) -> str:
    """The reason in klog's `"command failed" err="…"`, or else the line."""
    logged = re.search(r'"command failed" err="?(.*?)"?$', line)
    return logged[1].replace('\\"', '"') if logged else line


def answers_help(runner: Runner, name: str, context: Context) -> Verdict:
    with context.cache.scratch() as folder:
        outcome = runner.run(folder, "--help")
    # Go's flag package once ended --help with 2, which is also the status of a panic.
    panicked = "goroutine " in outcome.stderr
    if outcome.status == 0 or (outcome.status == 2 and not panicked):
        return Verdict("run", "ok", f"{name} starts and answers --help")
    return Verdict("run", "failed", f"{name} --help ended with status {outcome.status}", last_words(outcome.stderr))
