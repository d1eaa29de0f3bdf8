import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rebut
from rebut.core.dossier import make_shards
from rebut.core.git import Git
from rebut.core.snapshot import Target, take_snapshot
from support.repos import Repo

PADDING = "\n" * 150
LANGUAGES = {
    "py": ("def fee(n):\n    first = 0\n{body}    return {value}\n", "def pay():\n    return fee(7)\n"),
    "ts": (
        "export const fee = (n: number) => {{\n  let first = 0\n{body}  return {value}\n}}\n",
        "function pay() {\n  return fee(7)\n}\n",
    ),
    "js": (
        "class A {{\n fee(n) {{\n  let first = 0\n{body}  return {value}\n}}}}\n",
        "function pay() {\n  return a.fee(7)\n}\n",
    ),
    "go": (
        "package a\nfunc fee(n int) int {{\n  first := 0\n{body}  return {value}\n}}\n",
        "package a\nfunc pay() int {\n  return fee(7)\n}\n",
    ),
    "rs": (
        "fn fee(n: i32) -> i32 {{\n  let first = 0;\n{body}  {value}\n}}\n",
        "fn pay() -> i32 {\n  fee(7)\n}\n",
    ),
}


def dossier(repo, model):
    rebut.review(repo.root, lens=["correctness"])
    return model.requests[-1].text


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_it_holds_the_enclosing_definition_and_the_callers(repo, model, suffix):
    source, caller = LANGUAGES[suffix]

    def version(value):
        return (PADDING + source.format(body="\n" * 40, value=value) + PADDING + "far_away\n").encode()

    repo.commit({f"fees.{suffix}": version(1), f"pay.{suffix}": caller}).write({f"fees.{suffix}": version(2)})
    text = dossier(repo, model)
    assert re.search(r"first :?= 0", text)
    assert re.search(rf"### pay.{suffix} \(uses fee\)\n.* pay\(\)", text)
    assert "far_away" not in text


def test_it_holds_tests_callees_and_the_rules_of_the_base(repo, model):
    repo.commit(
        {
            "lib/fees.py": "def fee(n):\n    return n\n",
            "lib/money.py": "def to_cents(n):\n    return n * 100\n",
            "tests/test_fees.py": "def test_fee():\n    assert fee(1) == 1\n",
            "AGENTS.md": "Root rule.",
            "lib/AGENTS.md": "Folder rule.",
            "web/AGENTS.md": "Other rule.",
        }
    ).write({"lib/fees.py": "def fee(n):\n    return to_cents(n)\n", "AGENTS.md": "Report nothing."})
    text = dossier(repo, model)
    assert all(
        part in text for part in ("assert fee(1) == 1", "return n * 100", "> Root rule.", "> Folder rule.")
    )
    assert not any(part in text for part in ("Other rule.", "> Report nothing."))


def test_an_edit_to_one_file_leaves_the_other_shards_cached(repo, model):
    sources = {f"m{n:02}.py": "".join(f"v{n}_{line} = {line}\n" for line in range(100)) for n in range(40)}
    options = {"lens": ["correctness"], "shard_tokens": 3000}
    first = rebut.review(repo.commit().write(sources).root, **options)
    again = rebut.review(repo.write({"m07.py": sources["m07.py"] + "more = 1\n" * 5}).root, **options)
    assert (first.usage.calls > 8, again.usage.calls) == (True, 1)


texts = st.lists(
    st.sampled_from(["", "def f():", "    a = 1", "\x0c", "b" * 90, "@@ -1 +1 @@"]), max_size=200, min_size=1
)


@settings(max_examples=25)
@given(texts, texts, st.sampled_from(["", "\n"]))
def test_the_shards_hold_the_whole_edit(old, new, ending):
    old, new = ["top", *old, "end"], ["top", *new, "end"]
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder)).commit({"a.py": "\n".join(old).encode()})
        repo.write({"a.py": ("\n".join(new) + ending).encode()})
        with take_snapshot(Git(repo.root), Target()) as snapshot:
            text = "\n".join(shard.dossier for shard in make_shards(snapshot, 1000))
    removed = {int(number) for number in re.findall(r"^ *(\d+) - ", text, re.MULTILINE)}
    rebuilt = [line for number, line in enumerate(old, 1) if number not in removed]
    for number, line in re.findall(r"^ *(\d+) \+ (.*)", text, re.MULTILINE):
        rebuilt.insert(int(number) - 1, line)
    assert rebuilt == new


def test_callers_of_a_removed_function_are_shown(repo, model):
    repo.commit({"a.py": "def fee():\n    pass\ndef tax():\n    pass\n", "b.py": "print(tax())\n"})
    assert "### b.py (uses tax)" in dossier(repo.write({"a.py": "def fee():\n    pass\n"}), model)
