"""Runs a fix's tests on code that never had them."""

import asyncio

from rebut.core.runners import Request, Suite
from rebut.core.runners.grafting import graft
from rebut.core.snapshot import Tree
from rebut.evaluation.suite import Withheld

SECONDS = 60


async def outcomes(suite: Suite, code: Tree, withheld: Withheld) -> set[str]:
    """Some of `passed`, `failed` and `not run`."""
    tree = await asyncio.to_thread(lambda: graft(suite.runner, code, code.objects.tree(withheld.commit)))
    request = Request(files=withheld.files, only=withheld.functions, patience=SECONDS / 2)
    results = await suite.run(tree, request, SECONDS)
    ran = {case.id: "failed" if case.bad else case.outcome for case in results.cases}
    return {ran[name] if ran.get(name) in ("passed", "failed") else "not run" for name in withheld.failing}
