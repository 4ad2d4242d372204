"""vendor/modules.txt: `# MODULE VERSION [=> REPLACEMENT]`, then `## notes`, then one vendored package a line."""

from collections.abc import Collection, Mapping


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
