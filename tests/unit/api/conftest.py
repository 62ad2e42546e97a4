import io
import json

import pytest

from consift.service.store import Store
from consift_api.app import create_app
from consift_api.context import Settings
from consift_services.coordinator import loop, study_runner
from tests.integration.jobs import QUICK, planted_table
from tests.unit.service.simulated import InlineCoordinator, SimulatedExecutor

CSV = planted_table(40, 5).to_csv(index=False).encode()
SETTINGS = {
    "host": "127.0.0.1",
    "token": None,
    "allowed_hosts": (),
    "max_upload_mb": 100,
    "max_fits": 20_000_000,
    "max_queued_jobs": 1000,
}


class Api:
    """The API with a coordinator that works only when it is told to."""

    def __init__(self, folder, **settings):
        self.store = Store(folder)
        self.app = create_app(self.store, Settings(**SETTINGS | settings), self._answer_queries)
        self.http = self.app.test_client()
        self.executor = SimulatedExecutor(one=1)
        self.coordinator = InlineCoordinator(self.store, self.executor)

    def _answer_queries(self):
        while self.store.queries.wanted():
            self.coordinator.turn()

    def submit(self, spec=QUICK, table=CSV, name="table.csv", **options):
        text = spec if isinstance(spec, str) else json.dumps(spec)
        form = {"table": (io.BytesIO(table), name), "spec": text}
        return self.http.post("/v1/jobs", data=form, **options)

    def upload(self, table=CSV):
        return self.http.post("/v1/datasets", data={"table": (io.BytesIO(table), "table.csv")})

    def finished_job(self, spec=QUICK, table=CSV):
        """Return the address of a job that has run to its end."""
        address = self.submit(spec, table).headers["Location"]
        self.coordinator.finish()
        return address


@pytest.fixture
def make_api(tmp_path, monkeypatch):
    for pause in ("_POLL_SECONDS", "_SAVE_SECONDS", "_IDLE_SAVE_SECONDS"):
        monkeypatch.setattr(loop, pause, 0)
    monkeypatch.setattr(study_runner, "SAVE_SECONDS", 0)
    return lambda **settings: Api(tmp_path, **settings)


@pytest.fixture
def api(make_api):
    return make_api()
