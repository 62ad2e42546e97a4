"""What becomes of a batch that did not come back with answers."""

from consift.data.subsets import members
from consift.store.activity import ResendReason
from consift_services.coordinator.running_job import Batch, RunningJob

_SPLIT_AND_FAIL_AT: dict[ResendReason, tuple[int, int]] = {
    # One crash is usually a kill from outside, and splitting a large batch is slow.
    "crashed": (2, 5),
    "hung": (1, 2),
    # Workers are lost for many reasons, but a candidate can take a whole container down.
    "worker_lost": (5, 10),
}


def use_attempt(job: RunningJob, batch: Batch, reason: ResendReason, cause: str) -> None:
    """Send the batch again, then its candidates one by one; fail the job on the one at fault."""
    split_at, fail_at = _SPLIT_AND_FAIL_AT[reason]
    batch.setbacks[reason] += 1
    attempts = batch.setbacks[reason]
    if attempts >= fail_at:
        job.error = f"Scoring {_describe(job, batch)} failed {attempts} times: {cause.rstrip('.')}."
    else:
        job.send_again(batch, singly=attempts >= split_at)


def _describe(job: RunningJob, batch: Batch) -> str:
    setup, candidates = batch.tasks[0]
    features = members(candidates[0].subset)
    names = ", ".join(repr(job.study.dataset.features[at].name) for at in features[:5])
    more = f" and {len(features) - 5} more" if len(features) > 5 else ""
    return f"{setup.model.label} on {names or 'no features'}{more}"
