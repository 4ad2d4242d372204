"""Signing keys: ECDSA P-256, from a file, an environment variable or a KMS. No message here ever shows a secret."""

import base64
import hashlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pipeline.core import limits, process
from pipeline.core.context import Context
from pipeline.core.errors import InputError, MachineError
from pipeline.core.text import read_bytes

ECDSA = ec.ECDSA(hashes.SHA256())

_COSIGN_PEM = re.compile(rb"-----BEGIN ENCRYPTED (?:SIGSTORE|COSIGN) PRIVATE KEY-----(.*?)-----END", re.DOTALL)
_NEW_KEY = "make one with `cosign generate-key-pair`"


class Signer(NamedTuple):
    public_key: ec.EllipticCurvePublicKey
    sign: Callable[[bytes], bytes]


class _Scrypt(msgspec.Struct):
    N: Literal[32768, 65536, 131072]
    r: Literal[8]
    p: Literal[1]


class _Kdf(msgspec.Struct):
    params: _Scrypt
    salt: bytes


class _Cipher(msgspec.Struct):
    nonce: bytes


class _EncryptedKey(msgspec.Struct):
    kdf: _Kdf
    cipher: _Cipher
    ciphertext: bytes


class _Signature(msgspec.Struct):
    signature: bytes


class _CosignBundle(msgspec.Struct, rename="camel"):
    message_signature: _Signature


def read_public_key(path: Path) -> ec.EllipticCurvePublicKey:
    return _public_key(read_bytes(path), str(path))


def _public_key(pem: bytes, name: str) -> ec.EllipticCurvePublicKey:
    try:
        key = serialization.load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey) or not isinstance(key.curve, ec.SECP256R1):
        raise InputError(f"{name} is not an ECDSA P-256 public key", hint="give the publisher's cosign.pub")
    return key


def open_signer(reference: str, context: Context) -> Signer:
    """`reference` is a file, `env://NAME`, or a KMS URI. A password comes from COSIGN_PASSWORD."""
    if "PRIVATE KEY" in reference or "\n" in reference:
        raise InputError("--key was given a key itself", hint="put it in a variable, and pass --key env://NAME")
    if reference.startswith("env://"):
        pem = context.environ.get(reference.removeprefix("env://"), "").encode()
        if not pem:
            raise InputError(f"the variable that {reference} names is empty", hint="set it to the private key, in PEM")
    elif re.match(r"[a-z0-9]+://|pkcs11:", reference):
        return _through_cosign(reference, context)
    else:
        pem = read_bytes(Path(reference))
    key = _private_key(pem, context.environ.get("COSIGN_PASSWORD", "").encode(), reference)
    return Signer(key.public_key(), lambda data: key.sign(data, ECDSA))


def _private_key(pem: bytes, password: bytes, name: str) -> ec.EllipticCurvePrivateKey:
    from nacl.exceptions import CryptoError

    is_encrypted = b"ENCRYPTED" in pem
    try:
        if armoured := _COSIGN_PEM.search(pem):
            key = serialization.load_der_private_key(_decrypt_cosign_key(armoured[1], password), None)
        else:
            key = serialization.load_pem_private_key(pem, password if is_encrypted else None)
    except (CryptoError, TypeError, ValueError, UnsupportedAlgorithm, msgspec.DecodeError):
        if is_encrypted:
            raise InputError(
                f"{name} cannot be decrypted: the password is wrong, or the key is damaged",
                hint="check COSIGN_PASSWORD" if password else "COSIGN_PASSWORD is not set; put the password there",
            ) from None
        raise InputError(f"{name} is not a private key in PEM", hint=_NEW_KEY) from None
    if not isinstance(key, ec.EllipticCurvePrivateKey) or not isinstance(key.curve, ec.SECP256R1):
        raise InputError(f"{name} is not an ECDSA P-256 key", hint=_NEW_KEY)
    return key


def _decrypt_cosign_key(armoured: bytes, password: bytes) -> bytes:
    """cosign's own format: PKCS #8 in a NaCl secret box, under a key from scrypt."""
    from nacl.secret import SecretBox

    box = msgspec.json.decode(base64.b64decode(armoured), type=_EncryptedKey)
    cost = box.kdf.params
    secret = hashlib.scrypt(
        password, salt=box.kdf.salt, n=cost.N, r=cost.r, p=cost.p, dklen=32, maxmem=256 * limits.MIB
    )
    return SecretBox(secret).decrypt(box.ciphertext, box.cipher.nonce)


def _through_cosign(uri: str, context: Context) -> Signer:
    """cosign makes the bare signatures, and uploads nothing. The bundles around them are ours."""
    program = shutil.which("cosign", path=context.environ.get("PATH", ""))
    if not program:
        raise MachineError("a key in a KMS needs cosign, which is not installed", hint="install cosign 3 or newer")

    def cosign(folder: Path, *arguments: str) -> str:
        outcome = process.run([program, *arguments, f"--key={uri}"], env=context.environ, cwd=folder, timeout=300)
        if outcome.status:
            detail = outcome.stderr.replace(uri, "KEY")  # a PKCS #11 URI can hold a PIN
            hint = "check the URI and your access to it"
            raise MachineError("cosign could not use the key", hint=hint, detail=detail)
        return outcome.stdout

    def sign(data: bytes) -> bytes:
        with context.cache.scratch() as folder:
            (folder / "data").write_bytes(data)
            cosign(folder, "sign-blob", "data", "--bundle=bundle", "--tlog-upload=false", "--use-signing-config=false")
            return msgspec.json.decode((folder / "bundle").read_bytes(), type=_CosignBundle).message_signature.signature

    return Signer(_public_key(cosign(Path("/"), "public-key").encode(), "the KMS key"), sign)
