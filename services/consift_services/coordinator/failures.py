"""What becomes of a message after an attempt that brought no answer."""

from typing import NamedTuple

from consift.service.store.activity import ResendReason
from consift_services.coordinator.flows import Flow
from consift_services.coordinator.study_protocol import PendingMessage

# After how many failures a message is divided, and after how many its job fails.
_LIMITS: dict[ResendReason, tuple[int, int]] = {
    # One crash is usually a kill from outside, and dividing a large batch is slow.
    "crashed": (2, 5),
    "hung": (1, 2),
    # Workers are lost for many reasons, but a candidate can take a whole container down.
    "worker_lost": (5, 10),
}
_FOR_MEMORY = " Give the workers more memory or fewer slots (--concurrency), or use less data."
_FOR_TIME = " Raise that limit, or use a quicker model or less data."


class Failure(NamedTuple):
    flow: Flow
    message: PendingMessage
    reason: ResendReason
    cause: str

    def excuse(self) -> None:
        """Send the message again, and hold nothing against it."""
        self.flow.pending.appendleft(self.message)

    def blame(self) -> None:
        """Hold it against the message, which goes again whole, then divided, then not at all."""
        flow, message, reason, cause = self
        message.failures[reason] += 1
        attempts, (divide_at, fail_at) = message.failures[reason], _LIMITS[reason]
        if attempts >= fail_at:
            advice = _FOR_TIME if reason == "hung" else _FOR_MEMORY if "memory" in cause else ""
            flow.give_up(message, f"failed {attempts} times: {cause.rstrip('.')}.{advice}")
        elif attempts >= divide_at and message.candidates > 1:
            flow.divide(message)
        else:
            self.excuse()
