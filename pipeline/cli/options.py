"""Options that several verbs share."""

from argparse import ArgumentParser

from pipeline import api

_FORMATS = {"json": "JSON", "markdown": "Markdown, for a pull request", "sarif": "SARIF", "openvex": "OpenVEX"}


def add_formats(parser: ArgumentParser, *others: str) -> None:
    """Sets `format` to "text", "json" or one of `others`."""
    group = parser.add_mutually_exclusive_group()
    for name in ("json", *others):
        group.add_argument(f"--{name}", dest="format", action="store_const", const=name, help=f"print {_FORMATS[name]}")
    parser.set_defaults(format="text")


def add_sandbox(parser: ArgumentParser) -> None:
    parser.add_argument("--sandbox", choices=api.SANDBOXES, default="auto", help="auto takes the strongest that works")


def add_build(parser: ArgumentParser) -> None:
    add_sandbox(parser)
    parser.add_argument(
        "--platform", action="append", default=[], choices=api.PLATFORMS, metavar="OS/ARCH", help="may be repeated"
    )
    parser.add_argument("--suffix", help="follows the version, in place of the recipe's suffix")
