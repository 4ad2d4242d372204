from argparse import ArgumentParser, Namespace
from pathlib import Path

from pipeline.cli import options, render
from pipeline.core.context import Context
from pipeline.core.text import counted
from pipeline.project import recipe
from pipeline.project.layout import Project
from pipeline.stages import audit, audit_fix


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


def run(arguments: Namespace, context: Context) -> int:
    path = arguments.path or (Project.read(Path()).source if Path(recipe.FILE_NAME).exists() else Path())
    path = path / "go.mod" if path.is_dir() else path
    if not arguments.fix and not arguments.diff:
        result = audit.audit(path, context, offline=arguments.offline)
        context.events.step(f"{path}: {counted(len(result.findings), 'finding')}")
        if result.left_out:
            context.events.step(f"not checked offline: {', '.join(result.left_out)}")
        return render.findings(result.findings, arguments.format, str(path), not_checked=result.left_out)
    if arguments.offline:
        context = context._replace(environ={**context.environ, "GOPROXY": "off"})
    siblings = dict(sibling.rpartition("@")[::2] for sibling in arguments.sibling)
    fix = audit_fix.fix(path.absolute(), siblings, context, write=not arguments.diff)
    done = "would remove" if arguments.diff else "removed"
    context.events.step(f"{done} {counted(fix.removed, '`replace` line')}" if fix.removed else f"{path} is unchanged")
    if arguments.diff and arguments.format == "text":
        print(fix.diff, end="")
        for finding in fix.findings:
            context.events.warn(finding.message)
        return render.exit_code(fix.findings)
    return render.findings(fix.findings, arguments.format, str(path), diff=fix.diff)
