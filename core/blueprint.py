"""A blueprint: a spec with requirements, an architecture and a plan, which trace to each other by their ids."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from rebut.core.errors import UsageError
from rebut.core.snapshot.changes import under
from rebut.core.spec import Spec, criteria, outline, parse_spec

MAX_ITEMS = 50
_SECTIONS = ("requirements", "architecture", "plan")
_FIELDS = ("criteria", "files", "after", "risk", "new tests", "drops")
_FIELD = re.compile(
    r"\s*+(?P<bullet>[-*+] )? *+(?:\d+[.)] +)?\**(?P<name>[A-Za-z][A-Za-z ]*?)\**:\**(?P<words>.*)"
)
_REMARK = re.compile(r"(?<=\S) \([^()]*\)(?= *(,|$))")
_ITEM = re.compile(r"\W*(I\d+)\b\W*(.*)")


@dataclass(frozen=True)
class Item:
    id: str
    title: str
    criteria: Sequence[str]
    files: Sequence[str]
    """The files, folders and globs that it may change, beside tests."""
    after: Sequence[str]
    high_risk: bool
    test_first: bool
    drops: Sequence[str]
    """The tests that it may delete."""
    notes: str

    def overlaps(self, other: "Item") -> bool:
        return any(under(a, [b]) or under(b, [a]) for a in self.files for b in other.files)

    def halves(self) -> list["Item"]:
        middle = len(self.criteria) // 2
        parts = {"a": self.criteria[:middle], "b": self.criteria[middle:]}
        return [replace(self, id=self.id + mark, criteria=part) for mark, part in parts.items()]


@dataclass(frozen=True)
class Blueprint:
    spec: Spec
    requirements: Mapping[str, str]
    architecture: str
    criteria: Mapping[str, str]
    items: Sequence[Item]
    """Each comes after those that it depends on."""

    def before(self, item: Item) -> list[Item]:
        """What an item waits for, at any remove: its dependencies, and earlier items with the same files."""
        waiting = [item]
        for other in reversed(self.items[: self.items.index(item)]):
            if any(other.id in later.after or other.overlaps(later) for later in waiting):
                waiting.insert(0, other)
        return waiting[:-1]

    def spec_of(self, item: Item) -> Spec:
        """What one item is held against."""
        own = [self.criteria[name] for name in item.criteria]
        served = dict.fromkeys(name for text in own for name in _served(text))
        partly = "Of the whole plan; only what bears on this item's criteria counts:\n\n"
        drops = f"It may delete the tests {', '.join(item.drops)}. " if item.drops else ""
        return self.spec | {
            "goal": f"{item.title}. {item.notes}\n\nThis is one item of a plan, whose other items are built apart. "
            f"It does its part of:\n\n{_listed([self.requirements[name] for name in served])}",
            "scope": f"This item's criteria, in {', '.join(item.files)} and in tests. {drops}"
            f"It keeps to this architecture, whose other parts are for other items:\n\n{self.architecture}",
            "acceptance_criteria": _listed(own),
            "failure_modes": partly + self.spec["failure_modes"],
            "priorities": partly + self.spec["priorities"],
        }


class TraceError(UsageError):
    def __init__(self, faults: list[str]) -> None:
        super().__init__("; ".join(faults[:8]))
        self.faults = faults


def faults_of(text: str) -> list[str]:
    try:
        parse_blueprint(text)
    except TraceError as error:
        return error.faults
    return []


def is_blueprint(text: str) -> bool:
    """It has a blueprint's form, whatever its faults."""
    return any(map(_ITEM.match, sections(sections(text).get("plan", ""), deeper=True)))


def parse_blueprint(text: str) -> Blueprint:
    """Raises TraceError, with each fault and its cure."""
    require_bare_log(text)
    faults: list[str] = []
    try:
        spec = parse_spec(text, "the blueprint")
    except UsageError as error:
        raise TraceError([str(error)]) from None
    parts = sections(text)
    if missing := [name for name in _SECTIONS if not parts.get(name)]:
        raise TraceError([f"the blueprint needs a section ## {name.capitalize()}" for name in missing])
    requirements = _by_id(criteria({"acceptance_criteria": parts["requirements"]}), "R", faults)
    accepted = _by_id(criteria(spec), "A", faults)
    items = [_item(title, body, faults) for title, body in _headed(parts["plan"], deeper=True)]
    if not 1 <= len(items) <= MAX_ITEMS:
        raise TraceError([f"the plan needs 1 to {MAX_ITEMS} items, each under a heading like ### I1: Title"])
    blueprint = Blueprint(spec, requirements, parts["architecture"], accepted, items)
    faults += _untraced(blueprint)
    try:
        order = list(TopologicalSorter({item.id: item.after for item in items}).static_order())
    except CycleError as error:
        faults.append(f"the plan has a cycle, {' → '.join(error.args[1])}; remove one of those dependencies")
    if faults:
        raise TraceError(faults)
    return replace(blueprint, items=sorted(items, key=lambda item: order.index(item.id)))


