import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.verifiers.passages import find_passage

TEXT = "Title\nThe \ufb01rst run\u2019s through-\nput was at most 100 requests,\nor 2.5 a second.\nOK\n"


@pytest.mark.parametrize(
    ("quote", "line"),
    [
        ("The first run's throughput", 2),
        ("through-put was", 2),
        ("at most 100 requests, or 2.5", 3),
        ("OK", 5),
    ],
)
def test_typesetting_does_not_matter(quote, line):
    assert find_passage(TEXT, quote).line == line


@pytest.mark.parametrize(
    "quote",
    ["", " ", "was", "at most 10", "requests, or 2", "5 a second", "The first ... requests", "at least 100"],
)
def test_other_words_and_cut_numbers_do_not_match(quote):
    assert find_passage(TEXT, quote) is None


@pytest.mark.parametrize("quote", ["safe to use", "and we can", "5 degrees"])
def test_a_quote_cannot_cut_off_a_negation(quote):
    assert find_passage("It is unsafe to use at -5 degrees, and we cannot.", quote) is None


@given(st.lists(st.text("ab1.(*\\-é", min_size=2), min_size=3), st.sampled_from([" ", "\n", " \t\n"]))
def test_a_passage_is_found_however_it_is_wrapped(words, space):
    assert find_passage(f"x {space.join(words)} y", " ".join(words)).text.split() == words
