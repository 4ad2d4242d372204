from argparse import ArgumentParser, Namespace

from pipeline.cli import render
from pipeline.core.context import Context
from pipeline.stages import resolve


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "queries", nargs="+", metavar="MODULE@QUERY", help="a tag, a prefix, latest, a branch or a commit"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace, context: Context) -> int:
    answers = resolve.resolve(arguments.queries, context)
    if arguments.json:
        render.as_json(answers)
    for answer in () if arguments.json else answers:
        render.line(f"{answer.module} {answer.version}")
    return 0
