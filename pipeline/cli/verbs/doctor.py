from argparse import ArgumentParser, Namespace

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--offline", action="store_true", help="do not try the module proxy")
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    report = api.doctor(offline=arguments.offline, **keywords(context, prints_verdicts=arguments.format == "text"))
    return render.conclusion(report.verdicts, arguments.format)
