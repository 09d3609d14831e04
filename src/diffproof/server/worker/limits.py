"""How much is left of an organisation's spending limits."""

import math
from dataclasses import dataclass

from diffproof.domain.settings import Settings
from diffproof.domain.usage import Usage
from diffproof.server.org_context import OrgContext
from diffproof.server.services.dollar_limits import find_unbound_limits
from diffproof.server.wording import POLICY_PAGE
from diffproof.store.job_records import Job


@dataclass(frozen=True)
class Allowance:
    """The tokens and dollars that are left. None means that there is no limit."""

    problem: str
    """What to say once nothing is left."""
    tokens: int | None = None
    dollars: float | None = None
    remedy: str = f"an admin can raise it under {POLICY_PAGE}"

    @classmethod
    def left(
        cls, problem: str, tokens: int | None, dollars: float | None, spent: Usage
    ) -> "Allowance":
        return cls(
            problem,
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
        tokens, reached = 0 if self.is_spent else self.tokens, f"{self.problem}; {self.remedy}"
        if tokens is not None and tokens < settings.max_tokens:
            settings = settings.copy_with(max_tokens=tokens, out_of_tokens=reached)
        most = math.inf if settings.max_cost is None else settings.max_cost
        if self.dollars is not None and 0 < self.dollars < most:
            # Stating the tokens too lets a model with no price run. Whether that is allowed has
            # been decided by `list_unbound_allowances`.
            settings = settings.copy_with(
                max_cost=self.dollars, out_of_dollars=reached, max_tokens=settings.max_tokens
            )
        return settings


def compute_monthly_allowance(org: OrgContext) -> Allowance:
    problem, own = "the organisation's monthly spending limit is reached", org.own_settings
    if own.monthly_tokens is None and own.monthly_usd is None:
        return Allowance(problem)
    return Allowance.left(problem, own.monthly_tokens, own.monthly_usd, org.spending.this_month())


def compute_pull_allowance(org: OrgContext, line: str) -> Allowance:
    own, spent = org.own_settings, org.spending.for_pull(line)
    problem = "this pull request's spending cap is reached"
    return Allowance.left(problem, own.pull_request_tokens, own.pull_request_usd, spent)


def list_unbound_allowances(org: OrgContext, job: Job) -> list[Allowance]:
    """A limit in dollars that cannot bind allows nothing, as any call might pass it."""
    unbound = [] if job.no_model else find_unbound_limits(org, with_pulls=bool(job.number))
    return [Allowance(each.problem, tokens=0, remedy=each.remedy) for each in unbound]
