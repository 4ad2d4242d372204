"""Options that several verbs share."""

import contextlib
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

from pipeline.core.context import Context
from pipeline.go.compiler import PLATFORMS
from pipeline.project import freshness, layout
from pipeline.project.freshness import Locked
from pipeline.sandbox.choice import NAMES


def add_formats(parser: ArgumentParser, *others: str) -> None:
    """Sets `format` to "text", "json" or one of `others`."""
    group = parser.add_mutually_exclusive_group()
    for name in ("json", *others):
        title = {"json": "JSON", "markdown": "Markdown, for a pull request", "sarif": "SARIF", "openvex": "OpenVEX"}[
            name
        ]
        group.add_argument(f"--{name}", dest="format", action="store_const", const=name, help=f"print {title}")
    parser.set_defaults(format="text")


def add_sandbox(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sandbox", choices=("auto", *NAMES), default="auto", help="auto takes the strongest that works"
    )


def add_build(parser: ArgumentParser) -> None:
    add_sandbox(parser)
    parser.add_argument(
        "--platform", action="append", default=[], choices=PLATFORMS, metavar="OS/ARCH", help="may be repeated"
    )
    parser.add_argument("--suffix", help="follows the version, in place of the recipe's suffix")


@contextlib.contextmanager
def locked_project(context: Context) -> Iterator[Locked]:
    with layout.open_project(Path.cwd(), context) as project:
        yield freshness.require_fresh(project)
