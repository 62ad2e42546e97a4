"""What becomes of a message after an attempt that brought no answer."""

from typing import NamedTuple

from consift.service.store.activity import ResendReason
from consift_services.coordinator.conversation import PendingMessage
from consift_services.coordinator.customers import Customer


class _Rule(NamedTuple):
    """After how many failures a message is divided, and after how many its job fails."""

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


class Failure(NamedTuple):
    customer: Customer
    message: PendingMessage
    reason: ResendReason
    cause: str

    def excuse(self) -> None:
        """Send the message again, and hold nothing against it."""
        self.customer.pending.appendleft(self.message)

    def blame(self) -> None:
        """Hold it against the message, which goes again whole, then divided, then not at all."""
        customer, message, reason, cause = self
        message.failures[reason] += 1
        attempts, rule = message.failures[reason], _RULES[reason]
        if attempts >= rule.fail_at:
            advice = _MEMORY_ADVICE if "memory" in cause else ""
            customer.give_up(message, f"failed {attempts} times: {cause.rstrip('.')}.{advice}")
        elif attempts >= rule.divide_at and message.candidates > 1:
            customer.divide(message)
        else:
            self.excuse()
