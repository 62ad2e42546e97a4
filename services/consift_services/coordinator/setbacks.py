"""What becomes of an offer that did not come back with answers."""

from typing import NamedTuple

from consift.store.activity import ResendReason
from consift_services.coordinator.conversation import Offer
from consift_services.coordinator.customers import Customer


class _Rule(NamedTuple):
    divide_at: int
    fail_at: int


_RULES: dict[ResendReason, _Rule] = {
    # One crash is usually a kill from outside, and dividing a large batch is slow.
    "crashed": _Rule(2, 5),
    "hung": _Rule(1, 2),
    # Workers are lost for many reasons, but a candidate can take a whole container down.
    "worker_lost": _Rule(5, 10),
}
_MEMORY_ADVICE = (
    " Give the workers more memory or fewer slots (--concurrency), or use fewer rows or columns."
)


class Setback(NamedTuple):
    customer: Customer
    offer: Offer
    reason: ResendReason
    cause: str

    def excuse(self) -> None:
        self.customer.offers.appendleft(self.offer)

    def use_attempt(self) -> None:
        """Send the offer again, then its candidates one by one; give up on the one at fault."""
        customer, offer, reason, cause = self
        offer.setbacks[reason] += 1
        attempts, rule = offer.setbacks[reason], _RULES[reason]
        if attempts >= rule.fail_at:
            advice = _MEMORY_ADVICE if "memory" in cause else ""
            customer.give_up(offer, f"failed {attempts} times: {cause.rstrip('.')}.{advice}")
        elif attempts >= rule.divide_at and offer.candidates > 1:
            customer.divide(offer)
        else:
            self.excuse()
