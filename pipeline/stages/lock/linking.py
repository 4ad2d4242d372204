"""What each program links, according to `go list`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.building.golist import Target
from pipeline.core.errors import InputError
from pipeline.go.command import Go
from pipeline.go.compiler import Flags
from pipeline.kubernetes import scheduler
from pipeline.project import lock, recipe
from pipeline.project.source import CGO_HINT

_ROW = '{{.ImportPath}}\t{{.Name}}\t{{with .Module}}{{.Path}}{{end}}\t{{with .Error}}{{printf "%q" .Err}}{{end}}'


class Linking(NamedTuple):
    programs: dict[str, lock.Program]
    modules: set[str]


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
    linking = Linking({}, set())
    for program in programs:
        arguments = ("list", mode, f"-tags={','.join(flags.with_tags(program.tags).tags)}", "-e", "-deps", f"-f={_ROW}")
        for platform in sorted(wanted.platforms):
            rows = go.run(module, *arguments, program.package, env=flags.target(platform)).splitlines()
            for row in rows:
                package, name, owner, error = row.split("\t")
                if "build constraints exclude all Go files" in error:
                    reason = f"{program.name} imports {package}, which needs cgo or does not build for {platform}"
                    raise InputError(reason, hint=f"{CGO_HINT}; if it needs a build tag, give the program `tags`")
                if package == program.package and name not in ("main", ""):
                    raise InputError(f"{package} is not a main package", hint="a [[program]] names a command")
                linking.modules.add(owner)
            linking.programs.setdefault(program.name, lock.Program.of(program, len(rows)))
    return linking
