"""A mutation fuzzer for the parsers that we wrote. An input that reaches new lines joins the corpus."""

import contextlib
import random
import struct
import sys
import time

from pipeline.artifacts import checksums
from pipeline.core.errors import InputError
from pipeline.core.text import decode
from pipeline.go import buildinfo, elf, gofile, gosum, modedit, modfile
from pipeline.project import recipe, unidiff
from tests.support import miniature
from tests.support.workspace import CASES, REPOSITORY

_TOKENS = [
    *(bytes([byte]) for byte in b'()[]{}"`\\/\n\r\t \0\xff,=*+-@#.'),
    b"=>",
    b"//",
    b"9" * 5000,
    b"\xef\xbb\xbf",
    b"\xff" * 8,
    "²\u2028".encode(),
]
_PATCH = b"""diff --git a/f b/g
rename from f
--- a/f
+++ b/g
@@ -1,3 +1,3 @@
 a
-b
+c
 d
\\ No newline at end of file
diff --git "a/\\303\\251" "b/\\303\\251"
deleted file mode 100644
Binary files differ
"""


def _go_mod(data):
    text = modfile.decode(data, "go.mod")
    with contextlib.suppress(InputError):
        modfile.parse(text, dependency=True)
    module = modfile.parse(text)
    module.digest()
    # Whatever can be read can be edited, and stays readable.
    wanted = {"a.com/new": "v1.0.0"} | module.required()
    try:
        edited = modedit.drop_lines(modedit.set_requirements(text, wanted), ())
        edited = modedit.drop_lines(
            edited, {entry.line for entry in modfile.parse(edited).replaces}, keep_comments=True
        )
        assert (modfile.parse(edited).required(), modfile.parse(edited).replaces) == (wanted, [])
    except InputError as error:
        raise AssertionError(error) from None


def _binary(data):
    # These three are what `elf.opened` turns into our error.
    with contextlib.suppress(ValueError, IndexError, struct.error):
        binary = elf.Elf(data)
        buildinfo.parse(binary)
        list(buildinfo.function_sizes(binary))


def _tiny_elf():
    text = b"0" * 16 + b'path\ta\ndep\tb\tv1\n=>\tc\tv2\t\nbuild\tk="a b"\n' + b"1" * 16
    info = b"\xff Go buildinf:\x08\x02".ljust(32, b"\0") + b"\x03go1" + bytes([len(text)]) + text
    table = struct.pack("<I4xQ16xQ24xQ", 0xFFFFFFF1, 1, 72, 76) + b"f\0\0\0" + struct.pack("<5I", 0, 12, 9, 0, 0)
    body, headers = b"", b""
    for name, content in ((0, b"\0.go.buildinfo\0.gopclntab\0"), (1, info), (15, table)):
        headers += struct.pack("<II16xQQ24x", name, 1, 64 + len(body), len(content))
        body += content
    return b"\x7fELF\x02\x01".ljust(0x28, b"\0") + struct.pack("<Q10xHHH", 64 + len(body), 64, 3, 0) + body + headers


def _files(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(CASES.glob(pattern))]


TARGETS = {
    "go.mod": (_go_mod, _files("gomod/*.mod")),
    "go.sum": (
        lambda data: gosum.parse(decode(data, "s")),
        [(REPOSITORY / "lockfiles/go.sum").read_bytes()[:600].rpartition(b"\n")[0]],
    ),
    "checksums": (
        lambda data: checksums.parse(decode(data, "s"), "a.sha256"),
        _files("checksums/*.sums", "checksums/*.sha256"),
    ),
    "build-info": (_binary, [_tiny_elf()]),
    "patch": (lambda data: [unidiff.apply(b"a\nb\nd", diff.hunks) for diff in unidiff.parse(data, "p")], [_PATCH]),
    "go-source": (gofile.parse, [miniature.APP_GO.encode()[:300], b'package p\nimport "embed"\n//go:embed "a b" c\n']),
    "recipe": (
        lambda data: recipe.parse(decode(data, "r")),
        [path.read_bytes() for path in sorted(REPOSITORY.glob("examples/*/schedforge.toml"))],
    ),
}


def _mutate(data, corpus, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        donor = chance.choice(corpus)
        cut = chance.randrange(len(donor) + 1)
        piece = chance.choice(
            [b"", chance.randbytes(1), chance.choice(_TOKENS), donor[cut : cut + chance.randrange(60)]]
        )
        data = data[:start] + piece + data[start + chance.choice([0, 1, len(piece), chance.randrange(20)]) :]
    return data[:20_000]


def fuzz(name, *, runs=sys.maxsize, seconds=float("inf")):
    """Returns how many inputs were tried. Any exception but InputError is a find, and carries its input."""
    target, seeds = TARGETS[name]
    corpus, chance, seen, deadline = list(seeds), random.Random(name), set(), time.monotonic() + seconds

    def trace(frame, event, _):
        if "/pipeline/" not in frame.f_code.co_filename:
            return None
        seen.add((frame.f_code, frame.f_lasti, event))
        return trace

    for run in range(runs):
        if time.monotonic() > deadline:
            return run
        data, known = _mutate(chance.choice(corpus), corpus, chance), len(seen)
        sys.settrace(trace)
        try:
            with contextlib.suppress(InputError):
                target(data)
        except Exception as error:
            error.add_note(f"input: {data!r}")
            raise
        finally:
            sys.settrace(None)
        if len(seen) > known:
            corpus.append(data)
    return runs
