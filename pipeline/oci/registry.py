"""A client for one repository of an OCI registry, with Docker's stored credentials."""

import contextlib
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any
from urllib.parse import urljoin, urlsplit

import msgspec
import requests

from pipeline.core import environment, limits
from pipeline.core.digests import sha256
from pipeline.core.documents import parse_json
from pipeline.core.errors import MachineError
from pipeline.core.http import Client, HttpError, TlsError, basic, is_loopback
from pipeline.oci.documents import DOCKER_INDEX, DOCKER_MANIFEST, INDEX, MANIFEST, Descriptor

_ACCEPT = {"Accept": ", ".join((INDEX, MANIFEST, DOCKER_INDEX, DOCKER_MANIFEST))}
_DOCKER_HUB = "docker.io"


class _Token(msgspec.Struct):
    token: str = ""
    access_token: str = ""


def split_name(name: str) -> tuple[str, str]:
    """The registry and the repository, by Docker's rules."""
    host, _, repository = name.partition("/")
    if not repository or not (re.search("[.:]", host) or host == "localhost"):
        host, repository = _DOCKER_HUB, name
    if host == _DOCKER_HUB and "/" not in repository:
        repository = f"library/{repository}"
    return host, repository


def _docker_config(environ: Mapping[str, str]) -> Path:
    folder = environment.setting(environ, "DOCKER_CONFIG") or Path(environ.get("HOME", "/"), ".docker")
    return Path(folder, "config.json")


def _stored_credentials(host: str, path: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """From config.json or the helper that it names, with lower-case keys."""
    from docker import auth, errors

    if not path.exists():
        return {}
    try:
        found = auth.load_config(str(path), credstore_env=dict(environ)).resolve_authconfig(host) or {}
    except (errors.DockerException, ValueError):
        raise MachineError(
            f"the credentials for {host} cannot be read from {path}", hint=f"run `docker login {host}`"
        ) from None
    return {key.lower(): value for key, value in found.items() if isinstance(value, str)}


class Repository:
    def __init__(self, name: str, environ: Mapping[str, str], *, actions: str = "pull") -> None:
        self._host, repository = split_name(name)
        self._scope = f"repository:{repository}:{actions}"
        self._environ = environ
        self._config = _docker_config(environ)
        self._authorization: dict[str, str] = {}  # by URL prefix, so that nothing is sent to another host
        self._http = Client(environ, self._authorize)
        address = "registry-1.docker.io" if self._host == _DOCKER_HUB else self._host
        self._origin = f"{self._scheme(address)}://{address}/"
        self._root = f"{self._origin}v2/{repository}"

    def _scheme(self, address: str) -> str:
        """As with Docker, only a registry on loopback may do without TLS."""
        if is_loopback(address.partition(":")[0]):
            try:
                with self._http.request("GET", f"https://{address}/v2/"):
                    pass
            except TlsError:
                return "http"
        return "https"

    def _authorize(self, url: str) -> str | None:
        return next((header for prefix, header in self._authorization.items() if url.startswith(prefix)), None)

    @contextlib.contextmanager
    def _request(
        self, method: str, url: str, statuses: tuple[int, ...], body: IO[bytes] | None = None, **options: Any
    ) -> Iterator[requests.Response]:
        """Tokens expire, so any step may meet a 401, log in and try once more."""
        for may_log_in in (url.startswith(self._origin), False):
            if body:
                body.seek(0)
            with self._http.request(method, url, data=body, **options) as response:
                if response.status_code == 401 and may_log_in:
                    self._log_in(response.headers.get("WWW-Authenticate", ""))
                    continue
                if response.status_code in (401, 403):
                    raise self._denied(response)
                self._http.expect(response, *statuses)
                yield response
                return

    def _denied(self, response: requests.Response) -> HttpError:
        cause = f"{response.status_code} {response.reason}"
        return HttpError(response.url, cause, hint=f"run `docker login {self._host}` as a user who has this right")

    def _log_in(self, challenge: str) -> None:
        stored = _stored_credentials(self._host, self._config, self._environ)
        header = basic(stored["username"], stored.get("password", "")) if stored.get("username") else ""
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if challenge.lower().startswith("bearer") and "realm" in fields:
            header = f"Bearer {self._token(fields, header, stored.get('identitytoken'))}"
        self._authorization = {self._origin: header}

    def _token(self, fields: Mapping[str, str], login: str, identity: str | None) -> str:
        realm = urlsplit(fields["realm"])
        if realm.scheme != "https" and not (self._origin.startswith("http:") and is_loopback(realm.hostname or "")):
            raise HttpError(fields["realm"], "the registry asks for credentials without TLS")
        query = {"service": fields.get("service", ""), "scope": self._scope}
        if identity:
            refresh = {"grant_type": "refresh_token", "refresh_token": identity, "client_id": "schedforge"}
            self._authorization = {}
            request = self._http.request("POST", fields["realm"], data=query | refresh)
        else:
            self._authorization = {f"{realm.scheme}://{realm.netloc}/": login}
            request = self._http.request("GET", fields["realm"], params=query)
        with request as response:
            if response.status_code in (401, 403):
                raise self._denied(response)
            self._http.expect(response, 200)
            answer = parse_json(self._body(response), _Token, "the registry's token")
        return answer.token or answer.access_token

    def _body(self, response: requests.Response) -> bytes:
        body = io.BytesIO()
        self._http.read(response, body, limits.TEXT_BYTES)
        return body.getvalue()

    def manifest(self, reference: str) -> bytes | None:
        def attempt() -> bytes | None:
            with self._request("GET", f"{self._root}/manifests/{reference}", (200, 404), headers=_ACCEPT) as response:
                return self._body(response) if response.ok else None

        return self._http.retrying(attempt)

    def digest_of(self, tag: str) -> str | None:
        manifest = self.manifest(tag)
        return None if manifest is None else f"sha256:{sha256(manifest)}"

    def pull_blob(self, descriptor: Descriptor, target: IO[bytes]) -> None:
        def attempt() -> None:
            target.seek(0)
            target.truncate()
            with self._request("GET", f"{self._root}/blobs/{descriptor.digest}", (200,)) as response:
                self._http.read(response, target, min(descriptor.size, limits.ARCHIVE_BYTES))

        self._http.retrying(attempt)

    def push_blob(self, descriptor: Descriptor, path: Path) -> bool:
        """Whether it had to be sent."""

        def attempt() -> bool:
            with self._request("HEAD", f"{self._root}/blobs/{descriptor.digest}", (200, 404)) as response:
                if response.ok:
                    return False
            with self._request("POST", f"{self._root}/blobs/uploads/", (202,)) as response:
                location = urljoin(response.url, response.headers.get("Location", ""))
            options = {"params": {"digest": descriptor.digest}, "headers": {"Content-Type": "application/octet-stream"}}
            with path.open("rb") as body, self._request("PUT", location, (201,), body, **options):
                return True

        return self._http.retrying(attempt)

    def push_manifest(self, descriptor: Descriptor, path: Path, reference: str) -> None:
        def attempt() -> None:
            url = f"{self._root}/manifests/{reference}"
            headers = {"Content-Type": descriptor.media_type}
            with path.open("rb") as body, self._request("PUT", url, (201,), body, headers=headers):
                pass

        self._http.retrying(attempt)
