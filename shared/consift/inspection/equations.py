"""A response surface as an equation: its likely terms, fitted by ordinary least squares."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, compress, product
from typing import NamedTuple

import numpy as np

from consift.arrays import Floats, Ints, finite_or_none, normalised_rows, with_nulls
from consift.data.dataset import Dataset
from consift.data.subsets import Subset, has, subset_of
from consift.inspection.surfaces import TargetSurface, surfaces
from consift.models.transforming import logged_names, logged_targets, transformed, without_blocks
from consift.results.parts import Equation, Term
from consift.study.tasks import Output, Task


class _Column(NamedTuple):
    """One column of the design matrix."""

    powers: tuple[str, ...]
    """The names of the coded columns that it multiplies."""
    values: Floats
    aliases: list[str] = []  # noqa: RUF012

    @property
    def name(self) -> str:
        is_square = len(self.powers) == 2 and self.powers[0] == self.powers[1]
        return f"{self.powers[0]}^2" if is_square else " * ".join(self.powers) or "intercept"


@dataclass
class Equations(Output[dict[str, list[Equation]]]):
    """The candidate has the factors whose terms may be aliases. Only `selected` ones get terms."""

    selected: list[int]

    def compute(self, dataset: Dataset, task: Task) -> list[dict[str, list[Equation]]]:
        model, rows = task.setup.model, np.arange(len(dataset.y))
        transforms = without_blocks(model.transforms)  # blocks are terms here
        logged, is_logged = logged_names(dataset, transforms), logged_targets(dataset, transforms)
        seen, subset = transformed(dataset, transforms, rows), task.candidates[0].subset
        equations = []
        with np.errstate(all="ignore"):
            for surface in surfaces(seen, rows, subset, task.setup.seed, model.params):
                if equation := _equation(seen, surface, subset_of(self.selected), logged):
                    equation["scale"] = "log" if is_logged[surface.output] else None
                    equations.append(equation)
        return [{"equations": equations}]


def _equation(
    dataset: Dataset, surface: TargetSurface, selected: Subset, logged: dict[str, str]
) -> Equation | None:
    """Replicates that are no independent runs count once, by their mean."""
    from scipy.special import fdtrc, stdtr

    training, fitted, y = surface.training, surface.fitted, surface.training.y[:, 0]
    names = [logged.get(factor.name, factor.name) for factor in fitted.factors]
    coding = {
        name: (float(fitted.expansion.centre[at]), float(fitted.expansion.half_range[at]))
        for name, (_, kind, [at, *_]) in zip(names, fitted.factors, strict=True)
        if kind != "category"
    }
    columns = _columns_of_terms(surface, selected, names)
    if not any(column.powers for column in columns):
        return None
    for name, levels in dataset.blocks.items():
        for column in _contrasts(name, np.take(levels, surface.rows)):
            alike = (
                np.abs(normalised_rows(fitted.design.T) @ normalised_rows(column.values[None])[0])
                > 0.999
            )
            aliases = [fitted.terms[at].name for at in np.unique(fitted.term_of_column[alike])]
            columns.append(column._replace(aliases=aliases))
    runs = training.groups if fitted.independence < 0.5 else np.arange(len(y))
    runs = np.unique(runs, return_inverse=True)[1]
    columns = _estimable(columns, runs)
    design, means = np.transpose([_means(c.values, runs) for c in columns]), _means(y, runs)
    inverse, df = np.linalg.pinv(design), len(means) - len(columns)
    coefficients, leverages = inverse @ means, (design * inverse.T).sum(axis=1).round(9)
    errors = means - design @ coefficients
    unexplained, total = errors @ errors, np.square(means - means.mean()).sum()
    standard_errors = np.sqrt(unexplained / df * np.square(inverse).sum(axis=1))
    p_values = 2 * stdtr(df, -np.abs(coefficients / standard_errors))
    settings = np.column_stack([training.x, *training.blocks])
    replicates = np.unique(settings, axis=0, return_inverse=True)[1].ravel()
    pure = np.square(y - _means(y, replicates)[replicates]).sum()
    pure_df = len(y) - replicates.max() - 1
    lack_df = df - pure_df if len(means) == len(y) and 0 < pure_df < df else np.nan
    lack_of_fit = (unexplained - pure) / lack_df / (pure / pure_df)
    at_rows = np.full(len(dataset.y), np.nan)
    at_rows[surface.rows] = (means - errors)[runs]
    parts = [name for name, f in zip(names, fitted.factors, strict=True) if f.kind == "part"]
    natural = _in_natural_units(columns, coefficients, coding, parts)
    return Equation(
        target=dataset.targets[surface.output],
        terms=[
            Term(
                term=column.name,
                coefficient=float(coefficients[at]),
                se=float(standard_errors[at]),
                p_value=finite_or_none(p_values[at]),
                natural=natural[at],
                aliases=column.aliases,
            )
            for at, column in enumerate(columns)
        ],
        r2=finite_or_none(1 - unexplained / total),
        q2=finite_or_none(1 - np.square(errors / (1 - leverages)).sum() / total),
        lack_of_fit_p=finite_or_none(fdtrc(lack_df, pure_df, lack_of_fit)),
        pure_error_sd=finite_or_none(np.sqrt(pure / pure_df)),
        coding={
            name: {"centre": centre, "half_range": half_range}
            for name, (centre, half_range) in coding.items()
            if any(name in column.powers for column in columns)
        },
        scale=None,
        blocks=list(dataset.blocks),
        fitted=with_nulls(at_rows),
        residuals=with_nulls(dataset.y[:, surface.output] - at_rows),
    )


def _columns_of_terms(surface: TargetSurface, selected: Subset, names: list[str]) -> list[_Column]:
    """The median probability model (Barbieri and Berger 2004), with the parents of its terms.

    Of terms that are aliases the likeliest stands for all, and names the others.
    """
    fitted, training = surface.fitted, surface.training
    terms, aliases, chances = fitted.terms, fitted.aliases(), fitted.visits.mean(axis=0)
    allowed = np.array([all(has(selected, surface.features[f]) for f in t.factors) for t in terms])
    chosen = {
        int(np.argmax((1 + chances) * alike * allowed))
        for alike in aliases
        if fitted.chance_of_any(alike) > 0.5 and (alike & allowed).any()
    }
    cubic = [terms[at].factors for at in chosen if terms[at].name and len(terms[at].factors) == 3]
    pairs = {pair for factors in cubic for pair in combinations(factors, 2)}
    chosen |= {at for at, term in enumerate(terms) if term.factors in pairs}
    chosen |= {parent for at in chosen for parent in terms[at].parents if parent >= 0}
    # A process factor's products with all the parts add up to its own term.
    mixture = {at for at, factor in enumerate(fitted.factors) if factor.kind == "part"}
    spans = {frozenset(terms[at].factors) for at in chosen}
    crossed = [(f,) for f in range(len(names)) if all({f, part} in spans for part in mixture)]
    chosen -= {at for at in chosen if mixture and terms[at].factors in crossed}
    coded = (training.x - fitted.expansion.centre) / fitted.expansion.half_range
    by_factor = []
    for name, (*_, ats) in zip(names, fitted.factors, strict=True):
        labels = np.array([training.columns[at].category or "blank" for at in ats])
        if len(ats) > 1:
            # A blank has its flag, and also the indicator that it was filled with.
            weights = [1 if training.columns[at].category else 2 for at in ats]
            by_factor.append(
                _contrasts(name, labels[(training.x[:, ats] * weights).argmax(axis=1)])
            )
        else:
            label = f"{name} [{labels[0]}]" if training.columns[ats[0]].category else name
            by_factor.append([_Column((label,), coded[:, ats[0]])])
    is_scheffe = any(not terms[at].name for at in chosen)
    columns = [] if is_scheffe else [_Column((), np.ones(len(coded)))]
    for at in sorted(chosen, key=lambda at: (not terms[at].by_level, at)):
        term = terms[at]
        others = [terms[other].name for other in np.flatnonzero(aliases[at]) if other != at]
        if term.by_level:
            column = fitted.factors[term.factors[0]].columns[0]
            columns += _contrasts(names[term.factors[0]], training.x[:, column])
        elif not term.name:
            columns += [by_factor[part][0] for part in term.factors]
        else:
            for parts in product(*(by_factor[f] for f in term.factors)):
                powers = tuple(part.powers[0] for part in parts)
                columns.append(_Column(powers, np.prod([p.values for p in parts], axis=0), others))
    return columns


def _contrasts(name: str, labels: Floats | Ints) -> list[_Column]:
    """Sum-to-zero coding, in which the first level is -1 in every column."""
    first, *others = np.unique(labels).tolist()
    return [
        _Column((f"{name} [{text}]",), 1.0 * (labels == level) - (labels == first))
        for level in others
        for text in [level if isinstance(level, str) else f"{level:g}"]
    ]


def _estimable(columns: list[_Column], runs: Ints) -> list[_Column]:
    """Leave out those that earlier ones determine, and those that would leave no error."""
    kept: list[_Column] = []
    for column in columns:
        rank = np.linalg.matrix_rank([_means(c.values, runs) for c in [*kept, column]], rtol=1e-8)
        if len(kept) < rank <= runs.max():
            kept.append(column)
    return kept


def _means(values: Floats, groups: Ints) -> Floats:
    return np.bincount(groups, values) / np.bincount(groups)


def _in_natural_units(
    columns: list[_Column],
    coefficients: Floats,
    coding: dict[str, tuple[float, float]],
    parts: list[str],
) -> list[float | None]:
    """Multiply out each product of (x - centre) / half_range. All None if that needs new terms.

    A mixture's `parts` sum to their total, so a missing term, such as the constant, goes to theirs.
    """
    natural: dict[tuple[str, ...], float] = defaultdict(float)
    known = [tuple(sorted(column.powers)) for column in columns]
    for powers, coefficient in zip(known, coefficients.tolist(), strict=True):
        centres, half_ranges = np.reshape([coding.get(p, (0, 1)) for p in powers], (-1, 2)).T
        for stays in product([True, False], repeat=len(powers)):
            factor = float(np.prod(np.where(stays, 1, -centres) / half_ranges))
            natural[tuple(compress(powers, stays))] += coefficient * factor
    for powers in [powers for powers in natural if powers not in known and parts]:
        value = natural.pop(powers)
        for part in parts:
            natural[tuple(sorted([*powers, part]))] += value / coding[part][1]
    is_whole = all(powers in known or not value for powers, value in natural.items())
    return [natural[powers] if is_whole else None for powers in known]
