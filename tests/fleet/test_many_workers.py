import json
import re
import threading
from collections import Counter
from contextlib import ExitStack

from rebut.audit import audit
from support.fleet import flags, released_shop, wait_until_serving, worker_process
from support.model import HANG_UP, confirmed, found, refuted
from support.shop import BOUNDARY

LENSES = ["correctness", "security"]
LIMIT = 5  # as many as there are lenses


def number(request):
    return int(re.search(r"# shop(\d+)\.", request.text)[1])


def verdict(request):
    return refuted() if number(request) % 3 == 0 else confirmed(BOUNDARY)


def key(request):
    return request.headers["Authorization"].removeprefix("Bearer ")


def test_fifty_audits_on_three_workers_survive_a_kill(cluster, model, command, tmp_path):
    repos = [released_shop(tmp_path / "repos" / f"shop{n}") for n in range(50)]
    model.finder = lambda request: found(BOUNDARY) if number(request) % 5 else found()
    model.refuter = verdict
    local = {repo.root.name: audit(repo.root, lens=LENSES) for repo in repos}
    calls = Counter(json.dumps(request.body) for request in model.requests)
    model.requests.clear()
    model.peak, model.delay, last_words = 0, 0.2, []

    def kill_midway(request):
        if key(request) == "sk-worker-0" and len(model.requests) > len(calls) / 3:
            last_words.append(request)
            workers[0].kill()
            return HANG_UP
        return verdict(request)

    model.refuter = kill_midway
    (tmp_path / "list").write_text("".join(f"{repo.root}\n" for repo in repos))
    folders = [tmp_path / f"worker{n}" for n in range(3)]
    with ExitStack() as stack:
        options = ["--allow", tmp_path / "repos", "--concurrency", LIMIT, "--audits", 3]
        workers = [
            stack.enter_context(worker_process(cluster, folder, *options, OPENAI_API_KEY=f"sk-worker-{n}"))
            for n, folder in enumerate(folders)
        ]
        for folder in folders:
            wait_until_serving(folder)
        lenses = [f"--lens={lens}" for lens in LENSES]
        done = command(tmp_path, "audit", *flags(cluster), "--repos=list", *lenses, "--output={repo}.json")
        requests, peak = list(model.requests), model.peak

        # The dead worker's slots are back: one audit's lenses can all be at the model together.
        together = threading.Barrier(LIMIT, timeout=60)
        model.finder = lambda _: (together.wait(), found())[1]
        lenses += ["--lens=contract", "--lens=intent", "--lens=lifecycle", "--no-cache"]
        after = command(tmp_path, "audit", *flags(cluster), f"--repo={repos[0].root}", *lenses)
        assert (after.returncode, together.broken) == (0, False), after
        for worker in workers[1:]:
            worker.terminate()
        assert [worker.wait(60) for worker in workers] == [-9, 0, 0]

    assert (done.returncode, len(done.stdout.splitlines())) == (1, 50), done
    assert {report.outcome for report in local.values()} == {"clean", "defects"}
    for name, expected in local.items():
        report = json.loads((tmp_path / f"{name}.json").read_text())
        timing = {"usage": None, "timeline": None}
        assert report | timing == expected.model_dump(mode="json") | timing
    assert peak <= LIMIT
    assert {key(request) for request in requests} == {f"sk-worker-{n}" for n in range(3)}

    repeated = Counter(json.dumps(request.body) for request in requests) - calls
    assert json.dumps(last_words[0].body) in repeated
    assert repeated.total() <= LIMIT
    interrupted = [request for request in requests if number(request) == number(last_words[0])]
    assert [key(request) for request in interrupted if request.role == "finder"] == ["sk-worker-0"] * 2
    assert not [path for folder in folders[1:] for path in (folder / "temp").iterdir()]
    assert not [folder for folder in folders if "Traceback" in (folder / "log").read_text()]
