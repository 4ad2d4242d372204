"""A client for the module proxy protocol, which needs no Go."""

import io
import re
import shutil
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urlsplit

import msgspec

from pipeline.core import limits
from pipeline.core.errors import InputError, MachineError
from pipeline.core.http import Client, HttpError, basic, basic_login
from pipeline.core.text import redact
from pipeline.go import modfile, modpath, versions
from pipeline.go.settings import network_settings

T = TypeVar("T")


class Origin(msgspec.Struct, rename="pascal", frozen=True):
    hash: str = ""
    ref: str = ""


class Info(msgspec.Struct, rename="pascal", frozen=True):
    version: str
    time: datetime | None = None
    origin: Origin | None = None


class Entry(NamedTuple):
    """One item of GOPROXY: a URL, `direct` or `off`."""

    location: str
    passes_any_error: bool = False


class NotFoundError(InputError):
    """No proxy has what was asked for."""


class NeedsGoError(MachineError):
    """The module is private, or the list reached `direct`: only `go` speaks to version control."""


def parse_goproxy(setting: str) -> list[Entry]:
    entries: list[Entry] = []
    for item, separator in re.findall(r"([^,|]*)([,|]|$)", setting):
        location = item.strip()
        if location in ("off", "direct"):
            return [*entries, Entry(location)]
        if location:
            entries.append(Entry(_proxy_url(location), separator == "|"))
    if not entries:
        raise _bad_setting("it lists nothing")
    return entries


def _proxy_url(location: str) -> str:
    if re.search("[.:/]", location) and ":/" not in location and not location.startswith("/"):
        location = f"https://{location}"
    try:
        url = urlsplit(location)
        is_web = url.scheme in ("http", "https") and url.hostname and " " not in url.netloc and url.port != 0
    except ValueError:
        raise _bad_setting("an entry is not a URL") from None
    if not is_web and not (url.scheme == "file" and not url.netloc and not url.query):
        raise _bad_setting(f"{redact(location)!r} is not an https, http or file URL, `direct` or `off`")
    if url.scheme == "http" and url.username:
        raise _bad_setting(f"{redact(location)} would send a password without TLS")
    return location.rstrip("/")


def _bad_setting(reason: str) -> InputError:
    return InputError(f"GOPROXY cannot be used: {reason}", hint="separate its entries with `,` or `|`")


def _netrc_logins(environ: Mapping[str, str]) -> dict[str, str]:
    """Authorization headers by URL prefix. Like Go, and unlike the netrc module, this ignores `default`."""
    try:
        text = Path(environ.get("NETRC") or Path(environ.get("HOME", "/"), ".netrc")).read_text(errors="replace")
    except OSError:
        return {}
    logins: dict[str, str] = {}
    entry: dict[str, str] = {}
    words = iter(re.sub(r"(?ms)^\s*#.*?$|\bmacdef\b.*?(\n\n|\Z)", "", text).split())
    for key in words:
        if key == "default":
            break
        entry = ({} if key == "machine" else entry) | {key: next(words, "")}
        if {"machine", "login", "password"} <= entry.keys():
            prefix = "https://" + entry["machine"].removeprefix("https://").rstrip("/")
            logins.setdefault(prefix, basic(entry["login"], entry["password"]))
    return logins


def _parse_list(module: str, body: bytes) -> list[str]:
    listed = [line.split()[0] for line in body.decode().splitlines() if line.strip()]
    if listed and not any(map(versions.parse, listed)):
        raise ValueError("it lists no versions")
    tags = {tag for tag in listed if versions.is_exact(tag) and not versions.parse_pseudo(tag)}
    return sorted((tag for tag in tags if modpath.suits_path(module, tag)), key=versions.order)


