"""What a path's name says about a file."""

import re

_TEST = re.compile(
    r"(^|/)(tests?|testing|specs?|__tests__|testdata)/"
    r"|(^|/)(conftest|tests?|test_[^/]*|tests_[^/]*)\.py$"
    r"|(_tests?|[._]spec|\.test)\.[a-z]+$|(^|/)tests\.rs$"
)
_SECRET = re.compile(r"(^|/)(\.env([._-][^/]*)?|[^/]+\.env|\.envrc(\.[^/]+)?|\.envs?/.+)$", re.IGNORECASE)
_TEMPLATE = re.compile(r"\.(example|sample|template|dist)$")
_LOCK = re.compile(
    r"(\.lock|\.lockb|\.lockfile|(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum"
    r"|go\.work\.sum|packages\.lock\.json|pylock(\.[^/]+)?\.toml|Package\.resolved|\.terraform\.lock\.hcl))$"
)
_GENERATED = re.compile(r"(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb(\.gw)?\.(go|cc|h))$")
_CODE = re.compile(
    r"\.(pyi?|pyx|[cm]?[jt]sx?|go|rs|java|kts?|scala|rb|php|swift|cs|c|cc|cpp|cxx|h|hpp|m|mm|sh|bash|zsh|ps1"
    r"|bat|sql|lua|pl|exs?|erl|hs|ml|dart|vue|svelte|zig|r|jl|tf)$",
    re.IGNORECASE,
)
_DOCS = re.compile(
    r"\.(md|markdown|rst|adoc)$|(^|/)(LICENSE|README|CHANGES|CHANGELOG|AUTHORS|NOTICE)(\.txt)?$"
)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def is_docs(path: str) -> bool:
    return bool(_DOCS.search(path))


def is_secret(path: str) -> bool:
    """An environment file, which no model, report or sandbox may see."""
    return bool(_SECRET.search(path)) and not _TEMPLATE.search(path) and not is_code(path)


def is_lock(path: str) -> bool:
    return bool(_LOCK.search(path))


def is_generated(path: str) -> bool:
    return bool(_GENERATED.search(path))


# The gates' wider view. It is asked on every edit, so it uses sets where it can.
_INTERFACE_AND_RARER_CODE = (
    "html htm css scss sass less astro erb haml ejs hbs j2 jinja jinja2 twig liquid tmpl gohtml jsp cshtml razor "
    "xaml qml proto graphql gql prisma thrift groovy clj cljs cljc fs fsx vb mli elm nim cr d f90 f pm tcl sol cu "
    "cuh hh hxx inl s asm v sv vhd glsl hlsl wgsl gd pxd ipynb coffee rkt lisp el hrl heex psm1 fish rake gleam res"
)
_TEST_DATA_FOLDERS = (
    "testdata test_data test-data fixtures __fixtures__ __mocks__ mocks __snapshots__ __image_snapshots__ "
    "cassettes golden goldens testfixtures __files"
)
_TEST_FOLDERS = (
    "test tests testing __tests__ __test__ e2e cypress testsuite unittests step_definitions testthat"
)
_TOOL_FOLDERS = ".github .gitlab .circleci .buildkite .husky .vscode .idea .devcontainer .git"
_TEST_FOLDER = (
    r"[-_.](?:[Tt]ests?|specs)$|[a-zI]Tests?$|^tests?[-_]?(?:utils?|helpers?|support|cases|kit|lib)$"
)
_TEST_CODE = (
    r"^(?:tests?|tst|unittest)[-_.]|[-_.](?:[Tt]ests?|unittest|spec|SUITE)\.\w+$|\.(?:test|spec|cy|e2e|mock|test-d)\."
    r"|^(?:Test|Mock|Fake)[A-Z]|(?:Tests?|TestCase|[a-z]IT)\.(?![jt]sx)\w+$|Spec\.(?:scala|groovy|kt|hs|swift)$"
    r"|^mock_|_mocks?\.|^(?:setupTests|testutils?|testUtils|conftest|spec_helper|runtests)\."
    r"|^(?:jest|vitest|karma|playwright|cypress)\.(?:conf|setup)"
)
_TEST_ENDINGS = (".snap", ".ambr", ".golden", ".feature", ".bats", ".robot", ".phpt", ".t", ".tftest.hcl")
_TOOL_CODE = (
    r"^\.|^(?:setup|noxfile)\.py$|^[\w-]+\.config\.[cm]?[jt]s$|\.gradle\.kts$|^[Gg](?:ulp|runt)file\."
)


def supports_tests(path: str) -> bool:
    """Test code in any language's convention, or a fixture, mock or snapshot."""
    folders, name = _parts(path)
    lowered = {folder.lower() for folder in folders}
    if not lowered.isdisjoint(_TOOL_FOLDERS.split()) or name.startswith("README"):
        return False
    if name.endswith(_TEST_ENDINGS) or not lowered.isdisjoint(_TEST_DATA_FOLDERS.split()):
        return True
    if is_docs(name) or folders[:1] in (["docs"], ["doc"]):
        return False
    if "/src/main/" in f"/{path}" and "/src/test/" not in f"/{path}" and not re.search(r"\.[jt]sx?$", name):
        return False
    if not lowered.isdisjoint(_TEST_FOLDERS.split()) or any(
        re.search(_TEST_FOLDER, part) for part in folders
    ):
        return True
    if not _is_any_code(name):
        return "spec" in folders[:-1]
    return bool(lowered & {"spec", "specs"} or re.search(_TEST_CODE, name))


def is_product_code(path: str) -> bool:
    """Code, styles and templates, but not those of the docs, of CI or of the build's settings."""
    folders, name = _parts(path)
    if folders[:1] in (["docs"], ["doc"]) or not set(folders).isdisjoint(_TOOL_FOLDERS.split()):
        return False
    configures = re.search(_TOOL_CODE, name) and not {"src", "app", "lib"} & set(folders)
    return _is_any_code(name) and not configures and not supports_tests(path)


def _is_any_code(name: str) -> bool:
    return is_code(name) or (
        "." in name and name.rpartition(".")[2].lower() in _INTERFACE_AND_RARER_CODE.split()
    )


def _parts(path: str) -> tuple[list[str], str]:
    *folders, name = path.split("/")
    folders = [folder for folder in folders if folder not in ("", ".") and not folder.endswith(":")]
    in_home = folders[:1] in (["home"], ["Users"]) and (path.startswith("/") or path[1:2] == ":")
    return folders[2:] if in_home else folders, name
