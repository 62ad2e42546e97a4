from consift.data.dataset import Dataset
from consift.data.preparation.prepare import prepare
from consift.data.splits import Split
from consift.models.base import Candidate
from consift.models.spec import ModelSpec
from consift.service.messages import Answered, Message, encode
from consift.service.scorer import score
from consift.spec.given import parse_spec
from consift.study.tasks import Setup, Task
from tests.integration.jobs import QUICK, planted_table


def test_a_slot_does_not_keep_the_splits_of_every_seed(monkeypatch):
    dataset, _ = prepare(planted_table(30, 4), parse_spec(QUICK))
    monkeypatch.setattr(Dataset, "from_bytes", lambda _: dataset)

    for seed in range(600):
        setup = Setup(Split("holdout", 0.3, seed), ModelSpec(), "rmse", seed)
        message = Message(
            "ticket", "tasks", "many seeds", encode([Task(setup, (Candidate(1, 1),))])
        )
        assert isinstance(score(message, lambda: b"table"), Answered)

    assert 0 < len(dataset.derived) < 300
