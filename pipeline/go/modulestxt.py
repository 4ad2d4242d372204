"""vendor/modules.txt: `# MODULE VERSION [=> REPLACEMENT]`, then `## notes`, then one vendored package a line."""

from collections.abc import Collection, Mapping

_NOTICES = ("AUTHORS", "CONTRIBUTORS", "COPYLEFT", "COPYING", "COPYRIGHT", "LEGAL", "LICENSE", "NOTICE", "PATENTS")


def is_notice(file: str) -> bool:
    """Vendoring also copies files of such names from the folders above a package."""
    return file.startswith(_NOTICES)


def origins(text: str) -> dict[str, str]:
    """For each module, the MODULE@VERSION or the folder that it was vendored from."""
    found: dict[str, str] = {}
    for line in text.splitlines():
        required, _, replacement = line.removeprefix("# ").partition(" => ")
        if line.startswith("# ") and " " in required:
            origin = replacement or required
            found[required.split()[0]] = origin if origin.startswith((".", "/")) else origin.replace(" ", "@")
    return found


def packages(text: str) -> dict[str, list[str]]:
    """Each module's vendored packages."""
    found: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.splitlines():
        if line.startswith("# "):
            current = found.setdefault(line.split()[1], [])
        elif line and not line.startswith("#"):
            current.append(line)
    return found


def add_packages(text: str, additions: Mapping[str, Collection[str]]) -> str:
    pending = dict(additions)
    sections = []
    for section in f"\n{text}".split("\n# ")[1:]:
        header, *rest = section.splitlines()
        notes = [line for line in rest if line.startswith("#")]
        vendored = {*rest, *pending.pop(header.split()[0], ())} - {*notes}
        sections += [f"# {header}", *notes, *sorted(vendored)]
    return "".join(f"{line}\n" for line in sections)
