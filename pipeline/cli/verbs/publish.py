from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="RELEASE")
    parser.add_argument("--repository", help="where the images go, in place of the recipe's [image] repository")
    parser.add_argument("--force", action="store_true", help="move a tag that names another image")
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    result = api.publish(
        arguments.folder or ".", repository=arguments.repository, force=arguments.force, **keywords(context)
    )
    if arguments.format == "json":
        render.as_json(result.images)
    else:
        for image in result.images:
            render.line(f"{image.name}@{image.digest}")
    return 0
