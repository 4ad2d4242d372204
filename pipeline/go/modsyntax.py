"""The syntax of go.mod: one statement a line, alone or in a `verb ( … )` block, with `//` comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.core.errors import InputError

_TOKEN = re.compile(
    r"""[ \t\r]*+(?:
        //(?P<comment>.*)
      | (?P<word> [()\[\]{},] | "(?:\\.|[^"\\])*+" | `[^`]*` | (?!["`])(?:(?!//|/\*)[^ \t\r()\[\]{},])++ )
      | $
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r'\\(?:([abfnrtv\\"])|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|([0-3][0-7]{2})|U(000[0-9a-fA-F]{5})|)')
_SIMPLE_ESCAPES = dict(zip('abfnrtv\\"', '\a\b\f\n\r\t\v\\"', strict=True))


class Statement(NamedTuple):
    verb: str
    words: tuple[str, ...]
    line: int
    comment: str | None  # at the end of the line
    notes: str  # the comments on and directly above the line; failing those, the block's
    block: int | None  # the line that opens its block


def syntax_error(name: str, line: int, reason: str) -> InputError:
    return InputError(f"{name}:{line}: {reason}", hint="mend that line; `go mod edit -fmt` reports the same faults")


def statements(text: str, name: str) -> Iterator[Statement]:
    """Each statement. A block also yields its own opening line, with no words and `block` set to that line."""
    opening: Statement | None = None
    above: list[str] = []
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        words, comment = _split(line, name, number)
        if comment is not None and words[-1:] != ["("]:
            above.append(comment.strip())
        if not words:
            if comment is None and not opening:
                above = []
            continue
        notes, above = "\n".join(above), []
        if opening and words[0] == ")":
            if words[1:]:
                raise syntax_error(name, number, "the line goes on after the block's closing parenthesis")
            opening = None
        elif opening:
            yield Statement(opening.verb, tuple(words), number, comment, notes or opening.notes, opening.line)
        elif len(words) > 1 and words[-1] == "(":
            opening = Statement(" ".join(words[:-1]), (), number, comment, notes, number)
            yield opening
        elif len(words) > 2 and words[-2:] == ["(", ")"]:
            yield Statement(" ".join(words[:-2]), (), number, comment, notes, number)
        else:
            yield Statement(words[0], tuple(words[1:]), number, comment, notes, None)
    if opening:
        raise syntax_error(name, len(lines), f"the {opening.verb} block opened on line {opening.line} is never closed")


def _split(line: str, name: str, number: int) -> tuple[list[str], str | None]:
    if line.startswith(("<<<<<<<", ">>>>>>>")):
        raise InputError(f"{name}:{number}: a merge conflict marker was left here", hint="finish the merge")
    words: list[str] = []
    position = 0
    while token := _TOKEN.match(line, position):
        if token["word"] is None:
            return words, token["comment"]
        if token["word"][0] not in '"`' and not token["word"].isprintable():
            odd = next(character for character in token["word"] if not character.isprintable())
            what = "a byte order mark" if odd == "\ufeff" else f"the character U+{ord(odd):04X}"
            raise InputError(f"{name}:{number}: Go refuses {what} here", hint="remove it, and save as plain UTF-8")
        words.append(token["word"])
        position = token.end()
    is_comment = line[position:].lstrip().startswith("/*")
    raise syntax_error(name, number, "go.mod has only // comments" if is_comment else "a quote is never closed")


def unquote(word: str) -> str:
    """The value of a bare word or a Go string in double quotes. Raises ValueError."""
    if not word.startswith('"'):
        if any(quote in word for quote in "\"'`"):
            raise ValueError(f"{word} holds a stray quote")
        return word

    def character(escape: re.Match[str]) -> str:
        simple, byte, short, octal, long = escape.groups()
        if escape.lastindex is None:
            raise ValueError(f"{word} holds an unknown escape")
        if simple:
            return _SIMPLE_ESCAPES[simple]
        if octal:
            return chr(int(octal, 8))
        return chr(int(byte or short or long, 16))

    return _ESCAPE.sub(character, word[1:-1])
