"""Columns that depend on each other take a combination that the table has.

That is a combination of categories, of which ingredients are used, and of tied values. So no amount
goes without its name, no filler is used twice, and a drug keeps its properties.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.design.variables import Encoder, Variable, distinct, owners, standardised
from consift.prediction.combinations import Dependence

_SAME_WITHIN = 0.01
"""In standard deviations. A user types 853.9 for 853.918."""


class Block(NamedTuple):
    positions: Ints
    members: list[Variable]
    is_amount: Mask
    """Of these, a combination says only whether they are used."""
    combinations: Floats

    def coordinates(self, values: Floats) -> Floats:
        """Place the members' `values` so that a used and an unused ingredient are 1 apart."""
        used = (values > 0) * [member.spread for member in self.members]
        return standardised(self.members, np.where(self.is_amount, used, values))


def blocks_of(
    variables: list[Variable],
    seen: Floats,
    ties: list[list[int]],
    pairs: Sequence[Dependence],
    mixtures: Sequence[Ints],
) -> Iterator[Block]:
    """Join tied variables, dependent `pairs`, and the optional parts of each of the `mixtures`."""
    apart = {at for tie in ties for at in tie} | {
        at for at, v in enumerate(variables) if v.is_label
    }
    links = ties + [[at for at in parts if variables[at].least] for parts in mixtures]
    for pair in pairs:
        both = owners(variables, pair.columns)
        # A drug's properties do not confine it to the excipients that it was published with.
        is_name = [pair.excluded.any() and variables[at].categories for at in both if at in apart]
        if all(is_name) and not any(variables[at].is_label for at in both):
            links.append(both)
    block_of = np.arange(len(variables))
    for link in filter(None, links):
        block_of[np.isin(block_of, block_of[link])] = block_of[link[0]]
    for name in np.flatnonzero(np.bincount(block_of) > 1):
        positions = np.flatnonzero(block_of == name)
        is_amount = np.array([at not in apart and variables[at].least > 0 for at in positions])
        block = Block(positions, [variables[at] for at in positions], is_amount, seen[:, positions])
        yield _admitted(block, [pair for pair in pairs if pair.excluded.any()])


def _admitted(block: Block, rules: list[Dependence]) -> Block:
    """Keep the combinations that break no rule and that the bounds admit, or else the closest."""
    values = block.combinations.copy()
    for column, v in zip(values.T, block.members, strict=True):
        column[:] = v.nearest(column) if v.levels else column.clip(v.low, v.high)
    gaps = np.linalg.norm(block.coordinates(values) - block.coordinates(block.combinations), axis=1)
    columns = {column for member in block.members for column in member.columns}
    for rule in rules:
        if columns.issuperset(rule.columns.tolist()):
            gaps += 1e6 * rule.is_broken(Encoder(block.members, rule.columns)(values))
    closest = values[gaps <= gaps.min() + _SAME_WITHIN]
    return block._replace(combinations=distinct(np.where(block.is_amount, closest > 0, closest)))
