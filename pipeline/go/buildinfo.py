"""What Go records in a binary: its version, the modules linked, build settings, the build id and the functions."""

import struct
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from pipeline.core import limits
from pipeline.go import elf
from pipeline.go.modsyntax import unquote

_MAGIC = b"\xff Go buildinf:"
_INLINE_STRINGS = 0x2
_FUNCTION_TABLE_MAGIC = 0xFFFFFFF1


class LinkedModule(Struct, frozen=True):
    version: str
    replace: str = ""  # `PATH VERSION`, or a folder


class BuildInfo(Struct):
    go: str
    package: str = ""
    main_module: str = ""
    modules: dict[str, LinkedModule] = {}  # without the main module, unless it is a dependency's own program
    settings: dict[str, str] = {}
    build_id: str = ""
    is_stripped: bool = True


def read(path: Path) -> BuildInfo:
    with elf.opened(path) as binary:
        return parse(binary)


def parse(binary: elf.Elf) -> BuildInfo:
    """Raises ValueError, IndexError or struct.error."""
    section = binary.read(".go.buildinfo")
    if not section.startswith(_MAGIC) or not section[15] & _INLINE_STRINGS:
        raise ValueError("it holds no build info of Go 1.18 or later")
    version, rest = _string(section[32:])
    text, _ = _string(rest)
    info = BuildInfo(go=version.decode().removeprefix("go"), is_stripped=".symtab" not in binary.sections)
    # A 16-byte sentinel stands on each side of the text.
    text = text[16:-16]
    if text.endswith(b"\n"):
        for line in text.decode().split("\n"):
            _add_line(info, line.split("\t"))
    info.build_id = binary.read(".note.go.buildid")[16:].rstrip(b"\0").decode(errors="replace")
    return info


def _add_line(info: BuildInfo, fields: list[str]) -> None:
    match fields:
        case ["path", package]:
            info.package = package
        case ["mod", path, "(devel)", *_]:
            info.main_module = path
        case ["mod" | "dep", path, version, *_]:
            info.modules[path] = LinkedModule(version)
        case ["=>", path, version, *_] if info.modules:
            last = next(reversed(info.modules))
            target = path if version in ("", "(devel)") else f"{path} {version}"
            info.modules[last] = LinkedModule(info.modules[last].version, target)
        case ["build", setting]:
            key, _, value = setting.partition("=")
            info.settings[key] = unquote(value) if value.startswith('"') else value


def _string(data: bytes) -> tuple[bytes, bytes]:
    """A string led by its LEB128 length, and what follows it."""
    length = 0
    for index, byte in enumerate(data[:9]):
        length |= (byte & 0x7F) << (7 * index)
        if byte < 0x80 and index + length < len(data):
            return data[index + 1 : index + 1 + length], data[index + 1 + length :]
    raise ValueError("its build info is cut off")


def function_sizes(binary: elf.Elf) -> Iterator[tuple[bytes, int]]:
    """Each function's name and bytes of code, from the table that even a stripped binary keeps for stack traces."""
    table, order = binary.read(".gopclntab", 256 * limits.MIB), binary.byte_order
    if len(table) < 72 or struct.unpack_from(f"{order}I", table)[0] != _FUNCTION_TABLE_MAGIC:
        return
    count, names, functions = struct.unpack_from(f"{order}Q16xQ24xQ", table, 8)
    if max(names, functions + 8 * count) > len(table):
        raise ValueError("its function table is cut off")
    for index in range(count):
        start, record, end = struct.unpack_from(f"{order}III", table, functions + 8 * index)
        name = names + struct.unpack_from(f"{order}I", table, functions + record + 4)[0]
        yield table[name : name + 200].partition(b"\0")[0], end - start
