"""The code in which a surviving mutant would tell nobody anything."""

import re
from collections.abc import Set

from tree_sitter import Node

from rebut.core.filekinds import is_test
from rebut.core.snapshot import Change
from rebut.lenses.probes.nodes import field, lines_of, parts, spelling
from rebut.lenses.probes.shapes import callee, is_docstring

_ASIDE = re.compile(
    r"(^|/)(docs?|examples?|samples?|demos?|bench(marks?)?|migrations|_?vendor|third_party|\.[^/]+)/"
    r"|^(scripts|tools|ci)/|(^|/)(setup|noxfile|fabfile|manage|[aw]sgi|__about__|_*version_*)\.py$"
)
_NEVER = (
    "type", "type_parameter", "type_alias_statement", "decorator", "case_pattern", "assert_statement", "comment",
    "import_statement", "import_from_statement", "future_import_statement", "as_pattern_target",
    "delete_statement", "concatenated_string", "interpolation",
)  # fmt: skip
_LOGGER = re.compile(r"(^|[._])(log(ger|ging)?|warnings|stderr)(\([^()]*\))?\.\w+$", re.IGNORECASE)
_QUIET_CALLS = re.compile(
    r"p?print|_?warn\w*|_?log(_\w+)?|debug|sleep|getLogger|TypeVar|ParamSpec|NewType|\w*[dD]eprecat\w*"
)
_QUIET_NAMES = re.compile(
    r"__\w+__|(\w*_)?(version(_info)?|msg|message|help|help_text|description|epilog|usage|metavar|doc|stacklevel"
    r"|verbose_name|maxsize|timeout|type_checking|log|logger)",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(r"\b(TYPE_CHECKING|__name__ *==|sys\.(version_info|platform)|os\.name|PY[23]\d*\b)")
_PRAGMA = re.compile(r"#\s*pragma:?\s*no\s*(cover|mutate)")


def is_source(change: Change) -> bool:
    """Python code that the project's tests are meant to check."""
    path = change.path
    return path.endswith(".py") and not (change.left_out or is_test(path) or _ASIDE.search(path))


def is_noise(node: Node, added: Set[int]) -> bool:
    """Whether all of `node` is logging, messages, types, metadata, or meant for another platform or program.

    A pragma on one of the `added` lines does not count: a change cannot exempt itself with a comment.
    """
    kind = node.type
    if kind in _NEVER or is_docstring(node):
        return True
    is_statement = kind.endswith(("_statement", "_clause", "_definition"))
    if is_statement and lines_of(node).start not in added and _PRAGMA.search(_first_line(node)):
        return True
    match kind:
        case "call":
            return bool(_LOGGER.search(field(node, "function")) or _QUIET_CALLS.fullmatch(callee(node)))
        case "assignment" | "keyword_argument" | "default_parameter" | "typed_default_parameter":
            name = (field(node, "left") or field(node, "name")).rpartition(".")[2]
            return bool(_QUIET_NAMES.fullmatch(name)) or "TypeAlias" in field(node, "type")
        case "expression_statement":
            return is_noise(node.children[0], added)
        case "if_statement":
            if _ELSEWHERE.search(field(node, "condition")):
                return True
            body = parts(node.child_by_field_name("consequence"))
            return not field(node, "alternative") and all(is_noise(part, added) for part in body)
        case "except_clause":
            return bool(re.search(r"ImportError|ModuleNotFoundError", field(node, "value")))
        case "function_definition":
            return field(node, "name") == "__repr__"
        case "decorated_definition":
            return any(spelling(child).endswith("overload") for child in node.children[:-1])
        case "raise_statement" | "return_statement":
            return "NotImplemented" in spelling(node)
    return False


def _first_line(node: Node) -> str:
    following = node.next_sibling
    beside = following if following and following.start_point[0] == node.start_point[0] else None
    return spelling(node).partition("\n")[0] + spelling(beside)
