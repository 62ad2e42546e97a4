"""Search a table for subjects that were measured repeatedly. `subjects` judges each guess."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from consift.arrays import Ints
from consift.data.preparation.name_hints import is_id_name, is_time_name
from consift.data.preparation.partitions import equal_rows, lies_within
from consift.data.preparation.subjects import (
    FEWEST_SUBJECTS,
    REPEATED_ROWS,
    ROWS_JUDGED,
    STRAY_RUNS,
    Columns,
    Subjects,
)

_SAMPLED_ROWS, _NEIGHBOURS = 8, 12
"""So many rows are each compared with so many that are most like them."""
_MOST_GUESSES = 8
"""From the agreement of rows, and as many again from single columns."""
_SHARED = 0.6
"""Parts per member, up to which most parts have several: runs per row, or subjects per series."""
_ALIKE_BEYOND_CHANCE = 3
"""Subjects that agree in this many identifying columns are replicates, and no coincidence."""


def find_subjects(features: Columns, ignored: Columns) -> Subjects | None:
    """Return the subjects, if the rows are repeated measures. Their id may be `ignored`."""
    guesses = {codes.tobytes(): (codes, id_) for codes, id_ in _guesses(features, ignored)}
    options = [Subjects(codes, {**id_, **features}) for codes, id_ in guesses.values()]
    found = [subjects for subjects in options if subjects.are_repeated]
    if not found:
        return None
    # The times of a long table divide its rows as evenly as its subjects do.
    best = max(
        found,
        key=lambda s: (
            any(map(is_time_name, s.times)),
            len(s.identifying),
            s.is_contiguous,
            s.count,
        ),
    )
    # A subject may have several series, one for each period or vessel.
    for other in sorted(options, key=lambda subjects: -subjects.count):
        if FEWEST_SUBJECTS <= other.count <= _SHARED * best.count:
            named = any(map(is_id_name, other.ids))
            if lies_within(best.codes, other.codes) and (named or other.are_repeated):
                best = other
    return best


def _guesses(features: Columns, ignored: Columns) -> Iterator[tuple[Ints, Columns]]:
    """Yield the partitions that are worth a look, each with the ignored column that it is from."""
    count = len(next(iter(features.values())))
    for names in _agreeing_columns(features):
        yield equal_rows((features[name] for name in names), count), {}
    columns = {**features, **ignored}
    heads = {name: values[:ROWS_JUDGED] for name, values in columns.items()}
    changes = {
        name: 0 if is_id_name(name) else np.count_nonzero(head[1:] != head[:-1]) / len(head)
        for name, head in heads.items()
    }
    in_runs = (
        name for name in columns if changes[name] <= _SHARED or columns[name].dtype.kind == "i"
    )
    tried = 0
    for name in sorted(in_runs, key=lambda name: not is_id_name(name)):
        codes = equal_rows([columns[name]], count)
        runs = changes[name] * count <= STRAY_RUNS * codes.max() or columns[name].dtype.kind == "i"
        if runs and FEWEST_SUBJECTS <= codes.max() + 1 <= REPEATED_ROWS * count:
            yield codes, {name: ignored[name]} if name in ignored else {}
            if (tried := tried + 1) == _MOST_GUESSES:
                return


def _agreeing_columns(features: Columns) -> list[list[str]]:
    """Return the sets of columns in which sampled rows most often agree with the likest others."""
    names, bits = list(features), [values.view(np.int64) for values in features.values()]
    count = len(bits[0])
    sampled = np.random.default_rng(0).choice(count, min(count, _SAMPLED_ROWS), replace=False)
    agreements = np.zeros((len(sampled), count), np.int32)
    for values in bits:
        agreements += values == values[sampled, None]
    agreements[agreements == len(bits)] = 0  # the row itself, and its exact replicates
    if not agreements.any():
        return []
    nearest = np.argsort(-agreements, axis=1, kind="stable")[:, :_NEIGHBOURS]
    agree = np.stack([values[nearest] == values[sampled, None] for values in bits], axis=-1)
    votes = Counter[bytes]()
    for own in agree:
        masks = np.concatenate([np.logical_and.accumulate(own), own])
        votes.update(list(dict.fromkeys(m.tobytes() for m in masks if m.any() and not m.all())))
    return [
        [names[column] for column in np.flatnonzero(np.frombuffer(mask, bool))]
        for mask, _ in votes.most_common(_MOST_GUESSES)
    ]


def with_replicates(subjects: Subjects) -> Ints:
    """Join the batches of one formulation, but not the patients who share a sex and a dose."""
    features = {n: values for n, values in subjects.columns.items() if n not in subjects.ids}
    between = (features[name] for name in subjects.between if name in features)
    alike = Subjects(equal_rows(between, len(subjects.codes)), features)
    are_replicates = (
        alike.count >= FEWEST_SUBJECTS
        and alike.described
        and (
            alike.count <= _SHARED * subjects.count
            or len(alike.identifying) >= _ALIKE_BEYOND_CHANCE
        )
    )
    return alike.codes if are_replicates else subjects.codes
