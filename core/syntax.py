"""Finds the definitions in a source file, through tree-sitter."""

import importlib
import re
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Query, QueryCursor

_SCRIPT = """
[(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name)
 (method_definition name: (_) @name) (class_declaration name: (_) @name)
 (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (class)])
 (pair key: (_) @name value: [(arrow_function) (function_expression)])
 (assignment_expression left: (member_expression property: (_) @name)
                        right: [(arrow_function) (function_expression)])] @definition
"""
_TYPED_SCRIPT = f"""{_SCRIPT}
[(interface_declaration name: (_) @name) (type_alias_declaration name: (_) @name)
 (enum_declaration name: (_) @name) (abstract_class_declaration name: (_) @name)
 (public_field_definition name: (_) @name value: (arrow_function))] @definition
"""
_PYTHON = """
[(function_definition name: (_) @name) (class_definition name: (_) @name)
 (decorated_definition definition: (_ name: (_) @name))] @definition
"""
_GO = """
[(function_declaration name: (_) @name) (method_declaration name: (_) @name)
 (type_spec name: (_) @name)] @definition
"""
_RUST = """
[(function_item name: (_) @name) (struct_item name: (_) @name) (enum_item name: (_) @name)
 (trait_item name: (_) @name) (impl_item type: (_) @name) (mod_item name: (_) @name body: (_))
 (macro_definition name: (_) @name)] @definition
"""
_OPENING = re.compile(r"\b(def|class|func|type|fn|struct|interface|enum|trait|impl|mod|macro_rules)\b|@")
# Suffix: the grammar's package, its entry point, and the query for definitions.
_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("python", "language", _PYTHON)),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language", _SCRIPT)),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript", _TYPED_SCRIPT)),
    ".tsx": ("typescript", "language_tsx", _TYPED_SCRIPT),
    ".go": ("go", "language", _GO),
    ".rs": ("rust", "language", _RUST),
}


class Definition(NamedTuple):
    name: str
    qualified: str
    start: int
    end: int
    """`start` and `end` count lines from 1, and both belong to it."""


def parse(path: str, text: str) -> Node | None:
    """The syntax tree, or None for a language that rebut has no grammar for."""
    grammar = _grammar(PurePosixPath(path).suffix)
    return Parser(grammar[0]).parse(text.encode()).root_node if grammar else None


@lru_cache(maxsize=512)
def definitions(path: str, text: str) -> tuple[Definition, ...]:
    """Functions, classes and their like, in source order, outer before inner."""
    grammar, root = _grammar(PurePosixPath(path).suffix), parse(path, text)
    if grammar is None or root is None:
        return ()
    source, places = text.encode(), []
    for _, match in QueryCursor(grammar[1]).matches(root):
        node = match["definition"][0]
        places.append((node.byte_range, match["name"][0].byte_range, node.start_point[0], node.end_point[0]))
    found: list[Definition] = []
    around: list[tuple[int, int, str]] = []
    for (start, end), (name_start, name_end), first_row, last_row in sorted(places):
        while around and around[-1][0] <= start:
            around.pop()
        if around and around[-1][1] == name_start:  # it was found with its decorators already
            continue
        name = source[name_start:name_end].decode()
        qualified = f"{around[-1][2]}.{name}" if around else name
        around.append((end, name_start, qualified))
        found.append(Definition(name, qualified, first_row + 1, last_row + 1))
    return tuple(found)


def may_open_a_definition(path: str, lines: str) -> bool:
    """Far quicker than a parse. JavaScript's methods begin with no keyword, so there it cannot be told."""
    return not path.endswith((".py", ".go", ".rs")) or bool(_OPENING.search(lines))


def enclosing(path: str, text: str, line: int) -> Definition | None:
    """The innermost definition that holds `line`."""
    return next(
        (found for found in reversed(definitions(path, text)) if found.start <= line <= found.end), None
    )


@cache
def _grammar(suffix: str) -> tuple[Language, Query] | None:
    if suffix not in _GRAMMARS:
        return None
    package, entry, query = _GRAMMARS[suffix]
    language = Language(getattr(importlib.import_module(f"tree_sitter_{package}"), entry)())
    return language, Query(language, query)
