from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("second", type=Path, metavar="B")
    options.add_formats(parser, "markdown")


def run(arguments: Namespace, context: Invocation) -> int:
    """A difference is no fault, so the exit code is 0 either way."""
    result = api.diff(arguments.first, arguments.second, **keywords(context))
    if arguments.format == "json":
        render.as_json({"findings": [], **render.differences_for_json(result)})
    elif result.version_changes or result.other_changes:
        render.differences(result, arguments.format)
    else:
        render.line("no difference")
    return 0
