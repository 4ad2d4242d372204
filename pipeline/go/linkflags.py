"""Giving the linker values for variables, and learning which of them it had no variable for."""

import re
from collections.abc import Collection, Mapping

SHOW_SYMBOLS = "-dumpdep"
"""Prints `FROM -> TO` for each symbol that is linked. It does not change the output."""

_EDGE = re.compile(r"(?!\S+\.(?:go|s):\d).* -> (?P<symbol>\S.*)")


def arguments(variables: Mapping[str, str], file: str) -> tuple[list[str], str]:
    """Words for -ldflags, and what `file` must hold if they name it.

    `go` splits -ldflags at spaces, and has quotes but no escapes. A value that has both kinds of quote can reach the
    linker only through a file.
    """
    words, lines = [], []
    for name, value in sorted(variables.items()):
        word = f"-X={name}={value}"
        if not re.search(r"\s", word):
            words.append(word)
        elif "'" not in word:
            words.append(f"'{word}'")
        elif '"' not in word:
            words.append(f'"{word}"')
        else:
            lines.append(word.replace("\\", "\\\\").replace("\n", "\\n"))
    if not lines:
        return words, ""
    # The linker trims the file, so a harmless flag keeps the last value's final space.
    return [*words, f"'@{file}'"], "\n".join([*lines, "-v=0"])


def is_symbol_line(line: str) -> bool:
    return bool(_EDGE.fullmatch(line))


def not_linked(variables: Collection[str], printed: str) -> list[str]:
    """Those that are not among the symbols which SHOW_SYMBOLS printed."""
    return [name for name in variables if not re.search(rf"(?m) -> {re.escape(_symbol(name))}( <\w+>)*$", printed)]


def _symbol(variable: str) -> str:
    """A dot in the last element of a package's path is escaped."""
    package, _, name = variable.rpartition(".")
    folder, slash, last = package.rpartition("/")
    return f"{folder}{slash}{last.replace('.', '%2e')}.{name}"
