"""Which coordinator leads. One that takes over has a higher term, which fences off the last."""

from sqlalchemy import select, update

from consift.service.store.database import Repository
from consift.service.store.schema import lease

LEASE_SECONDS = 5.0


class Lease(Repository):
    def store_id(self) -> str:
        return str(self._database.scalar(select(lease.c.store_id)))

    def claim(self) -> int | None:
        """Return a new term, or None while another coordinator keeps renewing its own."""
        database = self._database
        with database.reading() as connection:
            term, renewed_at = connection.execute(select(lease.c.term, lease.c.renewed_at)).one()
            now = database.now(connection)
        if now - renewed_at < LEASE_SECONDS:
            return None
        database.end_stuck_writers()
        following = max(term + 1, int(now))  # higher even than one that a restore has undone
        unchanged = (lease.c.term == term) & (lease.c.renewed_at == renewed_at)
        with database.writing() as connection:
            claim = update(lease).where(unchanged).values(term=following, renewed_at=now)
            return following if connection.execute(claim).rowcount else None

    def release(self) -> None:
        """Let a standby take over at once."""
        self._database.write(update(lease).values(renewed_at=0))