class Proxies:
    """The GOPROXY list. Each question goes down it until one entry answers."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        settings = network_settings(environ)
        if "GOPROXY" not in settings:
            raise MachineError(
                "no module proxy is known: GOPROXY is not set, and no Go is installed to take its default from",
                hint="set GOPROXY to your module proxy's URL",
            )
        self._private = settings.get("GONOPROXY", "")
        methods = [method.strip() for method in settings.get("GOAUTH", "netrc").split(";")]
        self._only_go_can_log_in = bool(set(methods) - {"netrc", "off"})
        self._logins = _netrc_logins(environ) if "netrc" in methods else {}
        self.entries = [self._without_login(entry) for entry in parse_goproxy(settings["GOPROXY"])]
        self._http = Client(environ, self._authorization)

    def _without_login(self, entry: Entry) -> Entry:
        bare, login = basic_login(entry.location)
        if login:
            self._logins[bare] = login
        return entry._replace(location=bare)

    def _authorization(self, url: str) -> str | None:
        prefix = max((prefix for prefix in self._logins if url.startswith(f"{prefix}/")), key=len, default=None)
        return self._logins[prefix] if prefix else None

    def list_versions(self, module: str) -> list[str]:
        """The tagged versions, in order."""
        return self._read(module, "@v/list", limits.PROXY_INFO_BYTES, partial(_parse_list, module))

    def probe(self, location: str, module: str) -> None:
        """Asks one proxy for a module's versions, and raises HttpError unless it answers as a proxy does."""
        self._get(f"{location}/{module}/@v/list", limits.PROXY_INFO_BYTES, partial(_parse_list, module))

    def info(self, module: str, query: str) -> Info:
        resource = "@latest" if query == "latest" else f"@v/{self._escaped(query)}.info"
        return self._read(module, resource, limits.PROXY_INFO_BYTES, lambda body: msgspec.json.decode(body, type=Info))

    def go_mod(self, module: str, version: str) -> modfile.ModFile:
        def parse(body: bytes) -> modfile.ModFile:
            try:
                parsed = modfile.parse(modfile.decode(body, "go.mod"), dependency=True)
            except InputError as error:
                raise ValueError(error.reason) from None
            if not parsed.module:
                raise ValueError("it has no module line")
            return parsed

        return self._read(module, f"@v/{self._escaped(version)}.mod", limits.TEXT_BYTES, parse)

    def download_zip(self, module: str, version: str, target: IO[bytes]) -> None:
        resource = f"@v/{self._escaped(version)}.zip"
        self._ask(module, resource, lambda url: self._fetch(url, target, limits.MODULE_ZIP_BYTES))

    @staticmethod
    def _escaped(query: str) -> str:
        if escaped := modpath.escape_version(query):
            return escaped
        raise InputError(f"a module proxy cannot be asked for {query!r}", hint="for a branch with a `/`, give a commit")

    def _read(self, module: str, resource: str, limit: int, parse: Callable[[bytes], T]) -> T:
        return self._ask(module, resource, lambda url: self._get(url, limit, parse))

    def _get(self, url: str, limit: int, parse: Callable[[bytes], T]) -> T:
        body = io.BytesIO()
        self._fetch(url, body, limit)
        try:
            return parse(body.getvalue())
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            if body.getvalue().lstrip().startswith(b"<"):
                hint = "check that GOPROXY names a module proxy, and that no login page is in the way"
                raise HttpError(url, "the answer is a web page", hint=hint) from None
            raise HttpError(url, f"the answer is malformed: {error}") from None

    def _ask(self, module: str, resource: str, attempt: Callable[[str], T]) -> T:
        escaped = modpath.escape_path(module)
        if not escaped:
            raise InputError(f"{module!r} is not a module path", hint="a module path looks like k8s.io/utils")
        if modpath.matches_prefix(self._private, module):
            raise NeedsGoError(f"{module} is private, so only `go` can look it up", hint="install Go")
        missing = NotFoundError(
            f"the module proxy has no {module}/{resource}", hint="check the spelling of the module and its version"
        )
        failure: HttpError | None = None
        for location, passes_any_error in self.entries:
            if location == "direct":
                raise NeedsGoError(f"no proxy served {module}/{resource}; `direct` needs Go", hint="install Go")
            if location == "off":
                break
            try:
                return attempt(f"{location}/{quote(f'{escaped}/{resource}', safe='/@!+')}")
            except HttpError as error:
                if error.status in (404, 410):
                    continue
                if error.status in (401, 403) and self._only_go_can_log_in:
                    raise NeedsGoError(f"{error.reason}, and only `go` can use GOAUTH", hint="install Go") from None
                failure = error
                if not passes_any_error:
                    break
        if self.entries[0].location == "off":
            raise MachineError(f"{module} cannot be looked up: GOPROXY is off", hint="set GOPROXY to a module proxy")
        raise failure or missing

    def _fetch(self, url: str, target: IO[bytes], limit: int) -> None:
        if not url.startswith("file:"):
            self._http.download(url, target, limit)
            return
        try:
            with Path(unquote(urlsplit(url).path)).open("rb") as file:
                if file.seek(0, io.SEEK_END) > limit:
                    raise HttpError(url, f"the file is larger than {limits.human_size(limit)}")
                file.seek(0)
                target.seek(0)
                target.truncate()
                shutil.copyfileobj(file, target)
        except (FileNotFoundError, NotADirectoryError):
            raise HttpError(url, "no such file", status=404) from None
        except (PermissionError, IsADirectoryError):
            raise HttpError(url, "the file cannot be read", status=403) from None
