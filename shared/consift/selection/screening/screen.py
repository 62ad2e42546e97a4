"""Test the features of some training rows against chance, and set aside those like noise."""

from dataclasses import dataclass

import numpy as np

from consift.arrays import Floats, Ints, Mask, normalised_rows, quantised
from consift.data.blank_flags import flagged
from consift.data.dataset import Dataset
from consift.data.grouping_factors import grouping_factors
from consift.data.splits import Split, folds
from consift.data.subsets import Subset, members
from consift.inspection.surfaces import is_small_experiment
from consift.models.spec import ModelSpec, Transform
from consift.models.transforming import transformed
from consift.seeds import derive_seed
from consift.selection.screening.experiments import screen_experiment
from consift.selection.screening.outcome import LEVEL, Screening
from consift.selection.screening.permutations import PERMUTATIONS, PermutationTest, global_p_value
from consift.selection.screening.standardised_rows import StandardisedRows
from consift.selection.screening.stepwise import Stepwise
from consift.spec.resolved import Resolved
from consift.study.splitting import sample_of, setup_for
from consift.study.steps import Steps, ask_about
from consift.study.tasks import Output, Task

_ELIGIBLE_BELOW = 0.01
"""A p-value, at any step. About 4% of columns of pure noise pass one of the tests."""
_AIC_LEVEL = 0.157
"""The p-value below which a term lowers the AIC, and so is expected to help a prediction."""
_SAMPLED_ROWS, _MOST_CELLS = (1500, 20_000), 1_200_000
"""The least and most rows of a sample, and between those its cells."""


@dataclass
class Screen(Output[Screening]):
    """The stage as a task: on the training rows of its split, after its model's transforms.

    The candidate holds the features that stay in any case.
    """

    permutes: bool

    def compute(self, dataset: Dataset, task: Task) -> list[Screening]:
        rows, seed = next(folds(dataset, task.setup.split)).train, task.setup.seed
        seen = transformed(dataset, task.setup.model.transforms, rows)
        if is_small_experiment(dataset):
            return [screen_experiment(seen, rows, derive_seed(seed, "screening"), design=dataset)]
        permuting = derive_seed(seed, "screening") if self.permutes else None
        return [screen(seen, rows, members(subset), permuting) for subset, _ in task.candidates]


