"""A hook call and its answer, in terms that belong to no one agent."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Kind = Literal["start", "prompt", "before", "after", "stop"]
    Ending = Literal["done", "error", "killed", "unfinished"]
    Action = Literal["allow", "ask", "deny", "hold"]


class Call:
    text = ""
    """The person's prompt, the tool's result or the closing message."""
    source = ""
    """Why the conversation starts, such as `resume` or `compact`."""
    transcript = ""
    model = ""
    may_review = True
    """False when a stop is judged again, after the review that it asked for."""
    tool = ""
    command = ""
    ending: Ending = "done"
    """`error` is the tool's own failure; `unfinished` was interrupted, or runs on in the background."""
    status: int | None = None
    """A command's exit status, where the agent lets it be known."""

    def __init__(self, kind: Kind, conversation: str, cwd: str) -> None:
        self.kind = kind
        self.conversation = conversation
        self.cwd = self.workdir = cwd
        self.arguments: dict[str, Any] = {}
        self.paths: list[str] = []


class Wish:
    """A review that a stop wants. The entry point starts it, and waits up to `seconds`."""

    def __init__(self, root: str, log: str, job: str, seconds: int, output: int) -> None:
        self.root, self.log, self.job, self.seconds = root, log, job, seconds
        self.output = output
        """An open file for what the review prints. While that is locked, the review counts as alive."""


class Decision:
    def __init__(self) -> None:
        self.action: Action = "allow"
        self.wish: Wish | None = None
        self.reasons: list[str] = []
        self.notes: list[str] = []
        """Advice for the model."""
        self.warnings: list[str] = []
        """What the person must see."""
        self.to_lint: tuple[str, list[str]] | None = None
        """A project's root, and the edited files on which the entry point should run the fast checks."""
