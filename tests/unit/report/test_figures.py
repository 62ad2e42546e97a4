import html
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plotly.graph_objects import Figure
from sklearn.metrics import confusion_matrix

from consift import InputError
from consift.data.curves.panels import panels_of
from consift.report.figures import FIGURES, style


def ticks(axis):
    return [html.unescape(text) for text in axis.ticktext]


OF_ANY_SELECTION = {"consensus", "reduction", "performance", "baseline", "held_out"}
DRAWN = {
    "profile": OF_ANY_SELECTION | {"effects", "front", "paths", "generations", "curves", "contour"},
    "unrelated targets": OF_ANY_SELECTION | {"effects", "front", "paths"},
    "two curves": OF_ANY_SELECTION | {"effects", "curves"},
    "spectrum": OF_ANY_SELECTION | {"spectrum", "front"},
    "interaction and blanks": OF_ANY_SELECTION | {"effects", "interactions"},
    "experiment": OF_ANY_SELECTION | {"residuals", "contour"},
    "comparison": {"models", "error_per_time", "held_out"},
    "comparison of curves": {"models", "error_per_time", "held_out", "curves"},
    "comparison of classes": {"models", "held_out"},
    "failed comparison": set(),
}


def test_every_figure_is_valid_for_plotly_or_says_why_not(any_result, request):
    drawn = set()
    for name, draw in FIGURES[any_result.spec["kind"]].items():
        if draw(any_result) is None:
            with pytest.raises(InputError, match="nothing to show"):
                any_result.plot(name)
        else:
            figure = any_result.plot(name)
            assert isinstance(figure, Figure)
            assert figure.data
            assert "sendChartToCloud" in figure.layout.modebar.remove
            drawn.add(name)
    assert drawn >= DRAWN.get(request.node.callspec.params["any_result"], OF_ANY_SELECTION)


def test_each_figure_is_expected_of_some_result():
    assert set().union(*DRAWN.values()) == set().union(*FIGURES.values())


def test_the_bars_add_up_to_the_consensus(results):
    result = results("profile")
    figure = result.plot()
    assert ticks(figure.layout.yaxis) == [feature["name"] for feature in result.features]
    assert len(figure.data) == 3
    totals = np.sum([trace.x for trace in figure.data], axis=0)
    assert totals == pytest.approx([feature["score"] for feature in result.features])
    solid = np.array(ticks(figure.layout.yaxis))[np.equal(figure.data[0].marker.opacity, 1)]
    assert solid.tolist() == result.selected
    assert len(result.plot("consensus", top=2).data[0].x) == 2


@pytest.mark.parametrize("name", ["performance", "baseline", "paths", "generations"])
def test_search_scores_are_labelled_as_such(results, name):
    assert results("profile").plot(name).layout.yaxis.title.text == "Search score (f2)"


def test_effects_are_drawn_with_their_bands_on_one_scale(results):
    result = results("profile")
    figure = result.plot("effects", target="late", top=2)
    band, curve = figure.data[:2]
    [effect] = [e for e in result.effects if (e["column"], e["target"]) == ("<b>x</b>", "late")]
    assert (list(curve.x), list(curve.y)) == (effect["grid"], effect["values"])
    assert list(band.y) == effect["upper"] + effect["lower"][::-1]
    assert np.ptp(figure.layout.yaxis2.range) == pytest.approx(np.ptp(figure.layout.yaxis.range))
    with pytest.raises(InputError, match=r"no target 'lat'.*late"):
        result.plot("effects", target="lat")


def test_the_front_rings_its_knee(results):
    result = results("profile")
    points, ring = result.plot("front").data
    assert list(points.y) == [point["score"] for point in result.front]
    assert list(ring.x) == [len(point["features"]) for point in result.front if point["knee"]]