def require_bare_log(text: str) -> None:
    """A freeze writes the log anew, and would drop anything else that stands under its heading."""
    below = text.partition("\n# Revisions\n")[2].split("\n")
    if stray := next((line for line in below if line.strip() and not line.startswith("- Version ")), None):
        raise TraceError(
            [f"# Revisions is for rebut's log; move {stray[:60]!r} above it, or rename the heading"]
        )


def sections(text: str, *, deeper: bool = False) -> dict[str, str]:
    """By title: in lower case for the upper two levels, and with `deeper` as written."""
    found: dict[str, str] = {}
    for title, body in _headed(text, deeper=deeper):
        name = title if deeper else title.lower().removeprefix("iteration ")
        found[name] = f"{found.get(name, '')}\n\n{body}".strip()
    return found


def _headed(text: str, *, deeper: bool) -> list[tuple[str, str]]:
    found: list[tuple[str, list[str]]] = []
    for level, line in outline(text):
        if level in ((3,) if deeper else (1, 2)):
            found.append((line.strip("#*: "), []))
        elif found:
            found[-1][1].append(line)
    return [(title, "\n".join(lines).strip()) for title, lines in found]


def _by_id(entries: Sequence[str], letter: str, faults: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in entries:
        if not (name := re.match(rf"\W*({letter}\d+)\b.*\w", entry)):
            faults.append(f"{entry[:60]!r} needs an id and a text, as in - {letter}1: …")
        elif found.setdefault(name[1], entry) is not entry:
            faults.append(f"{name[1]} is used twice; give each its own id")
    return found


def _item(heading: str, body: str, faults: list[str]) -> Item:
    named = _ITEM.match(heading)
    if not (named and named[2]):
        faults.append(f"the item {heading[:60]!r} needs an id and a title, as in ### I1: Title")
    name, title = named.groups() if named else (heading[:60], "")
    fields: dict[str, list[str]] = {field: [] for field in _FIELDS}
    notes = []
    for line in body.split("\n"):
        field = _FIELD.match(line)
        if field and field["name"].lower() in fields:
            words = _REMARK.sub("", field["words"]).split(",")
            fields[field["name"].lower()] += filter(None, (word.strip(" `") for word in words))
        elif field and field["bullet"]:
            faults.append(f"{name} has the unknown field {field['name']}; use one of {', '.join(_FIELDS)}")
        else:
            notes.append(line)
    for key, choices in (("risk", ("high", "low")), ("new tests", ("none",))):
        fields[key] = [word.lower() for word in fields[key]]
        if set(fields[key]) - set(choices):
            faults.append(f"{name}'s {key} must be {' or '.join(choices)}")
    given = {key: [word for word in words if word.lower() != "none"] for key, words in fields.items()}
    files = [path.removeprefix("./") or "." for path in given["files"]]
    if not files or any(path.startswith("/") or ".." in path.split("/") for path in files):
        faults.append(f"{name} must name what it changes inside the repository, as in - Files: src/cart.py")
    risky, test_first = "high" in fields["risk"], not fields["new tests"]
    told = "\n".join(notes).strip()
    return Item(
        name, title, given["criteria"], files, given["after"], risky, test_first, given["drops"], told
    )


def _untraced(blueprint: Blueprint) -> Iterator[str]:
    served = {name: _served(text) for name, text in blueprint.criteria.items()}
    designed = re.findall(r"\bR\d+\b", blueprint.architecture)
    ids = Counter(item.id for item in blueprint.items)
    yield from (f"{name} is used twice; give each its own id" for name, count in ids.items() if count > 1)
    for name in blueprint.requirements:
        if not any(name in names for names in served.values()):
            yield f"no acceptance criterion tests {name}; add one, as in - A1 ({name}): …"
        if name not in designed:
            yield f"the architecture does not mention {name}; say which part of it meets {name}"
    for name, requirements in served.items():
        if not requirements:
            yield f"{name} serves no requirement; name one, as in - {name} (R1): …"
        if not any(name in item.criteria for item in blueprint.items):
            yield f"no item of the plan delivers {name}; add it to an item's Criteria"
    links = [(name, names, set(blueprint.requirements)) for name, names in served.items()]
    links.append(("the architecture", designed, set(blueprint.requirements)))
    for item in blueprint.items:
        if not item.criteria:
            yield f"{item.id} delivers no criterion; name some, as in - Criteria: A1, A2"
        links += [(item.id, list(item.criteria), set(served)), (item.id, list(item.after), set(ids))]
    for source, names, known in links:
        if unknown := [name for name in dict.fromkeys(names) if name not in known]:
            yield f"{source} names {', '.join(unknown)}, which is not defined; correct the id"


def _served(criterion: str) -> list[str]:
    named = re.match(r"\W*A\d+[^\w(]*\(([^)]*)\)", criterion)
    return re.findall(r"R\d+", named[1]) if named else []


def _listed(entries: Sequence[str]) -> str:
    return "\n".join(f"- {entry}" for entry in entries)
