from argparse import ArgumentParser, Namespace

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    options.add_formats(parser, "markdown")


def run(arguments: Namespace, context: Invocation) -> int:
    result = api.outdated(**keywords(context))
    form = arguments.format
    if form != "json":
        render.line("Newer versions:" if result.available else "Every module is at its newest version.")
        print()
        render.version_changes(result.available, form, new="newest")
        if result.version_changes or result.other_changes:
            print("\nWith Kubernetes at its newest patch and each query asked again, these would move:\n")
            render.differences(result, form)
        if result.newer_line:
            print(f"\nKubernetes {result.newer_line} is of a newer line.\n")
    extra = {"available": result.available, "newer_line": result.newer_line, **render.differences_for_json(result)}
    return render.findings(result.findings, form, "", **extra)
