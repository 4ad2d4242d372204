"""How much we are willing to read or unpack. Each limit is far above real use; docs/trust.md lists them."""

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

RECIPE_BYTES = 1 * MIB
TEXT_BYTES = 16 * MIB  # a lock, go.mod, go.sum, checksum list, patch, JSON or YAML document
NESTING = 64
PROXY_INFO_BYTES = 1 * MIB
MODULE_ZIP_BYTES = 500 * MIB  # Go's own limit, both packed and unpacked
ARCHIVE_BYTES = 4 * GIB
ARCHIVE_ENTRIES = 200_000
BINARY_BYTES = 500 * MIB  # of one that is to be reproduced
DATABASE_BYTES = 500 * MIB


def human_size(size: float) -> str:
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{size / unit:.1f}".removesuffix(".0") + f" {name}"
    return f"{size:.0f} bytes"
