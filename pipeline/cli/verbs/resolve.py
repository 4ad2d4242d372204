from argparse import ArgumentParser, Namespace

from pipeline import api
from pipeline.cli import render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "queries", nargs="+", metavar="MODULE@QUERY", help="a tag, a prefix, latest, a branch or a commit"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace, context: Invocation) -> int:
    answers = api.resolve(arguments.queries, **keywords(context)).answers
    if arguments.json:
        render.as_json(answers)
    else:
        for answer in answers:
            render.line(f"{answer.module} {answer.version}")
    return 0
