"""Draws docs/demo.svg from a real run of the demo: python benchmarks/screenshot.py"""

import io
import re
import tempfile
from pathlib import Path

from rich.console import Console

from rebut.demo import RECORDED, review_example, write_example
from rebut.render.text import styled_text

WIDTH = 112

with tempfile.TemporaryDirectory() as folder:
    report = review_example(write_example(Path(folder)), RECORDED)
console = Console(record=True, width=WIDTH, file=io.StringIO(), force_terminal=True)
console.print(styled_text(report, WIDTH), no_wrap=True)
without_web_fonts = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="rebut demo"), flags=re.DOTALL)
(Path(__file__).parents[1] / "docs/demo.svg").write_text(without_web_fonts, encoding="utf-8")
