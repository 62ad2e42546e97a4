"""A journal is the answers that a study has had. Recovery delivers them to a new study."""

from collections.abc import Iterable
from typing import NamedTuple

from consift.service.messages import decode_answers, decode_tasks
from consift.study.scheduler import Scheduler


class Entry(NamedTuple):
    """Some tasks and their answers, each as one line of JSON."""

    tasks: str
    answers: str


def replay(study: Scheduler, entries: Iterable[Entry]) -> None:
    for tasks, answers in entries:
        for task, answer in zip(decode_tasks(tasks), decode_answers(answers), strict=True):
            study.deliver(task, answer)
