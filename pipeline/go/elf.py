"""The sections of a 64-bit ELF file, which is all that Kubernetes' server platforms use."""

import contextlib
import hashlib
import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

from pipeline.core import limits
from pipeline.core.errors import InputError

MAGIC = b"\x7fELF"
_NO_BITS = 8
_MOST_SECTIONS = 1024


class Elf:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        """Raises ValueError or struct.error."""
        if data[:5] != MAGIC + b"\x02":
            raise ValueError("it is not a 64-bit ELF file")
        self._data = data
        self.byte_order = "<" if data[5:6] == b"\x01" else ">"
        table, entry_size, count, names_index = struct.unpack_from(f"{self.byte_order}Q10xHHH", data, 0x28)
        if not names_index < count <= _MOST_SECTIONS or table > len(data):
            raise ValueError("its section table is missing or cut off")
        header = struct.Struct(f"{self.byte_order}II16xQQ")  # a section's name, type, offset and size
        headers = [header.unpack_from(data, table + index * entry_size) for index in range(count)]
        _, _, names_offset, _ = headers[names_index]
        del headers[0]  # it describes no section, and patchelf may have written over it
        if any(offset + size > len(data) for _, kind, offset, size in headers if kind != _NO_BITS):
            raise ValueError(f"it is cut off after {len(data):,} bytes")
        self.sections: dict[str, range] = {}
        for name_offset, kind, offset, size in headers:
            start = min(names_offset + name_offset, len(data))
            name = data[start : start + 256].partition(b"\0")[0].decode(errors="replace")
            if name and kind != _NO_BITS:
                self.sections[name] = range(offset, offset + size)

    def read(self, section: str, limit: int = limits.TEXT_BYTES) -> bytes:
        """Empty for a section that is absent."""
        span = self.sections.get(section, range(0))[:limit]
        return self._data[span.start : span.stop]

    def digest(self, section: str) -> str:
        span = self.sections[section]
        digest = hashlib.sha256()
        for start in span[:: limits.MIB]:
            digest.update(self._data[start : min(start + limits.MIB, span.stop)])
            if isinstance(self._data, mmap.mmap):
                self._data.madvise(mmap.MADV_DONTNEED)  # or the whole binary counts as our memory
        return digest.hexdigest()


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Elf]:
    """Malformed content that is met inside the block becomes our error."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield Elf(data)
    except (ValueError, IndexError, struct.error) as error:
        raise InputError(
            f"{path.name} cannot be read as a Go binary: {error}", hint="name a whole Linux binary that Go built"
        ) from None
