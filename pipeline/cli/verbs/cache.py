from argparse import ArgumentParser, Namespace

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.core.limits import human_size
from pipeline.stages import cache


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--prune", action="store_true", help="empty it, once other runs have finished")
    parser.add_argument(
        "--unused", type=float, metavar="DAYS", help="with --prune, remove only compiled packages unused this long"
    )
    parser.add_argument("--docker", action="store_true", help="include our images and volumes in the Docker engine")
    options.add_formats(parser)


def run(arguments: Namespace, context: Context) -> int:
    if arguments.prune:
        cache.prune(context, arguments.unused, docker=arguments.docker)
    sizes = cache.sizes(context, docker=arguments.docker)
    if arguments.format == "json":
        render.as_json({"path": str(context.cache.root), "sizes": sizes})
    else:
        render.line(str(context.cache.root))
        render.table(("holds", "size"), [(name, human_size(size)) for name, size in sizes.items()])
    return 0
