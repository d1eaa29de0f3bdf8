"""The freeze of a blueprint: a first line that holds the hash of all the rest. Light, since the hooks use it."""

_OPENING = "<!-- frozen by rebut blueprint, sha256 "
_CLOSING = "; change it only with: rebut blueprint revise -->"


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


def is_frozen_file(path: str) -> bool:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return bool(seal_of(file.read(128).decode("utf-8-sig", "replace")))
    except OSError:
        return False
