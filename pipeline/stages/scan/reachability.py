"""Whether vulnerable code is called, according to govulncheck on the vendored source: the binary is stripped."""

import itertools
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import tomli_w

from pipeline.building import compiling, plan, vendoring
from pipeline.building.plan import Planner
from pipeline.core import files
from pipeline.core.context import Context
from pipeline.core.errors import MachineError, VerificationError
from pipeline.go.command import json_stream
from pipeline.go.compiler import Compiler
from pipeline.project import freshness, recipe
from pipeline.project.freshness import Locked, StaleLockError
from pipeline.project.layout import Project
from pipeline.project.lock import DamagedLockError, Lock
from pipeline.project.tree import Tree
from pipeline.sandbox.protocol import EXTRA
from pipeline.vulnerabilities.matching import Subject
from pipeline.vulnerabilities.vulnerability import Level, Vulnerability

_MODULE = "golang.org/x/vuln"
_VERSION = "v1.10.0"
_H1 = "h1:W/Im35AGknunDiqBysVe9VoMfaeTJE7lptrD+1s//aE="
_LEVELS: tuple[Level, ...] = ("required only", "linked", "called")  # from the nearest to the furthest reach
_LONGEST_PATH = 5


class Reach(NamedTuple):
    level: Level
    calls: list[str]


def follow_calls(
    tree: Tree,
    advisories: Mapping[str, bytes],
    platforms: Sequence[str],
    context: Context,
    options: compiling.Options,
    planner: Planner,
) -> dict[tuple[str, str], Reach]:
    """By advisory and module, the furthest reach on any platform. It runs in the sandbox, with the build's tags."""
    lock = tree.lock
    compiler = compiling.open_compiler(tree, context, options)
    commands: dict[str, list[str]] = {}  # one for each set of tags
    for name, program in lock.program.items():
        tags = f"-tags={','.join(lock.flags_of(name).tags)}"
        argv = commands.setdefault(tags, [f"{EXTRA}/govulncheck", "-format=json", tags, "-db", f"file://{EXTRA}/db"])
        argv.append(program.package)
    # It holds every package's syntax at once, which is far more than a compiler's share of memory.
    env = {"GOGC": "200", "GOMEMLIMIT": str(compiler.sandbox.resources.memory * 3 // 4)}
    findings: list[dict[str, Any]] = []
    with context.cache.scratch() as extra:
        _provide_govulncheck(extra / "govulncheck", lock, compiler, context, planner)
        (extra / "db").mkdir()
        for name, data in advisories.items():
            (extra / "db" / f"{name}.json").write_bytes(data)
        for platform, argv in itertools.product(platforms, commands.values()):
            context.events.step(f"following calls for {platform} with govulncheck")
            outcome = compiler.run(argv, platform, env=env, extra=extra)
            if outcome.status:
                raise MachineError(f"govulncheck failed: {outcome.stderr.strip()[-300:] or 'it was killed'}")
            findings += (message["finding"] for message in json_stream(outcome.stdout) if "finding" in message)
    return furthest(findings)


def applied(
    reaches: Mapping[tuple[str, str], Reach], found: Iterable[tuple[Subject, Vulnerability]]
) -> Iterator[Vulnerability]:
    """Each vulnerability, with how far govulncheck saw it reach where that can be believed."""
    for subject, vulnerability in found:
        reach = reaches.get((vulnerability.id, vulnerability.module))
        # govulncheck knows vulnerable code by its import path. Under another module's name it sees none of it.
        is_seen = subject.locked_as == vulnerability.module and not subject.is_guess
        if reach and vulnerability.may_be_called and (is_seen or reach.level == "called"):
            yield msgspec.structs.replace(
                vulnerability, reachability_checked=True, level=reach.level, calls=reach.calls
            )
        else:
            yield vulnerability


def furthest(findings: Iterable[Mapping[str, Any]]) -> dict[tuple[str, str], Reach]:
    """Of findings that reach equally far, the one with the shortest call path."""
    # The second key only makes the choice the same in every run.
    longest_first = sorted(findings, key=lambda finding: (-len(finding["trace"]), str(finding["trace"])))
    reaches: dict[tuple[str, str], Reach] = {}
    for finding in reversed(longest_first):
        key = (finding["osv"], finding["trace"][0]["module"])
        reach = _reach(finding["trace"])
        if key not in reaches or _LEVELS.index(reach.level) > _LEVELS.index(reaches[key].level):
            reaches[key] = reach
    return reaches


def _reach(trace: Sequence[Mapping[str, str]]) -> Reach:
    """A trace's first frame is the vulnerable end: a function, or else a package, or else a module."""
    if trace[0].get("function"):
        return Reach("called", _call_path(trace))
    if trace[0].get("package"):
        return Reach("linked", [])
    return Reach("required only", [])


def _call_path(trace: Sequence[Mapping[str, str]]) -> list[str]:
    calls = [_function_name(frame) for frame in reversed(trace)]
    if len(calls) > _LONGEST_PATH:
        calls[1 : 2 - _LONGEST_PATH] = ["…"]
    return calls


def _function_name(frame: Mapping[str, str]) -> str:
    package = frame["package"].rpartition("/")[2]
    receiver = frame.get("receiver", "").lstrip("*")
    return ".".join(filter(None, (package, receiver, frame["function"])))


def _provide_govulncheck(target: Path, lock: Lock, compiler: Compiler, context: Context, planner: Planner) -> None:
    """It is a project like any other, kept in the cache and built with the scanned project's toolchain."""
    root = context.cache.area(f"tools/govulncheck-{_VERSION}-{compiler.toolchain.pin.key}")
    settings = {
        "go": lock.go.version,
        "toolchain": {host: entry.h1 for host, entry in lock.go.toolchain.items()},
        "require": {_MODULE: _VERSION},
        "program": [{"name": "govulncheck", "package": f"{_MODULE}/cmd/govulncheck"}],
    }
    with files.locked(root):
        files.write_together({root / recipe.FILE_NAME: tomli_w.dumps(settings).encode()})
        locked = _lock_if_stale(Project.read(root), context, planner)
        if locked.lock.module[_MODULE].h1 != _H1:
            raise VerificationError(f"the proxy's {_MODULE} {_VERSION} is not the pinned one", hint="try another proxy")
        tree = vendoring.prepare(locked, context, repair=True, pinned=compiler.toolchain)
        platform = compiler.sandbox.host.replace("-", "/")
        options = compiling.Options(compiler.sandbox.name, toolchain=compiler.toolchain)
        built = compiling.build(tree, locked.project.dist, [platform], context, options)
        shutil.copy(built.folder / built.names[0], target)


def _lock_if_stale(project: Project, context: Context, planner: Planner) -> Locked:
    try:
        return freshness.require_fresh(project)
    except (StaleLockError, DamagedLockError):
        with planner(project, context) as planned:
            plan.commit(project, planned)
        return freshness.require_fresh(project)
