"""What a review would cost, from its real shards. It calls no model and runs no test."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from rebut.api import open_snapshot
from rebut.core.agents.arguments import Arguments, tool_schema
from rebut.core.agents.protocol import prompt
from rebut.core.agents.tools import Grep, List, Read
from rebut.core.dossier import make_shards
from rebut.core.prices import Tokens, estimate_tokens, price
from rebut.core.settings import Role, coding_agent
from rebut.lenses.finder import Claims
from rebut.models import role_settings
from rebut.options import Request
from rebut.render.table import columns
from rebut.render.words import as_json, counted, one_line
from rebut.verifiers.refuter import Verdict
from rebut.verifiers.reproduction import Script

_EMPTY_ANSWER_TOKENS = 50
_CLAIM_TOKENS = 400
_BUSY_TURNS = 4
_BUSY_ANSWER_TOKENS = 1500
_TOOL_RESULT_TOKENS = 2000
_ASSUMED = (
    "Low: each finder answers in one call and finds nothing, and the provider caches each shard after its first "
    f"call. High: every place for a finding is filled, each agent takes {_BUSY_TURNS} calls of "
    f"{_BUSY_ANSWER_TOKENS:,} output tokens, and nothing is cached. Answers in rebut's own cache cost nothing. "
    "The high end is no ceiling: --max-cost and --max-tokens are."
)


class Amount(BaseModel):
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars; None when the price is unknown."""


class RoleEstimate(BaseModel):
    role: Role
    model: str | None
    low: Amount
    high: Amount


class Estimate(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    summary: str
    target: str
    shards: int
    roles: list[RoleEstimate]
    low: Amount
    high: Amount
    assumed: str = _ASSUMED
    gaps: list[str]
    """Files that the review would leave unread."""


class _Agent(NamedTuple):
    shared: int
    """Tokens of the prefix that it has in common with the others of its role on its shard."""
    own: int
    is_first: bool


async def estimate(request: Request) -> Estimate:
    async with open_snapshot(request) as snapshot:
        shards = await asyncio.to_thread(make_shards, snapshot, request.settings.shard_tokens)
        sizes = await asyncio.to_thread(lambda: [estimate_tokens(shard.dossier) for shard in shards])
    roles = [_for_role(request, role, agents) for role, agents in _agents(request, sizes).items() if agents]
    low, high = _total([role.low for role in roles]), _total([role.high for role in roles])
    wanted = roles or (request.settings.model != "none" and request.selection.lenses)
    unread = [change for change in (*snapshot.changes, *snapshot.omitted) if change.is_gap and wanted]
    return Estimate(
        summary=f"{counted(len(shards), 'shard')}, {_span(low.calls, high.calls)} calls, price {_price(low, high)}",
        target=snapshot.label,
        shards=len(shards),
        roles=roles,
        low=low,
        high=high,
        gaps=[f"{change.path} would not be read: {change.left_out}" for change in unread],
    )


def _agents(request: Request, dossiers: Sequence[int]) -> dict[Role, list[_Agent]]:
    settings = request.settings
    if settings.model == "none":
        return {}
    critic = settings.critic or ("critic" in settings.roles and settings.roles["critic"].model)
    lenses = list(map(estimate_tokens, request.selection.lenses.values()))
    critics = [estimate_tokens(prompt("rebut.lenses", "critic.md"))] if critic and critic != "none" else []
    findings = settings.findings_a_shard * bool(lenses) + settings.critic_findings * len(critics)
    finder = _preamble("rebut.lenses", "finder.md", Claims)
    refuter = _preamble("rebut.verifiers", "refuter.md", Script, Verdict)
    crews: list[tuple[Role, int, list[int]]] = [
        ("finder", finder, lenses),
        ("critic", finder, critics),
        ("refuter", refuter, [_CLAIM_TOKENS] * findings * settings.verifiers),
    ]
    agents: dict[Role, list[_Agent]] = defaultdict(list)
    for role, preamble, requests in crews:
        for dossier in dossiers:
            agents[role] += [_Agent(preamble + dossier, own, not n) for n, own in enumerate(requests)]
    return agents


def _preamble(package: str, system: str, *tools: type[Arguments]) -> int:
    return estimate_tokens(prompt(package, system) + str(list(map(tool_schema, (Read, Grep, List, *tools)))))


def _for_role(request: Request, role: Role, agents: Sequence[_Agent]) -> RoleEstimate:
    model = role_settings(request.settings, role).model
    priced_as = named[1] if (named := coding_agent(model)) else model
    quiet = [
        Tokens(agent.shared + agent.own, 0 if agent.is_first else agent.shared, _EMPTY_ANSWER_TOKENS)
        for agent in agents
        if role != "refuter"
    ]
    busy = [call for agent in agents for call in _busy_calls(agent)]
    return RoleEstimate(role=role, model=model, low=_amount(priced_as, quiet), high=_amount(priced_as, busy))


def _busy_calls(agent: _Agent) -> Iterator[Tokens]:
    for turn in range(_BUSY_TURNS):
        history = turn * (_BUSY_ANSWER_TOKENS + _TOOL_RESULT_TOKENS)
        yield Tokens(agent.shared + agent.own + history, 0, _BUSY_ANSWER_TOKENS)


def _amount(model: str | None, calls: Sequence[Tokens]) -> Amount:
    """Priced call by call, since a long prompt can have a higher rate."""
    cost = None
    if model and price(model, Tokens()) is not None:
        prices = {call: price(model, call) or 0 for call in set(calls)}
        cost = round(sum(prices[call] for call in calls), 6)
    sent, received = sum(call.input for call in calls), sum(call.output for call in calls)
    return Amount(calls=len(calls), input_tokens=sent, output_tokens=received, cost=cost)


def _total(parts: Sequence[Amount]) -> Amount:
    costs = [part.cost for part in parts]
    return Amount(
        calls=sum(part.calls for part in parts),
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        cost=None if None in costs else round(sum(filter(None, costs)), 6),
    )


def _span(low: int, high: int) -> str:
    return f"{low:,} to {high:,}" if high else "0"


def _price(low: Amount, high: Amount) -> str:
    return "unknown" if low.cost is None or high.cost is None else f"${low.cost:,.4f} to ${high.cost:,.4f}"


def _text(estimate: Estimate) -> str:
    heading = one_line(f"Estimate for {estimate.target}: {estimate.summary}")
    if not estimate.roles:
        return "\n".join([heading, "No model would be called.", *map(one_line, estimate.gaps)]) + "\n"
    rows = [["role", "model", "calls", "tokens in", "tokens out", "price"]]
    parts = [(str(role.role), role.model or "not set", role.low, role.high) for role in estimate.roles]
    for name, model, low, high in [*parts, ("total", "", estimate.low, estimate.high)]:
        spans = (_span(getattr(low, n), getattr(high, n)) for n in ("calls", "input_tokens", "output_tokens"))
        rows.append([name, model, *spans, _price(low, high)])
    return (
        "\n".join([heading, "", *columns(rows), "", estimate.assumed, *map(one_line, estimate.gaps)]) + "\n"
    )


FORMATS: dict[str, Callable[[Estimate], str]] = {
    "text": _text,
    "json": lambda estimate: as_json(estimate.model_dump_json(indent=2)),
}
