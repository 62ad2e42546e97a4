"""Random streams are derived from the job's seed and from names, never from positions."""

import hashlib


def derive_seed(*parts: str | int | None) -> int:
    """Return a 32-bit seed that depends on `parts` alone, on every machine."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=4).digest())
