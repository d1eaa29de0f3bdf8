"""Adds the cases up to figures, each with a 95% interval."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean, quantiles

from rebut.core.settings import Settings
from rebut.evaluation.results import Arm, CaseResult, Evaluation, Figure, Score
from rebut.render.words import counted

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 2000
_MOST_NAMED = 5


def wilson(count: int, of: int) -> Figure | None:
    if not of:
        return None
    centre = (count + _Z**2 / 2) / (of + _Z**2)
    half = _Z * (count * (of - count) / of + _Z**2 / 4) ** 0.5 / (of + _Z**2)
    share = count / of
    low, high = max(0, min(share, centre - half)), min(1, max(share, centre + half))
    return Figure(value=share, low=low, high=high, total=count, of=of)


def bootstrap(values: Sequence[float]) -> Figure | None:
    """The mean of one value for each case. It is seeded, so the same values give the same interval."""
    if not values:
        return None
    draw, ordered = random.Random(0), sorted(values)
    cuts = quantiles((fmean(draw.choices(ordered, k=len(ordered))) for _ in range(_RESAMPLES)), n=40)
    return Figure(value=fmean(values), low=cuts[0], high=cuts[-1], total=sum(values), of=len(values))


def mean_count(counts: Sequence[int]) -> Figure | None:
    """Resampling equal counts would claim certainty, so they get room for the share of cases that may differ."""
    figure = bootstrap(counts)
    if figure and len(set(counts)) == 1:
        unseen = _Z**2 / (len(counts) + _Z**2)  # Wilson's upper end for none of n
        figure.low, figure.high = max(0, figure.value - unseen), figure.value + unseen
    return figure


def score(cases: list[CaseResult], arms: list[Arm], settings: Settings, credit: str) -> Evaluation:
    """Arms are compared on the same cases: those that every arm finished, leaving aside an arm that finished none."""
    working = [arm for arm in arms if any(not case.arms[arm].gap for case in cases)]
    common = [case for case in cases if working and not any(case.arms[arm].gap for arm in working)]
    kinds = ", ".join(f"{n} {kind}" for kind, n in sorted(Counter(case.kind for case in common).items()))
    return Evaluation(
        summary=f"{len(common)} of {counted(len(cases), 'case')} ran" + (f": {kinds}." if kinds else "."),
        model=str(settings.model),
        depth=settings.depth,
        credit=credit,
        arms={arm: _score(common if arm in working else [], arm) for arm in arms},
        shares=_shares(cases, common if "reproduction" in working else []),
        gaps=_gaps(cases),
        cases=cases,
    )


def _score(cases: list[CaseResult], arm: Arm) -> Score:
    readings = [case.arms[arm] for case in cases]
    verdicts = Counter(judged.verdict for reading in readings for judged in reading.findings)
    defects = sum(len(case.defects) for case in cases)
    spent = [reading.spent for reading in readings if reading.spent]
    costs = [one.cost for one in spent if one.cost is not None]
    return Score(
        precision=wilson(verdicts["hit"], verdicts["hit"] + verdicts["false_alarm"]),
        recall=wilson(sum(len({n for j in r.findings for n in j.defects}) for r in readings), defects),
        recall_by_place=wilson(
            sum(len({n for j in r.findings for n in j.by_place}) for r in readings), defects
        ),
        false_alarms=mean_count([len(case.arms[arm].findings) for case in cases if case.kind == "clean"]),
        tokens=bootstrap([one.tokens for one in spent]),
        cost=bootstrap(costs) if len(costs) == len(spent) else None,
        seconds=bootstrap([one.seconds for one in spent]),
    )


def _shares(cases: list[CaseResult], runnable: list[CaseResult]) -> dict[str, Figure]:
    confirmed = [judged for case in runnable for judged in case.arms["refuters"].findings]
    evidence = [judged.finding.evidence for judged in confirmed]
    fixed = [judged.fixed_later for judged in confirmed if judged.fixed_later is not None]
    tried = Counter((comment.accepted, comment.state) for case in cases for comment in case.comments)
    upheld, refuted = tried[True, "confirmed"], tried[False, "refuted"]
    shares = {
        "confirmed findings that were reproduced": wilson(evidence.count("reproduced"), len(evidence)),
        "reproduced false alarms that the project later fixed": wilson(sum(fixed), len(fixed)),
        "accepted comments that the refuter upheld": wilson(upheld, upheld + tried[True, "refuted"]),
        "rejected comments that the refuter refuted": wilson(refuted, refuted + tried[False, "confirmed"]),
    }
    return {name: figure for name, figure in shares.items() if figure}


def _gaps(cases: list[CaseResult]) -> list[str]:
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for case in cases:
        stopped: dict[str, list[str]] = defaultdict(list)
        for arm, reading in case.arms.items():
            stopped[reading.gap].append(arm)
        for reason in {comment.reason for comment in case.comments if comment.state == "unverified"}:
            stopped[reason].append("the refuter alone")
        for reason in filter(None, stopped):
            alike[", ".join(stopped[reason]), reason].append(case.id)
    return [
        f"{counted(len(ids), 'case')} ({', '.join(ids[:_MOST_NAMED])}) could not run for {arms}: {reason}"
        for (arms, reason), ids in alike.items()
    ]
