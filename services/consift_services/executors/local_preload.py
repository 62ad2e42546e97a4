"""Importing this readies a process for scoring. The fork server does so once for all children."""

from consift.forest import warm_up
from consift.wire.scorer import Scorer, give_way

__all__ = ["Scorer", "give_way"]

warm_up()
