"""What a go.work means, and which one Go would use."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import InputError
from pipeline.go import modfile
from pipeline.go.modfile import ModFile
from pipeline.go.modsyntax import statements, syntax_error, unquote
from pipeline.go.settings import build_settings


class WorkFile(NamedTuple):
    path: Path
    uses: list[Path]  # the modules' folders, with no links in them
    settings: ModFile  # its `go`, `godebug` and `replace` lines, which are written as in a go.mod


def find(module: Path, environ: Mapping[str, str]) -> Path | None:
    """The one that GOWORK names, or else the nearest at or above a module's folder."""
    named = build_settings(environ).get("GOWORK", "auto")
    if named == "off":
        return None
    folder = module.absolute()
    candidates = [each / "go.work" for each in (folder, *folder.parents)] if named == "auto" else [Path(named)]
    return next(filter(Path.is_file, candidates), None)


def read_if_valid(path: Path) -> WorkFile | None:
    try:
        return read(path)
    except InputError:
        return None


def read(path: Path) -> WorkFile:
    uses = []
    settings = ModFile()
    for statement in statements(modfile.read_text(path), str(path)):
        try:
            if statement.verb == "use":
                uses += [(path.parent / unquote(word)).resolve() for word in statement.words]
            else:
                modfile.add_statement(settings, statement)
        except ValueError as error:
            raise syntax_error(str(path), statement.line, str(error)) from None
    return WorkFile(path, uses, settings)
