"""Real servers, started on loopback or a private socket and stopped by process id."""

import base64
import contextlib
import hashlib
import ipaddress
import json
import os
import select
import socket
import ssl
import subprocess
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import docker
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from pipeline.testcluster.client import wait_for
from pipeline.testcluster.controlplane import free_ports
from tests.support.web import Web

PASSWORD = "s3cret-registry-password"


@contextlib.contextmanager
def running(argv, log, ready, **options):
    with (
        log.open("wb") as file,
        subprocess.Popen([str(word) for word in argv], stdout=file, stderr=file, **options) as process,
    ):
        try:
            assert wait_for(ready, 60), log.read_text()
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def docker_engine():
    # A socket's path must be short, and a user who is not root must be able to reach it.
    with tempfile.TemporaryDirectory(prefix="engine", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "daemon.json").write_text("{}")
        url = f"unix://{folder}/sock"
        argv = [
            "dockerd",
            "-H",
            url,
            f"--data-root={folder}/data",
            f"--exec-root={folder}/run",
            f"--pidfile={folder}/pid",
        ]
        argv += [f"--config-file={folder}/daemon.json", "--bridge=none", "--iptables=false", "--ip6tables=false"]
        argv += ["--ip-forward=false", "--ip-masq=false"]
        client = docker.APIClient(url, version="1.41", timeout=600)

        def ready():
            with contextlib.suppress(OSError):
                return client.ping()

        with running(argv, folder / "log", ready) as process:
            yield SimpleNamespace(url=url, api=client, socket=folder / "sock", process=process)


@contextlib.contextmanager
def registry(folder):
    """With a password, which `config` holds as `docker login` would."""
    folder.mkdir()
    (port,) = free_ports(1)
    subprocess.run(["htpasswd", "-Bbc", folder / "users", "ci", PASSWORD], check=True, capture_output=True)
    settings = {"version": 0.1, "storage": {"filesystem": {"rootdirectory": str(folder / "data")}}}
    settings |= {
        "http": {"addr": f"127.0.0.1:{port}"},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
    }
    (folder / "registry.yml").write_text(json.dumps(settings))
    address = f"127.0.0.1:{port}"
    with running(["docker-registry", "serve", folder / "registry.yml"], folder / "log", lambda: listens(port)):
        yield SimpleNamespace(address=address, config=docker_login(folder / "docker", address))


def docker_login(folder, address, password=PASSWORD):
    folder.mkdir(exist_ok=True)
    login = base64.b64encode(f"ci:{password}".encode()).decode()
    (folder / "config.json").write_text(json.dumps({"auths": {address: {"auth": login}}}))
    return folder


def key_pair(folder, name="key"):
    key = ec.generate_private_key(ec.SECP256R1())
    pem, private, public = serialization.Encoding.PEM, folder / f"{name}.pem", folder / f"{name}.pub"
    private.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    public.write_bytes(key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo))
    return SimpleNamespace(key=key, private=private, public=public)


def certificate(folder):
    """Self-signed, for 127.0.0.1 and for the reserved name proxy.test."""
    pair, name, now = key_pair(folder, "tls"), x509.Name.from_rfc4514_string("CN=test"), datetime.now(UTC)
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("proxy.test")]
    builder = x509.CertificateBuilder(name, name, pair.key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName(names), False).add_extension(
        x509.BasicConstraints(True, None), True
    )
    (path := folder / "tls.crt").write_bytes(
        builder.sign(pair.key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, pair.private)
    return SimpleNamespace(path=path, key=pair.private, context=context)


@contextlib.contextmanager
def checksum_database(record):
    """A signed log of one record, which is enough for `go` to verify. Yields the value for GOSUMDB."""
    key, name = ed25519.Ed25519PrivateKey.generate(), f"sum{os.urandom(4).hex()}.test"
    public = b"\x01" + key.public_key().public_bytes_raw()
    key_id = hashlib.sha256(f"{name}\n".encode() + public).digest()[:4]
    leaf = hashlib.sha256(b"\0" + record.encode()).digest()
    tree = f"go.sum database tree\n1\n{base64.b64encode(leaf).decode()}\n"
    note = f"{tree}\n\u2014 {name} {base64.b64encode(key_id + key.sign(tree.encode())).decode()}\n"
    with Web(lambda request: (200, leaf if "/tile/" in request.path else f"0\n{record}\n{note}".encode())) as web:
        yield f"{name}+{key_id.hex()}+{base64.b64encode(public).decode()} {web.url}"


def splice(first, second):
    """Copies both ways until either side closes."""
    other = {first: second, second: first}
    with contextlib.suppress(OSError), first, second:
        while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 20):
            other[ready].sendall(data)


@contextlib.contextmanager
def relay(target):
    """A TCP address for a Unix socket, and a function that cuts every connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        sockets = [listener]

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    sockets.append(listener.accept()[0])
                    (inner := socket.socket(socket.AF_UNIX)).connect(str(target))
                    threading.Thread(target=splice, args=(sockets[-1], inner), daemon=True).start()

        def cut():
            for each in sockets:
                with contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

        threading.Thread(target=accept, daemon=True).start()
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}", cut
        cut()
