"""HTTP with a time limit on the whole answer, a size cap and bounded retries."""

import base64
import contextlib
import email.utils
import io
import ipaddress
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, TypeVar
from urllib.parse import unquote, urlsplit

import requests
from requests.adapters import HTTPAdapter

from pipeline.core import environment, limits
from pipeline.core.errors import InputError, MachineError
from pipeline.core.process import deadline
from pipeline.core.text import redact

T = TypeVar("T")
R = TypeVar("R")

_PARALLEL_REQUESTS = 32
_ATTEMPTS = 3
_PASSING_STATUSES = frozenset({429, 500, 502, 503, 504})
_SLOWEST_DOWNLOAD = 100 * limits.KIB  # bytes a second

Authorize = Callable[[str], str | None]
"""The Authorization header to send to a URL, if any."""


class HttpError(MachineError):
    def __init__(self, url: str, cause: str, *, status: int | None = None, hint: str | None = None) -> None:
        super().__init__(
            redact(f"{url.partition('?')[0]}: {cause}"),
            hint=hint or "try again, or run `schedforge doctor` to test the network settings",
        )
        self.status = status


class _Session(requests.Session):
    """Credentials and proxy are chosen afresh for each hop, so a redirect never carries them to another host."""

    def __init__(self, authorize: Authorize, proxies_for: Callable[[str], dict[str, str]]) -> None:
        super().__init__()
        self._authorize = authorize
        self._proxies_for = proxies_for
        self.auth = self._sign
        self.trust_env = False
        self.max_redirects = 9

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.pop("Authorization", None)
        if header := self._authorize(request.url or ""):
            request.headers["Authorization"] = header
        return request

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        if response.url.startswith("https:") and not (prepared_request.url or "").startswith("https:"):
            raise HttpError(response.url, "it redirects from HTTPS to plain HTTP")
        self._sign(prepared_request)

    def rebuild_proxies(self, prepared_request: requests.PreparedRequest, proxies: object) -> dict[str, str]:
        return self._proxies_for(prepared_request.url or "")


