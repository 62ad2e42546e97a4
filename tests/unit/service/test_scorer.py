from consift.dataset import Dataset
from consift.spec import ModelSpec, parse_spec
from consift.splits import Split
from consift.tables.preparation import prepare
from consift.tasks import Candidate, Setup, Task
from consift.wire.messages import Answered, Parcel, encode
from consift.wire.scorer import Scorer
from tests.integration.jobs import QUICK, planted_table


def test_a_slot_does_not_keep_the_splits_of_every_seed(monkeypatch):
    dataset, _ = prepare(planted_table(30, 4), parse_spec(QUICK))
    monkeypatch.setattr(Dataset, "from_bytes", lambda _: dataset)
    scorer = Scorer(lambda _: b"table")

    for seed in range(600):
        setup = Setup(Split("holdout", 0.3, seed), ModelSpec(), "rmse", seed)
        parcel = Parcel("ticket", dataset.digest, encode([Task(setup, (Candidate(1, 1),))]))
        assert isinstance(scorer.score(parcel), Answered)

    assert 0 < len(dataset.derived) < 300
