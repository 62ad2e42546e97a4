"""A column as categories, and which spellings are the same category."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from consift.arrays import Ints
from consift.reading.notation import BOOLEANS, EXACT_DIGITS, written_number
from consift.reading.text import alphabetical, loose, plain

_WORDS = re.compile(r"[^\W\d_]+")


class Labels(NamedTuple):
    codes: Ints
    """Each row's index in `names`, or -1 for a blank."""
    names: tuple[str, ...]
    """In alphabetical order."""

    def of_row(self, row: int) -> str:
        return self.names[self.codes[row]] if self.codes[row] >= 0 else ""


def sorted_labels(codes: Ints, texts: Sequence[str]) -> Labels:
    """`codes` index `texts`, which may repeat. An empty text is a blank."""
    names = tuple(sorted(set(texts) - {""}, key=alphabetical))
    index = {name: code for code, name in enumerate(names)}
    return Labels(np.array([index.get(text, -1) for text in texts], np.int64)[codes], names)


def one_spelling(texts: list[str], counts: Ints) -> list[str]:
    """Give "Male" and "male" their commonest spelling. Genotypes such as "Aa" keep their case."""
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for text, count in zip(texts, counts.tolist(), strict=True):
        seen = spellings[plain(text).casefold()]
        seen[text] = seen.get(text, 0) + count
    usual: dict[str, str] = {}
    for key, seen in spellings.items():
        if len(seen) > 1:
            words = [word for text in seen for word in _WORDS.findall(text)]
            ordinary = all(word.islower() or word.isupper() or word.istitle() for word in words)
            long = key == "no" or any(len(word) > 2 for word in words)
            if (ordinary and long) or len(set(map(plain, seen))) == 1:
                usual |= dict.fromkeys(seen, max(sorted(seen), key=seen.__getitem__))
    return [usual.get(text, text) for text in texts]


def match_labels(given: Iterable[str], known: Sequence[str]) -> list[int]:
    """Return the index in `known` of each given label, or -1.

    A label that is not there as written may differ in case or spaces, or be the same number.
    """
    given, exact = list(given), {name: index for index, name in enumerate(known)}
    if all(label in exact for label in given):
        return [exact[label] for label in given]
    similar: dict[str | float, int] = {}
    for index, name in enumerate(known):
        key = _match_key(name)
        similar[key] = -1 if key in similar else index
    return [exact.get(label, similar.get(_match_key(label), -1)) for label in given]


def _match_key(label: str) -> str | float:
    number = written_number(label)
    if number and not number.unit and len(number.digits) <= EXACT_DIGITS:
        return number.value
    return BOOLEANS.get(label.lower(), loose(label))
