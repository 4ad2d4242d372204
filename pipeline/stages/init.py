"""`init`: starting a project, or adopting a Go module. It never writes over a file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.core import files, ownership
from pipeline.core.errors import InputError
from pipeline.core.text import listed
from pipeline.go import modfile, modpath, versions
from pipeline.go.modfile import ModFile
from pipeline.kubernetes import scheduler
from pipeline.project import layout, recipe
from pipeline.project.recipe import DEFAULT_GO, DEFAULT_KUBERNETES, Folders
from pipeline.project.source import Source, refuse_cgo

_TEMPLATES = Path(__file__).parent.parent / "templates"
# Go's keywords, the names that it treats specially, and our own folders.
_UNUSABLE_PACKAGES = re.findall(
    r"\w+",
    """break case chan const continue default defer else fallthrough for func go goto if import interface map package
    range return select struct switch type var init main internal testdata vendor build cmd deploy dist
    lockfiles release""",
)


class Request(NamedTuple):
    go: str = DEFAULT_GO
    kubernetes: str | None = None
    plugin: str | None = None
    module: str | None = None
    program: str | None = None  # which command of an adopted module is the scheduler
    workflow: bool = False


class Started(NamedTuple):
    written: list[Path]
    advice: list[str]


def init(root: Path, request: Request) -> Started:
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is not a folder", hint="name a folder, which need not exist yet")
    advice = [f"{option} was not used: {why}" for option, why in _unused_options(root, request)]
    texts = _from_templates("workflow", {}) if request.workflow else {}
    if not layout.is_project(root):
        texts |= _adopted(root, request, advice) if (root / "go.mod").exists() else _new(request)
        # The recipe is written last: it is what makes the folder a project.
        texts[recipe.FILE_NAME] = texts.pop(recipe.FILE_NAME) + _folders_table(root, advice)
        folders = recipe.parse(texts[recipe.FILE_NAME], "the new recipe").folders
        advice.append("run `schedforge lock`, then `schedforge check`")
    elif request.workflow:
        folders = layout.folders_in(root)
    else:
        raise InputError(f"{root} is already a project", hint=f"edit its {recipe.FILE_NAME}")
    if not request.workflow:
        advice.append("`schedforge init --workflow` adds a release workflow for GitHub Actions")
    contents = {name: text.encode() for name, text in texts.items()}
    _refuse_to_overwrite(root, contents)
    contents = {".gitignore": _ignoring_outputs(root / ".gitignore", folders)} | contents
    written = files.write_together({root / name: content for name, content in contents.items()})
    if request.workflow:
        (root / "nox").chmod(0o755)
    return Started(written, advice)


def _unused_options(root: Path, request: Request) -> Iterator[tuple[str, str]]:
    """Each option that means nothing here, and why."""
    has_module = (root / "go.mod").exists()
    if layout.is_project(root):
        for name in ("go", "kubernetes", "plugin", "module", "program"):
            if getattr(request, name) != Request._field_defaults[name]:
                yield f"--{name}", "this is already a project"
        return
    if request.module and has_module:
        yield "--module", "go.mod already names the module"
    elif request.module and not request.plugin:
        yield "--module", "only --plugin makes a module"
    if request.program and not has_module:
        yield "--program", "there is no go.mod to adopt"


def _folders_table(root: Path, advice: list[str]) -> str:
    """Other names for the folders that the repository already uses, and that .gitignore would otherwise hide."""
    ours = {"build": "build/module", "dist": "dist", "release": "release"}
    taken = [
        key for key, name in ours.items() if any(ownership.blocking_folder(root, name)) or any((root / name).glob("*"))
    ]
    if any(ownership.blocking_folder(root, "lockfiles")):
        taken.append("lockfiles")
    if not taken:
        return ""
    advice.append(f"the recipe's [folders] gives other names for {listed(taken)}, which this folder already has")
    return "\n[folders]\n" + "".join(f'{key} = "schedforge-{key}"\n' for key in taken)


def _refuse_to_overwrite(root: Path, contents: dict[str, bytes]) -> None:
    in_the_way = [path for name in (*contents, ".gitignore") for path in ownership.blocking_file(root, name)]
    ownership.refuse(in_the_way, "choose another folder")
    present = [name for name in contents if (root / name).exists()]
    taken = [name for name in present if (root / name).read_bytes() != contents[name]]
    if taken:
        raise InputError(f"{listed(taken)} would be overwritten", hint="move that away, or choose another folder")


def _ignoring_outputs(gitignore: Path, folders: Folders) -> bytes:
    """The file, with a line added for each of our outputs that it does not name."""
    content = gitignore.read_bytes() if gitignore.exists() else b""
    named = {line.rstrip().strip(b"/") for line in content.splitlines()}
    outputs = [f"/{folders.build}/{name}" for name in ("module/", "vendor.sha256")]
    outputs += [f"/{folders.dist}/", f"/{folders.release}/", "/.venv/", "/cosign.key"]
    missing = [line for line in outputs if line.strip("/").encode() not in named]
    if missing and content and not content.endswith(b"\n"):
        content += b"\n"
    return content + "".join(f"{line}\n" for line in missing).encode()


def _from_templates(folder: str, values: dict[str, str]) -> dict[str, str]:
    def fill(text: str) -> str:
        return re.sub("@([A-Z]+)@", lambda field: values[field[1]], text)

    root = _TEMPLATES / folder
    return {fill(name.removesuffix(".in")): fill((root / name).read_text()) for name, _ in sorted(files.walk(root))}


def _header(request: Request, kubernetes: str) -> str:
    for value in (request.go, kubernetes):
        if not re.fullmatch(r"[\w.+-]+", value):
            hint = f"for example, --go {DEFAULT_GO} --kubernetes {DEFAULT_KUBERNETES}"
            raise InputError(f"{value!r} is not a version", hint=hint)
    return f'go = "{request.go}"\nkubernetes = "{kubernetes}"\nplatforms = ["linux/amd64", "linux/arm64"]\n'


def _new(request: Request) -> dict[str, str]:
    header = _header(request, recipe.normalise_query(request.kubernetes or DEFAULT_KUBERNETES))
    if not request.plugin:
        return {recipe.FILE_NAME: header}
    module = request.module or f"example.com/{request.plugin.lower()}-scheduler"
    texts = _plugin(request.plugin, module, header)
    if not modpath.is_package_path(module):
        raise InputError(f"{module!r} is not a module path", hint="for example, --module example.com/scheduler")
    return texts | {"go.mod": f"module {module}\n"}


def _plugin(name: str, module: str, header: str) -> dict[str, str]:
    package = name.lower()
    if not re.fullmatch("[A-Z][A-Za-z0-9]{0,40}", name):
        hint = "use letters and digits, and begin with a capital: RackSpread"
        raise InputError(f"{name!r} cannot name a plugin", hint=hint)
    if package in _UNUSABLE_PACKAGES:
        package += "plugin"
    return _from_templates("plugin", {"NAME": name, "PACKAGE": package, "MODULE": module, "HEADER": header})


def _adopted(root: Path, request: Request, advice: list[str]) -> dict[str, str]:
    module = modfile.read(root / "go.mod")
    header = _header(request, recipe.normalise_query(request.kubernetes or _release_of(module)))
    main_packages = sorted(Source(root, module).add_tests(["./..."]).commands)
    commands = {package: Source(root, module).add([package]) for package in main_packages}
    chosen = _choose_scheduler(commands, module.module, request.program)
    if module.replaces:
        count = len(module.replaces)
        advice.append(f"go.mod has {count} `replace` lines; `schedforge audit --fix` removes those it can")
    others = [package for package in commands if package != chosen]
    if others:
        advice.append(f"the module has other commands, which a [[program]] would build: {listed(others)}")
    if request.plugin and chosen:
        raise InputError(f"{chosen} is already a scheduler", hint="leave out --plugin, and register the plugin there")
    if request.plugin:
        return _plugin(request.plugin, module.module, header)
    text = f'{header}source = "."\n'
    if chosen:
        refuse_cgo(commands[chosen].cgo)
        text += f'\n[[program]]\nname = "{recipe.SCHEDULER}"\npackage = "{chosen}"\nkind = "scheduler"\n'
    return {recipe.FILE_NAME: text}


def _release_of(module: ModFile) -> str:
    """The Kubernetes release that a go.mod builds with, or the default if it uses none."""
    required = module.required()
    version = module.effective_version(recipe.KUBERNETES, required.get(recipe.KUBERNETES, ""))
    if recipe.KUBERNETES in required and (not version or versions.parse_pseudo(version)):
        raise InputError("go.mod does not say which Kubernetes release this is", hint="name one with --kubernetes")
    return version or DEFAULT_KUBERNETES


def _choose_scheduler(commands: dict[str, Source], module: str, named: str | None) -> str | None:
    if named:
        package = f"{module}/{named[2:]}".rstrip("/") if named.startswith(".") else named
        if package not in commands:
            raise InputError(f"{named} is not a command of this module", hint=f"it has {listed(commands) or 'none'}")
        return package
    schedulers = [package for package, source in commands.items() if scheduler.APP in source.imports]
    if len(schedulers) > 1:
        raise InputError(f"this module has several schedulers: {listed(schedulers)}", hint="choose one with --program")
    return schedulers[0] if schedulers else None
