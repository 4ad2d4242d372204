"""Random Go modules, full of what a reader of Go files gets wrong. Each file that is built prints itself."""

import posixpath
from dataclasses import dataclass, field
from random import Random

_SUFFIXES = ("", "", "_linux", "_darwin", "_amd64", "_arm64", "_linux_amd64", "_unix", "_test", "_linux_test", ".js")
_HEADERS = (
    "",
    "",
    "//go:build linux\n\n",
    "//go:build !linux\n\n",
    "//go:build ignore\n\n",
    "//go:build ignore || linux\n\n",
    "//go:build extra\n\n",
    "//go:build !extra && selinux\n\n",
    "//go:build !cgo\n\n",
    "//go:build go1.99\n\n",
    "// +build windows\n\n",
    "/*\n//go:build ignore\n*/\n\n",
    '// import "no.such/module"\n',
    "\ufeff",
)
_NEVER_BUILT = {"never_darwin.go": "", "never_plan9_arm.go": "", "never.go": "//go:build windows\n\n", "_never.go": ""}
_DATA = ("a.txt", "b.h", "c d.txt", ".dot", "_under", "in/e.s", "in/.dot", "in/_f/g.txt", "testdata/h", "i_test.txt")
_PATTERNS = (
    "d",
    "all:d",
    "d/*",
    "d/*.txt",
    "d/[a-b].*",
    "d/[^a]*",
    "d/?.h",
    "d/in",
    "d/*/*",
    '"d/c d.txt"',
    "`d/a.txt`",
)
_HEADER_PLACES = ("k.h", "_k.h", "k.inc", "inc/k.h", "../common/k.h", "testdata/k.h")

_EMBEDDING = """package {package}

import (
	"embed"
	"io/fs"
)

//go:embed {patterns}
var data embed.FS

func init() {{
	fs.WalkDir(data, ".", func(name string, _ fs.DirEntry, _ error) error {{
		content, _ := data.ReadFile(name)
		println("{path}", name, len(content), string(content))
		return nil
	}})
}}
"""
_ASSEMBLY = '#include "textflag.h"\n#include "{header}"\nDATA ·value+0(SB)/8, $K\nGLOBL ·value(SB), NOPTR, $8\n'


@dataclass
class Module:
    """Every file holds the number 1111 where an edit would show."""

    path: str
    random: Random
    may_link: bool = False
    files: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # each link, and the file that it leads to

    def add_package(self, folder):
        """Returns its import path."""
        package = posixpath.basename(folder)
        self.files[f"{folder}/doc.go"] = f"package {package}\n"
        for number in range(self.random.randint(1, 4)):
            self._add_constrained(folder, package, number)
        for add in (self._add_never_built, self._add_embedding, self._add_assembly):
            if self.random.random() < 0.7:
                add(folder, package)
        return f"{self.path}/{folder}"

    def write(self, space, folder="."):
        for name, text in self.files.items():
            space.write(f"{folder}/{name}", text)
        for name, target in self.links.items():
            (space / folder / name).symlink_to(posixpath.relpath(target, posixpath.dirname(name)))

    def _add(self, name, text):
        text = text.replace("\n", "\r\n") if self.random.random() < 0.3 else text
        self.files[name] = text

    def _add_constrained(self, folder, package, number):
        """With a package that nothing else imports."""
        choose = self.random.choice
        name = f"{folder}/{choose(['', '', '', '_', '.'])}f{number}{choose(_SUFFIXES)}.go"
        helper = f"{folder}/{choose(['only', '_only', 'testdata/only', 'internal/only'])}{number}"
        self._add(f"{helper}/only.go", _printing("only", helper))
        text = choose(_HEADERS) + _printing(package, name, f'import _ "{self.path}/{helper}"\n')
        if self.may_link and self.random.random() < 0.2:
            self.links[name] = f"{folder}/linked{number}.txt"
        self._add(self.links.get(name, name), text)

    def _add_never_built(self, folder, package):
        name, header = self.random.choice(list(_NEVER_BUILT.items()))
        self._add(f"{folder}/{name}", f'{header}package {package}\n\nimport "C"\n')

    def _add_embedding(self, folder, package):
        for name in _DATA:
            self._add(f"{folder}/d/{name}", f"{name}\n1111\n")
        patterns = self.random.sample(_PATTERNS, self.random.randint(1, 3))
        if self.may_link and self.random.random() < 0.4:
            # Go leaves out a link in an embedded folder, and refuses one that a pattern names.
            self.links[f"{folder}/d/{self.random.choice(['in/_f/link', 'in/link'])}"] = f"{folder}/doc.go"
        text = _EMBEDDING.format(package=package, patterns=" ".join(patterns), path=f"{self.path}/{folder}")
        self._add(f"{folder}/embedding.go", text)

    def _add_assembly(self, folder, package):
        first, second = (place.replace("k.", f"{package}_k.") for place in self.random.sample(_HEADER_PLACES, 2))
        self._add(f"{folder}/value.s", _ASSEMBLY.format(header=first))
        self._add(posixpath.normpath(f"{folder}/{first}"), f'#include "{second}"\n')
        self._add(posixpath.normpath(f"{folder}/{second}"), "#define K 1111\n")
        self._add(f"{folder}/value.go", f"package {package}\n\nvar value int64\n\nfunc init() {{ println(value) }}\n")


def _printing(package, name, imports=""):
    return f"package {package}\n\n{imports}\nfunc init() {{ println(`{name}\n`, 1111) }}\n"
