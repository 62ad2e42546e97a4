"""The version of everything that a score depends on."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parent
_SCORING = ("metrics", "models", "searches", "study", "selection", "inspection")


def source_digest(*patterns: str) -> str:
    """Return a hash of the library's files that match the patterns."""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in patterns for path in _PACKAGE.glob(pattern)):
        digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()[:12]


@cache
def engine_version() -> str:
    """Scores from different engine versions are never mixed, in a journal or in a cluster.

    It is derived from the source, so nobody has to remember to raise it.
    """
    packages = (f"{name}/**/*.py" for name in _SCORING)
    code = source_digest(*packages, "data/*.py", "seeds.py", "arrays.py")
    return f"{code}+sklearn{version('scikit-learn')}"
