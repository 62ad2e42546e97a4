"""The service's only durable state: one SQLite file, shared by the API and the coordinator.

Every method is one transaction. It takes full effect, or raises a `StoreError` and has none.
"""

from pathlib import Path

from consift.store.activity import Activity
from consift.store.database import Database
from consift.store.jobs import Jobs
from consift.store.journal import Journal
from consift.store.uploads import Uploads


class Store:
    """Opens the store in `folder`, creating it or bringing its schema up to date."""

    def __init__(self, folder: Path) -> None:
        self.database = Database(folder)
        self.uploads = Uploads(self.database)
        self.jobs = Jobs(self.database)
        self.journal = Journal(self.database)
        self.activity = Activity(self.database)
