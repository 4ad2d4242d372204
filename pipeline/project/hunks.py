"""Where a hunk lands: where all of its context matches, at the place nearest to its line number. There is no fuzz.

Code repeats itself, so a hunk that has moved can match a place that it was not written for. `doubt` says when.
"""

import re
from collections.abc import Sequence

from msgspec import Struct, structs

ALREADY_THERE = "already has"
UNCERTAIN = "has changed so that"

_HEADING = re.compile(rb"[A-Za-z_$]")  # how diff and git find the function that a hunk is in


class Hunk(Struct, frozen=True):
    start: int  # the index of its first line in the old file
    old: list[bytes]
    new: list[bytes]
    ends_file: bool  # it has context before its change and none after
    starts_file: bool = False  # it is at the top, with less context before its change than after
    heading: bytes = b""  # the start of the function that it is in, if the patch says

    def reversed(self) -> "Hunk":
        return structs.replace(self, old=self.new, new=self.old)


def apply(content: bytes, hunks: Sequence[Hunk]) -> bytes | None:
    """The patched content, or None if a hunk matches nowhere."""
    lines = _lines(content)
    places = _places(lines, hunks)
    if len(places) < len(hunks):
        return None
    result: list[bytes] = []
    done = 0
    for hunk, place in zip(hunks, places, strict=True):
        result += lines[done:place] + hunk.new
        done = place + len(hunk.old)
    return b"".join(result + lines[done:])


def failure(content: bytes, hunks: Sequence[Hunk]) -> str:
    """Why `apply` gave None, in words that follow the file's name."""
    lines = _lines(content)
    hunk = hunks[len(_places(lines, hunks))]
    if hunk.new and _candidates(lines, hunk.reversed()):
        return f"{ALREADY_THERE} {_name(hunk)}"
    if _matches(_words(lines), _words(hunk.old)) and not _matches(lines, hunk.old):
        return f"differs from {_name(hunk)} in white space or line ends, which mail and editors change"
    return f"is not as {_name(hunk)} expects"


def doubt(content: bytes, hunks: Sequence[Hunk]) -> str:
    """Why the result of `apply` may not be what the patch's author meant; empty if there is no reason."""
    lines = _lines(content)
    for hunk, place in zip(hunks, _places(lines, hunks), strict=False):
        if _is_applied_already(lines, hunk, place):
            return f"{ALREADY_THERE} {_name(hunk)}"
        if _is_misplaced(lines, hunk, place):
            return f"{UNCERTAIN} the place of {_name(hunk)} is not certain"
        if _results_elsewhere(lines, hunk, place):
            return f"{UNCERTAIN} it is not certain whether {_name(hunk)} is already in this release"
    return ""


def _is_applied_already(lines: Sequence[bytes], hunk: Hunk, place: int) -> bool:
    results = _matches(lines, hunk.new) if hunk.new else []
    if len(hunk.new) > len(hunk.old) and any(result <= place <= result + _growth(hunk) for result in results):
        return True
    meant = _under_heading(lines, hunk, [place, *results])
    if meant and place not in meant:
        return True
    return any(abs(result - hunk.start) <= abs(place - hunk.start) for result in _results_elsewhere(lines, hunk, place))


def _results_elsewhere(lines: Sequence[bytes], hunk: Hunk, place: int) -> list[int]:
    """Where the file already reads as a hunk that has moved would make it, unless its heading rules those out."""
    if place == hunk.start or not hunk.new:
        return []
    elsewhere = [result for result in _matches(lines, hunk.new) if not place <= result < place + len(hunk.old)]
    return [] if _under_heading(lines, hunk, [place, *elsewhere]) == [place] else elsewhere


def _is_misplaced(lines: Sequence[bytes], hunk: Hunk, place: int) -> bool:
    if hunk.starts_file and place:
        return True
    if not hunk.old:
        return place != hunk.start
    rivals = _candidates(lines, hunk)
    meant = _under_heading(lines, hunk, rivals)
    if place not in meant and (meant or _has_left_its_function(lines, hunk)):
        return True
    # GNU patch looks from where the hunk before this one landed, as we do. git looks from the hunk's own number.
    distance = abs(place - hunk.start)
    return any(rival != place and abs(rival - hunk.start) <= distance for rival in meant or rivals)


def _has_left_its_function(lines: Sequence[bytes], hunk: Hunk) -> bool:
    """For a hunk that matches nowhere under its heading: it lies within that function, which is still there."""
    is_within_a_function = hunk.old[0].startswith((b"\t", b" ")) and not any(map(_HEADING.match, hunk.old))
    return bool(hunk.heading) and is_within_a_function and any(line.startswith(hunk.heading) for line in lines)


def _places(lines: Sequence[bytes], hunks: Sequence[Hunk]) -> list[int]:
    """Of each hunk, up to the first that matches nowhere."""
    places = []
    done = drift = 0
    for hunk in hunks:
        expected = hunk.start + drift
        distances = {place: abs(place - expected) for place in _candidates(lines, hunk) if place >= done}
        if not distances:
            break
        place = min(distances, key=distances.__getitem__)
        places.append(place)
        done, drift = place + len(hunk.old), place - hunk.start
    return places


def _candidates(lines: Sequence[bytes], hunk: Hunk) -> list[int]:
    last = len(lines) - len(hunk.old)
    return [place for place in _matches(lines, hunk.old) if place == last or not hunk.ends_file]


def _matches(lines: Sequence[bytes], wanted: Sequence[bytes]) -> list[int]:
    places = range(len(lines) - len(wanted) + 1)
    if not wanted:
        return list(places)
    return [place for place in places if lines[place] == wanted[0] and lines[place : place + len(wanted)] == wanted]


def _under_heading(lines: Sequence[bytes], hunk: Hunk, places: Sequence[int]) -> list[int]:
    """Those of `places` that are in the function which the hunk names."""

    def heading_at(place: int) -> bytes:
        return next(filter(_HEADING.match, reversed(lines[:place])), b"")

    return [place for place in places if hunk.heading and heading_at(place).startswith(hunk.heading)]


def _growth(hunk: Hunk) -> int:
    return len(hunk.new) - len(hunk.old)


def _name(hunk: Hunk) -> str:
    return f"the hunk for line {hunk.start + 1}"


def _lines(content: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def _words(lines: Sequence[bytes]) -> list[bytes]:
    return [b"".join(line.split()) for line in lines]
