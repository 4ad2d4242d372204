from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, metavar="GO_MOD", help="default: the project's, or ./go.mod")
    parser.add_argument("--offline", action="store_true", help="run only the rules that need no proxy")
    parser.add_argument("--fix", action="store_true", help="rewrite it to need no `replace`, if nothing linked moves")
    parser.add_argument("--diff", action="store_true", help="show what --fix would change, and write nothing")
    parser.add_argument(
        "--sibling",
        action="append",
        default=[],
        metavar="[MODULE@]QUERY",
        help="the branch or commit to require for what a folder replaces",
    )
    options.add_formats(parser)


def run(arguments: Namespace, context: Invocation) -> int:
    result = api.audit(
        arguments.path or ".",
        offline=arguments.offline,
        fix=arguments.fix,
        diff=arguments.diff,
        siblings=dict(map(_module_and_query, arguments.sibling)),
        **keywords(context),
    )
    if arguments.fix or arguments.diff:
        return _show_fix(result, arguments, context)
    context.events.step(f"{result.path}: {api.counted(len(result.findings), 'finding')}")
    if result.not_checked:
        context.events.step(f"not checked offline: {', '.join(result.not_checked)}")
    return render.findings(result.findings, arguments.format, str(result.path), not_checked=result.not_checked)


def _module_and_query(sibling: str) -> tuple[str, str]:
    module, at, query = sibling.rpartition("@")
    if at and not module:
        raise api.InputError(f"--sibling {sibling} names no module", hint="write MODULE@QUERY, or the query alone")
    return module, query


def _show_fix(result: api.results.AuditResult, arguments: Namespace, context: Invocation) -> int:
    if result.removed:
        done = "would remove" if arguments.diff else "removed"
        context.events.step(f"{done} {api.counted(result.removed, '`replace` line')}")
    else:
        context.events.step(f"{result.path} is unchanged")
    if arguments.diff and arguments.format == "text":
        # Only the diff goes to stdout, so that it can be piped to `patch`.
        print(result.diff, end="")
        for finding in result.findings:
            context.events.warn(finding.message)
        return render.exit_code(result.findings)
    return render.findings(result.findings, arguments.format, str(result.path), diff=result.diff)
