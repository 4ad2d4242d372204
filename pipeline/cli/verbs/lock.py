import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.text import counted
from pipeline.project import layout, recipe
from pipeline.stages import lock


def configure(parser: ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="only say whether the lock is fresh; offline")
    mode.add_argument(
        "--upgrade", nargs="*", metavar="MODULE", help="ask the recipe's queries again, or move these modules"
    )
    parser.add_argument(
        "--toolchain",
        action="append",
        default=[],
        metavar="HOST",
        help="take Go's digest for a host, such as darwin-arm64, from the checksum database",
    )
    options.add_formats(parser, "markdown")


def run(arguments: Namespace, context: Context) -> int:
    for host in arguments.toolchain:
        if not re.fullmatch(recipe.HOST, host):
            raise InputError(f"{host!r} is not a host", hint="write it as linux-arm64")
    with layout.open_project(Path.cwd(), context) as project:
        if arguments.check:
            found = lock.check(project)
            context.events.step("hint: run `schedforge lock`" if found else "the lock is fresh")
            return render.findings(found, arguments.format)
        upgrade = arguments.upgrade and [
            recipe.KUBERNETES if name == "kubernetes" else name for name in arguments.upgrade
        ]
        result = lock.lock(project, context, upgrade, arguments.toolchain)
    moved = result.moved
    if arguments.format != "json":
        render.comparison(moved, arguments.format)
    release = f"Kubernetes {result.lock.kubernetes.version}, " if result.lock.kubernetes else ""
    summary = f"{release}Go {result.lock.go.version} and {counted(len(result.lock.module), 'module')}"
    context.events.step(f"locked {summary}" if result.written else f"nothing changed: {summary}")
    return render.findings(result.findings, arguments.format, moves=moved.moves, changes=moved.changes)
