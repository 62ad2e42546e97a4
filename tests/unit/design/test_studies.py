"""Plans, next runs and design spaces, against textbooks and known truths."""

import json
from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import nct, norm, t

import consift
from consift_services.cli.main import main

SQUARE = {"a": [0, 1], "b": [0, 1]}


def quadratic(x):
    pairs = combinations_with_replacement(x.T, 2)
    return np.column_stack([np.ones(len(x)), x, *(a * b for a, b in pairs)])


@pytest.mark.parametrize(("count", "runs"), [(3, 8), (7, 8), (5, 16), (11, 12), (15, 20)])
def test_a_screening_plan_is_orthogonal(count, runs):
    x = consift.plan({f"x{at}": [-1, 1] for at in range(count)}, runs, "screen").to_numpy()
    np.testing.assert_array_equal(x.T @ x, runs * np.eye(count))


@pytest.mark.parametrize("centres", [1, 3, 9])
def test_a_surface_plan_is_as_efficient_as_a_composite_design_and_has_replicates(centres):
    textbook = np.vstack(
        [[*product([-1, 1], repeat=3)], np.eye(3), -np.eye(3), np.zeros((centres, 3))]
    )
    sheet = consift.plan(dict.fromkeys("abc", (-1, 1)), len(textbook))
    ours, theirs = (
        np.linalg.det(quadratic(x).T @ quadratic(x)) for x in (sheet.to_numpy(), textbook)
    )
    assert (ours / theirs) ** 0.1 > 0.98
    assert sheet.duplicated().any() or centres == 1
    assert not sheet.equals(consift.plan(dict.fromkeys("abc", (-1, 1)), len(textbook), seed=1))


def test_the_detectable_effect_has_the_stated_power():
    effect = consift.plan(SQUARE, 12, "screen").attrs["detectable_effect"]
    assert nct.sf(t.isf(0.025, 9), 9, effect / (2 / 12**0.5)) == pytest.approx(0.8, abs=0.01)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    low=st.integers(0, 30), high=st.integers(40, 100), aim=st.sampled_from(["optimise", "screen"])
)
def test_a_plan_keeps_its_constraints_and_estimates_its_model(low, high, aim):
    factors = {"a": [low, 60], "b": [5, high], "c": [10, 70], "grade": ["A", "B"]}
    factors["force"] = {"from": 5, "to": 25, "step": 2.5}
    sheet = consift.plan(factors, aim=aim, total={"columns": list("abc"), "sum": 100})
    np.testing.assert_allclose(sheet.a + sheet.b + sheet.c, 100)
    assert all(sheet[name].between(*factors[name]).all() for name in "abc")
    assert (sheet.force % 2.5 == 0).all()
    assert sheet.duplicated().any()
    terms = quadratic(np.c_[sheet[["a", "b", "force"]] / 10, sheet.grade == "A"])
    assert np.linalg.matrix_rank(terms if aim == "optimise" else terms[:, :5]) == (
        14 if aim == "optimise" else 5
    )


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"runs": 5}, "6 runs or more"),
        ({"factors": {"a": [1, None]}}, "give it in full"),
        ({"factors": {"a": [3, 1]}}, "at least 3 and at most 1"),
        ({"factors": {"a": 3}}, "a factor that can vary"),
        ({"total": {"columns": ["a", "b"], "sum": 3}}, "at most 2"),
        ({"targets": "a"}, "both a factor and a target"),
    ],
)
def test_a_bad_plan_names_its_fault(request_, said):
    with pytest.raises(consift.InputError, match=said):
        consift.plan(**{"factors": SQUARE} | request_)


def peak(table):
    return table.assign(y=-((table.a - 0.8) ** 2) - (table.b - 0.7) ** 2)


@pytest.fixture(scope="module")
def pool():
    grid = pd.DataFrame(product(np.linspace(0, 1, 15), repeat=2), columns=["a", "b"])
    return peak(grid).rename(index="run{}".format)


@pytest.fixture(scope="module")
def begun(pool, regression):
    return regression(pool.query("a + b < 0.9").sample(8, random_state=0))


def test_a_campaign_finds_the_best_and_then_says_to_stop(pool, regression):
    made, advice = pool.query("a + b < 0.9").sample(8, random_state=0), []
    for _ in range(5):
        batch = regression(made).next_runs({"y": "max"}, candidates=pool)
        assert made.index.intersection(batch.index).empty
        pd.testing.assert_frame_equal(batch[["a", "b"]], pool.loc[batch.index, ["a", "b"]])
        made = pd.concat([made, pool.loc[batch.index]])
        advice.append(batch.attrs["worthwhile"])
    assert pool.y.idxmax() in made.index
    assert (advice[0], advice[-1]) == (True, False)


@pytest.mark.parametrize("goals", [None, {"y": "max"}])
def test_next_runs_differ_from_each_other_and_from_those_pending(begun, goals):
    first = begun.next_runs(goals, count=3, bounds=SQUARE)[["a", "b"]]
    second = begun.next_runs(goals, count=3, bounds=SQUARE, pending=first)[["a", "b"]]
    assert not second.equals(first)
    for batch in first.to_numpy(), second.to_numpy():
        assert np.sort(np.linalg.norm(batch[:, None] - batch, axis=2))[:, 1].min() > 0.05


