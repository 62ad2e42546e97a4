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

_MOST_KEYS = 300
"""A *key* is a column that may settle others, as a drug's name does. Each takes a pass."""
_FEWEST_LEVELS = 3
_MOST_DISTINCT = 0.6
"""A key has fewer values than this share of the rows. With more it tells formulations apart."""
_MOST_SLIPS = 0.15
"""The share of exceptions that a tie may have: two papers may give one drug two melting points."""
_MOSTLY_ONE_VALUE = 0.6
"""A column in which two rows agree this often is tied to nothing. It is a rare ingredient, which
agrees with whatever else the one paper that used it did."""
_BEYOND_CHANCE = 12.0
"""Minus the log of the chance that unrelated columns would agree so often."""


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
    apart = {at for at, v in enumerate(variables) if v.is_label}.union(*ties)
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
    closest = values[gaps <= gaps.min() + 1e-9]
    return block._replace(combinations=distinct(np.where(block.is_amount, closest > 0, closest)))


def ties_in(seen: Floats, groups: Ints, eligible: list[int]) -> Iterator[list[int]]:
    """Yield sets of variables in which the first settles the others, as a drug does its properties.

    Only agreement between groups counts, since the rows of one group agree anyway.
    """
    levels = {at: np.unique(seen[:, at], return_inverse=True)[1] for at in eligible}
    by_chance = np.ones(seen.shape[1])
    by_chance[eligible] = [np.square(np.bincount(c) / len(c)).sum() for c in levels.values()]
    sizes = {at: codes.max() + 1 for at, codes in levels.items()}
    keys = [at for at in eligible if _FEWEST_LEVELS <= sizes[at] < _MOST_DISTINCT * len(seen)]
    left, by_variable = [at for at in eligible if by_chance[at] < _MOSTLY_ONE_VALUE], seen.T.copy()
    taken = set[int]()
    for key in sorted(keys, key=lambda at: -sizes[at])[:_MOST_KEYS]:
        if key in taken:
            continue
        codes, others = levels[key], np.array([at for at in left if at not in taken], int)
        firsts = np.unique(codes, return_index=True)[1]
        values = by_variable[others]
        differs = values != values.take(firsts[codes], axis=1)
        allowed = _MOST_SLIPS * (1 - by_chance[others])
        repeats = len(np.unique(codes * (groups.max() + 1) + groups)) - len(firsts)
        tied = []
        for at in np.flatnonzero((differs.mean(axis=1) <= allowed) & (others != key)):
            slips = len(np.unique(codes[differs[at]]))
            evidence = -(repeats - slips) * np.log(by_chance[others[at]])
            evidence -= slips * np.log1p(repeats)
            if slips <= allowed[at] * len(firsts) and evidence > _BEYOND_CHANCE:
                tied.append(int(others[at]))
        if tied:
            yield [key, *tied]
            taken.update([key, *tied])
