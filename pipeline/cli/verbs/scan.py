import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline import api
from pipeline.cli import options, render
from pipeline.cli.invocation import Invocation, keywords


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="*", metavar="ID|RELEASE", help="CVE, GHSA or Go ids; a release folder in place of the project"
    )
    parser.add_argument("--db", help="a URL, a folder or a zip; default: GOVULNDB, or the Go project's database")
    parser.add_argument("--no-reachability", action="store_true", help="do not run govulncheck")
    parser.add_argument("--fix", action="store_true", help="write the lowest fixed versions into the recipe, and lock")
    options.add_sandbox(parser)
    options.add_formats(parser, "markdown", "sarif", "openvex")


def run(arguments: Namespace, context: Invocation) -> int:
    ids = [target for target in arguments.targets if _is_id(target)]
    folders = [target for target in arguments.targets if target not in ids]
    if len(folders) > 1:
        raise api.InputError("scan takes at most one release", hint="scan them one at a time")
    result = api.scan(
        *folders,
        ids=ids,
        db=arguments.db,
        reachability=not arguments.no_reachability,
        fix=arguments.fix,
        sandbox=arguments.sandbox,
        **keywords(context),
    )
    context.events.step(f"using a database {result.database_age}")
    if result.reachability_not_checked:
        context.events.warn(f"reachability was not checked: {result.reachability_not_checked}")
    if arguments.format == "json":
        _print_json(result)
    elif arguments.format in ("sarif", "openvex"):
        _print_document(result, arguments.format, context)
    else:
        _print_table(result, arguments.format)
    return render.exit_code(result.findings)


def _is_id(target: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9]*-[A-Za-z0-9-]*", target)) and not Path(target).is_dir()


def _print_json(result: api.results.ScanResult) -> None:
    render.as_json(
        {
            "findings": result.findings,
            "vulnerabilities": result.vulnerabilities,
            "modified": result.database_modified,
            "reachability_not_checked": result.reachability_not_checked,
            **render.differences_for_json(result),
        }
    )


def _print_document(result: api.results.ScanResult, form: str, context: Invocation) -> None:
    """Neither format has a place for the notes, so they go to stderr."""
    for note in result.notes:
        context.events.warn(note.message)
    if form == "sarif":
        print(result.sarif(), end="")
    elif result.vulnerabilities:
        print(result.openvex(), end="")
    else:
        context.events.warn("no advisory applies, and an OpenVEX document needs a statement; none was written")


def _print_table(result: api.results.ScanResult, form: str) -> None:
    render.differences(result, form)
    rows = [
        (found.id, found.module, found.version, found.fixed or "-", found.reach, found.status, found.summary)
        for found in result.vulnerabilities
    ]
    render.table(("advisory", "module", "version", "fixed in", "reach", "status", "summary"), rows, form)
    for found in result.vulnerabilities:
        if found.note:
            render.item(f"{found.id}: {found.status}: {found.note}", form)
        if found.calls:
            render.item(f"{found.id}: {' > '.join(found.calls)}", form)
    if not result.vulnerabilities:
        render.line("no advisory in the database affects what was scanned")
    render.findings(result.notes, form)
