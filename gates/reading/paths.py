"""What an edited path is to the gates."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from rebut.core.filekinds import is_product_code, supports_tests

TYPE_CHECKING = False  # importing typing would slow every edit
if TYPE_CHECKING:
    from typing import Literal

_MAX_CHARACTERS = 4096


def label(path: str, test_paths: Sequence[str] = ()) -> "Literal['test', 'source', 'other']":
    """Give the path from the project's root. `test_paths` are globs or folders, matched at any depth."""
    path = path[-_MAX_CHARACTERS:].replace("\\", "/")
    if supports_tests(path) or any(_matches(path, pattern) for pattern in test_paths):
        return "test"
    return "source" if is_product_code(path) else "other"


def _matches(path: str, pattern: str) -> bool:
    pattern = pattern.removeprefix("./").strip("/").replace("**/", "*")
    return any(fnmatchcase(f"/{path}", f"*/{pattern}{below}") for below in ("", "/*"))
