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


class Decision:
    def __init__(self) -> None:
        self.action: Action = "allow"
        self.reasons: list[str] = []
        self.notes: list[str] = []
        """Advice for the model."""
        self.warnings: list[str] = []
        """What the person must see."""
