from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.stages import diff


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("second", type=Path, metavar="B")
    options.add_formats(parser, "markdown")


def run(arguments: Namespace, context: Context) -> int:
    """A difference is no fault, so the exit code is 0 either way."""
    compared = diff.diff(arguments.first, arguments.second, context)
    if arguments.format == "json":
        render.as_json({"findings": [], **compared._asdict()})
    elif compared.moves or compared.changes:
        render.comparison(compared, arguments.format)
    else:
        render.line("no difference")
    return 0
