"""The facts of a release's build, read from its own scripts. The scripts are never run."""

import re
from collections.abc import Iterator
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from pipeline.core.errors import InputError
from pipeline.core.text import listed, read_text
from pipeline.project.recipe import GO_RELEASE, KUBERNETES

STAGING = "staging/src/"

_KNOWN_STAMPS = ("buildDate", "gitCommit", "gitMajor", "gitMinor", "gitTreeState", "gitVersion")
_TARGET_LISTS = r"(?:local targets|KUBE_CLIENT_TARGETS)=\(([^)]*)\)"


class Scripts(NamedTuple):
    go: str
    packages: dict[str, str]  # of each program, by its name
    static: list[str]  # the programs that are built without cgo
    tags: list[str]
    stamp_packages: list[str]
    stamp_keys: list[str]  # in their order, which is hashed into the build id

    def package_of(self, program: str, version: str) -> str:
        hint = f"these can be reproduced: {listed(self.static, len(self.static))}"
        if program not in self.packages:
            raise InputError(f"Kubernetes {version} has no program {program}", hint=hint)
        if program not in self.static:
            raise InputError(
                f"{program} is built with cgo or as a test, so its bytes depend on a C compiler", hint=hint
            )
        return self.packages[program]


def read(module: Path) -> Scripts:
    """`module` is k8s.io/kubernetes, unpacked."""
    golang, version = _Script(module, "hack/lib/golang.sh"), _Script(module, "hack/lib/version.sh")
    packages = {basename(target): _package(target) for target in golang.words(_TARGET_LISTS, "programs")}
    static = golang.words(r"KUBE_STATIC_BINARIES=\(([^)]*)\)", "programs without cgo")
    stamp_keys = version.words(r'(?m)^\s*add_ldflag "(\w+)"', "version variables")
    if unknown := [key for key in stamp_keys if key not in _KNOWN_STAMPS]:
        reason = f"{module.name} stamps its binaries with {listed(unknown)}, whose value schedforge does not know"
        raise InputError(reason, hint="try a newer schedforge")
    return Scripts(
        go=_Script(module, ".go-version").words(rf"\A\s*({GO_RELEASE})\s*\Z", "Go release")[0],
        packages=packages,
        static=sorted(packages.keys() & static),
        tags=list(_tags(golang)),
        stamp_packages=version.words(r"-X '([\w./-]+)\.\$\{key\}=", "version packages"),
        stamp_keys=stamp_keys,
    )


class _Script:
    def __init__(self, module: Path, name: str) -> None:
        self._name = f"{module.name}/{name}"
        text = read_text(module / name) if (module / name).is_file() else ""
        self._code = re.sub(r"(?m)(^|\s)#.*", "", text)

    def words(self, pattern: str, what: str) -> list[str]:
        """All that the pattern's first group matches, wherever it does."""
        found = [word for match in re.finditer(pattern, self._code) for word in match[1].split()]
        if not found:
            raise InputError(
                f"{self._name} does not give its {what} in a way that schedforge can read",
                hint="this release is built otherwise than the earlier ones; try a newer schedforge",
            )
        return found


def _package(target: str) -> str:
    return target.removeprefix(STAGING) if target.startswith(STAGING) else f"{KUBERNETES}/{target}"


def _tags(golang: _Script) -> Iterator[str]:
    """The list ends with the user's own tags. A variable in it has a value for releases, and is empty for debugging."""
    (tags, *_) = golang.words(r'gotags="((?:[\w,]|\$\{\w+\})+)', "build tags")
    tags = re.sub(r"\$\{(\w+)\}", lambda name: golang.words(rf'\b{name[1]}="([\w,]+)"', "build tags")[0], tags)
    return filter(None, tags.split(","))
