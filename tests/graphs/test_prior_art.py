import json
from urllib.parse import parse_qs, urlsplit

import pytest

import rebut
from support.model import Call, Status, error
from support.web import Site, feed

CLAIM = "We are the first to evict by learned reuse distance"
ABSTRACT = "We evict the entry whose learned reuse distance is longest."
CROSSREF = {"DOI": "10.1000/a", "title": ["Ageing <i>caches</i>"], "issued": {"date-parts": [[None]]}}
OPENALEX = {
    "id": "W1",
    "doi": None,
    "title": "Clocks",
    "abstract_inverted_index": {"turn": [1], "Hands": [0, 2]},
}


@pytest.fixture
def site(repo, model, monkeypatch):
    repo.write({"doc.md": f"# Cache\n\n{CLAIM}.\n"})
    listed = [{"text": CLAIM, "queries": ['cache OR au:"eviction"', "Cache or au eviction"]}]
    model.contributions = Call("report_contributions", {"claims": listed})
    model.overlap = overlap()
    with Site() as server:
        for index in ("arxiv", "crossref", "openalex"):
            monkeypatch.setenv(f"REBUT_{index.upper()}_URL", f"{server.url}/{index}")
        server.pages = {
            "/arxiv/api/query": feed(("http://arxiv.org/abs/1903.00001v2", "Learned Eviction", ABSTRACT)),
            "/crossref/works": json.dumps({"message": {"items": [CROSSREF]}}),
            "/openalex/works": json.dumps({"results": [OPENALEX]}),
        }
        yield server


def overlap(verdict=None, quote=ABSTRACT, work=1):
    match = {"work": work, "verdict": verdict, "quote": quote, "reason": "It is still novel"}
    return Call("report_overlap", {"matches": [match] if verdict else []})


@pytest.mark.parametrize(
    ("answer", "verdict", "status"),
    [
        (overlap("collision"), "collision", 1),
        (overlap("relevant"), "uncited-relevant", 0),
        (overlap(), "clear-under-search", 0),
        (overlap("collision", "We invented this first"), "inconclusive", 3),
        (overlap("collision", work=2), "inconclusive", 3),
        (overlap("collision", work=9), "inconclusive", 3),
        (error(400, "no"), "inconclusive", 3),
    ],
)
def test_verdicts_need_a_quote_and_never_say_novel(repo, model, site, command, answer, verdict, status):
    model.overlap = answer
    done = command(repo.root, "prior-art", "doc.md", "--format", "text", "--output", "json:out.json")
    saved = (repo.root / "out.json").read_text()
    [claim] = json.loads(saved)["claims"]
    assert (claim["verdict"], claim["line"], done.returncode) == (verdict, 3, status)
    assert 'arxiv, "cache or au eviction": 1 result' in done.stdout
    assert (ABSTRACT in done.stdout) == (verdict in ("collision", "uncited-relevant"))
    assert "novel" not in (done.stdout + saved).lower()


def test_each_index_is_asked_once_in_its_own_terms(repo, model, site):
    record = rebut.prior_art(repo.root / "doc.md", openalex_api_key="made-up-key")
    asked = {urlsplit(path).path.split("/")[1]: parse_qs(urlsplit(path).query) for path in site.requests}
    assert len(site.requests) == len(asked) == 3
    assert asked["arxiv"]["search_query"] == ["all:cache AND all:or AND all:au AND all:eviction"]
    assert asked["crossref"]["query"] == asked["openalex"]["search"] == ["cache or au eviction"]
    assert [index for index in asked if "api_key" in asked[index]] == ["openalex"]
    assert all(
        words in model.asked("overlap")[0].text for words in (ABSTRACT, "Ageing caches", "Hands turn Hands")
    )
    assert "made-up-key" not in record.model_dump_json()


def test_a_second_match_with_a_work_does_not_hide_its_collision(repo, model, site):
    matches = [overlap(verdict).arguments["matches"][0] for verdict in ("collision", "relevant")]
    model.overlap = Call("report_overlap", {"matches": matches})
    assert rebut.prior_art(repo.root / "doc.md").claims[0].verdict == "collision"


def test_a_close_work_that_the_document_cites_is_no_finding(repo, model, site):
    repo.write({"doc.md": f"{CLAIM}, unlike arXiv:1903.00001."})
    model.overlap = overlap("relevant")
    record = rebut.prior_art(repo.root / "doc.md")
    assert (record.outcome, record.claims[0].works[0].verdict) == ("clean", "cited-relevant")


@pytest.mark.parametrize(
    "answer",
    [Status(429), "<html>Busy</html>", "{", feed(("http://arxiv.org/api/errors#bad", "Error", "bad query"))],
)
def test_an_index_that_fails_leaves_the_claim_inconclusive(repo, site, answer):
    site.pages["/arxiv/api/query"] = answer
    record = rebut.prior_art(repo.root / "doc.md")
    assert (record.claims[0].verdict, record.exit_status) == ("inconclusive", 3)
    assert "arxiv was not searched" in record.gaps[0] and "Searched crossref;" in record.summary


def test_a_search_that_finds_nothing_clears_nothing(repo, site):
    site.pages["/arxiv/api/query"] = feed()
    assert rebut.prior_art(repo.root / "doc.md", indexes=["arxiv"]).claims[0].verdict == "inconclusive"
