"""A subset of features is an int whose bit i stands for feature i of the dataset."""

from collections.abc import Iterable, Sequence

import numpy as np

from consift.foundation.arrays import Floats, Mask

Subset = int


def subset_of(features: Iterable[int]) -> Subset:
    return sum({1 << int(feature) for feature in features})


def members(subset: Subset) -> list[int]:
    """Return the features of `subset` in ascending order."""
    found = []
    while subset:
        lowest = subset & -subset
        found.append(lowest.bit_length() - 1)
        subset ^= lowest
    return found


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
