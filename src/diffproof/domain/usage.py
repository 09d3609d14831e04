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
        )