def screened(
    dataset: Dataset,
    spec: Resolved,
    within: Split | None,
    transforms: list[Transform],
    keep: Subset,
    permutes: bool = True,
) -> Steps[Screening]:
    """Screen the training rows of `within`, or all rows. Of a large table, a sample will do."""
    most = int(np.clip(_MOST_CELLS // len(dataset.columns), *_SAMPLED_ROWS))
    setup = setup_for(spec, sample_of(spec, most, within), ModelSpec(transforms=transforms))
    return ask_about(setup, Screen(permutes), keep)


def screen(dataset: Dataset, rows: Ints, keep: list[int], seed: int | None) -> Screening:
    """Without a `seed` nothing is permuted, and Bonferroni's bound adjusts the p-values.

    Half of the level is spent on single features, and the rest on pairs and the global test.
    """
    n_features, factors = len(dataset.features), grouping_factors(dataset, rows)
    labels = [factor.feature for factor in factors if factor.feature < n_features]
    units = dataset.levels(factors[0].feature) + 1 if factors else dataset.groups
    seen = StandardisedRows.of(flagged(dataset).dataset, rows, units, without=labels)
    if not (len(seen.x) and seen.y.any()):
        ones = [1.0] * n_features
        return Screening(
            p_values=ones,
            p_adjusted=ones,
            confirmed=[],
            eligible=labels,
            labels=labels,
            signal=bool(labels),
            products=[],
            replicates_are_runs=False,
        )
    stepwise = Stepwise(seen, n_features, keep, LEVEL / 2)
    regression, statistics = stepwise.regression, stepwise.statistics
    p_values = stepwise.p_values(statistics)
    family_wise = n_features * p_values
    if seed is not None and len(regression.components) and regression.residual_df > 1:
        test = PermutationTest.of(regression, statistics, seed)
        # Beyond all permutations, the chi-square distribution tells how far.
        is_beyond = test.p_family_wise < 1.5 / (PERMUTATIONS + 1)
        p_values = np.where(is_beyond, np.minimum(p_values, test.p_values), test.p_values)
        permuted = np.minimum(test.p_family_wise, np.where(is_beyond, family_wise, 1))
        # Features outside the model are not tested beside each other, and may be near-copies.
        is_outside = np.isin(np.arange(n_features), stepwise.entry_order, invert=True)
        is_outside[np.argmax(quantised(statistics) * is_outside)] = False
        family_wise = np.where(is_outside, np.maximum(permuted, family_wise), permuted)
    p_adjusted = (2 * family_wise).clip(max=1)
    order = [*stepwise.entry_order, *np.argsort(-quantised(statistics), stable=True).tolist()]
    confirmed = [feature for feature in dict.fromkeys(order) if p_adjusted[feature] <= LEVEL]
    least = np.minimum(stepwise.least_p_values, p_values)
    eligible = (least < _ELIGIBLE_BELOW) | np.isin(np.arange(n_features), confirmed + labels)
    eligible[seen.feature[_are_correlated(seen, least[seen.feature])]] = True
    if labels:
        eligible[seen.feature[_slopes_differ_by_group(seen, regression.components)]] = True
    eligible[~eligible] = _pass_holm(p_values[~eligible], _AIC_LEVEL)
    signal = bool(confirmed or labels) or (
        seed is not None and global_p_value(regression, seed) <= LEVEL / 3
    )
    return Screening(
        p_values=p_values.tolist(),
        p_adjusted=p_adjusted.tolist(),
        confirmed=confirmed,
        eligible=np.flatnonzero(eligible).tolist(),
        labels=labels,
        signal=signal,
        products=[(*pair, output, strength) for pair, output, strength in stepwise.products()],
        replicates_are_runs=False,
    )


def _pass_holm(p_values: Floats, level: float) -> Mask:
    """Holm's (1979) step-down test. Among few features, a weak one is seldom noise."""
    order = np.argsort(p_values, stable=True)
    passes = np.logical_and.accumulate(p_values[order] * np.arange(len(order), 0, -1) < level)
    return passes[np.argsort(order)]


def _are_correlated(seen: StandardisedRows, p_values: Floats) -> Mask:
    """Return which columns correlate beyond chance with one of the thousand most promising.

    Descriptors of one molecule, or the channels of a spectrum, help together where none does alone.
    """
    from scipy.special import betaincinv

    means = normalised_rows(seen.group_means(seen.ranks))
    others = np.argsort(quantised(np.log(p_values.clip(1e-300))), kind="stable")[:1000]
    closest = np.zeros(len(means))
    for part in np.array_split(others, len(others) * len(means) // 2_000_000 + 1):
        apart = seen.feature[:, None] != seen.feature[part]
        closest = np.maximum(closest, (np.square(means @ means[part].T) * apart).max(axis=1))
    by_chance = betaincinv(0.5, (means.shape[1] - 2) / 2, 1 - _ELIGIBLE_BELOW / 2 / len(others))
    return np.asarray(closest > by_chance)


def _slopes_differ_by_group(seen: StandardisedRows, components: Floats) -> Mask:
    """Return which columns act in one way or another in each group, by a robust score test."""
    from scipy.special import chdtrc

    deviations = seen.ranks - seen.group_means(seen.ranks)[:, seen.groups]
    statistics, df = np.zeros((2, len(deviations)))
    for residuals in components - seen.group_means(components)[:, seen.groups]:
        scores = deviations * residuals
        variances = seen.group_sums(np.square(scores))
        statistics += (np.square(seen.group_sums(scores)) / (variances + 1e-12)).sum(axis=1)
        df += (variances > 1e-12).sum(axis=1)
    return np.asarray(chdtrc(df.clip(1), statistics) < _ELIGIBLE_BELOW / 2 / len(deviations))
