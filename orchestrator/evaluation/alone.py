"""One agent on its own: the plain prompt that the arms are held against, and the refuter on labelled comments."""

import asyncio

from rebut.core.agents import Agents
from rebut.core.agents.protocol import Task, prompt
from rebut.core.dossier import nearest
from rebut.core.location import finding_at
from rebut.core.schemas import Finding
from rebut.core.snapshot import Snapshot
from rebut.evaluation.results import Tried
from rebut.evaluation.suite import Comment, diff
from rebut.graphs.context import Context
from rebut.lenses.finder import Claims, cited_finding
from rebut.verifiers.refuter import verify


def shown_diff(snapshot: Snapshot) -> str:
    """Of the files that the lenses read, and no others."""
    read = [change for change in snapshot.changes if not change.left_out]
    paths = [f":(literal){path}" for change in read for path in {change.path, change.old_path}]
    text = diff(snapshot.base, snapshot.head, "-M", "-U10", "--", *paths) if paths else b""
    return text.decode(errors="replace")


async def plain_review(agents: Agents, snapshot: Snapshot, change: str) -> list[Finding]:
    """A quote only corrects a finding's place here. One that matches nothing is reported all the same."""
    task = Task(
        "plain/diff", prompt(__package__, "plain.md"), f"<diff>\n{change}</diff>", "Review it.", Claims
    )
    claims = (await agents.run(task)).findings
    unjudged = {"state": "unverified", "reason": ""}
    return [cited_finding(snapshot, "plain", claim).model_copy(update=unjudged) for claim in claims]


async def try_comment(context: Context, comment: Comment) -> Tried:
    assert context.refuters
    finding = await asyncio.to_thread(
        finding_at,
        context.bench.snapshot,
        comment.file,
        range(comment.line, comment.end_line + 1),
        side=comment.side,
        lens="comment",
        title=" ".join(comment.text.split())[:80],
        severity="major",
        scenario=comment.text,
        evidence="cited",
    )
    shard = nearest(await context.shards(), comment.file, comment.line)
    judged = await verify(context.refuters, context.bench, shard, finding)
    return Tried(**comment.model_dump(), state=judged.state, reason=judged.reason)
