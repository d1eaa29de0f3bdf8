import asyncio
import json

import pytest
from mcp import Client

import rebut
from rebut.mcp import make_server
from support.model import Call, Status, error
from support.web import Site, by_claim, claims, feed, moved_to, pdf, support

LIMITS = "Uploads\nA file may have at most 100 megabytes.\nRetries stop after three attempts.\n"
SIZE, RETRIES = "A file may have at most 100 megabytes.", "Retries stop after three attempts."


@pytest.fixture
def site(model, monkeypatch):
    with Site() as server:
        monkeypatch.setenv("REBUT_ALLOW_HOSTS", f"other.test,{server.host}")
        yield server


@pytest.fixture
def check(repo, model):
    """Checks an untracked document that makes each claim and links to its source."""

    def run(*listed, files=None, **options):
        model.claims = claims(*listed)
        document = "".join(f"{text} ([source]({source}))\n\n" for text, source in listed)
        repo.write({"limits.txt": LIMITS, "doc.md": document} | (files or {}))
        return rebut.sources(repo.root / "doc.md", **options)

    model.support = support("verified", SIZE)
    return run


def verdicts(record):
    return [claim.verdict for claim in record.claims]


def test_exactly_the_misquoted_source_and_the_dead_link_are_flagged(repo, model, site, command):
    site.pages |= {
        "/limits": f"<p>{SIZE}<p>Retries stop after <em>three</em> attempts.",
        "/old": moved_to("/a.pdf"),
    }
    site.pages["/a.pdf"] = Status(200, pdf(["Latency fell by a third in all bench-", "marks."]))
    listed = [
        ("Files are capped at 100 MB", f"{site.url}/limits#size"),
        ("Retries stop after five attempts", f"{site.url}/limits"),
        ("Latency fell", f"{site.url}/old"),
        ("Nobody minds", f"{site.url}/gone"),
        ("There are three attempts", "../limits.txt"),
    ]
    document = "".join(f"- {text} ([here]({source})).\r\n" for text, source in listed)
    repo.commit({"limits.txt": LIMITS}).write({"docs/a.md": document.encode("utf-8-sig")})
    model.claims = claims(*listed)
    model.support = by_claim(
        {
            "capped": support("verified", SIZE),
            "five": support("refuted", RETRIES),
            "Latency": support("verified", "Latency fell by a third in all benchmarks."),
            "There are": support("verified", RETRIES),
        }
    )
    done = command(repo.root, "psv", "docs/a.md", "--format", "json")
    record = json.loads(done.stdout)
    assert [(c["line"], c["verdict"]) for c in record["claims"]] == list(
        enumerate(["verified", "refuted", "verified", "unverifiable", "verified"], 1)
    )
    assert (done.returncode, record["rightness"]) == (1, "human_confirm_required")
    assert [(f["file"], f["line"], f["citations"][0]["quote"]) for f in record["findings"]] == [
        ("docs/a.md", 2, RETRIES)
    ]
    assert ["404" in gap for gap in record["gaps"]] == [True]
    assert sorted(site.requests) == ["/a.pdf", "/gone", "/limits", "/old"]
    calls = len(model.requests)
    shown = command(repo.root, "sources", "docs/a.md").stdout
    assert (
        "MAJOR Refuted: Retries stop after five" in shown
        and "3 verified, 1 refuted, 0 narrowed, 1 unv" in shown
    )
    assert len(model.requests) == calls


@pytest.mark.parametrize("verdict", ["verified", "refuted", "narrowed"])
def test_a_verdict_without_a_matching_quote_is_unverifiable(check, model, verdict):
    model.support = support(verdict, "A file may have at most 10")
    record = check(("Files are capped", "limits.txt"))
    assert (verdicts(record), record.claims[0].quote, record.exit_status) == (["unverifiable"], "", 3)
    assert len(model.asked("support")) == 2


def test_a_failed_checker_verifies_nothing(check, model):
    model.support = error(400, "no")
    assert verdicts(check(("Files are capped", "limits.txt"))) == ["unverifiable"]


def test_code_catches_a_false_quotation_that_the_model_passes(check):
    record = check(
        ('It says "a file may have ... at most 100 megabytes"', "limits.txt"),
        ('It says "files can never exceed 100 megabytes"', "limits.txt:2"),
    )
    assert (verdicts(record), record.outcome, record.exit_status) == (
        ["verified", "narrowed"],
        "needs_review",
        0,
    )


