import pytest

from consift.service.store import Store
from tests.integration.stack import Stack


@pytest.fixture(scope="package")
def postgres(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("postgres")) as stack:
        yield stack.postgres()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "data"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(location):
    opened = Store(location)
    yield opened
    opened.database.close()
