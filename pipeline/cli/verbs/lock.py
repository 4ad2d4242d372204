from argparse import ArgumentParser, Namespace

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="only say whether the lock is fresh; offline")
    mode.add_argument(
        "--upgrade",
        nargs="*",
        action="extend",
        metavar="MODULE",
        help="ask the recipe's queries again, or move these modules",
    )
    parser.add_argument("--allow-downgrade", action="store_true", help="let --upgrade take an older answer to a query")
    parser.add_argument(
        "--toolchain",
        action="append",
        default=[],
        metavar="HOST",
        help="take Go's digest for a host, such as darwin-arm64, from the checksum database",
    )
    options.add_formats(parser, "markdown")


def run(arguments: Namespace, context: Invocation) -> int:
    upgrades_all = arguments.upgrade == []
    result = api.lock(
        check=arguments.check,
        upgrade=arguments.upgrade or upgrades_all,
        allow_downgrade=arguments.allow_downgrade,
        toolchains=arguments.toolchain,
        **keywords(context),
    )
    lock = result.lock
    if lock is None:
        context.events.step("the lock is fresh" if result.ok else "hint: run `schedforge lock`")
        return render.findings(result.findings, arguments.format)
    if arguments.format != "json":
        render.differences(result, arguments.format)
    summary = f"Go {lock.go.version} and {api.counted(len(lock.module), 'module')}"
    if lock.kubernetes:
        summary = f"Kubernetes {lock.kubernetes.version}, {summary}"
    context.events.step(f"locked {summary}" if result.written else f"nothing changed: {summary}")
    return render.findings(result.findings, arguments.format, "", **render.differences_for_json(result))
