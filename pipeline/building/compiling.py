"""From a checked tree to the binaries in dist/, inside a sandbox."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts import dist
from pipeline.artifacts.dist import Binary, Dist
from pipeline.building import inspection, vendoring
from pipeline.building.original import Original
from pipeline.core import files, machine, ownership
from pipeline.core.context import Context
from pipeline.core.digests import hash_file, hash_tree
from pipeline.core.text import counted
from pipeline.go import modpath, toolchain
from pipeline.go.compiler import CompileError, Compiler
from pipeline.go.toolchain import Toolchain
from pipeline.project.freshness import Locked
from pipeline.project.layout import elsewhere
from pipeline.project.lock import Lock
from pipeline.project.tree import Tree
from pipeline.sandbox import choice
from pipeline.sandbox.protocol import Sandbox, UnavailableError


class Options(NamedTuple):
    sandbox: str = "auto"
    order: Sequence[str] = choice.NAMES  # the sandboxes that `auto` may take
    reread: bool = False  # trust no remembered hash
    keeps_cache: bool = True
    toolchain: Toolchain | None = None  # one that the caller has checked, so that it is not checked again

    @property
    def allowed_sandboxes(self) -> Sequence[str]:
        return self.order if self.sandbox == "auto" else [self.sandbox]


class Built(NamedTuple):
    folder: Path
    dist: Dist
    names: list[str]  # of the binaries asked for
    compiled: dict[str, int]  # packages compiled for each that had to be built


def native_platform() -> str:
    architecture = machine.host().partition("-")[2]
    return f"linux/{architecture}"


def platforms_at_hand(tree: Tree, folder: Path) -> list[str]:
    """This machine's platform, and those that are already built from these inputs."""
    earlier = dist.read_if_usable(folder)
    built = list(earlier.binaries) if earlier and earlier.inputs == tree.inputs else []
    built += [name for name in dist.present(folder, tree.lock.program) if _is_of(tree, folder, name)]
    return [native_platform(), *dist.platforms_of(built)]


def _is_of(tree: Tree, folder: Path, name: str) -> bool:
    """Whether the binary itself says that it has these inputs."""
    return not inspection.against_lock(folder / name, name, tree).failed


def open_compiler(tree: Tree, context: Context, options: Options) -> Compiler:
    lock = tree.lock
    sandbox = _choose_sandbox(lock, context, options)
    pin = lock.pin(sandbox.host)
    if options.toolchain and options.toolchain.pin == pin:
        pinned = options.toolchain
    else:
        pinned = toolchain.acquire(context, pin, reread=options.reread)
    context.events.step(f"sandbox: {sandbox.name} ({sandbox.isolation})")
    return Compiler(sandbox, pinned, tree.folder, lock.digests.vendor, lock.flags, options.keeps_cache)


def _choose_sandbox(lock: Lock, context: Context, options: Options) -> Sandbox:
    """The first that works, and that runs on a host for which the lock has a toolchain."""
    sandbox = None
    for sandbox in choice.working(options.sandbox, context, options.order):
        if sandbox.host in lock.go.toolchain:
            break
    if sandbox is None:
        raise UnavailableError(
            f"none of these sandboxes works here: {', '.join(options.order)}",
            hint="install bubblewrap or Docker, or accept weaker isolation with `--sandbox host`",
        )
    return sandbox


def require_room(locked: Locked, folder: Path, platforms: Sequence[str]) -> None:
    """Fetching Go and vendoring can take minutes, and what stands in the way of a build is known before."""
    project = locked.project
    if folder == project.dist:
        ownership.refuse(ownership.blocking_folder(project.root, project.recipe.folders.dist), elsewhere("dist"))
    dist.require_room(folder, dist.names_of(platforms, locked.lock.program))


def build_project(
    locked: Locked, folder: Path, platforms: Sequence[str], suffix: str | None, context: Context, options: Options
) -> tuple[Tree, Built]:
    """Vendors and builds. With no `platforms`, for those at hand."""
    require_room(locked, folder, platforms or [native_platform()])
    tree = vendoring.prepare(locked, context, reread=options.reread, pinned=options.toolchain).with_suffix(suffix)
    original = Original(locked, tree, context, options.toolchain)
    original.require_no_other_inputs()
    platforms = platforms or platforms_at_hand(tree, folder)
    return tree, build(tree, folder, platforms, context, options, original.require_same_files)


