"""The one object that runs `go` outside a sandbox: to choose, download and vendor modules. It never compiles."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.core import process
from pipeline.core.context import Context
from pipeline.go import failures
from pipeline.go.settings import network_settings

ISOLATED = {"GOTOOLCHAIN": "local", "GOENV": "off", "GOWORK": "off", "CGO_ENABLED": "0"}
"""No other compiler, no user's settings, no go.work from a parent folder, no C."""

_PAUSES = (0.1, 0.4)  # seconds before each further try, after a passing failure
_MOST_ROUNDS = 4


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
        self.cache = context.cache
        # git, ssh and HTTPS_PROXY need the user's environment; of Go's own settings only the network ones pass.
        inherited = {key: value for key, value in context.environ.items() if not re.match("C?GO(?!OGLE)", key)}
        self._environ = inherited | network_settings(context.environ) | ISOLATED | {"GOROOT": str(root)}
        self._environ |= {"GOFLAGS": "-buildvcs=false", "GOCACHE": str(context.cache.area("go-index"))}

    def run(self, folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        """Returns what it printed on stdout."""
        return self._run(folder, arguments, env).stdout

    def _run(self, folder: Path, arguments: tuple[str, ...], env: Mapping[str, str] | None = None) -> process.Outcome:
        has_announced = False

        def announce(line: str) -> None:
            nonlocal has_announced
            if line.startswith("go: downloading") and not has_announced:
                has_announced = True
                self._events.step("downloading modules")

        argv = [str(self.root / "bin/go"), *arguments]
        environ = self._environ | {"PWD": str(folder)} | dict(env or {})
        for pause in (*_PAUSES, None):
            outcome = process.run(argv, env=environ, cwd=folder, on_line=announce)
            if not outcome.status:
                break
            # `go mod download -json` reports on stdout.
            reported = re.findall(r'"Error": (".*")', outcome.stdout)
            error = failures.explain(arguments, outcome.stderr + "\n".join(map(json.loads, reported)))
            if pause is None or not failures.is_passing(error):
                raise error
            time.sleep(pause)
        return outcome

    def get(self, folder: Path) -> None:
        """`go get .`, with nothing left out.

        Where a dependency's own import cannot be fetched, `go get` leaves it out of go.mod and exits 0. What it did
        fetch is cached, so its result is taken only from a round in which it fetched nothing and no request failed.
        """
        before = {path: path.read_bytes() for path in (folder / "go.mod", folder / "go.sum")}
        fetched_before: set[str] = set()
        for _ in range(_MOST_ROUNDS):
            log = self._run(folder, ("get", "-x", ".")).stderr
            downloads = failures.downloads(log)
            # Go itself stops if it needs a list of versions and gets none. The others are only to warn of retractions.
            unanswered = [request for request in failures.unanswered_requests(log) if "/@v/v" in request]
            unsettled = [*unanswered, *failures.fetched_go_mods(log), *sorted(downloads)]
            unsettled = unsettled or self._missing_imports(folder)
            if not unsettled:
                return
            if downloads & fetched_before:
                # It failed last time. Unlike `go get`, this says why.
                self.run(folder, "mod", "download", *sorted(downloads & fetched_before))
            fetched_before |= downloads
            for path, content in before.items():
                path.write_bytes(content)
        raise failures.proxy_failure(unsettled)

    def _missing_imports(self, folder: Path) -> list[str]:
        """A refusal, or a login page in the place of a go.mod, shows only as a package that no module provides.

        Returns Go's message for each, or raises if one cannot be had now either.
        """

        def errors(mode: str) -> str:
            arguments = ("list", mode, "-tags=tools", "-e", "-deps", "-f={{with .Error}}{{.Err}}{{end}}", ".")
            return self.run(folder, *arguments, env={"GOOS": "linux"})

        missing = errors("-mod=readonly").replace(": import lookup disabled by -mod=readonly", "")
        if not failures.lacks_a_module(missing):
            return []
        cause = errors("-mod=mod")
        if failures.lacks_a_module(cause):
            raise failures.explain(("list",), missing + cause)
        return missing.splitlines()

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
