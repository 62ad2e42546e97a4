from contextlib import ExitStack

import pytest

import consift
from tests.deploy.definitions import SECRETS, compose_config, compose_containers
from tests.deploy.host import Host
from tests.deploy.image import Image
from tests.integration.jobs import QUICK, planted_table
from tests.integration.stack import comparable


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="session")
def compose(tmp_path_factory):
    return compose_config(tmp_path_factory.mktemp("compose"), SECRETS)


@pytest.fixture
def host_for(tmp_path, image):
    """Gives a host for some containers. Their logs are shown if the test fails."""
    with ExitStack() as cleanup:

        def make(containers):
            host = cleanup.enter_context(Host(tmp_path, image, containers))
            cleanup.callback(lambda: print(host.logs()))
            return host

        yield make


@pytest.fixture
def compose_host(host_for, compose):
    return host_for(compose_containers(compose))


@pytest.fixture(scope="session")
def expected():
    """The result of the job that every deployment is given."""
    return comparable(consift.select(planted_table(), n_jobs=1, **QUICK))