def test_a_model_cannot_name_a_source_that_the_document_does_not_cite(repo, model, site):
    repo.write({"doc.md": f"Files are capped ({site.url}/limits, limits.txt.md).", "limits.txt": LIMITS})
    elsewhere = [f"{site.url}/limits?leak=1", f"{site.url}/lim", "limits.txt", "Files", ""]
    model.claims = claims(*((f"Claim {n}", source) for n, source in enumerate(elsewhere)))
    record = rebut.sources(repo.root / "doc.md")
    assert (verdicts(record), site.requests, model.asked("support")) == (["unverifiable"] * 5, [], [])


def test_every_citation_is_accounted_for_in_full_mode(repo, model):
    document = """
        Files are capped[^1], as [the paper][p] and arXiv:1901.00001v2 show (https://a.test/x_(y)_z).
        ![logo](https://a.test/logo.png) See [above](#top), doi:10.1000/ABC.1, and `other.txt`.

        ```
        curl https://a.test/example
        ```

        [^1]: limits.txt

        [p]: https://a.test/paper
    """
    repo.write({"doc.md": document, "limits.txt": LIMITS, "other.txt": "x"})
    aside = [{"source": "https://doi.org/10.1000/abc.1", "reason": "further reading"}]
    answers = [claims(("Files are capped", "limits.txt")), claims(background=aside)]
    model.claims, model.support = lambda _: answers[len(model.requests) - 1], support("verified", SIZE)
    record = rebut.sources(repo.root / "doc.md")
    assert {one.source: one.reason for one in record.unused_sources} == {
        "https://a.test/paper": "",
        "arXiv:1901.00001v2": "",
        "https://a.test/x_(y)_z": "",
        "10.1000/ABC.1": "further reading",
        "other.txt": "",
    }
    assert (verdicts(record), len(record.gaps), record.exit_status) == (["verified"], 4, 3)
    assert rebut.sources(repo.root / "doc.md", gate=True).gate == "GO"


@pytest.mark.parametrize(
    ("rulings", "gate", "status"),
    [
        ("verified narrowed", "GO", 0),
        ("narrowed narrowed", "NO-GO", 1),
        ("unverifiable", "NO-GO", 1),
        ("refuted", "NO-GO", 1),
        ("", None, 3),
    ],
)
def test_the_gate(repo, model, rulings, gate, status):
    repo.write({"doc.md": "See limits.txt.", "limits.txt": LIMITS})
    listed = [{"text": f"{verdict} {n}", "source": "limits.txt"} for n, verdict in enumerate(rulings.split())]
    model.claims = Call(
        "report_claims",
        {"claims": [*listed, {"text": "aside", "source": "limits.txt", "load_bearing": False}]},
    )
    model.support = by_claim({verdict: support(verdict, SIZE) for verdict in rulings.split()})
    record = rebut.sources(repo.root / "doc.md", gate=True)
    assert (record.gate, record.exit_status, record.not_checked) == (gate, status, ["aside"])


def test_a_document_cannot_reach_files_that_no_model_may_see(check, repo, model, tmp_path):
    (tmp_path / "outside.txt").write_text(LIMITS)
    (repo.root / "link.txt").symlink_to(tmp_path / "outside.txt")
    (repo.root / "alias.txt").symlink_to(".env")
    files = {".env": LIMITS, "ignored.txt": LIMITS, ".gitignore": "ignored.txt"}
    names = ["../outside.txt", str(tmp_path / "outside.txt"), f"file://{tmp_path}/outside.txt", "link.txt"]
    names += ["alias.txt", ".env", "ignored.txt", ".git/config", "doc.md", "missing.txt"]
    record = check(*((f"Claim {n}", name) for n, name in enumerate(names)), files=files)
    assert all("was not read" in claim.reason for claim in record.claims)
    assert (len(record.claims), record.exit_status, model.asked("support")) == (len(names), 3, [])


