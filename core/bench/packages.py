"""A repository's packages in each language, and which of them a change can break."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from rebut.core.bench import layout
from rebut.core.filekinds import is_code, is_docs, is_test
from rebut.core.snapshot import Snapshot, Tree, UnreadableError

ROOT = PurePosixPath()
SOURCES = {
    "python": (".py", ".pyi"),
    "script": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"),
    "go": (".go",),
    "rust": (".rs",),
}
_MANIFESTS = {"script": "package.json", "go": "go.mod", "rust": "Cargo.toml"}
# Above the packages, these steer all of them.
_SHARED = {
    "python": r"pyproject\.toml|setup\.cfg|.*\.ini|.*requirements.*|(uv|poetry)\.lock|.*pytest.*",
    "script": r"package(-lock)?\.json|pnpm-.*|yarn\.lock|[jt]sconfig.*|\.babelrc|\.swcrc|(babel|jest|vitest)\..*",
    "go": r"go\.(work|mod|sum).*",
    "rust": r"Cargo\.(toml|lock)|config\.toml|rust-toolchain.*",
}
_NO_PACKAGE = re.compile(r"(^|/)(node_modules|vendor|third_party|testdata|_*fixtures?_*|templates?|\.[^/]+)/")
# Their dependencies are seldom installed.
_SHOWCASE = re.compile(r"(^|/)(docs?|_?examples?|samples?|demos?|playground|benchmarks?|fuzz)(/|$)")
_MOST_MENTIONS = 200_000


@dataclass(frozen=True)
class Package:
    language: str
    folder: PurePosixPath


def language_of(path: str) -> str | None:
    return next((language for language, endings in SOURCES.items() if path.endswith(endings)), None)


def table(tree: Tree, path: PurePosixPath | str, *keys: str) -> dict[str, Any]:
    """A table in a JSON or TOML file. Where it is absent or broken it is empty, and the tool will say why."""
    found: object = None
    with suppress(UnreadableError, ValueError, RecursionError, KeyError, TypeError):
        value = (json if str(path).endswith(".json") else tomllib).loads(tree.text(str(path)))
        for key in keys:
            value = value[key]
        found = value
    return found if isinstance(found, dict) else {}


def go_module(tree: Tree, folder: PurePosixPath) -> str:
    found = re.search(rb'^[ \t]*module\s+"?([^\s"]+)', tree.read(str(folder / "go.mod")) or b"", re.MULTILINE)
    return found[1].decode(errors="replace") if found else ""


class Packages:
    def __init__(self, snapshot: Snapshot, rebuilds: bool) -> None:
        self._snapshot, self._rebuilds = snapshot, rebuilds
        self._trees = (snapshot.head, snapshot.base)

    @cached_property
    def _all(self) -> dict[str, dict[PurePosixPath, Package]]:
        head = self._snapshot.head
        found = {name: list(self._folders(name)) for name in _MANIFESTS} | {"python": layout.projects(head)}
        if any(path.endswith(SOURCES["script"]) for path in head.entries):
            found["script"].append(ROOT)  # node needs no manifest.
        return {name: {f: Package(name, f) for f in sorted(folders)} for name, folders in found.items()}

    def _folders(self, language: str) -> Iterator[PurePosixPath]:
        head, name = self._snapshot.head, _MANIFESTS[language]
        for path in head.entries:
            if path.endswith(name) and PurePosixPath(path).name == name and not _NO_PACKAGE.search(path):
                manifest = head.read(path) or b""
                # Some manifests only list a workspace's members, or set a folder's module type.
                if language == "rust" and b"[package" not in manifest:
                    continue
                if language != "script" or table(head, path).keys() != {"type"}:
                    yield PurePosixPath(path).parent

    def of(self, language: str) -> list[Package]:
        return list(self._all[language].values())

    def owner(self, language: str, path: str) -> Package | None:
        known = self._all[language]
        return next((known[folder] for folder in PurePosixPath(path).parents if folder in known), None)

    def is_affected(self, language: str, path: str) -> bool:
        return self.owner(language, path) in self.affected

    @cached_property
    def affected(self) -> set[Package]:
        """The changed packages, and all that depend on them. Both sides count, since a change can cut a tie."""
        paths = {path for change in self._snapshot.changes for path in (change.path, change.old_path)}
        if not paths:  # Then it is the whole project that is asked about.
            return {package for language in SOURCES for package in self.of(language)}
        affected = set[Package]()
        for language in (language for language, known in self._all.items() if known):
            fresh = {package for path in paths for package in self._touched(language, path)}
            data = {_escaped(PurePosixPath(p).name) for p in paths if self._is_loose(language, p)}
            fresh |= self._mentioning(language, sorted(data))
            while fresh:
                affected |= fresh
                if affected.issuperset(self.of(language)):
                    break
                signs = [sign for package in fresh for sign in self._signs(package)]
                fresh = self._mentioning(language, signs) - affected
        changed = {self.owner(language, path) for language in SOURCES for path in paths}
        return {
            package for package in affected if package in changed or not _SHOWCASE.search(str(package.folder))
        }

    def _touched(self, language: str, path: str) -> Iterator[Package]:
        owner, file, spoken = self.owner(language, path), PurePosixPath(path), language_of(path)
        if spoken == language or re.fullmatch(_SHARED[language], file.name):
            top = owner.folder if owner else ROOT
            if not is_test(path) or file.name == "conftest.py":
                yield from (package for package in self.of(language) if top in package.folder.parents)
            yield from filter(None, [owner])
        elif owner and (self._rebuilds or self._could_use(owner, path)):
            yield owner

    def _could_use(self, package: Package, path: str) -> bool:
        """For a file in the package's folder that is not of its language."""
        if package.language == "python" and path.endswith(".rs"):
            manifests = (str(package.folder / name) for name in ("pyproject.toml", "setup.py"))
            texts = (self._snapshot.head.read(manifest) or b"" for manifest in manifests)
            return any(re.search(rb"maturin|setuptools.rust", text) for text in texts)
        if spoken := language_of(path):
            rival = self.owner(spoken, path)
            return package.language == "python" and not (rival and self._has_manifest(rival))
        if self._is_beside_python(package):
            return path.endswith(".snap")
        rivals = filter(None, (self.owner(language, path) for language in SOURCES))
        return not any(package.folder in rival.folder.parents for rival in rivals)

    def _is_beside_python(self, package: Package) -> bool:
        """Then the data in its folder is most likely Python's, unless it names the file."""
        shared = package.language != "python" and package.folder in self._all["python"]
        return shared and package.folder in self._python_with_tests

    @cached_property
    def _python_with_tests(self) -> set[PurePosixPath]:
        owners = (self.owner("python", file) for file in layout.suite_files(self._snapshot.head))
        return {owner.folder for owner in owners if owner}

    def _has_manifest(self, package: Package) -> bool:
        return str(package.folder / _MANIFESTS[package.language]) in self._snapshot.head.entries

    def _is_loose(self, language: str, path: str) -> bool:
        """Data whose place does not tell which packages read it."""
        owner = self.owner(language, path)
        is_data = not (is_code(path) or is_docs(path) or PurePosixPath(path).name in _MANIFESTS.values())
        nested = any(package.folder != ROOT for package in self.of(language))
        above = nested and (owner is None or owner.folder == ROOT)
        return is_data and (above or (owner is not None and self._is_beside_python(owner)))

    def _signs(self, package: Package) -> Iterator[str]:
        """Patterns for what a dependent says: a name of the package, or a path to it."""
        edge = "[\"'`/]" if package.language == "script" else "[^[:alnum:]_]"
        for name in filter(None, {name for tree in self._trees for name in _names(tree, package)}):
            yield f"(^|{edge}){_escaped(name)}({edge}|$)"
        if package.folder != ROOT:
            yield rf"(\.\./{_escaped(package.folder.name)}|[\"'/]{_escaped(str(package.folder))})[\"'/]"

    def _mentioning(self, language: str, signs: list[str]) -> set[Package]:
        kinds = [f"*{ending}" for ending in SOURCES[language]]
        kinds += ["*.toml", "*.cfg", "*.txt"] if language == "python" else [f"*{_MANIFESTS[language]}"]
        found = set[Package | None]()
        for start in range(0, len(signs), 200):
            options = ["-E", *(f"-e{sign}" for sign in signs[start : start + 200])]
            for tree in self._trees:
                matches = tree.grep(*options, paths=kinds, limit=_MOST_MENTIONS)
                found |= {self.owner(language, path) for path in {match.path for match in matches}}
                found.update(self.of(language) if len(matches) == _MOST_MENTIONS else ())
        return set(filter(None, found))


def _names(tree: Tree, package: Package) -> Iterator[str]:
    folder = package.folder
    if package.language == "go":
        yield go_module(tree, folder)
    elif package.language == "script":
        yield str(table(tree, folder / "package.json").get("name", ""))
    elif package.language == "rust":
        yield str(table(tree, folder / "Cargo.toml", "package").get("name", ""))
    else:
        yield str(table(tree, folder / "pyproject.toml", "project").get("name", ""))
        prefix = f"{folder}/" if folder.parts else ""
        for path in tree.entries:
            if path.startswith(prefix) and path.endswith(".py") and not is_test(path):
                name = re.split(r"[/.]", re.sub(r"^(src|lib)/", "", path.removeprefix(prefix)))[0]
                yield "" if name in ("setup", "docs", "examples", "scripts", "noxfile") else name


def _escaped(name: str) -> str:
    """For git grep, which takes each line of a pattern for one of its own."""
    return re.sub(r"[^\w@/-]", ".", name[:200])