class Client:
    """Keeps its connections, and may be used from many threads. It obeys the proxy and CA settings that Go does."""

    def __init__(self, environ: Mapping[str, str], authorize: Authorize = lambda url: None) -> None:
        self._timeout = _timeout(environ)
        self._proxies = {
            scheme: environ.get(f"{scheme.upper()}_PROXY") or environ.get(f"{scheme}_proxy") or ""
            for scheme in ("http", "https", "no")
        }
        self._trusted = environ.get("SSL_CERT_FILE") or environ.get("SSL_CERT_DIR", "").partition(":")[0] or None
        self._session = _Session(authorize, self._proxies_for)
        self._session.headers["User-Agent"] = "schedforge"
        self._session.verify = self._trusted or _system_authorities()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=_PARALLEL_REQUESTS))

    def get(self, url: str, limit: int) -> bytes:
        body = io.BytesIO()
        self.download(url, body, limit)
        return body.getvalue()

    def download(self, url: str, target: IO[bytes], limit: int) -> None:
        def attempt() -> None:
            target.seek(0)
            target.truncate()
            with self.request("GET", url) as response:
                self.expect(response, 200)
                self.read(response, target, limit)

        self.retrying(attempt)

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Tries again after an overloaded server or a dropped connection. Each attempt starts from nothing."""
        for number in range(1, _ATTEMPTS + 1):
            try:
                return attempt()
            except _PassingError as error:
                backoff = 0.1 * 4 ** (number - 1)
                pause = backoff if error.retry_after is None else error.retry_after
                if number == _ATTEMPTS or pause > self._timeout:
                    raise
                time.sleep(pause)
        raise AssertionError

    @contextlib.contextmanager
    def request(self, method: str, url: str, **options: Any) -> Iterator[requests.Response]:
        try:
            with self._session.request(
                method, url, stream=True, timeout=self._timeout, proxies=self._proxies_for(url), **options
            ) as response:
                yield response
        except requests.RequestException as error:
            raise self._explain(url, error) from None

    def expect(self, response: requests.Response, *statuses: int) -> None:
        status = response.status_code
        if status in statuses:
            return
        cause = f"{status} {response.reason}"
        if status in _PASSING_STATUSES:
            retry_after = _retry_after(response.headers.get("Retry-After"))
            if retry_after is not None:
                cause += f"; it asks us to wait {retry_after:.0f} s"
            raise _PassingError(response.url, cause, status, retry_after)
        hint = "check the credentials for this host" if status in (401, 403) else None
        raise HttpError(response.url, cause, status=status, hint=hint)

    def read(self, response: requests.Response, target: IO[bytes], limit: int) -> None:
        """Copies the body. A server that drips it a byte at a time is cut off too."""
        declared = response.headers.get("Content-Length", "")
        expected = min(int(declared), limit) if declared.isdecimal() else limit
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            with contextlib.suppress(OSError, RuntimeError, ValueError):
                response.raw.shutdown()

        size = 0
        try:
            with deadline(self._timeout + expected / _SLOWEST_DOWNLOAD, expire):
                for chunk in response.iter_content(256 * limits.KIB):
                    size += len(chunk)
                    if size > limit:
                        raise HttpError(response.url, f"the answer is larger than {limits.human_size(limit)}")
                    target.write(chunk)
        finally:
            if expired.is_set():
                raise HttpError(response.url, "the answer came too slowly")

    def _proxies_for(self, url: str) -> dict[str, str]:
        host = urlsplit(url).hostname or ""
        if is_loopback(host) or any(_exempts(entry.strip(), host) for entry in self._proxies["no"].split(",")):
            return {}
        return {scheme: proxy for scheme, proxy in self._proxies.items() if proxy and scheme != "no"}

    def _explain(self, url: str, error: requests.RequestException) -> HttpError:
        """Our own words: requests' messages can hold a proxy's password."""
        text = str(error)
        if isinstance(error, requests.exceptions.SSLError):
            hint = "point SSL_CERT_FILE at a bundle that holds your organisation's CA"
            return TlsError(url, "no trusted TLS connection could be made", hint=hint)
        if isinstance(error, requests.exceptions.ProxyError):
            return HttpError(url, "the HTTP proxy is unreachable or refused us", hint="check HTTPS_PROXY and NO_PROXY")
        if isinstance(error, requests.TooManyRedirects):
            return HttpError(url, "it redirects in a loop")
        if isinstance(error, requests.Timeout) or "timed out" in text:
            return HttpError(url, f"no answer within {self._timeout:g} s")
        if isinstance(error, ValueError):
            return HttpError(url, "this is not a usable URL", hint="check the address")
        if "NameResolutionError" in text:
            return HttpError(url, "the host name is not known")
        if "NewConnectionError" in text:
            return HttpError(url, "the connection was refused, or the host is unreachable")
        return _PassingError(url, "the connection was dropped", None, None)


class TlsError(HttpError):
    """The server's certificate is not trusted, or it does not speak TLS."""


class _PassingError(HttpError):
    def __init__(self, url: str, cause: str, status: int | None, retry_after: float | None) -> None:
        super().__init__(url, cause, status=status)
        self.retry_after = retry_after


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    pool = ThreadPoolExecutor(_PARALLEL_REQUESTS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def basic_login(url: str) -> tuple[str, str | None]:
    """A URL without its user and password, and the Authorization header that carries them instead."""
    parts = urlsplit(url)
    if parts.username is None:
        return url, None
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return bare, basic(unquote(parts.username), unquote(parts.password or ""))


def is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or (host.startswith("127.") and host.replace(".", "").isdecimal())


def _exempts(entry: str, host: str) -> bool:
    """Whether an entry of NO_PROXY covers a host: `*`, an address or a range, or a domain and all below it."""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    domain = entry.lstrip("*.").partition(":")[0].lower()
    return entry == "*" or (bool(domain) and f".{host}".endswith(f".{domain}"))


def _system_authorities() -> str | bool:
    """Go trusts the system's CAs, where a company installs its own; requests would trust only its own list."""
    import ssl

    return ssl.get_default_verify_paths().cafile or True


def _timeout(environ: Mapping[str, str]) -> float:
    setting = environment.setting(environ, "SCHEDFORGE_HTTP_TIMEOUT") or "30"
    with contextlib.suppress(ValueError):
        seconds = float(setting)
        if 0 < seconds <= 3600:
            return seconds
    raise InputError(f"SCHEDFORGE_HTTP_TIMEOUT is {setting!r}", hint="give a number of seconds, up to 3600")


def _retry_after(header: str | None) -> float | None:
    if header is None:
        return None
    if header.isdecimal():
        return float(header)
    date = email.utils.parsedate_tz(header)
    return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else None
