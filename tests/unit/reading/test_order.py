"""When each row came about: `order`, and the table's own dates."""

import numpy as np
import pandas as pd
import pytest

from consift.data.preparation.new_rows import encode_new_rows
from consift.data.preparation.prepare import prepare
from consift.errors import InputError
from consift.spec.given import parse_spec

SHUFFLED = np.random.default_rng(0).permutation(20)
DAYS = pd.Timestamp("2023-11-20") + pd.to_timedelta(SHUFFLED * 37, "D")


def prepared(when, **spec):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"when": when, "x": rng.normal(size=len(when))})
    table["y"] = rng.normal(size=len(when))
    return prepare(table.to_csv(index=False).encode(), parse_spec({"targets": "y", **spec}))[0]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%Y", "%d/%m/%y", "%d-%b-%y", "%B %d, %Y"),
        *("%Y/%m/%d %H:%M", "%m/%d/%Y %I:%M %p", "%b-%y", "%B %Y", "%Y-%m", "%m/%Y", "%d%b%Y"),
    ],
)
@pytest.mark.parametrize("stated", [True, False])
def test_dates_in_any_form_give_the_same_ranks(form, stated):
    dataset = prepared(DAYS.strftime(form), order="when" if stated else None)
    assert dataset.timeline[:3] == ("when", tuple(SHUFFLED), stated)
    assert [feature.name for feature in dataset.features] == ["x"]


def test_months_in_another_language():
    months = ["okt.19", "nov.18", "maj.19", "avg.19", "jan.19", "dec.18"]
    assert prepared(months).timeline.ranks == (5, 0, 3, 4, 2, 1)


def test_numbers_give_an_order_only_when_asked_and_are_a_feature_only_when_kept():
    assert prepared(SHUFFLED // 2 * 1.5).timeline is None
    dataset = prepared(SHUFFLED // 2 * 1.5, order=0, keep="when")
    assert dataset.timeline.ranks == tuple(SHUFFLED // 2)
    assert dataset.names(dataset.keep) == ["when"]


def test_true_is_the_order_of_the_rows_and_false_is_none():
    assert prepared(DAYS, order=True).timeline[:3] == (None, tuple(range(20)), True)
    assert prepared(DAYS, order=False).timeline is None


@pytest.mark.parametrize(
    ("when", "message"),
    [
        (["01/02/2024", "02/01/2024", "03/03/2024", "01/04/2024", "05/01/2024"], "month first"),
        (["2024-01-01", "2024-01-02", None, "2024-01-04", "2024-01-05"], "Row 4 is blank"),
        (["2024-01-01", "2024-01-02", "soon", "2024-01-04", "2024-01-05"], "row 4: 'soon'"),
        (["Nov", "Dec", "Jan", "Feb", "Mar"], "without years"),
        ([3] * 5, "same in every row"),
    ],
)
def test_an_uncertain_order_is_refused(when, message):
    with pytest.raises(InputError, match=message) as caught:
        prepared(when, order="when")
    assert caught.value.field == "order"


def test_new_rows_are_earlier_only_if_their_dates_say_so():
    table = pd.DataFrame({"when": DAYS, "x": np.sin(SHUFFLED), "y": np.cos(SHUFFLED)})
    dataset, spec = prepare(table, parse_spec({"targets": "y"}))
    new = {"x": [0, 0, 0], "when": ["31.01.2024", "31.01.2031", None]}
    found = encode_new_rows(new, dataset, spec, 1, others=True)
    assert (found.earlier.tolist(), list(found.kept)) == ([True, False, False], ["when"])
    assert encode_new_rows({"x": 0}, dataset, spec, 1, others=True).earlier is None


def test_a_curve_has_its_earliest_date():
    rows = [
        {"id": f"F{i}", "t": t, "y": i + t, "x": i % 7 + i / 10, "when": day + pd.Timedelta(days=t)}
        for i, day in enumerate(DAYS)
        for t in (100 + 9 * i, 1)
    ]
    spec = {"targets": "y", "order": "when", "curve": {"id": "id", "time": "t", "at": [1, 50]}}
    assert prepare(pd.DataFrame(rows), parse_spec(spec))[0].timeline.ranks == tuple(SHUFFLED)
