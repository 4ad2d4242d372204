"""What a Go source file says about its package, imports and embedded files, read without a toolchain."""

import re
from typing import NamedTuple

from pipeline.go.modsyntax import unquote

_TOKEN = re.compile(r"""(?:\s+|//[^\n]*|/\*.*?\*/|;)*+("(?:\\.|[^"\\\n])*+"|`[^`]*`|\w+|.)""", re.DOTALL)
_EMBED = re.compile(r"^[ \t]*//go:embed[ \t]+(.+)$", re.MULTILINE)
_COMMENT = re.compile(r"(//[^\n]*)|/\*.*?\*/", re.DOTALL)
_IGNORED = re.compile(r"^//go:build ignore(?![\w.])(?!.*\|\|)", re.MULTILINE)
_CONSTRAINT = re.compile(r"^[ \t]*//(?:go:build| *\+build)[ \t](.*)", re.MULTILINE)


class GoFile(NamedTuple):
    package: str
    imports: tuple[str, ...]
    embeds: tuple[str, ...]
    constrained: bool  # by a //go:build line
    tags: frozenset[str] = frozenset()  # that the line names


def parse(data: bytes) -> GoFile | None:
    """None for a file that no build uses. Bad syntax ends the imports early, and is left to the compiler to report."""
    text = data.decode(errors="replace").removeprefix("\ufeff")
    tokens = _TOKEN.finditer(text)
    first = next(tokens, None)
    header = _COMMENT.sub(r"\1", text[: first.start(1)] if first else text)  # its `//` comments
    if _IGNORED.search(header):
        return None
    words = (token[1] for token in tokens)
    package = next(words, "")
    imports = []
    while next(words, "") == "import":
        grouped = False
        for word in words:
            if word[0] in '"`':
                imports.append(_unquoted(word))
            grouped = word == "(" or (grouped and word != ")")
            if not grouped and word[0] in '"`)':
                break
    directives = " ".join(_EMBED.findall(text)) if "embed" in imports else ""
    embeds = tuple(map(_unquoted, re.findall(r'"(?:\\.|[^"\\])*"|`[^`]*`|\S+', directives)))
    constraints = " ".join(_CONSTRAINT.findall(header))
    return GoFile(package, tuple(imports), embeds, bool(constraints), frozenset(re.findall(r"[\w.]+", constraints)))


def _unquoted(word: str) -> str:
    try:
        return word[1:-1] if word.startswith("`") else unquote(word)
    except ValueError:
        return word  # Go will say what is wrong with it


def is_hidden(name: str) -> bool:
    """Go passes over files and folders with such names."""
    return name.startswith((".", "_"))


def importing(package: str, imports: list[str], header: str = "") -> str:
    """A Go file that does nothing but import."""
    lines = "".join(f'\t_ "{path}"\n' for path in imports)
    return f"{header}package {package}\n\nimport (\n{lines})\n"
