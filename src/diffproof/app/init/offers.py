"""The files that `diffproof init` offers. To add one, write a function and list it here."""

from collections.abc import Callable

from diffproof.app.init.ci_recipe import offer_ci_recipe
from diffproof.app.init.offer import Checkout, Offer

OFFERS: tuple[Callable[[Checkout], Offer | str], ...] = (offer_ci_recipe,)
"""Each returns its offer, or a sentence that says why it has none."""
