"""What the linker would have written with another -X value of the same length, worked out with no second link.

Three things in a binary depend on such a value:

- the value itself, wherever the program holds it;
- Go's build id, ACTION/MAIN_ACTION/MAIN_CONTENT/CONTENT. ACTION is a hash of the link's inputs, flags among them.
  CONTENT is a hash of the file with both build ids blanked; while linking, it is a second ACTION;
- the GNU build id, a hash of Go's as that stood while linking.
"""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping

from pipeline.core.errors import MachineError
from pipeline.go.elf import Elf
from pipeline.go.modsyntax import unquote

SHOW_HASHING = {"GODEBUG": "gocachehash=1"}
"""Has `go` print all that it hashes. It does not change the output."""

_NOTE_HEADER = 16
_GNU_ID_BYTES = 20


def link_inputs(printed: str) -> bytes:
    """What `go` hashed to name the link, from its output under SHOW_HASHING."""
    return "".join(map(unquote, re.findall(r'(?m)^HASH\[link \S+\]: (".*")$', printed))).encode()


class Restamper:
    def __init__(self, binary: bytes, inputs: bytes, value: str) -> None:
        """`binary` was linked from `inputs`, with `value`."""
        self._binary = memoryview(binary)
        self._inputs, self._value = inputs, value.encode()
        self._places = [found.start() for found in re.finditer(re.escape(self._value) + b"\0", binary)]
        sections = Elf(binary).sections
        self._go_id_at = sections[".note.go.buildid"].start + _NOTE_HEADER
        self._gnu_id_at = sections[".note.gnu.build-id"].start + _NOTE_HEADER
        go_id = binary[self._go_id_at : sections[".note.go.buildid"].stop].rstrip(b"\0")
        self._main_id = "/".join(go_id.decode().split("/")[1:3])

        # Up to the value's first place, the hash of the content is the same for every value.
        self._head_size = min(self._places, default=len(binary))
        blanks = {self._go_id_at: bytes(len(go_id)), self._gnu_id_at: bytes(_GNU_ID_BYTES)}
        self._hash_of_head = hashlib.sha256(b"".join(self._pieces(blanks, 0, self._head_size)))
        if self.digest(value) != hashlib.sha256(binary).hexdigest():
            reason = (
                "the date cannot be searched for: this Go makes its build ids in a way that schedforge does not know"
            )
            raise MachineError(reason, hint="name PROGRAM@VERSION, with --date")

    def action_id(self, value: str) -> str:
        return _abridged(hashlib.sha256(self._inputs.replace(self._value, value.encode())).digest())

    def digest(self, value: str) -> str:
        digest = hashlib.sha256()
        for piece in self._pieces(self._edits(value)):
            digest.update(piece)
        return digest.hexdigest()

    def content(self, value: str) -> bytes:
        return b"".join(self._pieces(self._edits(value)))

    def _edits(self, value: str) -> dict[int, bytes]:
        values = dict.fromkeys(self._places, value.encode())
        content = self._hash_of_head.copy()
        for piece in self._pieces(values, self._head_size):
            content.update(piece)
        action = self.action_id(value)
        gnu_id = bytearray(hashlib.sha256(f"{action}/{self._main_id}/{action}".encode()).digest()[:_GNU_ID_BYTES])
        gnu_id[0] ^= 0xFF  # the linker's hash is SHA-256, made to differ from it
        go_id = f"{action}/{self._main_id}/{_abridged(content.digest())}"
        return values | {self._go_id_at: go_id.encode(), self._gnu_id_at: bytes(gnu_id)}

    def _pieces(
        self, edits: Mapping[int, bytes], start: int = 0, stop: int | None = None
    ) -> Iterator[bytes | memoryview]:
        """A stretch of the file with these bytes in place, which is never copied whole."""
        for place, new in sorted(edits.items()):
            yield self._binary[start:place]
            yield new
            start = place + len(new)
        yield self._binary[start:stop]


def _abridged(digest: bytes) -> str:
    return base64.urlsafe_b64encode(digest[:15]).decode()
