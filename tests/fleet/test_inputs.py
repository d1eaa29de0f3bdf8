"""What needs no cluster."""

import re
import resource
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.core.errors import UsageError
from rebut.fleet.batch import read_entries
from rebut.fleet.remotes import public_url, require_allowed, short_name
from rebut.fleet.workflows import LEASE_SECONDS, Claim, Ledger
from support.cli import rebut
from support.fleet import free_port, released_shop


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--staged"], "commit and push"),
        (["--diff=shop.py"], "commit and push"),
        (["--no-sandbox"], "only a worker can waive"),
        (["--model=claude:"], "coding agent"),
        (["--config=keyed.toml"], "api_key cannot be set"),
        (["--repo=.", "--config=keyed.toml"], "api_key cannot be set"),
        (["--repo=.", "--max-calls=0"], "max_calls"),
        (["--repo=.", "--comment"], "in a checkout"),
        (["--repo=.", "--range=a..b"], "URL#A..B"),
        (["--repo=.#a b"], "not a ref"),
        (["--repo=ext::sh -c false"], "not a git URL"),
        (["--repo=https://host.invalid/a?token=s3cret"], "no query"),
        (["--repo=a/shop", "--repo=b/shop"], "both be named shop"),
        (["--repo=a", "--repo=b", "--output=one.json"], "put {repo}"),
        (["--repo=a", "--repo=b", "--format=html"], "add --output"),
        (["--repos=/dev/null"], "names no repository"),
        (["--repos=absent"], "absent"),
        (["--temporal="], "HOST:PORT"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_what_cannot_travel_is_refused_before_the_cluster_is_asked(command, tmp_path, arguments, said):
    shop = released_shop(tmp_path / "shop").write({"keyed.toml": 'api_key = "s3cret"\n'})
    done = command(shop.root, "audit", f"--temporal=127.0.0.1:{free_port()}", *arguments)
    assert (done.returncode, said in done.stderr, "s3cret" in done.stderr) == (2, True, False), done


def test_a_fleets_flag_needs_the_address(command, tmp_path):
    assert "add --temporal" in command(tmp_path, "audit", "--repo=.").stderr


@pytest.mark.parametrize(
    ("flag", "said"), [("--audits=0", "from 1 to"), ("--allow=", "is empty"), ("--model=gpt-5.6", "no key")]
)
def test_a_worker_that_could_not_work_does_not_start(command, tmp_path, flag, said):
    done = command(tmp_path, "worker", f"--temporal=127.0.0.1:{free_port()}", flag)
    assert (done.returncode, said in done.stderr) == (2, True), done


def test_only_a_fleet_needs_the_extra(tmp_path):
    script = """if True:
        import sys
        sys.modules["temporalio"] = None
        from rebut.cli import main
        commands = ["audit --model=none --lens=tampering", "audit --temporal=127.0.0.1:1", "worker"]
        print([main(command.split()) for command in commands])
    """
    shop = released_shop(tmp_path / "shop")
    done = subprocess.run([sys.executable, "-P", "-c", script], cwd=shop.root, capture_output=True, text=True)
    assert (done.stdout.splitlines()[-1], done.stderr.count("rebut[temporal]")) == ("[0, 2, 2]", 2), done


@pytest.mark.parametrize(
    "flags", [["--temporal=127.0.0.1:1", "--repos=/dev/zero"], []], ids=["list", "event"]
)
def test_an_endless_file_is_refused_under_a_cap_on_memory(repo, monkeypatch, flags):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    monkeypatch.setenv("GITHUB_EVENT_PATH", "/dev/zero")
    done = rebut(repo.root, "audit", *flags, preexec_fn=cap)
    assert (done.returncode, "over the limit" in done.stderr) == (2, True), done


@pytest.mark.parametrize(
    ("given", "public", "name"),
    [
        ("https://token@host/acme/shop.git", "https://host/acme/shop.git", "acme-shop"),
        ("https://me:p@ss@host:8443/a/b/shop", "https://host:8443/a/b/shop", "a-b-shop"),
        ("ssh://git:word@[::1]:22/shop", "ssh://git@[::1]:22/shop", "shop"),
        ("git@host:acme/shop.git", "git@host:acme/shop.git", "acme-shop"),
        (
            "https://me@dev.host/org/My%20Project/_git/x",
            "https://dev.host/org/My%20Project/_git/x",
            "org-My-20Project-_git-x",
        ),
        ("file:///srv/my repos/shop.git/", "/srv/my repos/shop.git", "shop"),
    ],
)
def test_a_url_loses_its_credentials_and_nothing_else(given, public, name):
    assert (public_url(given), short_name(public)) == (public, name)


@pytest.mark.parametrize(
    ("url", "prefixes"),
    [
        ("/srv/shop", []),
        ("/srv/../etc", ["/srv/"]),
        ("https://host/acme-other/shop", ["https://host/acme/"]),
        ("https://host/acme/%2E%2E/other", ["https://host/acme/"]),
        ("https://host:x@other/shop", ["https://host/"]),
    ],
)
def test_a_worker_clones_only_what_it_was_allowed(url, prefixes):
    with pytest.raises(UsageError):
        require_allowed(url, prefixes, "localhost.example:7233")


def test_a_folder_needs_no_allowance_only_on_a_local_cluster_with_no_other():
    require_allowed("/srv/shop", [], "localhost:7233")
    with pytest.raises(UsageError):
        require_allowed("/srv/shop", ["https://host/"], "localhost:7233")


PIECES = [
    "https://",
    "ssh://",
    "file://",
    "ext::",
    "git@",
    "host",
    "-",
    "/",
    ":",
    "@",
    "..",
    "#",
    "?",
    " ",
    "\n",
    "\0",
]
urls = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join)


