"""Whether vulnerable code is called, according to govulncheck on the vendored source: the binary is stripped."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from pipeline.artifacts.exposure import Level
from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.errors import MachineError, VerificationError
from pipeline.go.command import json_stream
from pipeline.go.compiler import Compiler
from pipeline.project import freshness, layout, recipe
from pipeline.project.lock import Lock
from pipeline.project.tree import Tree
from pipeline.sandbox.protocol import EXTRA
from pipeline.stages import build, vendor
from pipeline.stages import lock as lock_stage

_MODULE = "golang.org/x/vuln"
_VERSION = "v1.10.0"
_H1 = "h1:W/Im35AGknunDiqBysVe9VoMfaeTJE7lptrD+1s//aE="
_LEVELS: tuple[Level, ...] = ("required only", "linked", "called")
_LONGEST_PATH = 5


class Reach(NamedTuple):
    level: Level
    calls: list[str]


def analyse(
    tree: Tree, advisories: Mapping[str, bytes], platforms: Sequence[str], context: Context, options: build.Options
) -> dict[tuple[str, str], Reach]:
    """By advisory and module, the furthest reach on any platform. It runs in the sandbox, with the build's tags."""
    compiler = build.open_compiler(tree, context, options)
    packages = [program.package for program in tree.lock.program.values()]
    messages: list[dict[str, Any]] = []
    with context.cache.scratch() as extra:
        _provide_govulncheck(extra / "govulncheck", tree.lock, compiler, context)
        (extra / "db").mkdir()
        for name, data in advisories.items():
            (extra / "db" / f"{name}.json").write_bytes(data)
        argv = [
            f"{EXTRA}/govulncheck",
            "-format=json",
            f"-tags={','.join(tree.lock.flags.tags)}",
            "-db",
            f"file://{EXTRA}/db",
        ]
        # It holds every package's syntax at once, which is far more than a compiler's share of memory.
        env = {"GOGC": "200", "GOMEMLIMIT": str(compiler.sandbox.resources.memory * 3 // 4)}
        for platform in platforms:
            context.events.step(f"following calls for {platform} with govulncheck")
            outcome = compiler.run([*argv, *packages], platform, env=env, extra=extra)
            if outcome.status:
                raise MachineError(f"govulncheck failed: {outcome.stderr.strip()[-300:] or 'it was killed'}")
            messages += (message["finding"] for message in json_stream(outcome.stdout) if "finding" in message)
    return furthest(messages)


def furthest(findings: Iterable[Mapping[str, Any]]) -> dict[tuple[str, str], Reach]:
    """A finding's first frame is the vulnerable end: a function, or else a package, or else a module."""
    reaches: dict[tuple[str, str], Reach] = {}
    for finding in sorted(findings, key=lambda finding: (-len(finding["trace"]), str(finding["trace"])), reverse=True):
        frame = finding["trace"][0]
        level = _LEVELS[2 if frame.get("function") else 1 if frame.get("package") else 0]
        key = (finding["osv"], frame["module"])
        if key not in reaches or _LEVELS.index(level) > _LEVELS.index(reaches[key].level):
            reaches[key] = Reach(level, _call_path(finding["trace"]) if level == "called" else [])
    return reaches


def _call_path(trace: Sequence[Mapping[str, str]]) -> list[str]:
    calls = [
        ".".join(
            filter(
                None, (frame["package"].rpartition("/")[2], frame.get("receiver", "").lstrip("*"), frame["function"])
            )
        )
        for frame in reversed(trace)
    ]
    return calls if len(calls) <= _LONGEST_PATH else [calls[0], "…", *calls[2 - _LONGEST_PATH :]]


def _provide_govulncheck(target: Path, lock: Lock, compiler: Compiler, context: Context) -> None:
    """It is a project like any other, kept in the cache and built with the scanned project's toolchain."""
    root = context.cache.area(f"tools/govulncheck-{_VERSION}-{compiler.toolchain.pin.key}")
    program = {"name": "govulncheck", "package": f"{_MODULE}/cmd/govulncheck"}
    digests = {host: entry.h1 for host, entry in lock.go.toolchain.items()}
    text = tomli_w.dumps(
        {"go": lock.go.version, "toolchain": digests, "require": {_MODULE: _VERSION}, "program": [program]}
    )
    with files.locked(root):
        files.write_together({root / recipe.FILE_NAME: text.encode()})
        project = layout.Project.read(root)
        if lock_stage.check(project):
            lock_stage.lock(project, context)
        locked = freshness.require_fresh(project)
        if locked.lock.module[_MODULE].h1 != _H1:
            raise VerificationError(f"the proxy's {_MODULE} {_VERSION} is not the pinned one")
        platform, options = compiler.sandbox.host.replace("-", "/"), build.Options(compiler.sandbox.name)
        built = build.build(vendor.prepare(locked, context, repair=True), project.dist, [platform], context, options)
        shutil.copy(built.folder / built.names[0], target)
