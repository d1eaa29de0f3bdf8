"""What the MCP door adds to the library's time for the same review, both warm, on a scripted model.

Run it from the repository's root: python benchmarks/mcp_door.py
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

import rebut

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.cli import COMMAND
from support.model import Model
from support.repos import Repo

ROUNDS = 9
SECONDS_A_CALL = 0.5
BRIEF = "Add the rates"


async def seconds(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def compare(folder, lines):
    size = min(lines, 200)
    files = {f"rates_{f}.py": "".join(f"rate_{n} = {n}\n" for n in range(size)) for f in range(lines // size)}
    root = Repo(folder).commit().write(files).root
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp"], cwd=root, env=dict(os.environ)
    )
    async with Client(server) as client:

        async def by_library():
            assert (await rebut.areview(root, brief=BRIEF)).outcome == "clean"

        async def by_door():
            assert (await client.call_tool("review", {"target": BRIEF})).structured_content[
                "outcome"
            ] == "clean"

        rounds = [(await seconds(by_library()), await seconds(by_door())) for _ in range(1 + ROUNDS)][1:]
    library, door = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"{lines:>6,} lines: library {library:.3f} s, MCP {door:.3f} s ({door / library - 1:+.1%})")


with tempfile.TemporaryDirectory() as scratch, Model(delay=SECONDS_A_CALL) as model:
    os.environ |= {
        "REBUT_MODEL": "scripted",
        "REBUT_BASE_URL": model.url,
        "REBUT_API_KEY": "made-up",
        "REBUT_NO_CACHE": "1",
        "XDG_CONFIG_HOME": scratch,
        "REBUT_CACHE_DIR": scratch,
    }
    for lines in (10, 10_000):
        asyncio.run(compare(Path(scratch, str(lines)), lines))
