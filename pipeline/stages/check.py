"""`check`: running what was built."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts import dist
from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.process import Outcome
from pipeline.core.report import Verdict
from pipeline.core.text import decode, last_words, read_bytes
from pipeline.kubernetes import config
from pipeline.project.layout import Project
from pipeline.project.tree import Tree
from pipeline.sandbox import choice
from pipeline.sandbox.protocol import EXTRA, OUTPUT, TEMP, Job, Sandbox
from pipeline.stages import build, inspection
from pipeline.stages.build import Built

_QEMU = {"amd64": "x86_64", "arm64": "aarch64"}
_NOWHERE = "127.0.0.1:1"  # the API server of a scheduler that only loads its configuration
_LOAD_SECONDS = 20
_EMULATION_SLOWDOWN = 10


class _Runner(NamedTuple):
    sandbox: Sandbox
    emulator: str | None
    binary: Path

    def run(self, folder: Path, *arguments: str) -> Outcome:
        """In `folder`, with `folder/out` to write to."""
        (folder / "out").mkdir(exist_ok=True)
        argv = [*([self.emulator] if self.emulator else []), f"{EXTRA}/{self.binary.name}", *arguments]
        timeout = _LOAD_SECONDS * (_EMULATION_SLOWDOWN if self.emulator else 1)
        job = Job(argv, {"HOME": TEMP, "TMPDIR": TEMP}, folder, folder / "out", self.binary.parent, timeout=timeout)
        return self.sandbox.run(job)


def read_configs(project: Project) -> dict[str, str]:
    return {name: decode(read_bytes(project.file(name)), name) for name in project.recipe.configs}


def check(
    project: Project, tree: Tree, built: Built, context: Context, options: build.Options, *, cluster: bool = False
) -> Iterator[Verdict]:
    configs = read_configs(project)
    for name in built.names:
        platform, program = dist.split_name(name)
        yield (verdict := inspection.against_lock(built.folder / name, name, tree))
        if verdict.failed:
            continue
        if not (runner := _runner(built.folder / name, platform, options.sandbox, context)):
            yield Verdict("run", "not checked", f"{name} was not run: that needs qemu-user, or Docker on {platform}")
        elif tree.lock.program[program].kind == "scheduler":
            yield from _run_scheduler(runner, name, tree.lock.version_of(program), configs, context)
        else:
            yield _run_other(runner, name, context)
    enabled = {plugin for name, text in configs.items() for plugin in config.enabled_plugins(text, name)}
    for plugin in project.recipe.plugin if configs else ():
        if plugin.name not in enabled:
            yield Verdict("config", "not checked", f"no file in `configs` enables the plugin {plugin.name}")
    if project.recipe.tests:
        yield _go_tests(project.recipe.tests, tree, context, options)
    if cluster:
        from pipeline.stages.cluster import check_on_cluster

        yield from check_on_cluster(project, tree.lock, built, configs, context)


def _runner(binary: Path, platform: str, preferred: str, context: Context) -> _Runner | None:
    host = platform.replace("/", "-")
    architecture = platform.partition("/")[2]
    if host != machine.host():
        for flavour in ("", "-static"):
            qemu = f"qemu-{_QEMU.get(architecture, architecture)}{flavour}"
            if emulator := shutil.which(qemu, path=context.environ.get("PATH", "")):
                # Only the host sandbox can see the emulator and its libraries.
                return _Runner(choice.open_sandbox("host", context), emulator, binary)
    if host == machine.host():
        candidates = choice.working(preferred, context)
    else:
        may_use_docker = preferred == "docker" or not machine.host().startswith("linux-")
        candidates = choice.working("auto", context, ["docker"] if may_use_docker else [])
    return next((_Runner(sandbox, None, binary) for sandbox in candidates if sandbox.host == host), None)


def _run_scheduler(
    runner: _Runner, name: str, version: str, configs: dict[str, str], context: Context
) -> Iterator[Verdict]:
    under = f" under {Path(runner.emulator).name}" if runner.emulator else ""
    with context.cache.scratch() as folder:
        outcome = runner.run(folder, "--version")
    printed = outcome.stdout.strip()
    if printed == f"Kubernetes {version}":
        yield Verdict("version", "ok", f"{name} prints {printed}{under}")
    else:
        yield Verdict(
            "version", "failed", f"{name} prints {printed!r}, not Kubernetes {version}", last_words(outcome.stderr)
        )
    for label, text in {"the default configuration": config.DEFAULT, **configs}.items():
        yield _load(runner, name, label, text, context)


def _load(runner: _Runner, name: str, label: str, text: str, context: Context) -> Verdict:
    """This parses the version stamp and runs each plugin's constructor, neither of which `--version` does."""
    with context.cache.scratch() as folder:
        (folder / "config.yaml").write_text(config.with_our_kubeconfig(text, label))
        (folder / config.KUBECONFIG).write_text(config.kubeconfig(f"https://{_NOWHERE}"))
        arguments = ("--config=config.yaml", "--secure-port=0", "--write-config-to", f"{OUTPUT}/written.yaml")
        outcome = runner.run(folder, *arguments)
        if not outcome.status and (folder / "out/written.yaml").exists():
            return Verdict("config", "ok", f"{name} loads {label}")
    last = (outcome.stderr.strip().splitlines() or [f"exit status {outcome.status}"])[-1]
    if _NOWHERE in last or (outcome.timed_out and _NOWHERE in outcome.stderr):
        return Verdict("config", "not checked", f"{label}: a plugin's constructor needs an API server; use --cluster")
    cause = "it did not finish in time" if outcome.timed_out else _klog_error(last)
    return Verdict(
        "config",
        "failed",
        f"{name} does not load {label}: {cause}",
        "" if "err=" in last else last_words(outcome.stderr),
    )


def _klog_error(line: str) -> str:
    """The reason in klog's `"command failed" err="…"`, or else the line."""
    logged = re.search(r'"command failed" err="?(.*?)"?$', line)
    return logged[1].replace('\\"', '"') if logged else line


def _run_other(runner: _Runner, name: str, context: Context) -> Verdict:
    with context.cache.scratch() as folder:
        outcome = runner.run(folder, "--help")
    # Go's flag package once ended --help with 2, which is also the status of a panic.
    if outcome.status == 0 or (outcome.status == 2 and "goroutine " not in outcome.stderr):
        return Verdict("run", "ok", f"{name} starts and answers --help")
    return Verdict("run", "failed", f"{name} --help ended with status {outcome.status}", last_words(outcome.stderr))


def _go_tests(patterns: Sequence[str], tree: Tree, context: Context, options: build.Options) -> Verdict:
    outcome = build.open_compiler(tree, context, options).test(patterns)
    command = f"go test {' '.join(patterns)}"
    if outcome.status:
        return Verdict("tests", "failed", command, (outcome.stdout + outcome.stderr).strip())
    if not re.search(r"(?m)^ok\s(?!.*no tests to run)", outcome.stdout):
        return Verdict("tests", "not checked", f"{command} found no test")
    return Verdict("tests", "ok", command)
