"""Runs a model's reproduction, since its word that a script fails is worth nothing."""

import asyncio
from collections.abc import Collection, Sequence

from pydantic import BaseModel, Field

from rebut.core.agents.arguments import Arguments, Part
from rebut.core.agents.protocol import Tool
from rebut.core.bench import Bench, Run, Workspace
from rebut.core.budget import Budget
from rebut.core.errors import GapError
from rebut.core.git import GitError
from rebut.core.schemas import Finding, Reproduction, Suggestion
from rebut.core.snapshot import Snapshot, Tree
from rebut.core.snapshot.changes import examine, list_changes
from rebut.core.snapshot.objects import MAX_TEXT_BYTES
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


class Transcript(BaseModel):
    text: str
    files: dict[str, str] = {}
    """The watched files that the command changed."""


def run_tool(bench: Bench) -> Tool:
    async def earlier(script: Script) -> str:
        try:
            return (await transcribe(bench, bench.snapshot.base, script)).text
        except GapError as error:
            return f"it could not run: {error}"

    async def use(script: Script) -> str:
        head = transcribe(bench, bench.snapshot.head, script)
        if bench.snapshot.base.id == bench.snapshot.head.id:
            return (await head).text
        after, before = await asyncio.gather(head, earlier(script), return_exceptions=True)
        if isinstance(after, BaseException):
            raise after
        return f"{after.text}\n\nBefore the change: {'exactly the same' if before == after.text else before}"

    return Tool(Script, use)


async def transcribe(
    bench: Bench, tree: Tree, script: Script, seconds: float = SECONDS, watched: Sequence[str] | None = None
) -> Transcript:
    """Output holds times and addresses. Keeping it lets a later run find the turns that followed in the cache."""
    kept = Store(bench.snapshot.root, "transcripts", enabled=not bench.settings.no_cache)
    # A coder's run also depends on the environment, which the user may mend between two builds.
    key = digest(
        tree.id, script.model_dump(), *([] if watched is None else [watched, await bench.fingerprint()])
    )
    if transcript := kept.get(key, Transcript):
        return transcript
    async with bench.workspace(tree) as workspace:
        _write(workspace, script.as_reproduction())
        before = {path: workspace.read(path, MAX_TEXT_BYTES + 1) for path in watched or ()}
        run = await workspace.shell(script.command, seconds=seconds)
        after = {path: workspace.read(path, MAX_TEXT_BYTES + 1) for path in before}
    files = {path: data.decode("utf-8-sig") for path, data in after.items() if data and data != before[path]}
    kept.put(key, transcript := Transcript(text=f"It {run.ending}.\n{_tail(run.output)}", files=files))
    return transcript


async def run_reproduction(
    bench: Bench, tree: Tree, reproduction: Reproduction, trace: Collection[str] = ()
) -> Run:
    async with bench.workspace(tree) as workspace:
        _write(workspace, reproduction)
        return await workspace.shell(reproduction.command, seconds=SECONDS, trace=trace)


def _write(workspace: Workspace, reproduction: Reproduction) -> None:
    try:
        for file in reproduction.files:
            workspace.write(file.path, file.content)
    except (ValueError, OSError) as error:
        raise GapError(f"its files cannot be written: {error}") from None


def passed(run: Run) -> bool:
    return run.status == 0 and not run.stopped


def started(run: Run) -> bool:
    return run.status not in _NOT_STARTED


async def reproduce(bench: Bench, budget: Budget, finding: Finding, script: Script, patch: str) -> Finding:
    """The finding as `reproduced`, or else as it was, with a word on why not."""
    try:
        async with budget.deadline():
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
    results = await asyncio.gather(
        *(run_reproduction(bench, tree, reproduction, trace) for tree in trees.values()),
        return_exceptions=True,
    )
    if isinstance(results[0], BaseException):
        raise results[0]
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
