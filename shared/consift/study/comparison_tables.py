"""From a comparison's held-out predictions to its tables."""

from typing import Any, NamedTuple, get_args

import numpy as np

from consift.arrays import Floats, Ints, finite_or_none
from consift.data.curves.panels import panels_of
from consift.data.curves.summaries import by_row, measured_summaries, summaries_of, why_blank
from consift.data.dataset import Dataset
from consift.metrics import METRICS
from consift.metrics.base import Scored
from consift.models.base import Failure
from consift.models.chain import sources_for
from consift.models.spec import Link, ModelSpec
from consift.results.record import HeldOut
from consift.spec import presets
from consift.spec.resolved import ResolvedCompare
from consift.study.estimate import Estimate
from consift.study.harder import Harder
from consift.study.plan import Findings
from consift.study.pooling import scored_rows
from consift.study.tasks import UNSCORABLE

# Scores this close differ by rounding alone, as a linear model's do with and without a link.
_ROUNDING = 1e-9
_TOO_LARGE = "its predictions are too large to score"


class Entry(NamedTuple):
    label: str
    position: int
    """Of the model in the spec's `models`."""
    model: ModelSpec
    previous: str | None
    """Where earlier targets come from: "predicted", "measured", or None without a link."""

    @property
    def described(self) -> dict[str, str]:
        return {"model": self.label, "link": self.model.link}


class Row(NamedTuple):
    entry: Entry
    predicted: Floats | Failure
    """Shape (outputs, held-out rows)."""
    converged: bool


class Compared(NamedTuple):
    held_out: Ints
    """The rows of all folds, which every model shares."""
    folds: Ints
    naive: Floats
    rows: list[Row]


def findings(
    dataset: Dataset,
    spec: ResolvedCompare,
    compared: Compared,
    best: int | None,
    estimate: Estimate | None,
    harder: Harder,
) -> Findings:
    metrics = ["log_loss", "balanced_accuracy"] if dataset.classes else ["rmse", "mae", "mape"]
    table = [_table_row(dataset, spec, compared, row, metrics) for row in compared.rows]
    document = {
        "rows": table,
        "metrics": metrics,
        "improvement": {
            f"against_{other}": _improvements(table, other, metrics) for other in ("none", "random")
        },
        "best": None,
        "model": [],
        "estimate": estimate and estimate.to_json() | {"harder": harder.described},
        "times": list(dataset.times) or None,
        "summaries": None,
    }
    held_out = HeldOut(compared.held_out[:0], compared.folds[:0], dataset.y[:0])
    if best is not None:
        entry, predicted, _ = compared.rows[best]
        assert not isinstance(predicted, Failure)
        held_out = HeldOut(compared.held_out, compared.folds, np.ascontiguousarray(predicted.T))
        held_out = estimate.held_out() if estimate else held_out
        document["best"] = {
            "row": best,
            **{key: table[best][key] for key in ("model", "link", "previous", "score")},
            "metric": spec.metric,
            "position": entry.position,
            "spec": entry.model.model_dump(mode="json"),
        }
        document["summaries"] = _summaries(dataset, spec, held_out)
    warnings = _warnings(dataset, spec, compared, table, best)
    return Findings(document, held_out, warnings, [], harder.held_out)


@np.errstate(over="ignore", invalid="ignore")
def best_row(dataset: Dataset, spec: ResolvedCompare, compared: Compared) -> int | None:
    """Return the best row that needs no measurement. In a tie the simpler link wins."""
    losses = {
        at: METRICS[spec.metric].loss(score)
        for at, (entry, predicted, _) in enumerate(compared.rows)
        if entry.previous != "measured" and not isinstance(predicted, Failure)
        if (score := _score(spec, _scored(dataset, spec, compared, predicted))) is not None
    }
    if not losses:
        return None
    least, links = min(losses.values()), [row.entry.model.link for row in compared.rows]
    tied = [at for at, loss in losses.items() if loss <= least + _ROUNDING * abs(least)]
    return min(tied, key=lambda at: get_args(Link).index(links[at]))


def _scored(
    dataset: Dataset, spec: ResolvedCompare, compared: Compared, predicted: Floats
) -> Scored:
    return scored_rows(dataset, compared.held_out, predicted[None], compared.naive, spec.f2_cutoff)


def _score(spec: ResolvedCompare, scored: Scored) -> float | None:
    return finite_or_none(METRICS[spec.metric].score(scored)[0])


