"""`init`: starting a project, or adopting a Go module. It never writes over a file."""

import posixpath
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
from pipeline.project import commands, layout, recipe
from pipeline.project.commands import Command
from pipeline.project.recipe import DEFAULT_GO, DEFAULT_KUBERNETES, Folders
from pipeline.project.source import refuse_cgo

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
        texts |= _adopted(root, request, advice) if (root / "go.mod").exists() else _new(root, request)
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


def _new(root: Path, request: Request) -> dict[str, str]:
    header = _header(request, recipe.normalise_query(request.kubernetes or DEFAULT_KUBERNETES))
    if not request.plugin:
        _refuse_to_miss_a_scheduler_below(root)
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
    found = {command.package: command for command in commands.in_module(root, module)}
    chosen = _choose_scheduler(found, module.module, request)
    if not chosen and not request.plugin:
        _refuse_to_miss_a_scheduler_below(root)
        advice.append("no command of this module is a scheduler, so the recipe builds the stock one")
    header = _header(request, recipe.normalise_query(request.kubernetes or _release_of(module)))
    if module.replaces:
        count = len(module.replaces)
        advice.append(f"go.mod has {count} `replace` lines; `schedforge audit --fix` removes those it can")
    others = [package for package in found if package != chosen]
    if others:
        advice.append(f"the module has other commands, which a [[program]] would build: {listed(others)}")
    if request.plugin and chosen:
        raise InputError(f"{chosen} is already a scheduler", hint="leave out --plugin, and register the plugin there")
    if request.plugin:
        return _plugin(request.plugin, module.module, header)
    text = f'{header}source = "."\n'
    if chosen:
        refuse_cgo(found[chosen].source.cgo)
        advice.insert(0, f"the scheduler is {chosen}")
        text += f'\n[[program]]\nname = "{recipe.SCHEDULER}"\npackage = "{chosen}"\nkind = "scheduler"\n'
    return {recipe.FILE_NAME: text}


def _release_of(module: ModFile) -> str:
    """The Kubernetes release that a go.mod builds with, or the default if it uses none."""
    required = module.required().get(recipe.KUBERNETES)
    replacement = module.replacement(recipe.KUBERNETES, required or "")
    version = replacement.new_version if replacement else required
    if version is None:
        return DEFAULT_KUBERNETES
    if replacement and not replacement.is_pin:
        # A fork's tags are its own. Only where one repeats the required release do the two vouch for each other.
        if required and re.fullmatch(rf"{re.escape(required)}([-+].*)?", version) and required.startswith("v1."):
            return required
        reason = (
            f"go.mod replaces Kubernetes with {replacement.target}, and does not say which release that is made from"
        )
        raise InputError(reason, hint=f"name the upstream release with --kubernetes, as in {DEFAULT_KUBERNETES}")
    if versions.parse_pseudo(version) or not re.fullmatch(r"v1\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?", version):
        raise InputError("go.mod does not say which Kubernetes release this is", hint="name one with --kubernetes")
    return version


def _choose_scheduler(found: dict[str, Command], module: str, request: Request) -> str | None:
    if request.program:
        relative = posixpath.normpath(f"{module}/{request.program}")
        package = request.program if request.program in found else relative
        if package not in found:
            reason = f"{request.program} is not a command of this module"
            raise InputError(reason, hint=f"it has {listed(found) or 'none'}")
        return package
    schedulers = [package for package, command in found.items() if command.is_scheduler]
    if len(schedulers) > 1:
        names = listed(schedulers, len(schedulers))
        raise InputError(f"this module has several schedulers: {names}", hint="choose one with --program")
    candidates = [package for package, command in found.items() if command.may_be_scheduler]
    if schedulers and any(map(found[schedulers[0]].is_rivalled_by, found.values())):
        reason = f"any of these may be the scheduler: {listed(candidates, 20)}"
        raise InputError(reason, hint="choose one with --program")
    if candidates and not schedulers and not request.plugin:
        raise InputError(
            f"no command imports Kubernetes' scheduler itself, but one of these may be one: {listed(candidates, 20)}",
            hint="choose it with --program; or for the stock scheduler, run `init` in an empty folder",
        )
    return schedulers[0] if schedulers else None


def _refuse_to_miss_a_scheduler_below(root: Path) -> None:
    below = commands.in_modules_below(root)
    # One that we generated belongs to another project.
    candidates = [
        f"{command.package} in {folder.relative_to(root)}/"
        for folder, command in below
        if command.may_be_scheduler and not scheduler.is_generated(folder / scheduler.MAIN_GO)
    ]
    if candidates:
        raise InputError(
            f"the scheduler seems to be in a module of its own: {listed(candidates)}",
            hint="run `init` in that module's folder; or for the stock scheduler, in an empty one",
        )
