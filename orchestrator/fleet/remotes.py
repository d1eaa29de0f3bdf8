"""Repositories as a submitter names them and a worker clones them. A URL is text, never an option or a command."""

import asyncio
import os
import re
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from urllib.parse import unquote

from rebut.core.errors import GapError, UsageError
from rebut.core.git import Git

MAX_URL_CHARS = 2000
MAX_FETCH_SECONDS = 3600
COMMIT = r"[0-9a-f]{40}|[0-9a-f]{64}"
_HOST = r"(\w[\w.-]*|\[[0-9a-fA-F:.]+\])"
_USER = r"(\w[\w.-]*@)?"
_ON_A_NETWORK = re.compile(
    rf"((https?|git)://|ssh://{_USER}){_HOST}(:\d+)?/[^\s?#@]+|{_USER}{_HOST}:(?![:-]|//)[^\s?#@]+"
)
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]):\d+")
_CREDENTIALS = re.compile(r"(?<=://)(?<!ssh://)[^/\s]*@|(?<=ssh://)([^/:\s]*):[^/\s]*(@)")


def _without_credentials(text: str, count: int = 0) -> str:
    """An ssh user's name stays, since it is part of the address."""
    return _CREDENTIALS.sub(r"\1\2", text, count)


def public_url(given: str) -> str:
    """What may enter the history: a URL with no credentials, or a folder's absolute path."""
    if len(given) > MAX_URL_CHARS:
        raise UsageError(f"a repository's URL is longer than the limit of {MAX_URL_CHARS:,} characters")
    url = _without_credentials(given, count=1).removeprefix("file://")
    is_folder = ":" not in url.partition("/")[0] and url[:1] not in ("", "-")
    if url.isprintable() and is_folder:
        return os.path.abspath(url)  # noqa: PTH100 - a link here may lead elsewhere on a worker
    if url.isprintable() and _ON_A_NETWORK.fullmatch(url) and ".." not in unquote(url).split("/"):
        return url
    # It is not shown, since there is no telling which part of it is a password.
    raise UsageError(
        "a repository's address is not a git URL that a worker can use; "
        "write it as https://HOST/PATH, ssh://HOST/PATH or USER@HOST:PATH, with no query"
    )


def short_name(url: str, refs: str = "") -> str:
    """Such as acme-shop for https://host/acme/shop.git, and acme-shop@v2 with a ref."""
    path = re.sub(r"^\w+://[^/]*|^[^/]*:", "", url).strip("/").removesuffix(".git")
    name = path.rpartition("/")[2] if url.startswith("/") else path
    return re.sub(r"[^\w.@-]+", "-", f"{name}@{refs}".removesuffix("@")).lstrip(".-") or "repo"


def as_prefix(given: str) -> str:
    """It is checked as the URL of something under it, and ends where a name does."""
    if not given:
        raise UsageError("--allow is empty; give a URL or a folder")
    return public_url(f"{given}x" if given.endswith((":", "/")) else f"{given}/x").removesuffix("x")


def require_allowed(url: str, prefixes: Sequence[str], cluster: str) -> None:
    """With no prefix, any URL is allowed, but a folder only where the cluster is on this machine too."""
    if url != public_url(url):
        raise UsageError("the repository's URL is not in the form that `rebut audit` sends")
    is_open = not url.startswith("/") or _LOOPBACK.fullmatch(cluster)
    is_allowed = f"{url}/".startswith(tuple(prefixes)) if prefixes else is_open
    if not is_allowed:
        raise UsageError(f"the workers may not clone {url}; start them with --allow and a prefix of it")


def remote_of(git: Git, head: str) -> str:
    """The URL of the remote that is known to hold `head`, with origin as the first choice."""
    remotes = sorted(git.text("remote").split(), key=lambda name: name != "origin")
    if not remotes:
        raise UsageError("workers clone from a remote, and this repository has none; add one, and push to it")
    holders = git.text(
        "for-each-ref", "--format=%(refname:strip=2)", "--contains", head, "refs/remotes"
    ).split()
    name = next((name for name in remotes if any(ref.startswith(f"{name}/") for ref in holders)), remotes[0])
    url = git.text("remote", "get-url", "--", name)
    return public_url(str(git.root / url) if url.startswith(".") else url)


async def commit_at(url: str, ref: str) -> str:
    """`url` may still hold the submitter's credentials."""
    if re.fullmatch(COMMIT, ref):
        return ref
    names = [
        f"{prefix}{ref}{peeled}" for prefix in ("", "refs/tags/", "refs/heads/") for peeled in ("^{}", "")
    ]
    listing = await _ask_remote(Path.cwd(), "ls-remote", "--", url, *names)
    commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
    if name := next(filter(commits.__contains__, names), None):
        return commits[name]
    raise UsageError(f"{public_url(url)} has no {ref!r}; name a branch, a tag or a whole commit id")


async def clone(url: str, folder: Path, head: str, others: Sequence[str]) -> Git:
    """Nothing is checked out, so the repository's files exist only in the sandbox's copies."""
    await _ask_remote(
        folder.parent, "clone", "-q", "--no-checkout", "--no-local", "--template=", "--", url, str(folder)
    )
    git = Git(folder)
    for commit in (head, *others):
        if not await asyncio.to_thread(git.commit, commit):  # on no branch, as a fork's pull request is
            with suppress(GapError):
                await _ask_remote(folder, "fetch", "-q", "origin", commit)
            if not await asyncio.to_thread(git.commit, commit):
                raise UsageError(f"commit {commit[:12]} is not at {url}; push it first")
    await asyncio.to_thread(git.run, "update-ref", "--no-deref", "HEAD", head)
    return git


async def _ask_remote(folder: Path, *args: str) -> str:
    git = Git(folder, {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"})
    # In a session of its own, ssh has no terminal to ask on, and ends together with git.
    process = await asyncio.create_subprocess_exec(
        *git.command(*args),
        cwd=folder,
        env=git.env,
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        start_new_session=True,
    )
    try:
        answer, complaint = await asyncio.wait_for(process.communicate(), MAX_FETCH_SECONDS)
    except TimeoutError:
        raise GapError(f"git {args[0]} took longer than the limit of {MAX_FETCH_SECONDS} s") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if process.returncode:
        said = _without_credentials(" ".join(complaint.decode(errors="replace").split()))[:300]
        raise GapError(f"git {args[0]} failed ({said}); check the URL, and git's credentials for it")
    return answer.decode(errors="replace")
