"""How much is left of an organisation's spending limits."""

from dataclasses import dataclass

from diffproof.domain.settings import Settings
from diffproof.domain.usage import Usage
from diffproof.server.org_context import OrgContext


@dataclass(frozen=True)
class Allowance:
    """The tokens and dollars that are left. None means that there is no limit."""

    name: str
    tokens: int | None = None
    dollars: float | None = None

    @classmethod
    def left(
        cls, name: str, tokens: int | None, dollars: float | None, spent: Usage
    ) -> "Allowance":
        return cls(
            name,
            None if tokens is None else tokens - spent.tokens,
            None if dollars is None else dollars - (spent.cost_usd or 0),
        )

    @property
    def is_spent(self) -> bool:
        return any(left is not None and left <= 0 for left in (self.tokens, self.dollars))

    def apply_to(self, settings: Settings) -> Settings:
        """Lower a review's budget to what is left.

        With nothing left the review still runs, makes no model call, and ends as incomplete.
        """
        if self.is_spent:
            return settings.copy_with(max_tokens=0)
        dollars = [each for each in (self.dollars, settings.max_cost) if each is not None]
        return settings.copy_with(
            max_tokens=min(settings.max_tokens, self.tokens or settings.max_tokens),
            max_cost=min(dollars, default=None),
        )


def compute_monthly_allowance(org: OrgContext) -> Allowance:
    name, own = "the organisation's monthly spending limit", org.own_settings
    if own.monthly_tokens is None and own.monthly_usd is None:
        return Allowance(name)
    return Allowance.left(name, own.monthly_tokens, own.monthly_usd, org.spending.this_month())


def compute_pull_allowance(org: OrgContext, line: str) -> Allowance:
    own, spent = org.own_settings, org.spending.for_pull(line)
    return Allowance.left(
        "this pull request's spending cap", own.pull_request_tokens, own.pull_request_usd, spent
    )
