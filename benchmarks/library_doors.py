"""What the stream, the graph and the tool add to `areview`'s time for the same review, warm, on a scripted model.

Run it from the repository's root: python benchmarks/library_doors.py
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

import rebut

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.model import Model
from support.repos import Repo

ROUNDS = 7
SECONDS_A_CALL = 0.5


async def compare(folder, lines, options):
    size = min(lines, 200)
    files = {f"rates_{f}.py": "".join(f"rate_{n} = {n}\n" for n in range(size)) for f in range(lines // size)}
    root = Repo(folder).commit().write(files).root
    graph, tool = rebut.review_graph(**options), rebut.review_tool(root, **options)

    async def by_library():
        return (await rebut.areview(root, **options)).outcome

    async def by_stream():
        return [item async for item in rebut.stream(root, **options)][-1].outcome

    async def by_graph():
        return (await graph.ainvoke({"repo": root}))["report"]["outcome"]

    async def by_tool():
        return (await tool.ainvoke({})).partition(".")[0].lower()

    times = {door: [] for door in (by_library, by_stream, by_graph, by_tool)}
    for _ in range(ROUNDS):
        for door, taken in times.items():
            began = time.perf_counter()
            assert await door() == "clean"
            taken.append(time.perf_counter() - began)
    library = min(times.pop(by_library))
    added = (f"{door.__name__[3:]} {min(taken) / library - 1:+.1%}" for door, taken in times.items())
    print(f"{lines:>6,} lines: areview {library:.3f} s, {', '.join(added)}")


with tempfile.TemporaryDirectory() as scratch, Model(delay=SECONDS_A_CALL) as model:
    scripted = {"model": "scripted", "base_url": model.url, "api_key": "made-up", "no_cache": True}
    for lines in (10, 10_000):
        asyncio.run(compare(Path(scratch, str(lines)), lines, scripted))
