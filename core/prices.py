"""What tokens cost."""

from typing import NamedTuple


class Tokens(NamedTuple):
    input: int = 0
    cached: int = 0
    """The part of `input` that the provider's cache served."""
    output: int = 0


def estimate_tokens(text: str) -> int:
    return len(text.encode()) // 4


def price(model: str, tokens: Tokens) -> float | None:
    """US dollars at list price, or None for a model that is not listed."""
    from genai_prices import Usage, calc_price  # takes a quarter of a second

    cached = min(tokens.cached, tokens.input)
    usage = Usage(input_tokens=tokens.input, cache_read_tokens=cached, output_tokens=tokens.output)
    try:
        return float(calc_price(usage, model.rpartition("/")[2]).total_price)
    except LookupError:
        return None
