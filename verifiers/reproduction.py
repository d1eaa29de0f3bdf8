"""Runs a model's reproduction, since its word that a script fails is worth nothing."""

import asyncio
from collections.abc import Collection, Iterable

from pydantic import BaseModel, Field

from rebut.core.agents.arguments import Arguments, Part
from rebut.core.agents.protocol import Tool
from rebut.core.bench import Bench, Run
from rebut.core.errors import GapError
from rebut.core.git import GitError
from rebut.core.schemas import Finding, Reproduction, Suggestion
from rebut.core.snapshot import Snapshot, Tree
from rebut.core.snapshot.changes import examine, list_changes
from rebut.core.store import Store, digest
from rebut.verifiers.witness import witness_lines

SECONDS = 60
_SHOWN_CHARS = 6000
_NOT_STARTED = (126, 127)


class ScriptFile(Part):
    path: str
    content: str


class Script(Arguments):
    """A shell command to run in a fresh copy of the repository, from its root, with no network."""

    tool = "run"
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    files: list[ScriptFile] = Field(default_factory=list, description="New files to write first.")

    def as_reproduction(self) -> Reproduction:
        return Reproduction.model_validate(self.model_dump())


class _Transcript(BaseModel):
    text: str


def run_tool(bench: Bench) -> Tool:
    # Output holds times and addresses. Keeping it lets an unchanged re-review find its later turns in the cache.
    transcripts = Store(bench.snapshot.root, "transcripts", enabled=not bench.settings.no_cache)

    async def use(script: Script) -> str:
        trees = bench.snapshot.head, bench.snapshot.base
        key = digest([tree.id for tree in trees], script.model_dump())
        if kept := transcripts.get(key, _Transcript):
            return kept.text
        sides = {tree.id: tree for tree in trees}.values()
        runs = await _run_on(bench, sides, script.as_reproduction())
        text, *before = (_told(run) for run in runs)
        for earlier in before:
            text += f"\n\nBefore the change: {'exactly the same' if earlier == text else earlier}"
        transcripts.put(key, _Transcript(text=text))
        return text

    return Tool(Script, use)


async def run_reproduction(
    bench: Bench, tree: Tree, reproduction: Reproduction, trace: Collection[str] = ()
) -> Run:
    async with bench.workspace(tree) as workspace:
        try:
            for file in reproduction.files:
                workspace.write(file.path, file.content)
        except (ValueError, OSError) as error:
            raise GapError(f"its files cannot be written: {error}") from None
        return await workspace.shell(reproduction.command, seconds=SECONDS, trace=trace)


async def _run_on(
    bench: Bench, trees: Iterable[Tree], reproduction: Reproduction, trace: Collection[str] = ()
) -> list[Run | GapError]:
    """The first tree is the head, without which the others say nothing."""

    async def attempt(tree: Tree) -> Run | GapError:
        try:
            return await run_reproduction(bench, tree, reproduction, trace)
        except GapError as error:
            return error

    runs = await asyncio.gather(*map(attempt, trees))
    if isinstance(runs[0], GapError):
        raise runs[0]
    return runs


def _told(run: Run | GapError) -> str:
    return f"{ending(run)}\n{_tail(run.output)}" if isinstance(run, Run) else f"it could not run: {run}"


def ending(run: Run) -> str:
    return f"stopped at the {run.stopped} limit" if run.stopped else f"exit status {run.status}"


def passed(run: Run) -> bool:
    return run.status == 0 and not run.stopped


def started(run: Run) -> bool:
    return run.status not in _NOT_STARTED


async def reproduce(bench: Bench, finding: Finding, script: Script, patch: str) -> Finding:
    """The finding as `reproduced`, or else as it was, with a word on why not."""
    try:
        return await _reproduced(bench, finding, script.as_reproduction(), patch)
    except GapError as error:
        return finding.model_copy(update={"reason": f"{finding.reason} (Not reproduced: {error}.)"})


async def _reproduced(bench: Bench, finding: Finding, reproduction: Reproduction, patch: str) -> Finding:
    snapshot = bench.snapshot
    if any(file.path.removeprefix("./") == finding.file for file in reproduction.files):
        raise GapError("the script overwrites the file that it should test")
    change = snapshot.by_path.get(finding.file)
    cited_file = change.old_path if change and finding.side == "base" else finding.file
    trace = [cited_file] if cited_file.endswith(".py") else []
    trees = {"head": snapshot.head, "base": snapshot.base}
    if patched := await asyncio.to_thread(with_patch, snapshot, patch):
        trees["patch"] = patched
    results = await _run_on(bench, trees.values(), reproduction, trace)
    runs = {side: run for side, run in zip(trees, results, strict=True) if isinstance(run, Run)}
    head, passes = runs["head"], [side for side, run in runs.items() if passed(run)]
    if passed(head) or not started(head):
        raise GapError(
            "the script passes on the change" if passed(head) else "the script's command did not start"
        )
    if not passes:
        tried = (
            "with the patch too" if patched else "the patch does not apply" if patch else "there is no patch"
        )
        raise GapError(f"the script also fails before the change, and {tried}")
    if trace:
        text = getattr(snapshot, finding.side).text(cited_file)
        needed = witness_lines(cited_file, text, range(finding.line, finding.end_line + 1))
        ran = runs[finding.side].executed.get(cited_file, ()) if finding.side in runs else ()
        if needed and needed.isdisjoint(ran):
            raise GapError("the script never executes the cited lines")
    shown: dict[str, object] = {"output": _tail(head.output)}
    if patched and "patch" in passes:
        shown |= {
            "patch": patch,
            "suggestion": await asyncio.to_thread(_suggestion, snapshot.head, patched, finding.file),
        }
    return finding.model_copy(update={"evidence": "reproduced", "reproduction": reproduction, **shown})


def with_patch(snapshot: Snapshot, patch: str) -> Tree | None:
    """Models miscount hunk lengths and trim context, so git is told to forgive both."""
    for strip in ("-p1", "-p0") if patch.strip() else ():
        try:
            return snapshot.head.patched(
                patch.rstrip("\n").encode() + b"\n", "--recount", "--unidiff-zero", strip
            )
        except GitError:
            continue
    return None


def _suggestion(head: Tree, patched: Tree, file: str) -> Suggestion | None:
    edits = examine(list_changes(head, patched), head, patched, ())
    if [(edit.path, edit.status, len(edit.hunks)) for edit in edits] != [
        (file, "modified", 1)
    ] or not head.lines(file):
        return None
    old, new = edits[0].hunks[0]
    if not old:  # an insertion has to replace a neighbour with itself and the new lines
        start = max(1, old.start - 1)
        old, new = range(start, start + 1), range(start, start + 1 + len(new))
    text = "\n".join(patched.lines(file)[new.start - 1 : new.stop - 1])
    return Suggestion(line=old.start, end_line=old.stop - 1, text=text)


def _tail(output: str) -> str:
    cut = len(output) - _SHOWN_CHARS
    return f"[{cut} earlier characters]\n{output[cut:]}" if cut > 0 else output
