"""Why a new row is unlike the training rows: it leaves their domain, or breaks a rule of theirs."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from consift.arrays import Floats, Ints, Mask
from consift.data.subsets import Subset, subset_of
from consift.inspection.similar_features import spectra
from consift.prediction.combinations import Dependence, dependences
from consift.prediction.distances import some_rows
from consift.prediction.domain import ROUNDING, Domain
from consift.prediction.sources import by_source, without_new_categories
from consift.prediction.totals import Total, totals_in
from consift.results.record import Record, cached_on_record

_MOST_COLUMNS, _MOST_NAMED = 1000, 5
_MOST_CATEGORIES = 9
"""With more, most combinations of categories are new, and none of them is remarkable."""
_LEAST_CONTRIBUTION = 0.2
"""A column is named if it contributes this share of what the worst one does."""
_NOISELESS = 1e-10
"""The least variance of a spectrum, whose channels are measured and not set."""


def labels_of(result: Record) -> list[str]:
    """Return the grouping factors, such as a lot's number."""
    return [score["name"] for score in result.document.get("features", ()) if score.get("label")]


@cached_on_record
def judged_columns(result: Record) -> Mask:
    """Return the columns in which a new row should be like the old. A new lot is nothing odd."""
    dataset, labels = result.dataset, set(labels_of(result))
    unlabelled = subset_of(at for at, f in enumerate(dataset.features) if f.name not in labels)
    judged: Mask = dataset.column_masks([unlabelled])[0]
    for columns in by_source(dataset, np.arange(len(judged))).values():
        judged[columns] &= len(columns) <= _MOST_CATEGORIES
    return judged


def outside_text(
    result: Record, given: Subset, x: Floats, beyond: Sequence[Sequence[str]]
) -> list[str]:
    """Name each row's columns that are `beyond` the training range, and unusual combinations."""
    texts, named = [", ".join(names) for names in beyond], set[tuple[int, str]]()
    for row, names in _unusual(result, given, x):
        cells = {(row, name) for name in names}
        if named.isdisjoint(cells) and not set(names) <= set(beyond[row]):
            named |= cells
            together = names[0] if len(names) == 1 else f"the combination of {', '.join(names)}"
            texts[row] = "; ".join(filter(None, (texts[row], together)))
    return texts


def _unusual(result: Record, given: Subset, x: Floats) -> Iterator[tuple[int, list[str]]]:
    """Yield rows with the columns to blame. `x` has the columns of the features `given`."""
    dataset, columns = result.dataset, result.dataset.columns_of(given)
    names = np.array([dataset.columns[at].source for at in columns.tolist()], object)
    x = without_new_categories(x, by_source(dataset, columns))

    def part(wanted: Ints) -> Floats:
        at = np.searchsorted(columns, wanted).clip(max=len(columns) - 1)
        return np.where(columns[at] == wanted, x[:, at], np.nan)

    rules: list[Total | Dependence] = [*totals_in(dataset), *dependences(dataset)]
    for rule in rules if given else ():
        for row in np.flatnonzero(rule.is_broken(part(rule.columns))).tolist():
            involved = np.isin(columns, rule.columns)
            is_long = len(set(names[involved])) > _MOST_NAMED
            yield row, list(dict.fromkeys(names[involved & ~(is_long & (x[row] == 0))]))
    for spectrum, at, domain in _domains(result)(given):
        shares = domain.contributions(x[:, at])
        for row in np.flatnonzero(shares.sum(axis=1) > 1).tolist():
            worst = np.argsort(-shares[row])[:_MOST_NAMED]
            worst = np.sort(worst[shares[row, worst] > _LEAST_CONTRIBUTION * shares[row].max()])
            yield row, [spectrum] if spectrum else list(dict.fromkeys(names[at[worst]]))


@cached_on_record
def _domains(result: Record) -> Callable[[Subset], list[tuple[str, Ints, Domain]]]:
    """Each request may give other columns, so only the latest few are kept."""
    return lru_cache(4)(partial(_domains_of, result))


def _domains_of(result: Record, given: Subset) -> list[tuple[str, Ints, Domain]]:
    """Return a domain for each spectrum and one for the rest, with their columns' positions."""
    dataset, columns, domains = result.dataset, result.dataset.columns_of(given), []
    homes = {
        name: f"the combination of {s['name']}" for s in spectra(dataset) for name in s["features"]
    }
    sources = np.array([dataset.columns[at].source for at in columns.tolist()], object)
    home = np.array([homes.get(source, "") for source in sources], object)
    for name in dict.fromkeys(home):
        at = np.flatnonzero((home == name) & judged_columns(result)[columns])
        at = some_rows(at, _MOST_COLUMNS)
        if len(set(sources[at])) > 1:
            least_variance = _NOISELESS if name else ROUNDING
            domains.append((name, at, Domain(dataset, columns[at], least_variance)))
    return domains
