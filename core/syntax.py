"""Finds the definitions in a source file, through tree-sitter."""

import importlib
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import PurePosixPath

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
_PYTHON = "[(function_definition name: (_) @name) (class_definition name: (_) @name)] @definition"
_GO = """
[(function_declaration name: (_) @name) (method_declaration name: (_) @name)
 (type_spec name: (_) @name)] @definition
"""
_RUST = """
[(function_item name: (_) @name) (struct_item name: (_) @name) (enum_item name: (_) @name)
 (trait_item name: (_) @name) (impl_item type: (_) @name) (mod_item name: (_) @name body: (_))
 (macro_definition name: (_) @name)] @definition
"""
# Suffix: the grammar's package, its entry point, and the query for definitions.
_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("python", "language", _PYTHON)),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language", _SCRIPT)),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript", _TYPED_SCRIPT)),
    ".tsx": ("typescript", "language_tsx", _TYPED_SCRIPT),
    ".go": ("go", "language", _GO),
    ".rs": ("rust", "language", _RUST),
}


@dataclass(frozen=True)
class Definition:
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
    matches = [
        (match["definition"][0], match["name"][0]) for _, match in QueryCursor(grammar[1]).matches(root)
    ]
    found: list[Definition] = []
    around: list[tuple[int, str]] = []
    for node, name_node in sorted(matches, key=lambda match: match[0].start_byte):
        if node.parent and node.parent.type == "decorated_definition":
            node = node.parent
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        name = (name_node.text or b"").decode()
        around.append((node.end_byte, name))
        qualified = ".".join(outer for _, outer in around)
        found.append(Definition(name, qualified, node.start_point[0] + 1, node.end_point[0] + 1))
    return tuple(found)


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
