from argparse import ArgumentParser, Namespace

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--prune", action="store_true", help="empty it, once other runs have finished")
    parser.add_argument(
        "--unused", type=float, metavar="DAYS", help="with --prune, remove only compiled packages unused this long"
    )
    parser.add_argument("--docker", action="store_true", help="include our images and volumes in the Docker engine")
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    result = api.cache(prune=arguments.prune, unused=arguments.unused, docker=arguments.docker, **keywords(context))
    if arguments.format == "json":
        render.as_json({"path": str(result.path), "sizes": dict(result.sizes)})
    else:
        render.line(str(result.path))
        render.table(("holds", "size"), [(name, api.human_size(size)) for name, size in result.sizes.items()])
    return 0