def test_candidates_are_held_to_the_constraints_and_their_measurements_are_not_read(begun, pool):
    request = {"goals": {"y": "max"}, "bounds": {"a": [0, 0.5]}}
    batch = begun.next_runs(**request, candidates=pool)
    assert batch.a.max() <= 0.5
    pd.testing.assert_frame_equal(
        batch, begun.next_runs(**request, candidates=pool.assign(y=-pool.y))
    )
    with pytest.raises(consift.InputError, match="No candidate"):
        begun.next_runs(candidates=pool, fixed={"a": 0.123})


def test_without_a_goal_the_runs_part_two_factors_that_always_moved_together():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": np.linspace(0, 1, 10), "y": rng.normal(size=10)})
    result = consift.select(
        table.assign(b=table.a + rng.normal(0, 0.03, 10)), 1, targets="y", outer_folds=0
    )
    runs = result.next_runs(count=2)
    assert (runs.a - runs.b).abs().min() > 0.8


@pytest.fixture(scope="module")
def plane(regression):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((400, 2)).round(2), columns=["a", "b"])
    table["grade"] = rng.choice(list("ABC"), 400)
    y = 10 * table.a + 20 * table.b + 15 * (table.grade == "C") + rng.normal(size=400)
    return regression(table.assign(y=y, z=y + rng.normal(0, 0.1, 400)), targets=["y", "z"])


def test_a_design_space_is_the_largest_true_box(plane):
    space = plane.design_space({"y": [None, 10 + norm.ppf(0.9)], "z": [None, 10 + norm.ppf(0.9)]})
    ranges = space["ranges"]
    assert ranges["grade"] == ["A", "B"]
    np.testing.assert_allclose([ranges["a"], ranges["b"]], [[0, 0.5], [0, 0.25]], atol=0.03)
    assert 0.9 <= space["chance"] < 0.95  # so the two targets' chances were not multiplied


def test_a_forest_of_classes_has_a_design_space_of_half_the_true_volume(regression):
    table = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=list("abc"))
    table["y"] = np.where(table.sum(axis=1) < 1.8, "pass", "fail")
    ends = np.array(
        [*regression(table, "extra_trees").design_space({"y": "pass"})["ranges"].values()]
    )
    assert ends[:, 1].sum() < 1.8
    assert np.ptp(ends, axis=1).prod() > 0.6**3 / 2


def test_one_event_has_one_chance(plane):
    goals = {"y": [9, 15], "z": [None, 14]}
    space, designs = plane.design_space(goals, chance=0.8), plane.design(goals=goals)
    corners = pd.DataFrame(product(*space["ranges"].values()), columns=list(space["ranges"]))
    assert plane.predict(corners, goals=goals)["chance"].min() >= 0.8
    assert plane.predict(designs[list(corners)], goals=goals)["chance"].equals(designs["chance"])


def test_no_design_space_where_the_limits_are_tighter_than_the_noise(plane):
    space = plane.design_space({"y": [10, 12]})
    assert space["ranges"] is None
    assert space["chance"] == pytest.approx(0.68, abs=0.06)
    with pytest.raises(consift.InputError, match="Give a limit"):
        plane.design_space({"y": "max"})


def test_every_mixture_within_a_design_space_passes(regression):
    rng = np.random.default_rng(0)
    mixtures = pd.DataFrame(100 * rng.dirichlet([1] * 3, 3000), columns=list("abc"))
    table = mixtures[:80].assign(y=lambda t: t.a - t.b + rng.normal(size=80))
    ranges = regression(table, "ridge").design_space({"y": [0, 40]})["ranges"]
    inside = mixtures[np.all([mixtures[name].between(*ends) for name, ends in ranges.items()], 0)]
    assert len(inside) > 70  # The largest true box in two parts, the third making up, holds 97.
    assert (inside.a - inside.b).between(1, 39).all()


def test_the_commands_ask_what_python_does(plane, tmp_path):
    def run(command):
        done = CliRunner().invoke(main, command.split())
        assert done.exit_code == 0, done.output
        return done.stdout

    sheet = consift.plan(
        {"a": {"from": 0, "to": 1, "step": 0.25}, "b": [0, 1], "grade": list("AB")}
    )
    said = run(f"plan --factor a=0..1:0.25 --factor b=0..1 --factor grade=A,B --out {tmp_path}")
    assert sheet.attrs["notes"][0] in said
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "runs.csv"), sheet)
    plane.save(tmp_path)
    answer = json.loads(
        run(f"next {tmp_path} --goal y=max --candidates {tmp_path}/runs.csv --json")
    )
    runs = plane.next_runs({"y": "max"}, candidates=sheet)
    assert [row["row"] for row in answer["designs"]] == [*map(str, runs.index)]
    space = plane.design_space({"y": [None, 12]}, chance=0.8)
    assert json.loads(run(f"space {tmp_path} --goal y=..12 --chance 0.8 --json")) == space
    assert "grade  A, B" in run(f"space {tmp_path} --goal y=..12 --report {tmp_path}/space.html")
    assert "design space" in (tmp_path / "space.html").read_text().lower()
    assert "Chance of meeting" in run(f"predict {tmp_path} {tmp_path}/runs.csv --goal y=..12")
