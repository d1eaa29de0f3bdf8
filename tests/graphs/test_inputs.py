"""Whatever a document, a source or an index holds, the result is a valid one or a clear error."""

import asyncio
import json
import os
import resource
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rebut.core.blueprint import faults_of, is_blueprint, parse_blueprint
from rebut.core.documents import Document
from rebut.core.documents.cited import Cited
from rebut.core.documents.drafts import diff
from rebut.core.errors import GapError
from rebut.core.freeze import is_intact
from rebut.core.git import Git
from rebut.core.revisions import frozen, split_log
from rebut.core.settings import Settings
from rebut.core.spec import write_spec
from rebut.core.web.fetch import Page
from rebut.core.web.indexes import RESULTS, Indexes
from rebut.core.web.text import page_text
from rebut.verifiers.passages import find_passage
from support.building import blueprint_text
from support.cli import rebut as command_apart
from support.web import claims

BLUEPRINT = blueprint_text(3, {2: "- After: I1", 3: "- Risk: high"})
MARKDOWN = [
    *"\n\r\t #*_`-+:,.()[]<>!&%/\\~\x0c\u2028",
    "```",
    "\n\n",
    "## ",
    "### ",
    "- ",
    "<!--",
    "[^1]",
    "](",
]
IDS = ["I1", "I3", "A1", "R2", "After: ", "Files: ", "Criteria: ", "none", "\n# Revisions\n", "\n## Plan\n"]
ADDRESSES = ["https://", "www.", "a.test", "doi:", "10.1000/", "arXiv:", "1901.00001", "..", "%00", "x" * 300]


def texts(*pieces, most=30):
    other = st.characters(codec="utf-8", exclude_characters="\0")
    return st.lists(st.sampled_from(pieces) | st.sampled_from(pieces) | other, max_size=most).map("".join)


@st.composite
def edited_blueprints(draw):
    lines = BLUEPRINT.split("\n")
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(lines) - 1))
        cut = draw(st.integers(0, len(lines[at])))
        rest = lines[at][cut:] if draw(st.booleans()) else ""
        lines[at] = lines[at][:cut] + draw(texts(*MARKDOWN, *IDS, most=4)) + rest
    return "\n".join(lines)


@given(edited_blueprints())
def test_a_blueprint_has_faults_or_can_be_frozen_and_built(text):
    if faults_of(text):
        return
    plan, sealed = parse_blueprint(text), frozen(text, "", "someone", "Why")
    assert is_blueprint(text) and is_intact(sealed) and len(split_log(sealed)[1]) == 1
    assert parse_blueprint(sealed).items == plan.items
    assert {name for item in plan.items for name in item.criteria} == set(plan.criteria)
    for item in plan.items:
        assert set(item.after) <= {other.id for other in plan.before(item)}
        assert all(plan.criteria[name] in write_spec(plan.spec_of(item)) for name in item.criteria)


@given(texts(*MARKDOWN, *ADDRESSES), texts(*MARKDOWN, *ADDRESSES, most=6))
def test_each_citation_has_a_line_and_is_matched_as_it_was_written(text, said):
    document = Document(Path("/nowhere/doc.md"), None, text.encode())
    cited = Cited(document)
    for source, mention in cited.plain.items():
        assert 1 <= mention.line <= document.text.count("\n") + 1
        assert cited.match(mention.written) or mention.written != mention.written.strip(), source
    assert not Cited(Document(document.file, None, b"-")).match(said)


@given(texts(*"ab \n\r\\-+@", "\r\n", "\ufeff"), texts(*"ab \n\\-+@"))
@example("a\r\nb", "a\nc\n")
def test_git_applies_the_diff_of_any_draft(old, new):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "my doc.md")).write_bytes(old.encode())
        document = Document(file, None, old.encode())
        if patch := diff(document, new):
            Git(Path(folder)).run("apply", stdin=patch.encode())
        assert file.read_bytes() == (document.saved if new == document.text else document.as_saved(new))


@given(texts(*"ab1 .,\n-'\u2019\u2014\ufb01\xad", "-\n"), texts(*"ab1 .,-'\\(", most=8))
def test_a_passage_has_the_letters_of_its_quote_and_a_whole_text_is_found(text, quote):
    def letters(words):
        return [mark for mark in words if mark.isalnum() and mark.isascii()]

    if found := find_passage(f"{text}\n{quote}", quote):
        assert letters(found.text) == letters(quote.replace("\ufb01", "fi"))
        assert 1 <= found.line <= text.count("\n") + quote.count("\n") + 2
    assert bool(find_passage(text, text)) == bool(text.replace("\xad", "").replace("\u200b", "").strip())


FIELDS = ["DOI", "title", "abstract", "issued", "date-parts", "id", "doi", "abstract_inverted_index"]
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "a", "<![", "<b>a", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3),
    max_leaves=5,
)


@given(
    st.sampled_from(["crossref", "openalex"]), st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3)
)
def test_an_index_gives_a_few_works_that_fit_a_prompt_or_a_gap(index, fields):
    works = [{"DOI": "10.1000/a", "id": "W1"} | fields] * (RESULTS + 1)

    class Web:
        async def get(self, *_, **__):
            return Page(json.dumps({"message": {"items": works}, "results": works}).encode(), "", None)

    try:
        found = asyncio.run(Indexes(Web(), Settings()).search(index, "words"))
    except GapError as error:
        assert f"not in the format of {index}" in str(error)
    else:
        assert len([str.encode("".join(work)) for work in found]) == RESULTS


def test_html_that_takes_too_long_is_stopped():
    with pytest.raises(GapError, match="reading the HTML took longer"):
        asyncio.run(page_text(Page(b"<p>a" * 1_000_000, "text/html", None), 0.3))


def test_a_huge_document_or_source_is_refused_under_a_cap_on_memory(repo, model):
    repo.write({"doc.md": "Capped, says huge.md.", "huge.md": ""})
    os.truncate(repo.root / "huge.md", 8_000_000_000)
    model.claims = claims(("Capped", "huge.md"))
    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000,) * 2)}
    done = command_apart(repo.root, "build", "huge.md", **capped)
    assert (done.returncode, "larger than the limit of 400,000 bytes" in done.stderr) == (2, True), done
    done = command_apart(repo.root, "sources", "doc.md", **capped)
    assert (done.returncode, "larger than the limit of 20,000,000 bytes" in done.stdout) == (3, True), done
