"""The only thing that differs between a laptop and a cluster: how messages reach a slot."""

from consift.execution.broker import Broker
from consift_services.executors.base import Executor


def start_executor(broker: Broker | None, local_slots: int) -> Executor:
    if broker is None:
        from consift_services.executors.local_pool import LocalExecutor

        return LocalExecutor(local_slots)
    from consift_services.executors.celery_queue import CeleryExecutor

    return CeleryExecutor(broker)
