import json

import pytest

from support import shop


@pytest.fixture
def estimate(command, changed):
    def run(*args, verb="review"):
        done = command(changed.root, verb, "--estimate", "--format", "json", *args)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_the_low_end_is_what_a_quiet_review_then_spends(estimate, command, changed, model):
    changed.write({f"part{n}.py": f"VALUE_{n} = 1\n" * 200 for n in range(4)})
    changed.write({"rebut.toml": "shard_tokens = 2000"})
    lenses = ("--lens", "correctness", "--lens", "security")
    told = estimate(*lenses)
    assert told["shards"] > 1 and not model.requests
    spent = json.loads(command(changed.root, "review", "--format", "json", *lenses).stdout)["usage"]
    assert told["low"]["calls"] == spent["calls"]
    assert told["low"]["input_tokens"] == pytest.approx(spent["input_tokens"], rel=0.15)


def test_each_role_has_its_own_price_and_needs_no_key(estimate):
    told = estimate("--model", "gpt-4o", "--critic", "home-made", "--depth", "quick", "--verifiers", "2")
    roles = {role["role"]: role for role in told["roles"]}
    assert 0 < roles["finder"]["low"]["cost"] < roles["finder"]["high"]["cost"]
    assert (roles["refuter"]["low"]["calls"], roles["refuter"]["high"]["calls"]) == (0, (4 + 5) * 2 * 4)
    assert roles["critic"]["low"]["cost"] is None and told["high"]["cost"] is None


@pytest.mark.parametrize("named", [(), ("--model", "home-made"), ("--model", "claude:")])
def test_an_unknown_price_is_not_zero(command, changed, named):
    shown = command(changed.root, "review", "--estimate", *named).stdout
    assert "price unknown" in shown and "$" not in shown


def test_probes_alone_call_nothing(estimate):
    assert estimate("--model", "none")["high"]["calls"] == 0


def test_an_audit_is_estimated_with_the_settings_of_its_base(estimate, changed):
    changed.git("tag", "v1.0.0")
    changed.commit({"shop.py": shop.AFTER, "rebut.toml": 'depth = "quick"'})
    assert estimate(verb="audit")["low"]["calls"] == 5


def test_a_format_that_it_lacks_is_refused(command, changed):
    done = command(changed.root, "review", "--estimate", "--format", "sarif")
    assert done.returncode == 2 and "text or json" in done.stderr


def test_a_file_that_would_be_unread_is_named_even_when_it_is_the_only_one(repo, command):
    done = command(repo.commit().write({"big.py": "x = 1\n" * 200_000}).root, "review", "--estimate")
    assert "big.py would not be read" in done.stdout
