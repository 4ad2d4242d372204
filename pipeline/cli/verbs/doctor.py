from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.stages import doctor


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--offline", action="store_true", help="do not try the module proxy")
    options.add_formats(parser)


def run(arguments: Namespace, context: Context) -> int:
    return render.verdicts(doctor.examine(Path.cwd(), context, offline=arguments.offline), arguments.format)
