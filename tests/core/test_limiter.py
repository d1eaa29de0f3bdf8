import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st

import rebut
from support.model import error, found


@given(st.integers(1, 4), st.lists(st.tuples(st.integers(0, 3), st.none() | st.integers(0, 6)), max_size=20))
def test_no_schedule_of_cancellations_exceeds_the_limit_or_loses_a_slot(limit, jobs):
    limiter, inside = rebut.Limiter(limit), set()

    async def pause(steps):
        for _ in range(steps):
            await asyncio.sleep(0)

    async def job(steps):
        async with limiter.slot():
            inside.add(asyncio.current_task())
            try:
                assert len(inside) <= limit
                await pause(steps)
            finally:
                inside.remove(asyncio.current_task())

    async def run(steps, cancel_after):
        task = asyncio.create_task(job(steps))
        if cancel_after is not None:
            await pause(cancel_after)
            task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() or task.exception() is None

    async def meet(barrier):
        async with limiter.slot():
            await barrier.wait()

    async def main():
        await asyncio.gather(*(run(*job) for job in jobs))
        barrier = asyncio.Barrier(limit)
        await asyncio.wait_for(asyncio.gather(*(meet(barrier) for _ in range(limit))), 10)

    asyncio.run(main())


def test_under_a_rate_limit_it_backs_off_and_recovers(changed, model, monkeypatch):
    monkeypatch.setattr("rebut.core.agents._backoff", lambda _: 0)
    limiter, lenses = rebut.Limiter(8), {f"own{n}": "Look." for n in range(30)}
    options = {"limiter": limiter, "lenses": lenses, "lens": list(lenses), "no_cache": True}
    model.delay, model.finder = 0.02, lambda _: error(429, "busy") if model.in_flight > 2 else found()
    report = rebut.review(changed.root, **options)
    assert (report.gaps, report.usage.calls < 90) == ([], True)
    model.finder = found()
    rebut.review(changed.root, **options)
    everyone = threading.Barrier(8, timeout=30)
    model.finder = lambda _: (everyone.wait(), found())[1]
    assert rebut.review(changed.root, **options | {"lens": list(lenses)[:8]}).outcome == "clean"


def test_reviews_in_several_threads_share_one_limiter(changed, model):
    model.delay, limiter = 0.05, rebut.Limiter(2)
    with ThreadPoolExecutor() as pool:
        reports = list(
            pool.map(lambda _: rebut.review(changed.root, limiter=limiter, no_cache=True), range(3))
        )
    assert (model.peak, [report.outcome for report in reports]) == (2, ["clean"] * 3)
