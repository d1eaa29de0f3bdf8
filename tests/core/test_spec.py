import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.core.errors import UsageError
from rebut.core.spec import DIMENSIONS, criteria, parse_spec, read_spec, write_spec
from support.hooks import SPEC

CLEAN = parse_spec(SPEC)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SPEC.replace("\n", "\r\n"),
        "---\ntitle: Fees\n---\n" + SPEC + "## Notes\nNot a dimension.",
        "\n".join(f"### {n}. {name.upper()}:\n{CLEAN[name]}" for n, name in enumerate(reversed(DIMENSIONS))),
        "\n".join(f"**{name}**\n{CLEAN[name]}" for name in DIMENSIONS),
        "\n".join(f"{name}\n---\n{CLEAN[name]}\n" for name in DIMENSIONS),
        write_spec(CLEAN, "zh").replace("## 目标", "##一、目标（Goal）"),
        SPEC.replace("# Fees", "# Goal: cheaper fees"),
    ],
)
def test_a_spec_edited_by_hand_reads_the_same(text, tmp_path):
    (tmp_path / "spec.md").write_bytes(text.encode())
    spec = read_spec(str(tmp_path / "spec.md"))
    assert spec | {"goal": spec["goal"].split("\n")[-1]} == CLEAN


def test_subheadings_and_fences_stay_in_their_section():
    body = "fee.py\n### Files\n```sh\n# Goal\n```"
    assert parse_spec(SPEC.replace("fee.py", body)) == CLEAN | {"scope": body}


def test_each_missing_or_empty_dimension_is_named():
    with pytest.raises(UsageError, match="Scope is empty, Priorities is missing"):
        parse_spec(SPEC.replace("fee.py", "- <!-- fill in -->").replace("Priorities", "Notes"))


@pytest.mark.parametrize(
    ("data", "cause"), [(b"\xff\xfe#", "not UTF-8"), (b"a" * 300_000, "over 200,000")], ids=["utf-16", "huge"]
)
def test_an_unreadable_spec_is_refused(tmp_path, command, data, cause):
    (tmp_path / "spec.md").write_bytes(data)
    done = command(tmp_path, "spec", "spec.md")
    assert done.returncode == 2
    assert cause in done.stderr


def test_criteria_are_the_outermost_items():
    spec = CLEAN | {"acceptance_criteria": "These:\n- [ ] one\n  - detail\n2. two"}
    assert criteria(spec) == ["one - detail", "two"]


LINES = st.lists(
    st.sampled_from(["## Scope", "# Other", "```", "**Goal**", "text", "---", "Goal"]), max_size=4
)


@given(st.lists(LINES, min_size=6, max_size=6))
def test_no_text_can_leave_its_dimension(bodies):
    spec = {
        name: "\n".join([*body, f"end{n}"])
        for n, (name, body) in enumerate(zip(DIMENSIONS, bodies, strict=True))
    }
    again = parse_spec(write_spec(spec))
    assert [re.findall(r"end(\d)", again[name]) for name in DIMENSIONS] == [[digit] for digit in "012345"]
