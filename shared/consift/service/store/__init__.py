"""The service's only durable state, in SQLite or PostgreSQL. The API and the coordinator share it.

Every method is one transaction. It takes full effect, or raises a `StoreError` and has none; only
when the connection to PostgreSQL breaks during a commit may it raise and have taken effect.
"""

from pathlib import Path

from consift.service.store.activity import Activity
from consift.service.store.database import Database, Location
from consift.service.store.jobs import Jobs
from consift.service.store.journal import Journal
from consift.service.store.queries import Queries
from consift.service.store.sqlite import SQLite
from consift.service.store.uploads import Uploads


class Store:
    """Opens the store in a folder or at a URL. `migrate` creates it, or brings it up to date.

    With a coordinator's `term`, writes fail once that coordinator has a successor.
    """

    def __init__(self, location: Location, migrate: bool = True, term: int | None = None) -> None:
        if isinstance(location, Path):
            database: Database = SQLite(location, migrate)
        else:
            from consift.service.store.postgres import Postgres

            database = Postgres(location, migrate)
        self.database, database.term = database, term
        self.uploads = Uploads(database)
        self.jobs = Jobs(database)
        self.journal = Journal(database)
        self.queries = Queries(database)
        self.activity = Activity(database)