def test_outside_a_repository_the_folder_is_the_root(tmp_path, model):
    names = ["données d'été.txt", ".keys/id", "../above.txt"]
    for name in names:
        (file := tmp_path / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(LIMITS)
    (tmp_path / "notes/doc.md").write_text(" ".join(f"`{name}`" for name in names))
    model.claims, model.support = claims(*(("Capped", name) for name in names)), support("verified", SIZE)
    assert verdicts(rebut.sources(tmp_path / "notes/doc.md")) == ["verified", "unverifiable", "unverifiable"]


@pytest.mark.parametrize(
    ("start", "verdict"),
    [
        (support("unverifiable"), "verified"),
        (error(400, "no"), "unverifiable"),
        (support("refuted", "Opening words"), "unverifiable"),
    ],
)
def test_every_part_of_a_long_source_is_read(check, model, start, verdict):
    long = "Opening words\n" + "".join(f"filler line {n}.\n" for n in range(1000)) + SIZE
    model.support = lambda r: (
        start if "Opening" in r.text else support("verified" if SIZE in r.text else "unverifiable", SIZE)
    )
    assert verdicts(check(("Capped", "long.txt"), files={"long.txt": long}, shard_tokens=1000)) == [verdict]
    assert all(any(line in request.text for request in model.requests) for line in long.split("\n"))


def test_arxiv_and_dois(check, model, site):
    record = {"DOI": "10.1000/x", "title": ["On Size"], "abstract": f"<jats:p>{SIZE}</jats:p>"}
    site.pages |= {"/pdf/1901.00001": pdf([SIZE]), "/api/query": feed(("id", "On Size", SIZE))}
    site.pages |= {
        "/works/10.1000/x": json.dumps({"message": record}),
        "/10.1000/x": Status(403),
        "/10.1000/y": SIZE,
    }
    cited = ["arXiv:1901.00001", "https://arxiv.org/abs/1901.00001", "arXiv:1901.00002", "doi:10.1000/X"]
    cited += ["https://doi.org/10.1000/y", "10.1000/none"]
    urls = dict.fromkeys(["arxiv_url", "crossref_url", "doi_url"], site.url)
    record = check(*((f"Claim {n}", source) for n, source in enumerate(cited)), allow_hosts=[], **urls)
    assert verdicts(record) == ["verified"] * 5 + ["unverifiable"]
    assert ["only its title and abstract" in c.missing for c in record.claims[:5]] == [
        False,
        False,
        True,
        True,
        False,
    ]
    assert len(site.requests) == len(set(site.requests))


def test_a_resumed_check_tries_a_paper_again(repo, model, site):
    site.pages["/pdf/1901.00001"] = Status(503)
    site.pages["/api/query"] = feed(("http://arxiv.org/abs/1901.00001", "Uploads", "About uploads."))
    document = repo.write({"doc.md": "Files are capped (arXiv:1901.00001).\n"}).root / "doc.md"
    model.claims, model.support = claims(("Files are capped", "arXiv:1901.00001")), "No verdict."
    assert "checker failed" in rebut.sources(document, arxiv_url=site.url).claims[0].reason
    site.pages["/pdf/1901.00001"], model.support = SIZE, support("verified", SIZE)
    assert verdicts(rebut.sources(document, arxiv_url=site.url)) == ["verified"]


def test_pages_stay_held_when_the_time_runs_out_in_a_fetch(check, site):
    page = Status(200, SIZE, {"Content-Type": "text/plain"})
    site.pages |= {"/fast": page, "/slow": lambda: site.closing.wait() and page}
    listed = ("Files are small", f"{site.url}/fast"), ("Files are capped", f"{site.url}/slow")
    assert "the time budget ran out" in check(*listed, max_seconds=2).gaps[-1]
    site.pages["/slow"] = page
    assert (verdicts(check(*listed)), site.requests.count("/fast")) == (["verified"] * 2, 1)


def test_a_charset_that_is_no_name_is_passed_over(check, site):
    site.pages["/a"] = Status(200, f"<p>{SIZE}", {"Content-Type": "text/html; charset*=us-ascii''a%00b"})
    assert verdicts(check(("Files are capped", f"{site.url}/a"))) == ["verified"]


def test_two_dots_after_a_link_lead_where_the_system_goes(repo, model):
    repo.write({"a.md": "Outer", "docs/a.md": "Inner", "docs/v2/b.md": "Other"})
    (repo.root / "latest").symlink_to("docs/v2")
    model.claims = claims()
    assert rebut.sources(repo.root / "latest/../a.md").document == "docs/a.md"


def test_a_document_in_the_folder_that_holds_the_cache_is_cached(tmp_path, model, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    (tmp_path / "doc.md").write_text("Only plans.")
    model.claims = claims()
    assert [rebut.sources(tmp_path / "doc.md").usage.calls for _ in range(2)] == [1, 0]


def test_only_the_user_can_open_a_private_host(check, site, monkeypatch):
    monkeypatch.delenv("REBUT_ALLOW_HOSTS")
    assert "--allow-host" in check(("Capped", f"{site.url}/limits"), arxiv_url=site.url).claims[0].reason
    for setting in (f'allow_hosts = ["{site.host}"]', f'doi-url = "{site.url}"'):
        with pytest.raises(rebut.UsageError, match="cannot be set by a repository"):
            check(("Capped", f"{site.url}/limits"), files={"rebut.toml": setting})
    assert site.requests == []


@pytest.mark.parametrize("name", ["sources", "pas", "csr"])
def test_bad_input_and_no_model(repo, command, name, tmp_path):
    repo.write(
        {
            "doc.md": "Text",
            "empty.md": " ",
            "wide.md": "Text".encode("utf-16"),
            "big.md": "a" * 400_001,
            ".env": "A=1",
        }
    )
    (tmp_path / "outside.md").write_text("Text")
    (repo.root / "link.md").symlink_to(tmp_path / "outside.md")
    (repo.root / "out").symlink_to(tmp_path)
    (repo.write({".gitignore": "keys.md", "keys.md": "Text"}).root / "alias.md").symlink_to("keys.md")
    for arguments, cause in [
        ("none.md", "not a file"), (".", "not a file"), ("empty.md", "empty"), ("wide.md", "UTF-8"),
        (".env", "environment file"), ("link.md", "leads outside"), ("doc.md --model none", "need a model"),
        ("big.md", "limit"), ("doc.md --output text:doc.md", "overwrite"),
        ("out/outside.md", "leads outside"), ("alias.md", "git ignores"),
    ]:  # fmt: skip
        done = command(repo.root, name, *arguments.split())
        assert (done.returncode, cause in done.stderr, done.stderr.count("\n")) == (2, True, 1), done.stderr
    done = command(repo.root, name, "doc.md")
    assert (done.returncode, "no model is configured" in done.stdout) == (3, True)
    assert "--model none" not in done.stdout


def test_a_bare_word_can_name_a_file(repo, model):
    repo.write({"doc.md": "Capped: see NOTICE.", "NOTICE": LIMITS})
    model.claims, model.support = claims(("Capped", "NOTICE")), support("verified", SIZE)
    assert verdicts(rebut.sources(repo.root / "doc.md")) == ["verified"]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("[the notes](my%20notes.txt)", "my%20notes.txt"),
        ("_{}/a_b_.", "{}/a_b"),
        ("arXiv 1901.00001", "1901.00001"),
    ],
)
def test_a_citation_is_found_as_people_write_it(repo, model, site, written, said):
    site.pages |= {"/a_b": SIZE, "/pdf/1901.00001": SIZE}
    repo.write({"doc.md": f"Capped: {written.format(site.url)}", "my notes.txt": LIMITS})
    model.claims, model.support = claims(("Capped", said.format(site.url))), support("verified", SIZE)
    assert rebut.sources(repo.root / "doc.md", arxiv_url=site.url).outcome == "clean"


