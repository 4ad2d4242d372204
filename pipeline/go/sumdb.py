"""What Go's checksum database vouches for. Only `go` talks to it."""

from collections.abc import Mapping

from pipeline.core.context import Context
from pipeline.core.errors import MachineError, PipelineError
from pipeline.go import modpath, toolchain
from pipeline.go.settings import network_settings


def covers(module: str, environ: Mapping[str, str]) -> bool:
    """Whether `go` holds a download of this module against it."""
    settings = network_settings(environ)
    is_configured = settings.get("GOSUMDB") != "off"
    return is_configured and not modpath.matches_prefix(settings.get("GONOSUMDB", ""), module)


def toolchain_pin(version: str, host: str, context: Context, hint: str) -> toolchain.Pin:
    """This leaves the toolchain in Go's module cache. `hint` goes with any failure."""
    go = toolchain.any_installed(context)
    if not go:
        raise MachineError(f"no Go is installed that could fetch the digest of Go {version} for {host}", hint=hint)
    if network_settings(context.environ).get("GOSUMDB") == "off":
        raise MachineError(f"GOSUMDB is off, so nothing vouches for Go {version} for {host}", hint=hint)
    context.events.step(f"asking the checksum database about Go {version} for {host}")
    pin = toolchain.Pin(version, host, "")
    with context.cache.scratch() as nowhere:
        try:
            # Go lets GONOSUMDB exempt even the toolchain when the proxy is a folder.
            download = go.download(nowhere, toolchain.MODULE, pin.module_version, env={"GONOSUMDB": "none"})
        except PipelineError as error:
            error.hint = hint
            raise
    return pin._replace(h1=download.h1)
