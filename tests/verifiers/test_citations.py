import pytest
from hypothesis import given
from hypothesis import strategies as st

import rebut
from rebut.verifiers.merge import merge
from support.model import claim, confirmed, found
from support.shop import BOUNDARY

ONE = {"lens": ["correctness"]}
INVENTED = claim("total = None", "shop.py", 3, title="Invented")


@pytest.mark.parametrize(
    ("quote", "line", "expected"),
    [
        ("if total>50 :\n return 0", 99, (3, 4, "head")),
        ("if total >= 50:", 1, (3, 3, "base")),
        ("return", 5, (5, 5, "head")),
    ],
)
def test_a_quote_gives_the_place(changed, model, quote, line, expected):
    model.finder = found(claim(quote, "./shop.py", line))
    [finding] = rebut.review(changed.root, **ONE).findings
    assert (finding.line, finding.end_line, finding.side, finding.file) == (*expected, "shop.py")


@pytest.mark.parametrize(
    "wrong", [INVENTED, claim("x", "nowhere.py"), claim(" ", "shop.py"), claim("KEY", ".env")]
)
def test_a_wrong_quote_is_sent_back_once_and_then_refuted_without_a_refuter(changed, model, wrong):
    model.finder = found(wrong)
    report = rebut.review(changed.write({".env": "KEY=1"}).root, **ONE)
    assert [(f.state, f.evidence) for f in report.findings] == [("refuted", None)]
    assert [request.role for request in model.requests] == ["finder", "finder"]


def test_mending_one_quote_loses_no_other_finding(changed, model):
    model.finder = lambda r: (
        found(INVENTED | {"quote": "name.strip()"}) if r.turn else found(BOUNDARY, INVENTED)
    )
    assert [(f.line, f.evidence) for f in rebut.review(changed.root, **ONE).findings] == [
        (3, "cited"),
        (9, "cited"),
    ]


@pytest.mark.parametrize("verdict", [confirmed(), confirmed(BOUNDARY, INVENTED)])
def test_a_refuter_without_sound_citations_has_not_argued(changed, model, verdict):
    model.finder, model.refuter = found(BOUNDARY), verdict
    assert [(f.state, f.evidence) for f in rebut.review(changed.root, **ONE).findings] == [
        ("confirmed", "cited")
    ]


def test_a_wide_quote_does_not_join_two_neighbours(changed, model):
    quotes = {"correctness": "if total > 50:", "contract": "return 0", "intent": "if total > 50: return 0"}
    model.finder = lambda r: found(
        claim(quotes[r.lens], "shop.py", 3, severity="critical" if r.lens == "intent" else "minor")
    )
    findings = rebut.review(changed.root, lens=list(quotes)).findings
    assert [(f.line, f.severity, f.lenses) for f in findings] == [
        (3, "critical", ["intent", "correctness"]),
        (4, "minor", ["contract"]),
    ]


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 9), st.integers(0, 3)), max_size=12),
    st.randoms(),
)
def test_merging_loses_no_account_and_ignores_the_order(places, random):
    findings = [
        rebut.Finding(
            id=f"{file}{line}+{more}",
            lens="any",
            title=str(n),
            severity="major",
            scenario="",
            quote="",
            evidence="cited",
            file=file,
            line=line,
            end_line=line + more,
        )
        for n, (file, line, more) in enumerate(places)
    ]
    merged = merge(findings)
    assert sorted(account.title for finding in merged for account in finding.accounts()) == sorted(
        f.title for f in findings
    )
    assert merge(random.sample(findings, len(findings))) == merged
