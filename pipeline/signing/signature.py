"""Sigstore bundles, version 0.3, with a plain public key and no transparency log."""

import base64
import hashlib
from pathlib import Path
from typing import Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey
from msgspec import Struct

from pipeline.artifacts.release import BUNDLE_SUFFIX
from pipeline.core.documents import dump_json, parse_json
from pipeline.core.errors import VerificationError
from pipeline.core.report import Verdict, judge
from pipeline.core.text import read_bytes
from pipeline.signing.keys import ECDSA, Signer

_MEDIA_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json"
_IN_TOTO = "application/vnd.in-toto+json"


class _Part(Struct, rename="camel", omit_defaults=True):
    """msgspec writes `bytes` as standard base64, as the format wants."""


class _Digest(_Part):
    algorithm: Literal["SHA2_256"]
    digest: bytes


class _MessageSignature(_Part):
    message_digest: _Digest
    signature: bytes


class _Signature(_Part):
    sig: bytes


class _Envelope(_Part):
    payload: bytes
    payload_type: str
    signatures: tuple[_Signature]


class _KeyHint(_Part):
    hint: str


class _Material(_Part):
    public_key: _KeyHint


class _Bundle(_Part):
    media_type: str
    verification_material: _Material
    message_signature: _MessageSignature | None = None
    dsse_envelope: _Envelope | None = None


def _material(key: EllipticCurvePublicKey) -> _Material:
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return _Material(_KeyHint(base64.b64encode(hashlib.sha256(der).digest()).decode()))


def _encoded(statement: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %b %d %b" % (len(_IN_TOTO), _IN_TOTO.encode(), len(statement), statement)


def sign_blob(data: bytes, signer: Signer) -> bytes:
    signature = _MessageSignature(_Digest("SHA2_256", hashlib.sha256(data).digest()), signer.sign(data))
    return dump_json(_Bundle(_MEDIA_TYPE, _material(signer.public_key), message_signature=signature))


def sign_statement(statement: bytes, signer: Signer) -> bytes:
    envelope = _Envelope(statement, _IN_TOTO, (_Signature(signer.sign(_encoded(statement))),))
    return dump_json(_Bundle(_MEDIA_TYPE, _material(signer.public_key), dsse_envelope=envelope))


def judge_file(path: Path, key: EllipticCurvePublicKey) -> Verdict:
    """Checks the bundle that lies beside a file."""

    def test() -> str:
        name = path.name + BUNDLE_SUFFIX
        signed = _read(path.with_name(name), key).message_signature
        data = read_bytes(path)
        if not signed or signed.message_digest.digest != hashlib.sha256(data).digest():
            raise VerificationError(f"{name} is the signature of something other than this {path.name}")
        _check(key, signed.signature, data, name)
        return f"{path.name} is signed by the key given"

    return judge("signature", test)


def signed_statement(path: Path, key: EllipticCurvePublicKey) -> bytes:
    """The statement in a bundle, once its signature has been checked."""
    envelope = _read(path, key).dsse_envelope
    if not envelope or envelope.payload_type != _IN_TOTO:
        raise VerificationError(f"{path.name} holds no in-toto statement")
    _check(key, envelope.signatures[0].sig, _encoded(envelope.payload), path.name)
    return envelope.payload


def unchecked_statement(path: Path) -> bytes:
    envelope = parse_json(read_bytes(path), _Bundle, path.name).dsse_envelope
    return envelope.payload if envelope else b""


def _read(path: Path, key: EllipticCurvePublicKey) -> _Bundle:
    if not path.is_file():
        raise VerificationError(f"{path.name} is missing, so what it would cover is not signed")
    bundle = parse_json(read_bytes(path), _Bundle, path.name)
    if bundle.media_type != _MEDIA_TYPE:
        raise VerificationError(f"{path.name} is not a Sigstore bundle of version 0.3")
    if bundle.verification_material != _material(key):
        raise VerificationError(f"{path.name} was made with another key than the one given")
    return bundle


def _check(key: EllipticCurvePublicKey, signature: bytes, data: bytes, name: str) -> None:
    try:
        key.verify(signature, data, ECDSA)
    except InvalidSignature:
        raise VerificationError(f"the signature in {name} is not valid for the key given") from None
