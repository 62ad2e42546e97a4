"""Fixtures for tests with real processes. See `Stack` for what else can be started."""

from typing import NamedTuple

import pytest

from consift.models.kernels import warm_up
from tests.integration.jobs import planted_table
from tests.integration.stack import Process, Redis, Server, Stack


class Cluster(NamedTuple):
    stack: Stack
    redis: Redis
    server: Server
    workers: list[Process]


@pytest.fixture(scope="session", autouse=True)
def _compiled_kernel():
    """So that no test's clock includes the first compilation."""
    warm_up()


@pytest.fixture
def stack(tmp_path, request):
    """Starts processes for one test. Their logs are shown if it fails."""
    with Stack(tmp_path) as started:
        yield started
        request.node.add_report_section("teardown", "processes", started.logs())


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The embedded server with two slots and no token. It is shared, so do not harm it."""
    with Stack(tmp_path_factory.mktemp("embedded")) as started:
        yield started.server("--concurrency", 2)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Redis, `consift serve --broker` and two workers of one slot, shared by a module."""
    with Stack(tmp_path_factory.mktemp("cluster")) as started:
        redis = started.redis()
        workers = [started.worker(redis), started.worker(redis)]
        server = started.server("--broker", redis.url)
        server.wait_for_slots(2)
        yield Cluster(started, redis, server, workers)


@pytest.fixture(scope="session")
def table_path(tmp_path_factory):
    """A CSV of 60 rows: y1 and y2 depend on x0 and x1, and x2 to x11 are noise."""
    path = tmp_path_factory.mktemp("table") / "planted.csv"
    planted_table().to_csv(path, index=False)
    return path
