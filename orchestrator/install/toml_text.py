"""Adds a table to the end of a TOML file, or a value to its start, leaving all the rest as it was written."""

import re
import tomllib
from contextlib import suppress
from functools import reduce
from itertools import takewhile
from typing import Any

import tomlkit

from rebut.install.edits import Keys


def add(text: str, keys: Keys, value: Any) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    block = _block(keys, value).replace("\n", newline)
    if not isinstance(value, dict):
        at = _past_header(text)
        return f"{text[:at]}{block}{newline}{text[at:]}"
    if not text or text.endswith("\n"):
        appended = f"{text}{newline if text else ''}{block}{newline}"
    else:
        appended = f"{text}{newline}{newline}{block}"
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(appended)
        return appended
    document, inline = tomlkit.parse(text), tomlkit.inline_table()  # an inline table takes no later header
    inline.update(value)
    _holder(document, keys)[keys[-1]] = inline
    return document.as_string()


def remove(text: str, keys: Keys) -> str:
    value = _holder(tomllib.loads(text), keys)[keys[-1]]
    block = re.escape(_block(keys, value)).replace("\\\n", r"\r?\n")
    as_table = (rf"(\r?\n){{2}}{block}\Z", rf"(?m)(^\r?\n)?^{block}(\r?\n|\Z)")
    # Not by tomlkit where it can be helped: to that, the comments after a table belong to it.
    for pattern in as_table if isinstance(value, dict) else [rf"(?m)^{block}\r?\n"]:
        for found in re.finditer(pattern, text):
            if _lacks(rest := text[: found.start()] + text[found.end() :], keys):  # or it stood in a string
                return rest
    document = tomlkit.parse(text)
    holder = _holder(document, keys)
    lines = holder[keys[-1]].as_string().splitlines(keepends=True)
    closing = "".join([*takewhile(lambda line: line.strip()[:1] in "#", reversed(lines))][::-1])
    del holder[keys[-1]]
    return _with_kept(text, document.as_string(), closing if "#" in closing else "")


def _lacks(text: str, keys: Keys) -> bool:
    try:
        _holder(tomllib.loads(text), keys)[keys[-1]]
    except (KeyError, tomllib.TOMLDecodeError) as error:
        return isinstance(error, KeyError)
    return False


def _with_kept(before: str, after: str, comments: str) -> str:
    """Puts `comments`, which closed a table that is now gone, back where it was."""
    pairs = zip(before.splitlines(keepends=True), after.splitlines(keepends=True), strict=False)
    at = 0
    for old, new in pairs:
        if old != new:
            break
        at += len(new)
    return after[:at] + comments + after[at:]


def _past_header(text: str) -> int:
    """Editors read a `#:schema` line only at the very top."""
    return text.find("\n") + 1 if text.startswith("#:") else 0


def _block(keys: Keys, table: Any) -> str:
    if not isinstance(table, dict):
        return tomlkit.dumps({keys[-1]: table}).strip()
    lines = [f"[{tomlkit.key(keys).as_string()}]"]
    for name, value in table.items():
        item = tomlkit.item(value)
        if isinstance(value, list) and len(value) > 4:
            item.multiline(True)  # type: ignore[attr-defined]
        lines.append(tomlkit.dumps({name: item}).strip())
    return "\n".join(lines)


def _holder(document: Any, keys: Keys) -> Any:
    return reduce(lambda table, key: table[key], keys[:-1], document)