@given(urls)
def test_any_url_is_refused_or_is_only_an_address(text):
    try:
        [entry] = read_entries([text], None)
    except UsageError:
        return
    assert entry.url == public_url(entry.url)
    assert re.fullmatch(r"[\w@][\w.@-]*", entry.name)
    assert not re.match(r"-|\w+::|\w+://-|https?://[^/]*@|\w+://[^/@]*:[^/@]*@", entry.url)


@given(st.sampled_from(["https", "ssh"]), urls, urls)
def test_no_password_is_sent_or_shown(scheme, before, after):
    try:
        shown = public_url(f"{scheme}://me:{before}s3cret{after}@host/shop")
    except UsageError as error:
        shown = str(error)
    assert "s3cret" not in shown


steps = st.tuples(
    st.sampled_from("abcd"), st.integers(0, 9), st.sampled_from(["heard", "lost", "late", "dead"])
)


@given(st.integers(1, 8), st.lists(steps, max_size=60))
def test_the_workers_never_hold_more_than_the_limit_and_get_all_of_it(limit, schedule):
    """A worker may use all that it was last granted, until its lease runs out."""
    ledger, held, renewed, late = Ledger(), dict.fromkeys("abcd", 0), dict.fromkeys("abcd", 0), []
    now = 0
    for serial, (worker, wanted, fate) in enumerate(schedule):
        now += LEASE_SECONDS / 2 if fate == "dead" else 1
        held = {name: count * (now < renewed[name] + LEASE_SECONDS) for name, count in held.items()}
        claim = Claim(worker, serial, limit, held[worker], wanted)
        if fate == "late":
            late.append(claim)
        elif fate == "lost":
            ledger.grant(late.pop() if late else claim, now)
        elif fate == "heard":
            held[worker], renewed[worker] = ledger.grant(claim, now), now
        assert sum(held.values()) <= limit
    assert ledger.grant(Claim("last", 0, limit, 0, limit), now + LEASE_SECONDS) == limit


def test_slots_go_to_the_workers_that_want_them():
    ledger, held = Ledger(), dict.fromkeys("abc", 0)
    for serial in range(3):
        for worker, wanted in {"a": 1, "b": 9, "c": 9}.items():
            held[worker] = ledger.grant(Claim(worker, serial, 7, held[worker], wanted), 0)
    assert held == {"a": 1, "b": 3, "c": 3}
