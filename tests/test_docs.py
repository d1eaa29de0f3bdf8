import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_architecture_draws_every_graph_as_the_code_wires_it():
    draw = runpy.run_path(str(ROOT / "docs/draw.py"))
    page = draw["PAGE"].read_text()
    assert page == draw["redrawn"](page), "run python docs/draw.py"
    wired = {
        f"rebut.graphs.{file.stem}:{name}"
        for file in ROOT.glob("graphs/*.py")
        for name in re.findall(r"def (\w+)\(\) -> CompiledStateGraph", file.read_text())
    }
    assert set(re.findall(r"^%% (\S+)", page, re.MULTILINE)) == wired


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], path
