"""A subset of features is an int whose bit i stands for feature i of the dataset."""

from collections.abc import Iterable, Sequence

import numpy as np

from consift.arrays import Floats, Mask
from consift.mapped import Mapped

Subset = int


# Each operation on an int takes time in its length, so numpy is quicker for more features.
_FEW = 64


def subset_of(features: Iterable[int]) -> Subset:
    listed = list(features)
    if len(listed) <= _FEW:
        return sum({1 << int(feature) for feature in listed})
    return from_mask(np.bincount(listed) > 0)


def members(subset: Subset) -> list[int]:
    """Return the features of `subset` in ascending order."""
    if subset.bit_count() > _FEW:
        return np.flatnonzero(as_masks([subset], subset.bit_length())).tolist()
    found = []
    while subset:
        found.append(subset.bit_length() - 1)
        subset ^= 1 << found[-1]
    return found[::-1]


def has(subset: Subset, feature: int) -> bool:
    return bool(subset >> feature & 1)


def size_besides(subset: Subset, others: Subset) -> int:
    """Return how many features of `subset` are not in `others`."""
    return (subset & ~others).bit_count()


def neighbours(base: Subset, features: Sequence[int]) -> Sequence[Subset]:
    """Return `base` with each of `features` added or taken away, without holding them all."""
    return Mapped(lambda feature: base ^ 1 << feature, features)


def as_masks(subsets: Sequence[Subset], n_features: int) -> Mask:
    """Return a boolean array of shape (subsets, n_features)."""
    size = (n_features + 7) // 8
    packed = np.frombuffer(b"".join(s.to_bytes(size, "little") for s in subsets), np.uint8)
    packed = packed.reshape(len(subsets), size)
    return np.unpackbits(packed, axis=1, count=n_features, bitorder="little").view(np.bool_)


def from_mask(mask: Mask) -> Subset:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def ranked(features: Sequence[int], merits: Floats) -> list[int]:
    """Return `features` by falling merit. Equal ones stay in the order of their names."""
    return [features[at] for at in np.argsort(-merits[list(features)], kind="stable")]
