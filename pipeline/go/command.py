"""The one object that runs `go` outside a sandbox: to choose, download and vendor modules. It never compiles."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.core import process
from pipeline.core.context import Context
from pipeline.core.errors import InputError, MachineError, PipelineError, VerificationError
from pipeline.core.text import redact
from pipeline.go.settings import network_settings

ISOLATED = {"GOTOOLCHAIN": "local", "GOENV": "off", "GOWORK": "off", "CGO_ENABLED": "0"}
"""No other compiler, no user's settings, no go.work from a parent folder, no C."""

# The first pattern that matches Go's message decides.
_FAILURES: tuple[tuple[str, type[PipelineError], str, str], ...] = (
    (
        r"(?P<what>[^\s:]+): (?:verifying \S+ )?checksum mismatch",
        VerificationError,
        "{what} is not what go.sum or the checksum database recorded",
        "a moved tag, a bad proxy or an edited go.sum does this; find out which before you go on",
    ),
    (
        r"(?P<what>\S+ requires go >= \S+)",
        InputError,
        "{what}, which is newer than the pinned Go",
        "raise `go` in the recipe, or take an older version of that module",
    ),
    (r"no space left on device", MachineError, "the disk is full", "free some space and run it again"),
    (
        r"permission denied|read-only file system",
        MachineError,
        "go cannot write where it must",
        "check that GOMODCACHE and the project are writable",
    ),
    (
        r"dial tcp|tls:|x509:|proxyconnect|timeout|connection re|: (?:401|403|429|5\d\d) |unexpected EOF",
        MachineError,
        "go could not get what it needs from the network",
        "run `schedforge doctor` to test the network settings; a 403 can also mean that a version is not served",
    ),
    (
        r"(?:does not contain|cannot find module providing|no required module provides) package (?P<what>[^\s:;]+)",
        InputError,
        "no module provides the package {what}",
        "check its spelling; a package of another Kubernetes minor may have moved",
    ),
    (
        r"(?P<what>[^\s:]+@[^\s:]+): (?:invalid version|reading \S+ (?:404|410|no such)|.*unknown revision)",
        InputError,
        "{what} does not exist, or the module proxy does not serve it",
        "check the version; `schedforge resolve MODULE@latest` shows the newest",
    ),
    (
        r"disabled by GOPROXY=off|GOPROXY list",
        MachineError,
        "go has no module proxy to ask",
        "set GOPROXY, and do not pass --offline",
    ),
)


class Download(NamedTuple):
    folder: Path
    go_mod: Path
    h1: str
    time: str
    commit: str


class Go:
    def __init__(self, root: Path, context: Context) -> None:
        self.root = root
        self._events = context.events
        # git, ssh and HTTPS_PROXY need the user's environment; of Go's own settings only the network ones pass.
        inherited = {key: value for key, value in context.environ.items() if not re.match("C?GO(?!OGLE)", key)}
        self._environ = inherited | network_settings(context.environ) | ISOLATED | {"GOROOT": str(root)}
        self._environ |= {"GOFLAGS": "-buildvcs=false", "GOCACHE": str(context.cache.area("go-index"))}

    def run(self, folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        has_announced = False

        def announce(line: str) -> None:
            nonlocal has_announced
            if line.startswith("go: downloading") and not has_announced:
                has_announced = True
                self._events.step("downloading modules")

        argv = [str(self.root / "bin/go"), *arguments]
        environ = self._environ | {"PWD": str(folder)} | dict(env or {})
        outcome = process.run(argv, env=environ, cwd=folder, on_line=announce)
        if outcome.status:
            # `go mod download -json` reports on stdout.
            reported = re.findall(r'"Error": (".*")', outcome.stdout)
            raise _explain(arguments, outcome.stderr + "\n".join(map(json.loads, reported)))
        return outcome.stdout

    def json(self, folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
        return list(json_stream(self.run(folder, *arguments, env=env)))

    def download(self, folder: Path, module: str, version: str, env: Mapping[str, str] | None = None) -> Download:
        """Go checks it against the go.sum in `folder`, if any, and the checksum database where that is configured."""
        (found,) = self.json(folder, "mod", "download", "-json", f"{module}@{version}", env=env)
        info = json.loads(Path(found["Info"]).read_bytes())
        commit = (found.get("Origin") or info.get("Origin") or {}).get("Hash", "")
        return Download(Path(found["Dir"]), Path(found["GoMod"]), found["Sum"], info.get("Time", ""), commit)

    def requirers(self, folder: Path, *flags: str) -> dict[str, list[tuple[str, str]]]:
        """For each module, the dependencies that require it and the version that each asks for."""
        found: dict[str, list[tuple[str, str]]] = {}
        for line in self.run(folder, "mod", "graph", *flags).splitlines():
            requirer, required = line.split()
            path, _, version = required.partition("@")
            if "@" in requirer:
                found.setdefault(path, []).append((requirer, version))
        return found


def json_stream(text: str) -> Iterator[dict[str, Any]]:
    """Go's tools print JSON objects one after another."""
    decoder, opening = json.JSONDecoder(), re.compile("{")
    position = 0
    while start := opening.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        yield value


def _explain(arguments: tuple[str, ...], output: str) -> PipelineError:
    detail = redact("\n".join(line for line in output.splitlines() if not line.startswith("go: downloading")))
    for pattern, kind, reason, hint in _FAILURES:
        if match := re.search(pattern, detail):
            return kind(reason.format_map(match.groupdict()), hint=hint, detail=detail)
    return InputError(f"`go {' '.join(arguments[:2])}` failed", hint="Go's own message says why", detail=detail)
