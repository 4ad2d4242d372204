from argparse import ArgumentParser, Namespace

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.stages import outdated


def configure(parser: ArgumentParser) -> None:
    options.add_formats(parser, "markdown")


def run(arguments: Namespace, context: Context) -> int:
    with options.locked_project(context) as locked:
        result = outdated.outdated(locked, context)
    form, upgrade = arguments.format, result.upgrade
    if form != "json":
        render.line("Newer versions:" if result.available else "Every module is at its newest version.")
        print()
        render.moves(result.available, form, new="newest")
        if upgrade.moves or upgrade.changes:
            print("\nWith Kubernetes at its newest patch and each query asked again, these would move:\n")
            render.comparison(upgrade, form)
        if result.newer_line:
            print(f"\nKubernetes {result.newer_line} is of a newer line.\n")
    extra = {"available": result.available, "newer_line": result.newer_line, **upgrade._asdict()}
    return render.findings(result.findings, form, "", **extra)
