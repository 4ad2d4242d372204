from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.stages import publish


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path("release"), metavar="RELEASE")
    parser.add_argument("--repository", help="where the images go, in place of the recipe's [image] repository")
    parser.add_argument("--force", action="store_true", help="move a tag that names another image")
    options.add_formats(parser)


def run(arguments: Namespace, context: Context) -> int:
    with context.cache.held():
        published = publish.publish(arguments.folder, arguments.repository, context, force=arguments.force)
    if arguments.format == "json":
        render.as_json(published)
    for image in published if arguments.format == "text" else ():
        render.line(f"{image.name}@{image.digest}")
    return 0
