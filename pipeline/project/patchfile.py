"""A patch file as people save it: by an editor, from a terminal with colours, or out of a mail."""

import codecs
import re

_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_MAIL_START = re.compile(rb"(?m)^(?=From \S+ +\w{3} \w{3} +\d)")
_ENCODED_MAIL = re.compile(rb"(?im)^Content-(Transfer-Encoding: *(quoted-printable|base64)|Type: *multipart/)")
_FILE_HEADER = re.compile(rb"(?m)^(?P<margin>[> \t]*)(diff --git .|--- .*\n(?P=margin)\+\+\+ )")


def normalise(data: bytes) -> bytes:
    """Undoes what an editor or a checkout does. A CR that only the patched file's own lines carry stays."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if re.search(rb"(?m)^(diff --git|\+\+\+) .*\r$", data):
        data = data.replace(b"\r\n", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def lines(data: bytes) -> list[bytes]:
    """The patch's own lines, without their ends."""
    text = b"".join(map(_decoded, _MAIL_START.split(normalise(data))))
    if re.search(rb"(?m)^\x1b\[[0-9;]*m(diff|---) ", text):
        text = _COLOUR.sub(b"", text)
    return _without_margin(normalise(text))


def _decoded(mail: bytes) -> bytes:
    """With its body and attachments as `git am` would read them."""
    headers = re.split(rb"\n\r?\n", mail, maxsplit=1)[0]
    if not _ENCODED_MAIL.search(headers):
        return mail
    import email

    parts = [part for part in email.message_from_bytes(mail).walk() if part.get_content_type() != "text/html"]
    bodies = [part.get_payload(decode=True) for part in parts]
    return headers + b"\n\n" + b"".join(normalise(body) for body in bodies if isinstance(body, bytes))


def _without_margin(text: bytes) -> list[bytes]:
    """A patch that is quoted or indented as a whole. One that is merely quoted in another's message stays so."""
    margin = min((header["margin"] for header in _FILE_HEADER.finditer(text)), key=len, default=b"")
    return [b"" if line == margin.rstrip() else line.removeprefix(margin) for line in text.split(b"\n")[:-1]]