@np.errstate(over="ignore", invalid="ignore")
def _table_row(
    dataset: Dataset, spec: ResolvedCompare, compared: Compared, row: Row, metrics: list[str]
) -> dict[str, Any]:
    (label, _, model, previous), targets = row.entry, dataset.targets
    sources = zip(targets, sources_for(dataset, model.link, model.lags, spec.seed), strict=True)
    described = {
        "model": label,
        "link": model.link,
        "previous": previous,
        "sees": {target: [targets[source] for source in seen] for target, seen in sources},
        **dict.fromkeys([*metrics, "score", "error"]),
    }
    if isinstance(row.predicted, Failure):
        return described | {"error": row.predicted.cause}
    scored = _scored(dataset, spec, compared, row.predicted)
    if (score := _score(spec, scored)) is None:
        scorable = _score(spec, _scored(dataset, spec, compared, compared.naive)) is not None
        return described | {"error": _TOO_LARGE if scorable else UNSCORABLE.cause}
    errors = {name: _over_targets(targets, METRICS[name].parts(scored)[0]) for name in metrics}
    return described | errors | {"score": score}


def _over_targets(targets: tuple[str, ...], values: Floats) -> dict[str, Any] | None:
    known = values[~np.isnan(values)]
    if not len(known) or (mean := finite_or_none(known.mean())) is None:
        return None
    return {
        "mean": mean,
        "sd": finite_or_none(known.std(ddof=1)) if len(known) > 1 else None,
        "per_target": dict(zip(targets, map(finite_or_none, values), strict=True)),
    }


def _improvements(
    table: list[dict[str, Any]], other_link: str, metrics: list[str]
) -> list[dict[str, Any]]:
    """Return by how many percent the `previous` link beats another, with the same model."""
    return [
        {
            "model": row["model"],
            "previous": row["previous"],
            **{name: _improvement(name, row[name], other[name]) for name in metrics},
        }
        for row in table
        if row["link"] == "previous"
        for other in table
        if (other["model"], other["link"]) == (row["model"], other_link)
        and other["previous"] in (None, row["previous"])
    ]


def _improvement(metric: str, linked: Any, other: Any) -> float | None:
    if linked is None or other is None or not other["mean"]:
        return None
    share = METRICS[metric].loss(other["mean"] - linked["mean"]) / other["mean"]
    return finite_or_none(100 * share) if abs(share) > _ROUNDING else 0.0


def _summaries(
    dataset: Dataset, spec: ResolvedCompare, held_out: HeldOut
) -> list[dict[str, Any]] | None:
    """Summarise each measured curve, and its first held-out prediction."""
    rows, firsts = np.unique(held_out.rows, return_index=True)
    entries = []
    for panel in panels_of(dataset, spec):
        if panel.times and len(rows):
            measured = measured_summaries(dataset, spec, panel)
            predicted = by_row(summaries_of(dataset, spec, panel, held_out.predicted[firsts]))
            entries += [
                {
                    "curve": dataset.rows[row],
                    "target": panel.name,
                    "measured": measured[row],
                    "predicted": summary,
                    "measured_note": why_blank(measured[row]),
                    "predicted_note": why_blank(summary),
                }
                for row, summary in zip(rows.tolist(), predicted, strict=True)
            ]
    return entries or None


def _asks_for_links(spec: ResolvedCompare) -> bool:
    """The default's links are not the user's wish."""
    chosen = spec.links not in (["none"], presets.COMPARISON["links"])
    return chosen or any(model.link != "none" for model in spec.models)


def _warnings(
    dataset: Dataset,
    spec: ResolvedCompare,
    compared: Compared,
    table: list[dict[str, Any]],
    best: int | None,
) -> list[str]:
    failed = {row["model"]: row["error"] for row in reversed(table) if row["error"]}
    warnings = [
        f"{model} could not be scored: {cause}" for model, cause in reversed(failed.items())
    ]
    warnings += [
        f"{label} reached its iteration limit before converging. `max_iter` in its `params` "
        "raises the limit."
        for label in dict.fromkeys(row.entry.label for row in compared.rows if not row.converged)
    ]
    if len(dataset.targets) == 1 and _asks_for_links(spec):
        warnings.append("A link needs two or more targets, so the models are compared without one.")
    if not dataset.classes and spec.metric != "mape" and (zeros := int((dataset.y == 0).sum())):
        warnings.append(
            f"MAPE leaves out the target values that are 0, of which there are {zeros}."
        )
    naive = _score(spec, _scored(dataset, spec, compared, compared.naive))
    loss = METRICS[spec.metric].loss
    if best is not None and naive is not None and loss(table[best]["score"]) >= loss(naive):
        warnings.append("From the features alone, no model predicts better than the training mean.")
    return warnings
