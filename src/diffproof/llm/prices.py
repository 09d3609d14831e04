"""List prices, from the table that ships with genai-prices."""

from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # genai-prices is slow to import, and a review with no model does not need it.
    from genai_prices.types import AbstractUsage


def price(name: str, base_url: str | None, usage: "AbstractUsage") -> float | None:
    """Return the cost of this usage in dollars, or None for a model that the table lacks."""
    import genai_prices

    if base_url:
        with suppress(LookupError):
            return float(
                genai_prices.calc_price(usage, name, provider_api_url=base_url).total_price
            )
        # A gateway usually passes the maker's own name through.
        provider, model = None, name
    else:
        prefix, _, model = name.partition(":")
        provider = prefix.partition("-")[0]
    with suppress(LookupError):
        return float(genai_prices.calc_price(usage, model, provider_id=provider).total_price)
    return None


def price_tokens(
    name: str, base_url: str | None, input_tokens: int, output_tokens: int
) -> float | None:
    import genai_prices

    return price(
        name, base_url, genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    )
