"""The tokens and money that model calls use."""

from diffproof.domain.record import Record


class Usage(Record):
    requests: int = 0
    """The number of calls that were sent, retries included."""
    replayed: int = 0
    """The number of calls that were answered from the journal, at no cost."""
    input_tokens: int = 0
    cached_tokens: int = 0
    """The input tokens that the provider read from its prompt cache, at a lower price."""
    cache_write_tokens: int = 0
    """The input tokens that the provider wrote to its prompt cache, if it charges for that."""
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    """The cost at stated or list prices. Null if a model has no known price."""
    saved_tokens: int = 0
    """The tokens that the replayed calls used when they were first made."""
    saved_cached_tokens: int = 0
    saved_output_tokens: int = 0
    """These two are parts of `saved_tokens`."""
    saved_usd: float = 0
    """What the replayed calls cost when they were first made."""

    @property
    def full_tokens(self) -> int:
        return self.tokens + self.saved_tokens

    @property
    def full_input_tokens(self) -> int:
        return self.full_tokens - self.full_output_tokens

    @property
    def full_cached_tokens(self) -> int:
        return self.cached_tokens + self.saved_cached_tokens

    @property
    def full_output_tokens(self) -> int:
        return self.output_tokens + self.saved_output_tokens

    @property
    def calls(self) -> int:
        return self.requests + self.replayed

    @property
    def full_cost(self) -> float | None:
        return None if self.cost_usd is None else self.cost_usd + self.saved_usd

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        ours, theirs = self.cost_usd, other.cost_usd
        return Usage(
            requests=self.requests + other.requests,
            replayed=self.replayed + other.replayed,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=None if ours is None or theirs is None else round(ours + theirs, 8),
            saved_tokens=self.saved_tokens + other.saved_tokens,
            saved_cached_tokens=self.saved_cached_tokens + other.saved_cached_tokens,
            saved_output_tokens=self.saved_output_tokens + other.saved_output_tokens,
            saved_usd=round(self.saved_usd + other.saved_usd, 8),
        )
