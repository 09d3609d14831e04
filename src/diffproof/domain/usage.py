"""What model calls cost."""

from diffproof.domain.record import Record


class Usage(Record):
    requests: int = 0
    """Calls that were sent, retries included."""
    replayed: int = 0
    """Calls that the journal answered, at no cost."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    """At list prices. Null when a model has none."""
    saved_tokens: int = 0
    saved_usd: float = 0
    """With `saved_tokens`, what the journal's answers cost when they were first given."""

    @property
    def full_tokens(self) -> int:
        return self.tokens + self.saved_tokens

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
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=None if ours is None or theirs is None else round(ours + theirs, 8),
            saved_tokens=self.saved_tokens + other.saved_tokens,
            saved_usd=round(self.saved_usd + other.saved_usd, 8),
        )
