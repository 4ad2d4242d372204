"""Which digest the lock gives the Go toolchain of each host, and on whose word."""

import re
from collections.abc import Collection

from pipeline.core import machine
from pipeline.core.context import Context
from pipeline.core.errors import InputError, MachineError
from pipeline.go import sumdb, toolchain
from pipeline.project import lock
from pipeline.project.lock import HostToolchain, Lock
from pipeline.project.recipe import HOST, Recipe


def choose(recipe: Recipe, previous: Lock | None, hosts: Collection[str], context: Context) -> lock.Go:
    """The recipe's digests win and the lock's stay. `hosts` are asked of the checksum database afresh."""
    for host in hosts:
        if not re.fullmatch(HOST, host):
            raise InputError(f"{host!r} is not a host", hint="write it as linux-arm64")
    kept = previous.go.toolchain if previous and previous.go.version == recipe.go else {}
    digests = {host: entry for host, entry in kept.items() if entry.source != "recipe" and host not in hosts}
    digests |= {host: HostToolchain(h1, "recipe") for host, h1 in recipe.toolchain.items()}
    for host in sorted(set(hosts) - digests.keys()):
        digests[host] = _from_database(recipe.go, host, context)
    here = machine.host()
    if here in digests and digests[here].source == "installed copy":
        official = toolchain.official(context, toolchain.Pin(recipe.go, here, digests[here].h1))
        digests[here] = HostToolchain(official.h1, "installed copy")
    if here not in digests:
        digests[here] = _for_this_host(recipe.go, context, joins_others=bool(digests))
    # On a Mac, Docker builds with the Linux toolchain. When Go moves, the team's other hosts move with it.
    others = {f"linux-{here.partition('-')[2]}", *(previous.go.toolchain if previous else ())}
    for host in sorted(others - digests.keys()):
        try:
            digests[host] = _from_database(recipe.go, host, context)
        except (InputError, MachineError) as error:
            context.events.warn(f"the lock has no digest of Go {recipe.go} for {host}: {error.reason}")
    return lock.Go(recipe.go, dict(sorted(digests.items())))


def _for_this_host(version: str, context: Context, *, joins_others: bool) -> HostToolchain:
    """A host that joins a lock must give the others' bytes, which only the official Go is known to do."""
    installed = toolchain.installed_pin(context, version)
    if installed and not joins_others:
        return HostToolchain(installed.h1, "installed copy")
    try:
        return _from_database(version, machine.host(), context)
    except (InputError, MachineError) as error:
        if not installed:
            raise
        context.events.warn(f"taking the installed Go on trust: {error.reason}")
        return HostToolchain(installed.h1, "installed copy")


def _from_database(version: str, host: str, context: Context) -> HostToolchain:
    hint = f"install Go {version}, or give its digest under [toolchain] in the recipe"
    return HostToolchain(sumdb.toolchain_pin(version, host, context, hint).h1, "checksum database")