def test_a_stray_carriage_return_does_not_count_as_a_line(check, model):
    model.support = support("refuted", SIZE)
    record = check(("Reworded", "limits.txt"), files={"doc.md": b"Title\r\r\rSee limits.txt"})
    assert [finding.line for finding in record.findings] == [1]


def test_no_claims_is_not_a_pass(check):
    assert check(files={"doc.md": "Only plans."}).exit_status == 3


def test_the_mcp_tools_stay_in_the_workspace(repo, model, monkeypatch, tmp_path):
    monkeypatch.chdir(repo.write({"doc.md": "Capped, says limits.txt.", "limits.txt": LIMITS}).root)
    (tmp_path / "outside.md").write_text("Text")
    model.claims, model.support = claims(("Capped", "limits.txt")), support("refuted", SIZE)
    model.contributions = Call("report_contributions", {"claims": []})

    async def main():
        calls = [
            ("sources", "doc.md"),
            ("prior_art", "doc.md"),
            ("converge", "doc.md"),
            ("sources", "../outside.md"),
        ]
        async with Client(make_server(30), mode="legacy") as client:
            return [await client.call_tool(tool, {"document": document}) for tool, document in calls]

    *results, outside = asyncio.run(main())
    assert [result.structured_content["outcome"] for result in results] == ["defects", "incomplete", "clean"]
    assert SIZE in results[0].content[0].text
    assert outside.is_error and "outside this workspace" in outside.content[0].text
