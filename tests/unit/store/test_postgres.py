from concurrent.futures import ThreadPoolExecutor

import pytest

from consift import InputError
from consift.service.store import Store, lease
from consift.service.store.store_errors import StoreError, Unreachable
from tests.integration.stack import free_port


def test_a_successor_ends_the_transaction_of_a_coordinator_that_froze(postgres, monkeypatch):
    store = Store(postgres.new_database())
    frozen = store.fenced(store.lease.claim())
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0)

    def freeze_in_a_write():
        with frozen.database.writing() as connection:
            connection.exec_driver_sql("INSERT INTO counters VALUES ('candidates', 5)")
            assert store.lease.claim()

    with pytest.raises(StoreError):
        freeze_in_a_write()

    assert store.activity.totals().candidates == 0


def test_each_fault_of_a_url_is_named_without_the_password(postgres):
    url = postgres.new_database()
    port = url.rpartition(":")[2].partition("/")[0]
    for wrong, error, words in [
        (url.replace("_of_postgres", "_of_postgres2"), StoreError, "authentication failed"),
        (f"{url}x", StoreError, "does not exist"),
        (url.replace(f":{port}/", f":{free_port()}/"), Unreachable, "cannot be reached"),
        (f"{url}?colour=red", StoreError, "colour"),
        (url.replace("postgresql", "mysql"), InputError, "must be a URL"),
        (url.replace("_of_", "@of_"), InputError, "Percent-encode"),
    ]:
        with pytest.raises(error, match=words) as refusal:
            Store(wrong)
        assert type(refusal.value) is error
        assert "of_postgres" not in str(refusal.value)


def test_processes_that_start_together_make_one_schema(postgres):
    url = postgres.new_database()

    with ThreadPoolExecutor(3) as threads:
        assert len({store.lease.store_id() for store in threads.map(Store, [url] * 3)}) == 1
