"""The user's Go settings, found as Go finds them but with no need to run it."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

_NETWORK_KEYS = (
    *("GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB"),
    *("GOINSECURE", "GOVCS", "GOAUTH", "GOMODCACHE", "GOPATH"),
)
_BUILD_KEYS = ("GOFLAGS", "GOWORK", "GOEXPERIMENT", "GOFIPS140", "GOAMD64", "GOARM64", "GOPPC64")


def network_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """A variable that is not empty wins over `go env -w`, which wins over an installed Go's defaults."""
    defaults = next((_read_env_file(root / "go.env") for root in installed_roots(environ)), {})
    layers = (defaults, _read_env_file(_user_env_file(environ)), environ)
    settings = {key: layer[key] for layer in layers for key in _NETWORK_KEYS if layer.get(key)}
    if private := settings.get("GOPRIVATE"):
        settings = {"GONOPROXY": private, "GONOSUMDB": private} | settings
    return settings


def build_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """Those that change what `go build` builds. None reaches a build of ours."""
    layers = (_read_env_file(_user_env_file(environ)), environ)
    return {key: layer[key] for layer in layers for key in _BUILD_KEYS if layer.get(key)}


def module_cache(environ: Mapping[str, str]) -> Path:
    settings = network_settings(environ)
    gopath = settings.get("GOPATH", "").partition(os.pathsep)[0] or f"{environ.get('HOME', os.devnull)}/go"
    return Path(settings.get("GOMODCACHE") or f"{gopath}/pkg/mod")


def installed_roots(environ: Mapping[str, str]) -> Iterator[Path]:
    """Each Go installation that GOROOT or PATH leads to, or that `golang.org/dl` put under ~/sdk."""
    candidates = []
    if environ.get("GOROOT"):
        candidates.append(Path(environ["GOROOT"]))
    for folder in environ.get("PATH", "").split(os.pathsep):
        if folder and os.access(f"{folder}/go", os.X_OK):
            candidates.append(Path(folder, "go").resolve().parent.parent)
    if environ.get("HOME"):
        candidates += sorted(Path(environ["HOME"], "sdk").glob("go1.*"))
    for root in dict.fromkeys(candidates):
        if os.access(root / "VERSION", os.R_OK) and os.access(root / "bin/go", os.X_OK):
            yield root.absolute()


def _user_env_file(environ: Mapping[str, str]) -> Path:
    if named := environ.get("GOENV"):
        return Path(os.devnull if named == "off" else named)
    home = Path(environ.get("HOME", os.devnull))
    if sys.platform == "darwin":
        return home / "Library/Application Support/go/env"
    return Path(environ.get("XDG_CONFIG_HOME") or home / ".config", "go/env")


def _read_env_file(path: Path) -> dict[str, str]:
    try:
        lines = path.read_text(errors="replace").splitlines()
    except OSError:
        return {}
    return {key: value for key, _, value in (line.partition("=") for line in lines)}
