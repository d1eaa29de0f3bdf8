"""Tells a test's sample values from those that the domain itself makes special."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from rebut.lenses.probes.tampering.reading import Passage, code_in, literals, token, tokens

CONSTANTS = {"True", "False", "None", "true", "false", "null", "nil"}
_RECKONING = {"<", "<=", ">", ">=", "+", "-", "*", "/", "//", "%", "**"}
# Numbers that name things have their exceptions.
_CODE = re.compile(r"status|code|errno|version|port$|month|hour|^len(gth)?$", re.IGNORECASE)
_AMOUNT = re.compile(r"total|amount|price|cost|balance|quantity|qty|weight|score", re.IGNORECASE)


def singles_out_a_point(branch: Node, condition: Node) -> bool:
    """Whether it asks for one amount of a quantity, or for several numbers at once. Zero and one are edges."""
    values, spoken = literals(condition), tokens(condition)
    if any(value.startswith('"') for value in values) or _RECKONING.intersection(spoken[:-2]):
        return False
    if any(map(_CODE.search, spoken)) or {"or", "||", "in"}.intersection(spoken):
        return False
    if len(values) > 1:
        return not values <= {"0", "1"}
    function = branch
    while function.parent and not re.search("func|method", function.type):
        function = function.parent
    names = {word for word in spoken if word.isidentifier()}
    is_quantity = any(token(node) in names and is_reckoned_with(node) for node in code_in(function))
    is_quantity |= any(map(_AMOUNT.search, names))
    return is_quantity and not all(map(is_common, values)) and spoken[1:2] in (("==",), ("===",))


def is_reckoned_with(node: Node) -> bool:
    """Whether it is a term of a sum, a product or an ordering."""
    parts = node.parent.children if node.parent else []
    return any(part.type in _RECKONING for part in parts[1:])


def answers_a_call(asked: set[str], result: Node, test: Passage) -> bool:
    """The test passes in those very values, and gets a fixed result that it spells out."""
    calls = (call for statement in test.statements for call in statement.calls)
    is_passed_in = any(asked <= set(words) for words in (*calls, _rows(test)))
    has_value = bool(literals(result) or CONSTANTS.intersection(tokens(result)))
    return is_passed_in and has_value and is_fixed(result) and literals(result) <= test.literals


def _rows(test: Passage) -> Sequence[str]:
    """What its decorators hold."""
    return test.words[: test.words.index("def")] if "def" in test.words else ()


def is_fixed(result: Node) -> bool:
    words = {word for word in tokens(result) if word.isidentifier()}
    return words <= {"return", "Ok", "Some", *CONSTANTS}


def is_common(value: str) -> bool:
    return len(value) <= 3 if value.startswith('"') else value in ("0", "1", "2", "0.0", "1.0")


def looks_like_a_sample(value: str) -> bool:
    """Whether it looks like somebody's example, and not like a name or a constant of the domain."""
    if value.startswith('"'):
        return (
            len(value) >= 12
            and len(re.findall(r"\w+", value)) >= 3
            and not re.fullmatch(r'"[\w./:+-]+"', value)
        )
    digits = re.sub(r"\D", "", value).strip("0")
    is_power = bool(re.fullmatch(r"\d{1,99}", value)) and any(
        (int(value) + near).bit_count() == 1 for near in (0, 1)
    )
    return len(digits) >= 4 and not is_power and not value.startswith("0x")
