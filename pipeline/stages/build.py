"""`build`: from a checked tree to dist/, inside a sandbox."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.artifacts import checksums, dist
from pipeline.artifacts.dist import Binary, Dist
from pipeline.core import files, machine
from pipeline.core.context import Context
from pipeline.core.digests import hash_file, hash_tree
from pipeline.core.errors import InputError, VerificationError
from pipeline.core.text import counted, listed
from pipeline.go import modpath, toolchain
from pipeline.go.compiler import CompileError, Compiler
from pipeline.project import layout
from pipeline.project.lock import Lock
from pipeline.project.tree import Tree
from pipeline.sandbox import choice
from pipeline.sandbox.protocol import UnavailableError


class Options(NamedTuple):
    sandbox: str = "auto"
    order: Sequence[str] = choice.NAMES  # the sandboxes that `auto` may take
    reread: bool = False  # trust no remembered hash
    keeps_cache: bool = True


class Built(NamedTuple):
    folder: Path
    dist: Dist
    names: list[str]  # of the binaries asked for
    compiled: dict[str, int]  # packages compiled for each that had to be built


def native_platform() -> str:
    return f"linux/{machine.host().partition('-')[2]}"


def platforms_at_hand(tree: Tree, folder: Path) -> list[str]:
    """Those already built from these inputs, and this machine's."""
    earlier = dist.read_if_usable(folder)
    built = earlier.binaries if earlier and earlier.inputs == tree.inputs else {}
    return [native_platform(), *(dist.split_name(name)[0] for name in built)]


def open_compiler(tree: Tree, context: Context, options: Options) -> Compiler:
    """In the first sandbox that works, and that runs on a host for which the lock has a toolchain."""
    lock, sandbox = tree.lock, None
    for sandbox in choice.working(options.sandbox, context, options.order):
        if sandbox.host in lock.go.toolchain:
            break
    if sandbox is None:
        raise UnavailableError(
            f"none of these sandboxes works here: {', '.join(options.order)}",
            hint="install bubblewrap or Docker, or accept weaker isolation with `--sandbox host`",
        )
    pinned = toolchain.acquire(context, lock.pin(sandbox.host), reread=options.reread)
    context.events.step(f"sandbox: {sandbox.name} ({sandbox.isolation})")
    return Compiler(sandbox, pinned, tree.folder, lock.digests.vendor, lock.flags, options.keeps_cache)


def build(tree: Tree, folder: Path, platforms: Sequence[str], context: Context, options: Options) -> Built:
    lock = tree.lock
    files.sweep(folder)
    names = list(dict.fromkeys(dist.name_of(platform, program) for platform in platforms for program in lock.program))
    record = Dist(tree.inputs, lock.source.suffix, _still_good(tree, folder, context, options))
    reusable = options.order if options.sandbox == "auto" else [options.sandbox]
    stale = [name for name in names if name not in record.binaries or record.binaries[name].sandbox not in reusable]
    compiled = {}
    if stale or _toolchain_is_suspect(lock, context):
        compiler = open_compiler(tree, context, options)
        sandbox = compiler.sandbox
        for name in stale:
            with files.scratch(folder) as scratch:
                compiled[name] = _compile(compiler, tree, name, scratch / "binary", context)
                digest = hash_file(scratch / "binary")
                (folder / name).parent.mkdir(exist_ok=True)
                (scratch / "binary").replace(folder / name)
            record.binaries[name] = Binary(digest, sandbox.name, sandbox.isolation, compiler.toolchain.pin.h1)
            dist.write(folder, record)
    dist.write(folder, record)
    return Built(folder, record, names, compiled)


def record(built: Built, root: Path) -> None:
    """Notes the digests in lockfiles/, beside those of other platforms that have the same inputs."""
    path = root / layout.RECORDED_SUMS
    try:
        earlier = checksums.read(path)
    except InputError:
        earlier = None
    kept = earlier.hashes if earlier and earlier.inputs == built.dist.inputs else {}
    if differing := [name for name, digest in built.dist.hashes.items() if kept.get(name, digest) != digest]:
        raise VerificationError(
            f"{layout.RECORDED_SUMS} has another digest of {listed(differing)} for the same inputs",
            hint="`schedforge verify --rebuild` shows which is right; if it is this one, delete that line",
        )
    files.write_atomically(path, checksums.dump(kept | built.dist.hashes, built.dist.inputs))


def _still_good(tree: Tree, folder: Path, context: Context, options: Options) -> dict[str, Binary]:
    """The binaries in `folder` that have these inputs and a locked toolchain, and are as they were built."""
    if not (earlier := dist.read_if_usable(folder)) or earlier.inputs != tree.inputs:
        return {}
    found = hash_tree(folder, memo=None if options.reread else context.cache.memo(folder))
    toolchains = {entry.h1 for entry in tree.lock.go.toolchain.values()}
    good = {}
    for name, binary in earlier.binaries.items():
        if found.get(name, binary.sha256) != binary.sha256:
            context.events.warn(f"{folder.name}/{name} was changed after it was built, and is not kept")
        elif name in found and binary.toolchain in toolchains:
            good[name] = binary
    return good


def _toolchain_is_suspect(lock: Lock, context: Context) -> bool:
    """An altered toolchain is reported even when there is nothing to build. An absent one is not fetched."""
    found = toolchain.find(context, lock.pin(machine.host())) if machine.host() in lock.go.toolchain else []
    return isinstance(found, list) and bool(found)


def _compile(compiler: Compiler, tree: Tree, name: str, target: Path, context: Context) -> int:
    lock = tree.lock
    platform, program = dist.split_name(name)
    packages = lock.kubernetes.stamp.packages if lock.kubernetes else ()
    stamps = {f"{package}.{key}": value for package in packages for key, value in lock.stamps(program).items()}
    entry = lock.program[program]
    try:
        with context.events.counting(f"building {name}", entry.packages) as tick:
            count = compiler.build(entry.package, platform, target, stamps, tree.build_id(program), tick)
    except CompileError as error:
        raise _diagnose(error, lock) from None
    context.events.step(f"built {name}, compiling {counted(count, 'package')}")
    return count


def _diagnose(error: CompileError, lock: Lock) -> CompileError:
    """Says what the compiler cannot know."""
    if missing := re.search(r"undefined: plugin[0-9]+\.(\w+)", error.detail):
        reason = f"a plugin's package has no constructor {missing[1]}"
        return CompileError(reason, hint="set `new` in its [[plugin]] to the function's name", detail=error.detail)
    failed = re.findall(r"(?m)^# (\S+)", error.detail)
    # A constructor of the wrong shape fails in main.go, not in the plugin.
    suspects = [*failed, *(lock.source.imports if re.search(r"plugin[0-9]+\.", error.detail) else ())]
    for path in (modpath.owner(package, lock.module) for package in suspects):
        if path and lock.kubernetes and (module := lock.module[path]).written_for:
            return CompileError(
                f"{path} {module.version} is written for Kubernetes {module.written_for}, "
                f"and does not compile with {lock.kubernetes.version}",
                hint="take a version of it that is made for this minor, or change `kubernetes`",
                detail=error.detail,
            )
    return error