def build(
    tree: Tree,
    folder: Path,
    platforms: Sequence[str],
    context: Context,
    options: Options,
    before_compiling: Callable[[str, Toolchain], None] | None = None,
) -> Built:
    """Compiles each program for each platform, unless `folder` already holds that binary."""
    lock = tree.lock
    names = dist.names_of(platforms, lock.program)
    dist.require_room(folder, names)
    files.sweep(folder)
    record = Dist(tree.inputs, lock.source.suffix, _still_good(tree, folder, context, options))
    reusable = {name for name, binary in record.binaries.items() if binary.sandbox in options.allowed_sandboxes}
    to_build = [name for name in names if name not in reusable]
    compiled = {}
    if to_build or _toolchain_is_altered(lock, context, options):
        compiler = open_compiler(tree, context, options)
        sandbox = compiler.sandbox
        for name in to_build:
            if before_compiling:
                before_compiling(name, compiler.toolchain)
            with files.scratch(folder) as scratch:
                binary = scratch / "binary"
                compiled[name] = _compile(compiler, tree, name, binary, context)
                digest = hash_file(binary)
                (folder / name).parent.mkdir(exist_ok=True)
                binary.replace(folder / name)
            record.binaries[name] = Binary(digest, sandbox.name, sandbox.isolation, compiler.toolchain.pin.h1)
            dist.write(folder, record)
    dist.write(folder, record)
    return Built(folder, record, names, compiled)


def _still_good(tree: Tree, folder: Path, context: Context, options: Options) -> dict[str, Binary]:
    """The binaries in `folder` that have these inputs and a locked toolchain, and are as they were built."""
    earlier = dist.read_if_consistent(folder)
    if not earlier or earlier.inputs != tree.inputs:
        return {}
    memo = None if options.reread else context.cache.memo(folder)
    found = hash_tree(folder, skip=_other_folders(folder), memo=memo)
    locked_toolchains = {entry.h1 for entry in tree.lock.go.toolchain.values()}
    good = {}
    for name, binary in earlier.binaries.items():
        if name not in found:
            continue
        if found[name] != binary.sha256:
            context.events.warn(f"{folder.name}/{name} was changed after it was built, and is not kept")
        elif binary.toolchain in locked_toolchains and _is_of(tree, folder, name):
            good[name] = binary
    return good


def _other_folders(folder: Path) -> list[str]:
    """dist/ may be shared with other tools, whose output is not worth hashing."""
    return [entry.name for entry in folder.iterdir() if not entry.name.startswith("linux-")]


def _toolchain_is_altered(lock: Lock, context: Context, options: Options) -> bool:
    """An altered toolchain is reported even when there is nothing to build. An absent one is not fetched."""
    if options.toolchain or machine.host() not in lock.go.toolchain:
        return False
    found = toolchain.find(context, lock.pin(machine.host()))
    return not isinstance(found, Toolchain) and bool(found)


def _compile(compiler: Compiler, tree: Tree, name: str, target: Path, context: Context) -> int:
    """Returns how many packages were compiled."""
    lock = tree.lock
    platform, program = dist.split_name(name)
    entry = lock.program[program]
    variables = lock.variables_of(program)
    stamps = lock.linker_stamps(program) | variables
    compiler = compiler._replace(flags=lock.flags_of(program))

    def report_unused(variable: str) -> None:
        advice = "check its spelling; one of the main package is named main.NAME"
        context.events.warn(f"{name} uses no variable {variable}, so the linker ignored its value; {advice}")

    try:
        with context.events.counting(f"building {name}", entry.packages) as tick:
            build_id = tree.build_id(program)
            count = compiler.build(entry.package, platform, target, stamps, build_id, tick, variables, report_unused)
    except CompileError as error:
        raise _diagnose(error, lock) from None
    context.events.step(f"built {name}, compiling {counted(count, 'package')}")
    return count


def _diagnose(error: CompileError, lock: Lock) -> CompileError:
    """Says what the compiler cannot know."""
    if missing := re.search(r"undefined: plugin[0-9]+\.(\w+)", error.detail):
        reason = f"a plugin's package has no constructor {missing[1]}"
        return CompileError(reason, hint="set `new` in its [[plugin]] to the function's name", detail=error.detail)
    suspects = re.findall(r"(?m)^# (\S+)", error.detail)
    if re.search(r"plugin[0-9]+\.", error.detail):
        # A constructor of the wrong shape fails in main.go, not in the plugin.
        suspects += lock.source.imports
    for package in suspects:
        path = modpath.owner(package, lock.module)
        if path and lock.kubernetes and lock.module[path].written_for:
            module = lock.module[path]
            return CompileError(
                f"{path} {module.version} is written for Kubernetes {module.written_for}, "
                f"and does not compile with {lock.kubernetes.version}",
                hint="take a version of it that is made for this minor, or change `kubernetes`",
                detail=error.detail,
            )
    return error
