"""The fork server imports this, and so loads the numba kernels once for all its children."""

from contextlib import suppress

from numba.core import event

import consift.service.scorer  # noqa: F401
from consift.models.kernels import warm_up


class _NotCachedError(Exception):
    pass


class _NoCompiling(event.Listener):
    """Leaves an uncached kernel to a slot. Compiling it here would hold up every child."""

    def on_start(self, _: object) -> None:
        raise _NotCachedError

    def on_end(self, _: object) -> None:
        pass


with suppress(_NotCachedError), event.install_listener("numba:compile", _NoCompiling()):
    warm_up()
