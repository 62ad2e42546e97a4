from concurrent.futures import ThreadPoolExecutor

import pytest

from consift import InputError
from consift.service.store import Store, activity
from consift.service.store.store_errors import StoreError, Unreachable
from tests.integration.forwarder import Forwarder
from tests.integration.stack import free_port

IN = "TEMPLATE template0 ENCODING '{}'"


def test_a_successor_ends_the_transaction_of_a_coordinator_that_froze(postgres, monkeypatch):
    store = Store(postgres.new_database())
    frozen = Store(store.database.location, term=store.activity.claim_lease())
    monkeypatch.setattr(activity, "LEASE_SECONDS", 0)

    def freeze_in_a_write():
        with frozen.database.writing() as connection:
            connection.exec_driver_sql("INSERT INTO counters VALUES ('candidates', 5)")
            assert store.activity.claim_lease()

    with pytest.raises(StoreError):
        freeze_in_a_write()

    assert store.activity.totals().candidates == 0


def test_each_fault_of_a_url_is_named_without_the_password(postgres):
    url = postgres.new_database()
    port = url.rpartition(":")[2].partition("/")[0]
    postgres.execute(
        f"CREATE USER guest PASSWORD '{postgres.PASSWORD}'",
        f"REVOKE CONNECT ON DATABASE {url.rpartition('/')[2]} FROM PUBLIC",
    )
    for wrong, error, words in [
        (url.replace("_of_postgres", "_of_postgres2"), StoreError, "authentication failed"),
        (f"{url}x", StoreError, "does not exist"),
        (url.replace(f":{port}/", f":{free_port()}/"), Unreachable, "cannot be reached"),
        (f"{url}?colour=red", StoreError, "colour"),
        (url.replace("postgresql", "mysql"), InputError, "must be a URL"),
        (url.replace("_of_", "@host/of_"), StoreError, "authentication failed"),
        (f"{url}?sslmode=requir", StoreError, "invalid sslmode"),
        (f"{url}?sslmode=require", StoreError, "does not support SSL"),
        (url.replace("consift:", "guest:"), StoreError, "permission denied"),
        (postgres.new_database(options=IN.format("WIN1252")), StoreError, "ENCODING 'UTF8'"),
    ]:
        with pytest.raises(error, match=words) as refusal:
            Store(wrong)
        assert type(refusal.value) is error
        assert "of_postgres" not in str(refusal.value)


def test_a_password_needs_no_encoding_and_a_database_need_have_none(postgres):
    postgres.execute("CREATE USER odd SUPERUSER PASSWORD 'a@b/c?d'")
    url = postgres.new_database(options=IN.format("SQL_ASCII"))

    store = Store(url.replace(f"consift:{postgres.PASSWORD}", "odd:a@b/c?d"))

    assert store.uploads.add("d50 μm.csv", b"a,b").name == "d50 μm.csv"


def test_a_slow_upload_is_not_taken_for_a_frozen_transaction(postgres, monkeypatch):
    session = "SET idle_in_transaction_session_timeout = '1s'"
    monkeypatch.setattr("consift.service.store.postgres._SESSION", session)
    url, content = postgres.new_database(), bytes(1_500_000)
    Store(url)
    with Forwarder(postgres.port, bytes_per_second=1e6) as slow:
        uploads = Store(url.replace(f":{postgres.port}/", f":{slow.port}/"), False).uploads
        for number in range(6):  # From then on psycopg sends a prepared statement, in one piece.
            uploads.add("small", bytes(number))

        assert uploads.add("large", content).size == len(content)


def test_processes_that_start_together_make_one_schema(postgres):
    url = postgres.new_database()

    with ThreadPoolExecutor(3) as threads:
        assert len({store.activity.store_id() for store in threads.map(Store, [url] * 3)}) == 1
