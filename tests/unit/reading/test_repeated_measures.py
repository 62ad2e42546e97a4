"""Rows of one subject stay together under any names, and the runs of a design do not."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from consift.data.grouping_factors import grouping_factors
from consift.data.preparation.partitions import equal_rows, joined
from consift.errors import InputError
from tests.unit.reading.layouts import (
    DESIGNS,
    LONG,
    SCANS,
    STUDIES,
    crossed_factors,
    design,
    long_table,
    rounded_measurements,
    scans,
    study,
)


@pytest.mark.parametrize("kind", LONG)
def test_subjects_are_found_and_only_a_named_id_is_dropped(kind, dataset_of):
    for seed in range(10):
        table, subjects, id_column = long_table(kind, np.random.default_rng(seed))
        dataset = dataset_of(table)
        assert dataset.groups.tolist() == pd.factorize(subjects)[0].tolist()
        assert dataset.dropped == ()
        if id_column and not seed % 3:
            named = dataset_of(table.rename(columns={id_column: "Sample no"}))
            assert [name for name, _ in named.dropped] == ["Sample no"]
            assert named.groups.tolist() == dataset.groups.tolist()


@pytest.mark.parametrize("kind", DESIGNS)
def test_a_design_is_grouped_by_its_replicates_alone(kind, dataset_of):
    for seed in range(10):
        table, runs = design(kind, np.random.default_rng(seed))
        dataset = dataset_of(table)
        # A 2 x 2 factorial is saturated, so its replicates count as runs.
        assert (dataset.n_groups, dataset.dropped) == (len(table) if runs == 4 else runs, ())


def test_a_rounded_measurement_is_no_subject_s_id(dataset_of):
    for seed in range(30):
        table, distinct = rounded_measurements(np.random.default_rng(seed))
        dataset = dataset_of(table)
        assert (dataset.n_groups, dataset.dropped) == (distinct, ())


def crossed(**levels):
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return table.assign(y=np.random.default_rng(0).normal(size=len(table)))


@pytest.mark.parametrize(
    ("name", "groups"),
    [("t", 9), ("Sampling time (min)", 9), ("time_in_hours", 9), ("Day", 9), ("T", 27), ("pH", 27)],
)
def test_a_name_tips_a_factorial_toward_grouping(name, groups, dataset_of):
    assert dataset_of(crossed(a=[1, 2, 3], b=[5, 7, 9], **{name: [2, 4, 8]})).n_groups == groups


def test_both_periods_of_a_crossover_stay_together(dataset_of):
    table = crossed(ID=[3, 8, 11, 20, 21, 34, 35, 50], period=[1, 2], hours=[1, 2, 4, 8])
    table["treatment"] = np.where((table.ID + table.period) % 2, "R", "T")
    dataset = dataset_of(table)
    assert (dataset.n_groups, dataset.dropped[0].name) == (8, "ID")


def test_batches_of_one_formulation_stay_together_though_each_has_an_id(dataset_of):
    table = crossed(a=np.arange(8) ** 1.5, batch=[0, 1, 2], u=[5, 10, 30])
    table = table.assign(b=np.sin(table.a), batch=table.index // 3 + 1)
    assert dataset_of(table).n_groups == 8


def test_the_user_overrules(dataset_of):
    table = crossed(ID=range(1, 13), t=[1, 2, 4, 8]).eval("weight = 70 + sin(ID)")
    assert dataset_of(table, group=False).n_groups == 48
    kept = dataset_of(table, keep="ID")
    assert (kept.n_groups, kept.dropped) == (12, ())


@pytest.mark.parametrize("replicated", [True, False])
def test_the_numbering_of_a_design_is_no_factor(replicated, dataset_of):
    table = crossed(copy=[0, 0], a=[1, 2], b=[3, 5], c=[10, 20]).drop(columns="copy")
    table["u"] = table.index % (8 if replicated else 16) + 1
    table = table.sample(frac=1, random_state=0).assign(v=range(1, 17))
    dataset = dataset_of(table)
    assert ([name for name, _ in dataset.dropped], dataset.n_groups) == (["u", "v"], 8)


def test_the_standard_order_of_the_smallest_design(dataset_of):
    table = crossed(copy=[0, 0, 0], a=[1, 2], b=[3, 5]).drop(columns="copy")
    assert dataset_of(table.assign(u=table.index % 4 + 1)).dropped[0].name == "u"


def test_a_factor_with_the_levels_one_to_eight_stays(dataset_of):
    assert dataset_of(crossed(a=[1, 2], b=[3, 5], dose=range(1, 9))).dropped == ()


@pytest.mark.parametrize(
    ("make", "kind"), [*((scans, k) for k in SCANS), *((study, k) for k in STUDIES)]
)
def test_rows_of_one_sample_or_subject_stay_together(make, kind, dataset_of):
    whole, counts = [], []
    for seed in range(5):
        table, truth, keys = make(kind, np.random.default_rng(seed))
        dataset = dataset_of(table, **keys)
        whole += (pd.Series(dataset.groups).groupby(truth).nunique() == 1).tolist()
        counts.append(dataset.n_groups / len(set(truth)))
    assert np.mean(whole) > 0.95
    assert np.mean(counts) > 0.85


def test_a_factor_with_many_levels_stays_a_feature_and_joins_no_runs(dataset_of):
    for seed in range(30):
        table = crossed_factors(np.random.default_rng(seed))
        dataset = dataset_of(table)
        assert (dataset.n_groups, dataset.dropped) == (len(table), ())


@pytest.mark.parametrize("kind", ["factorial", "central composite", "Box-Behnken"])
def test_a_factor_called_time_joins_no_runs(kind, dataset_of):
    table, runs = design(kind, np.random.default_rng(0))
    table = crossed(a=[1, 2, 3], b=[5, 7, 9], c=[10, 20, 30]) if kind == "factorial" else table
    dataset = dataset_of(table.rename(columns={table.columns[1]: "Time"}))
    assert dataset.n_groups == (27 if kind == "factorial" else runs)


def test_a_category_with_descriptors_is_a_factor_on_the_user_s_word(dataset_of):
    table = crossed(polymer=list("ABCDEFGHIJKL"), conc=[1, 2, 5, 10, 20])
    table[["mass", "glass"]] = np.random.default_rng(0).normal(size=(12, 2)).repeat(5, axis=0)
    assert (dataset_of(table).n_groups, dataset_of(table).dropped) == (12, ())
    assert dataset_of(table, categorical="polymer").n_groups == 60


def test_a_worksheet_s_orders_are_dropped_beside_a_measurement(dataset_of):
    random, table = np.random.default_rng(0), crossed(a=[0, 1], b=[0, 1], c=[0, 1], d=[0, 1])
    table = table.assign(u=range(1, 17), v=random.permutation(16) + 1, room=random.normal(size=16))
    dataset = dataset_of(table.assign(press=np.tile([1, 1, 2, 2, 3, 3, 4, 4], 2)))
    assert ([name for name, _ in dataset.dropped], dataset.n_groups) == (["u", "v"], 16)


def test_the_targets_play_no_part(dataset_of):
    table = scans("plain", np.random.default_rng(0))[0]
    reversed_targets = dataset_of(table.assign(y=table.y.to_numpy()[::-1]))
    assert reversed_targets.groups.tolist() == dataset_of(table).groups.tolist()


def test_an_ignored_id_joins_scans_that_are_only_roughly_alike(dataset_of):
    random, samples = np.random.default_rng(0), np.arange(30).repeat(3)
    table = pd.DataFrame(random.normal(size=(30, 10))[samples] + random.normal(0, 0.8, (90, 10)))
    table = table.add_prefix("x").assign(sample=samples, y=random.normal(size=90))
    assert dataset_of(table, ignore="sample").groups.tolist() == samples.tolist()


@pytest.mark.filterwarnings("error")
def test_any_mix_of_columns_gives_groups_that_hold_equal_rows(dataset_of):
    names = ["a", "b", "c", "d", "e", "time", "ID", "rep", "Batch", "day"]
    for seed in range(150):
        random = np.random.default_rng(seed)
        rows, size = random.choice([6, 24, 60, 150]), random.integers(1, 7)
        unit, place = np.divmod(np.arange(rows), size)
        kinds = [
            *(unit + 1, place + 1, 2.0**place, unit % 2, np.arange(rows), random.random(rows)),
            *(random.random(rows)[unit], random.random(rows)[unit] + random.random(rows) / 1e3),
            *(np.char.add("L", unit.astype(str)), np.where(place, np.nan, unit), place == 0),
        ]
        chosen = random.choice(names, random.integers(2, 7), replace=False)
        table = pd.DataFrame({name: kinds[random.integers(len(kinds))] for name in chosen})
        table = table.fillna({chosen[0]: -1})  # A row without an id stands alone.
        keys = [{}, {"ignore": chosen[0]}, {"group": chosen[0]}, {"keep": chosen[0]}][seed % 4]
        with suppress(InputError):
            dataset = dataset_of(table.assign(y=random.random(rows)), **keys)
            grouping_factors(dataset, np.arange(rows))
            copies = equal_rows([table[n].factorize()[0] for n in table], rows)
            if any("analysis of variance" in warning for warning in dataset.warnings):
                assert len(dataset.features) <= 2
            else:
                assert joined(dataset.groups, copies).tolist() == dataset.groups.tolist()


def test_a_name_that_is_all_that_describes_a_curve_stays_a_feature(dataset_of):
    dataset = dataset_of(crossed(Formulation=list("ABCDEFGH"), Time=[5, 10, 30, 60]))
    assert (dataset.n_groups, dataset.dropped) == (8, ())
