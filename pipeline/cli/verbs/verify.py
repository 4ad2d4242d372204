from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        metavar="PATH",
        help="dist/, the default; a release or one of its files; or a checksum file",
    )
    parser.add_argument(
        "--key", type=Path, metavar="FILE", help="the publisher's public key, got from them and not from the release"
    )
    parser.add_argument("--rebuild", action="store_true", help="build again from nothing, and compare")
    parser.add_argument("--suffix", help="the suffix that the version must have, where the build was given one")
    options.add_sandbox(parser)
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    result = api.verify(
        arguments.path,
        project=".",
        key=arguments.key,
        rebuild=arguments.rebuild,
        sandbox=arguments.sandbox,
        suffix=arguments.suffix,
        **keywords(context, prints_verdicts=arguments.format == "text"),
    )
    status = render.conclusion(result.verdicts, arguments.format)
    if not result.ok:
        context.events.step(f"{result.path.name} FAILED verification")
    return status
