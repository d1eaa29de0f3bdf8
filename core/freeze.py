"""The freeze of a blueprint: a first line that holds the hash of all the rest. Light, since the hooks use it."""

from rebut.core.errors import UsageError
from rebut.core.files import read_at_most

BLUEPRINT_FILE = "rebut-blueprint.md"
_FORMAT = 1
_OPENING = "<!-- frozen by rebut blueprint, sha256 "
_CLOSING = f"; format {_FORMAT}; change it only with: rebut blueprint revise -->"


def sealed(body: str) -> str:
    from hashlib import sha256

    body = body.strip() + "\n"
    return f"{_OPENING}{sha256(body.encode()).hexdigest()}{_CLOSING}\n{body}"


def seal_of(text: str) -> str:
    """The hash that the text claims; empty if it is not frozen."""
    return text.removeprefix(_OPENING)[:64] if text.startswith(_OPENING) else ""


def body_of(text: str) -> str:
    return text.partition("\n")[2] if seal_of(text) else text


def is_intact(text: str) -> bool:
    return seal_of(text) == seal_of(sealed(body_of(text)))


def require_known_format(text: str, name: str) -> None:
    """A seal that names no format has the first."""
    seal = text.partition("\n")[0] if text.startswith("<!-- frozen by rebut") else ""
    number = seal.partition("; format ")[2].partition(";")[0][:9]
    if number.isdecimal() and int(number) > _FORMAT:
        raise UsageError(f"{name} was frozen by a newer rebut, in format {number}; upgrade rebut")


def is_frozen(data: bytes) -> bool:
    return bool(seal_of(data[:128].decode("utf-8-sig", "replace")))


def is_frozen_file(path: str) -> bool:
    try:
        return is_frozen(read_at_most(path, 128) or b"")
    except OSError:
        return False
