"""The command line and environment of every git call. Light, since the hooks use it too."""

import os

from rebut.core.paths import program_folders

# Inside a git hook these point at the caller's repository and index, whatever the folder.
_INHERITED = {
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
    "GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_NOGLOB_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
}  # fmt: skip
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
# Writing even a private index would start hooks and daemons, and leave a shared index in the repository.
_CONFIG = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false")


def git_command(*args: str) -> list[str]:
    return ["git", *(word for setting in _CONFIG for word in ("-c", setting)), *args]


def git_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    return inherited | _QUIET | {"PATH": os.pathsep.join(program_folders())}
