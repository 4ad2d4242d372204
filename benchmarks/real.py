"""Races on the real scheduler. The baseline is `go build`, with upstream's flags, on the same vendor tree."""

import json
import os
import re
import shutil
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from benchmarks.race import SCHEDFORGE, Entrant, race, removing, row
from pipeline.core.context import Cache
from pipeline.oci import documents
from pipeline.oci.registry import Repository
from tests.support import servers

_REPOSITORY = Path(__file__).parent.parent
_GO_CACHE = _REPOSITORY / "build/bench-cache"  # kept, so that the warm races can be run alone
_FLAGS = ["-trimpath", "-tags=selinux,notest,grpcnotrace"]
_MAIN = "./cmd/kube-scheduler"
_PLUGIN = "rackspread/rackspread.go"
_VULNDB = "golang.org/x/vulndb@v0.0.0-20261105234957-e22db6528018"


class Real:
    """examples/rack-spread, and a copy of its vendored module for the other tools."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.go_env = {"CGO_ENABLED": "0", "GOFLAGS": "-buildvcs=false", "GOCACHE": str(_GO_CACHE)}

    def _copy(self, name: str) -> Path:
        outputs = shutil.ignore_patterns("build", "dist", "release")
        return shutil.copytree(_REPOSITORY / "examples/rack-spread", self.scratch / name, ignore=outputs)

    @cached_property
    def project(self) -> Path:
        Entrant([[SCHEDFORGE, "vendor"]], project := self._copy("ours")).run()
        return project

    @cached_property
    def module(self) -> Path:
        return shutil.copytree(self.project / "build/module", self.scratch / "theirs")

    def ours(self, *arguments: object) -> Entrant:
        return Entrant([[SCHEDFORGE, *arguments]], self.project)

    @property
    def go_build(self) -> Entrant:
        return Entrant(
            [["go", "build", *_FLAGS, "-ldflags=-s -w", "-o", self.scratch / "bare", _MAIN]], self.module, self.go_env
        )

    def cold(self) -> None:
        cache, outputs = self.scratch / "cold", (self.project / "dist", self.scratch / "bare")
        ours = self.ours("build")._replace(env={"SCHEDFORGE_CACHE_DIR": cache}, prepare=removing(cache, *outputs))
        race("cold build", ours, self.go_build._replace(prepare=removing(_GO_CACHE, *outputs)), 3, 0.8, warm=False)

    def unchanged(self) -> None:
        race("nothing changed", self.ours("build"), self.go_build, 15, 0.4)

    def edit(self) -> None:
        ours, theirs = (
            self.ours("build")._replace(prepare=_editor(self.project)),
            self.go_build._replace(prepare=_editor(self.module)),
        )
        race("one line of a plugin changed", ours, theirs, 7, 1.0)

    def clone(self) -> None:
        self.ours("build").run()
        _editor(second := self._copy("second"))()
        (compiled,) = json.loads(Entrant([[SCHEDFORGE, "build", "--json"]], second).run())["compiled"].values()
        row(
            "a second project, with another plugin",
            f"{compiled} packages compiled",
            "",
            "",
            "the plugin and main",
            met=compiled == 2,
        )

    def lock(self) -> None:
        ours = Entrant([[SCHEDFORGE, "lock"], [SCHEDFORGE, "vendor"]], self._copy("locking"))
        theirs = Entrant([["go", "mod", "tidy"], ["go", "mod", "vendor"]], self._copy("tidying"))
        race("`lock`, `vendor`; against `go mod tidy`, `go mod vendor`", ours, theirs, 7, 1.3)
        first = ours._replace(prepare=removing(ours.folder / "build"))
        race(
            "the same, with no vendor tree yet",
            first,
            theirs._replace(prepare=removing(theirs.folder / "vendor")),
            7,
            1.3,
        )

    def release(self) -> None:
        ours = self.ours("release")
        with servers.registry(self.scratch / "registry") as registry:
            env = self.go_env | {"DOCKER_CONFIG": str(registry.config), "SYFT_CHECK_FOR_APP_UPDATE": "false"}
            _push_empty_base(Repository(f"{registry.address}/base", env), documents.Blobs(self.scratch))
            build = {"id": "scheduler", "main": _MAIN, "flags": _FLAGS, "ldflags": ["-s", "-w"]}
            (self.module / ".ko.yaml").write_text(
                json.dumps({"defaultBaseImage": f"{registry.address}/base", "builds": [build]})
            )
            ko = Entrant([["ko", "build", _MAIN]], self.module, env | {"KO_DOCKER_REPO": f"{registry.address}/ko"})
            race("`release`; against `ko build`", ours, ko, 5, 1.0)
        builds = [build | {"goos": ["linux"], "goarch": ["amd64"]}]
        settings = {"version": 2, "project_name": "scheduler", "builds": builds, "sboms": [{"artifacts": "binary"}]}
        (self.module / ".goreleaser.yaml").write_text(json.dumps(settings))
        race(
            "`release`; against GoReleaser",
            ours,
            Entrant([["goreleaser", "release", "--snapshot", "--clean"]], self.module, env),
            5,
            1.0,
        )

    def docker(self) -> None:
        with servers.docker_engine() as engine:
            bwrap, docker = (
                self.ours("build", "--sandbox", name)._replace(prepare=_editor(self.project))
                for name in ("bwrap", "docker")
            )
            race(
                "an edit in Docker; against bwrap",
                docker._replace(env={"DOCKER_HOST": engine.url}),
                bwrap,
                5,
                3,
                by="difference",
            )

    @cached_property
    def _database(self) -> str:
        return (
            f"{json.loads(Entrant([['go', 'mod', 'download', '-json', _VULNDB]], self.scratch).run())['Dir']}/data/osv"
        )

    def scan(self) -> None:
        tools = Cache.locate(os.environ).root / "tools"
        if not any(tools.glob("*/dist/*/govulncheck")):
            self.ours("scan", "--db", self._database)._replace(statuses=(0, 1)).run()
        command = [
            max(tools.glob("*/dist/*/govulncheck")),
            "-format=json",
            _FLAGS[1],
            f"-db=file://{self._database}",
            _MAIN,
        ]
        ours = self.ours("scan", "--no-reachability", "--db", self._database)._replace(statuses=(0, 1))
        race(
            "`scan --no-reachability`; against govulncheck",
            ours,
            Entrant([command], self.module, self.go_env),
            1,
            0.1,
            warm=False,
        )

    def memory(self) -> None:
        bundle, binary = self.scratch / "bundle.tar", "dist/linux-amd64/kube-scheduler"
        self.go_build.run()
        verbs: list[list[object]] = [
            ["lock"],
            ["vendor", "--bundle", bundle],
            ["build", "--bundle", bundle],
            ["check"],
            ["release"],
            ["verify", "release"],
        ]
        verbs += [
            ["diff", binary, self.scratch / "bare"],
            ["scan", "--no-reachability", "--db", self._database],
            ["audit", "--offline"],
        ]
        peak, verb = max((self.ours(*verb).peak_megabytes(), str(verb[0])) for verb in verbs)
        row("peak memory of our own process", f"{peak:.0f} MB, in `{verb}`", "", "", "150 MB", met=peak < 150)


def _editor(module: Path) -> Callable[[], object]:
    """Changes a message of the plugin to one that no cache has seen."""
    plugin = module / _PLUGIN
    return lambda: plugin.write_text(re.sub(r"be negative\d*", f"be negative{time.time_ns()}", plugin.read_text()))


def _push_empty_base(repository: Repository, blobs: documents.Blobs) -> None:
    config = blobs.put(documents.CONFIG, documents.Config("linux", "amd64", documents.RootFs([]), config={}))
    manifest = blobs.put(documents.MANIFEST, documents.Manifest(config, []))
    repository.push_blob(config, blobs.path(config))
    repository.push_manifest(manifest, blobs.path(manifest), "latest")
