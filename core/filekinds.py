"""What a path's name says about a file."""

import re

_TEST = re.compile(
    r"(^|/)(tests?|testing|specs?|__tests__|testdata)/"
    r"|(^|/)(conftest|tests?|test_[^/]*|tests_[^/]*)\.py$"
    r"|(_tests?|[._]spec|\.test)\.[a-z]+$|(^|/)tests\.rs$"
)
_SECRET = re.compile(r"(^|/)(\.env([._-][^/]*)?|[^/]+\.env|\.envrc)$", re.IGNORECASE)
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
