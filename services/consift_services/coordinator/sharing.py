"""How a job whose candidates are slow makes way for others, and is not starved by them."""

from collections.abc import Collection

from consift_services.coordinator.roster import Attempt, Share, Worker, youngest_first

# For this long after its last answer, a study may be about to send its next step.
_THINKING_SECONDS = 0.5
_NEWCOMER_SECONDS = 10.0
_MOST_INTERRUPTIONS = 3


def to_interrupt(
    wanting: Share, shares: Collection[Share], workers: list[Worker], now: float
) -> Attempt | None:
    """When slow messages fill every slot, choose the one to stop for a job that has none.

    That is the youngest of the job that has most. If no job has two, the youngest of all is
    stopped, for a newcomer only. The oldest runs on, so slow work always ends; where it has the
    only slot, it is stopped a few times at most.
    """
    if not all(worker.blocked for worker in workers):
        return None
    running = [[a for a in youngest_first(s.slow) if a.worker.takes_work] for s in shares]
    if len(most := max(running, key=len)) > 1:
        return most[0]
    sole = youngest_first(a for own in running for a in own)
    if not sole or not _is_newcomer(wanting, now):
        return None
    youngest = sole[0]
    if len(sole) == 1 and youngest.message.interruptions >= _MOST_INTERRUPTIONS:
        return None
    youngest.message.interruptions += 1
    youngest.share.interrupted_at = now
    return youngest


def must_yield(share: Share, shares: Collection[Share], workers: list[Worker], now: float) -> bool:
    """Whether a slow job should leave the last idle slot to one that is between two steps."""
    was_interrupted = now - share.interrupted_at < _NEWCOMER_SECONDS
    if not (share.slow or was_interrupted) or sum(worker.idle_slots for worker in workers) > 1:
        return False
    others = [other for other in shares if other is not share]
    if was_interrupted and any(_is_newcomer(other, now) for other in others):
        return True
    return any(not o.attempts and now - o.answered_at < _THINKING_SECONDS for o in others)


def _is_newcomer(share: Share, now: float) -> bool:
    return now - share.added_at < _NEWCOMER_SECONDS and not share.has_been_slow
