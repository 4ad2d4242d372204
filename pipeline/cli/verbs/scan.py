from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from pathlib import Path

from pipeline.artifacts import exposure, osv, vulndb
from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.core.errors import InputError
from pipeline.core.report import Finding
from pipeline.project import layout
from pipeline.stages import build, scan
from pipeline.stages.moves import Comparison


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="*", metavar="ID|RELEASE", help="CVE, GHSA or Go ids; a release folder in place of the lock"
    )
    parser.add_argument("--db", help="a URL, a folder or a zip; default: GOVULNDB, or the Go project's database")
    parser.add_argument("--no-reachability", action="store_true", help="do not run govulncheck")
    parser.add_argument("--fix", action="store_true", help="write the lowest fixed versions into the recipe, and lock")
    options.add_sandbox(parser)
    options.add_formats(parser, "markdown", "sarif", "openvex")


def run(arguments: Namespace, context: Context) -> int:
    ids = [target for target in arguments.targets if osv.is_id(target) and "-" in target and not Path(target).is_dir()]
    releases = [Path(target) for target in arguments.targets if target not in ids]
    if releases[1:] or (releases and arguments.fix):
        raise InputError("scan takes at most one release, and cannot fix it", hint="run --fix in the project")
    database = vulndb.locate(arguments.db, context.environ)
    request = scan.Request(database, ids, not arguments.no_reachability, build.Options(arguments.sandbox))
    moved = Comparison([], [])
    unfixable: list[Finding] = []
    if releases:
        with context.cache.held():
            result = scan.scan_release(releases[0], request, context)
    else:
        with options.locked_project(context) as locked:
            if arguments.fix:
                from pipeline.stages import scan_fix

                raises, moved, unfixable, result = scan_fix.fix(locked, request, context)
                for module, (version, fixed) in raises.items():
                    context.events.step(f"raised {module} to {version} for {', '.join(fixed)}")
            else:
                result = scan.scan_project(locked, request, context)
    context.events.step(f"using a database {result.age}")
    if result.unchecked:
        context.events.warn(f"reachability was not checked: {result.unchecked}")
    if arguments.format in ("sarif", "openvex"):
        for note in result.notes:
            context.events.warn(note.message)
    if arguments.format == "openvex" and not result.exposures:
        context.events.warn("no advisory applies, and an OpenVEX document needs a statement; none was written")
        return 0
    return _print(result, moved, unfixable, arguments.format)


def _print(result: scan.Scan, moved: Comparison, unfixable: list[Finding], form: str) -> int:
    found = [*result.findings, *unfixable]
    if form == "json":
        database = {"modified": result.database.modified, "reachability_not_checked": result.unchecked}
        render.as_json({"findings": found, "vulnerabilities": result.exposures, **database, **moved._asdict()})
    elif form == "sarif":
        print(exposure.sarif(result.exposures, layout.LOCK).decode(), end="")
    elif form == "openvex":
        print(
            exposure.openvex(result.exposures, result.lock, datetime.now(UTC).replace(microsecond=0)).decode(), end=""
        )
    else:
        render.comparison(moved, form)
        rows = [(e.id, e.module, e.version, e.fixed or "-", e.reach, e.status, e.summary) for e in result.exposures]
        render.table(("advisory", "module", "version", "fixed in", "reach", "status", "summary"), rows, form)
        for entry in result.exposures:
            for remark in filter(None, (entry.note and f"{entry.status}: {entry.note}", " > ".join(entry.calls))):
                render.line(f"{'- ' * (form == 'markdown')}{entry.id}: {remark}")
        if not result.exposures:
            render.line("no advisory in the database affects this lock")
        render.findings([*result.notes, *unfixable], form)
    return render.exit_code(found)
