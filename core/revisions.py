"""A frozen blueprint's log of revisions, and the copies of it that show a change by another route."""

import difflib
import re
from datetime import UTC, datetime

from pydantic import BaseModel

from rebut.core.blueprint import sections
from rebut.core.documents import Document
from rebut.core.errors import UsageError
from rebut.core.freeze import body_of, is_intact, seal_of, sealed
from rebut.core.git import Git
from rebut.core.store import Store, digest

# Of the first level, so that it ends any section above it.
_LOG = "\n# Revisions\n"
_ID = re.compile(r"[-*+#\s]*([RAI]\d+)\b")


class _Copy(BaseModel):
    text: str


def split_log(text: str) -> tuple[str, list[str]]:
    """The blueprint without its seal and its log, and the log's entries."""
    content, _, log = body_of(text).partition(_LOG)
    return content.strip() + "\n", [line[2:] for line in log.split("\n") if line.startswith("- ")]


def frozen(content: str, earlier: str, who: str, why: str) -> str:
    """`content` with one more entry in the log of `earlier`, and sealed."""
    (content, _), (before, log) = split_log(content), split_log(earlier)
    what = f" Changed: {_changes(before, content)}. Replaces {seal_of(earlier)[:12]}." if earlier else ""
    entry = f"Version {len(log) + 1}, {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, by {who}: {why.rstrip('.')}.{what}"
    entries = "".join(f"- {' '.join(line.split())}\n" for line in [*log, entry])
    return sealed(f"{content}{_LOG}\n{entries}")


def remember(document: Document, text: str) -> None:
    Store(document.root, "blueprints").put(_key(document, text), _Copy(text=text))


def require_intact(document: Document) -> None:
    """Raises UsageError unless rebut froze this very text."""
    text, name = document.text, document.name
    earlier = last_frozen(document)
    if not (seal_of(text) or earlier):
        raise UsageError(
            f"{name} is not frozen; run rebut blueprint {name}, or rebut blueprint freeze {name}"
        )
    if not is_intact(text) or seal_of(earlier) != seal_of(text):
        raise UsageError(
            f"{name} was changed after it was frozen; restore it, "
            f"or record the change with rebut blueprint revise {name} --why TEXT"
        )


def last_frozen(document: Document) -> str:
    """The frozen version that the document is, or was edited from. Empty if none is known.

    Anyone can compute a hash, so the copies in the cache and in HEAD count for more than the file's own.
    """
    text, committed = document.text, _committed(document.git, document.name)
    log, committed_log = split_log(text)[1], split_log(committed)[1]
    follows = len(log) > len(committed_log) and log[: len(committed_log)] == committed_log
    if committed and not follows:
        return committed
    if copy := Store(document.root, "blueprints").get(_key(document, text), _Copy):
        return copy.text
    return text if seal_of(text) and is_intact(text) else ""


def _key(document: Document, text: str) -> str:
    return digest(document.name, split_log(text)[1])


def _committed(git: Git | None, name: str) -> str:
    data = git.run("cat-file", "blob", f"HEAD:{name}", ok=(0, 128)) if git else b""
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return text if seal_of(text) and is_intact(text) else ""


def _changes(before: str, after: str) -> str:
    old, new, told = sections(before), sections(after), []
    for name in old | new:
        rows = list(difflib.unified_diff(old.get(name, "").splitlines(), new.get(name, "").splitlines(), n=0))
        edited = [row for row in rows[2:] if row[0] in "+-"]
        if edited:
            ids = dict.fromkeys(found[1] for row in edited if (found := _ID.match(row[1:])))
            added = sum(row[0] == "+" for row in edited)
            told.append(f"{name} ({', '.join([*ids, f'+{added} -{len(edited) - added} lines'])})")
    return "; ".join(told) or "the title or the layout"
