"""Redraws the graphs in architecture.md from the code: python docs/draw.py"""

import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).with_name("architecture.md")
_DRAWING = re.compile(r"```mermaid\n%% (\S+)\n.*?```", re.DOTALL)
_ENDS = {"__start__": "START((start))", "__end__": "END((end))"}


def drawing(name):
    rows = [
        f"  {_ENDS.get(edge.source, edge.source)} {'-.->' if edge.conditional else '-->'} "
        + _ENDS.get(edge.target, edge.target)
        for edge in pkgutil.resolve_name(name)().get_graph().edges
    ]
    return "\n".join(["```mermaid", f"%% {name}", "flowchart LR", *rows, "```"])


def redrawn(page):
    return _DRAWING.sub(lambda found: drawing(found[1]), page)


if __name__ == "__main__":
    PAGE.write_text(redrawn(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