def test_a_spectrums_scores_peak_at_the_band_that_matters(results):
    _, scores, selected = results("spectrum").plot("spectrum").data
    assert scores.x[np.argmax(scores.y)] == pytest.approx(1100, abs=80)
    assert len(selected.x) == len(results("spectrum").selected)


def test_held_out_points_are_the_results_own(results):
    result = results("unrelated targets")
    _, points = result.plot("held_out", target="late").data
    measured = result.dataset.y[result.held_out.rows, 2]
    known = ~np.isnan(measured)
    assert list(points.x) == measured[known].tolist()
    assert list(points.y) == result.held_out.predicted[known, 2].tolist()


def test_the_curves_run_from_the_best_predicted_to_the_worst(results):
    result = results("two curves")
    traces = result.plot("curves", target="b").data
    pairs = zip(traces[::2], traces[1::2], strict=True)
    shown = [np.mean(np.subtract(measured.y, predicted.y) ** 2) for measured, predicted in pairs]
    errors = np.mean((result.dataset.y - result.held_out.predicted)[:, 3:] ** 2, axis=1)
    assert shown == sorted(shown)
    assert [shown[0], shown[-1]] == pytest.approx([np.nanmin(errors), np.nanmax(errors)])
    assert traces[0].x == (0, 2, 4)


@pytest.mark.parametrize(
    ("targets", "sizes"),
    [(("Q 7.5", "Q 15", "Q 30"), [3]), (("hardness", "friability", "Q 30"), [1, 1, 1])],
)
def test_only_the_points_of_a_curve_share_an_axis(results, targets, sizes):
    result = results("unrelated targets")
    renamed = replace(result, dataset=replace(result.dataset, targets=targets))
    assert [len(panel.targets) for panel in panels_of(renamed.dataset, renamed.resolved)] == sizes


def test_the_confusion_matrix_is_scikit_learns(results):
    result = results("classes")
    expected = confusion_matrix(result.dataset.y.argmax(1), result.held_out.predicted.argmax(1))
    figure = result.plot("held_out")
    assert np.array_equal(figure.data[0].z, expected)
    assert ticks(figure.layout.xaxis) == list(result.dataset.classes[0])


def test_error_per_time_keeps_measured_links_apart(results):
    result = results("comparison")
    solid, dotted, *_ = result.plot("error_per_time", metric="mae").data
    errors = {
        (row["link"], row["previous"]): tuple(row["mae"]["per_target"].values())
        for row in result.rows
        if row["model"] == "linear"
    }
    assert solid.y == pytest.approx(errors["none", None])
    assert (dotted.y, dotted.line.dash) == (errors["previous", "measured"], "dot")


@pytest.mark.parametrize(
    ("job", "name", "options", "message"),
    [
        ("profile", "consensu", {}, "Did you mean 'consensus'"),
        ("profile", "held_out", {"target": "lat"}, "Did you mean 'late'"),
        ("profile", "consensus", {"top": 0}, "1 or more"),
        ("comparison", "models", {"metric": "r2"}, "no metric 'r2'"),
    ],
)
def test_a_wrong_name_or_option_is_explained(results, job, name, options, message):
    with pytest.raises(InputError, match=message):
        results(job).plot(name, **options)


@given(st.text(st.sampled_from("<>&$%{}#;ab/ ")))
def test_a_label_holds_no_markup_and_reads_as_it_was_written(name):
    assert not set(style.text(name)) & set("<>$%")
    assert html.unescape(style.text(name)) == name


def test_importing_the_report_does_not_import_plotly():
    code = "import sys, consift.report; sys.exit('plotly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@given(
    st.lists(
        st.text("ab", max_size=3).flatmap(
            lambda part: st.integers(0, 60).map(lambda at: ("x" * at + part).ljust(63, "x"))
        )
    )
)
def test_names_that_differ_get_short_labels_that_differ(names):
    labels = style.shortened(names)
    assert len(set(labels)) == len(set(names))
    assert all(len(label) < 34 for label in labels)
