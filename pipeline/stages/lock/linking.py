"""What each program links, according to `go list`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.building.golist import Target
from pipeline.core.errors import InputError
from pipeline.go import modfile
from pipeline.go.command import Go
from pipeline.go.compiler import Flags
from pipeline.kubernetes import scheduler
from pipeline.project import lock, recipe
from pipeline.project.source import CGO_HINT

_ROW = "\t".join(
    [
        "{{.ImportPath}}",
        "{{.Name}}",
        "{{with .Module}}{{.Path}}{{end}}",
        '{{if .Module}}{{join .IgnoredGoFiles "/"}}{{end}}',
        '{{with .Error}}{{printf "%q" .Err}}{{end}}',
    ]
)


class Linking(NamedTuple):
    programs: dict[str, lock.Program]
    modules: set[str]
    cgo_only: frozenset[str] = frozenset()  # the files, of any module, that would be built if cgo were on


def targets(wanted: recipe.Recipe, programs: list[recipe.Program], *, with_tests: bool = False) -> Iterator[Target]:
    """Each way in which the recipe has something built."""
    for program in programs:
        flags = scheduler.flags("off").with_tags(program.tags)
        for platform in wanted.platforms:
            yield Target([program.package], flags.target(platform), flags.tags)
            if with_tests and wanted.tests:
                yield Target(wanted.tests, flags.target(platform), flags.tags, with_tests=True)


def survey(go: Go, module: Path, programs: list[recipe.Program], wanted: recipe.Recipe, flags: Flags) -> Linking:
    # Go keeps an index of its module cache, which makes that the faster to list; only patches need the vendor tree.
    mode = "-mod=vendor" if wanted.patch else "-mod=readonly"
    own_module = modfile.read(module / "go.mod").module
    linking = Linking({}, set())
    cgo_only: set[str] = set()
    for program in programs:
        command = ("list", mode, f"-tags={','.join(flags.with_tags(program.tags).tags)}", "-e")
        for platform in sorted(wanted.platforms):
            target = flags.target(platform)
            rows = go.run(module, *command, "-deps", f"-f={_ROW}", program.package, env=target).splitlines()
            ignored = {}
            for row in rows:
                package, name, owner, ignored_files, error = row.split("\t")
                if "build constraints exclude all Go files" in error:
                    raise imported_back(package) if package == own_module else _unbuildable(program, package, platform)
                if package == program.package and name not in ("main", ""):
                    raise InputError(f"{package} is not a main package", hint="a [[program]] names a command")
                linking.modules.add(owner)
                if ignored_files:
                    ignored[package] = set(ignored_files.split("/"))
            linking.programs.setdefault(program.name, lock.Program.of(program, len(rows)))
            cgo_only.update(_taken_with_cgo(go, module, command, target, ignored))
    return linking._replace(cgo_only=frozenset(cgo_only))


def imported_back(package: str, detail: str = "") -> InputError:
    reason = f"a dependency imports {package}, a package of your own module, and cannot be vendored"
    return InputError(reason, hint="move that package to a module of its own", detail=detail)


def _unbuildable(program: recipe.Program, package: str, platform: str) -> InputError:
    reason = f"{program.name} imports {package}, which needs cgo or does not build for {platform}"
    return InputError(reason, hint=f"{CGO_HINT}; if it needs a build tag, give the program `tags`")


def _taken_with_cgo(
    go: Go, module: Path, command: Sequence[str], target: Mapping[str, str], ignored: Mapping[str, set[str]]
) -> Iterator[str]:
    """Those of each package's ignored files."""
    arguments = (*command, "-find", "-json=ImportPath,GoFiles,CgoFiles", *ignored)
    for package in go.json(module, *arguments, env={**target, "CGO_ENABLED": "1"}) if ignored else ():
        path = package["ImportPath"]
        taken = {*package.get("GoFiles", ()), *package.get("CgoFiles", ())}
        yield from (f"{path}/{name}" for name in taken & ignored[path])
