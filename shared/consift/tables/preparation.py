"""Turn a table and a spec into a `Dataset`."""

import numpy as np
import pandas as pd

from consift.dataset import Column, Dataset, Dropped, Feature
from consift.errors import InputError, suggestion
from consift.spec import Spec
from consift.subsets import subset_of
from consift.tables.reading import Source, read_table


def prepare(table: Source, spec: Spec) -> tuple[Dataset, Spec]:
    frame = read_table(table, spec.sheet)

    def names(key: str) -> list[str]:
        found = [r if isinstance(r, str) else frame.columns[r] for r in getattr(spec, key) or []]
        for name in found:
            if name not in frame:
                raise InputError(f"There is no column {name!r}. {suggestion(name, frame)}", key)
        return found

    targets, ignore, keep, group = map(names, ("targets", "ignore", "keep", "group"))
    frame = frame.dropna(subset=targets, how="all")
    classes: list[tuple[str, ...]] = []
    if spec.task == "classification" or not pd.api.types.is_numeric_dtype(frame[targets[0]]):
        indicators = [pd.get_dummies(frame[name].astype(str)) for name in targets]
        classes = [tuple(block.columns) for block in indicators]
        y = np.hstack([block.to_numpy(float) for block in indicators])
    else:
        y = frame[targets].to_numpy(float) * spec.target_scale
    blocks, columns, dropped = [], [], []
    features: dict[bytes, Feature] = {}
    for name in sorted(set(frame.columns) - {*targets, *ignore, *group}):
        if frame[name].nunique() < 2 and name not in keep:
            dropped.append(Dropped(name, "the same in every row"))
            continue
        if pd.api.types.is_numeric_dtype(frame[name]):
            block, own = frame[[name]].to_numpy(float), [Column(name)]
        else:
            dummies = pd.get_dummies(frame[name])
            block, own = dummies.to_numpy(float), [Column(name, str(c)) for c in dummies]
        if first := features.get(key := block.tobytes()):
            features[key] = first._replace(same_as=(*first.same_as, name))
            continue
        features[key] = Feature(name, tuple(range(len(columns), len(columns) + len(own))))
        blocks.append(block)
        columns += own
    x = np.ascontiguousarray(np.hstack(blocks))
    keys = frame[group] if group else pd.DataFrame(x[:, [c.source not in keep for c in columns]])
    groups = keys.groupby(list(keys.columns), sort=False, dropna=False).ngroup().to_numpy(np.int64)
    dataset = Dataset(
        x=x,
        y=np.ascontiguousarray(y),
        groups=np.arange(len(x)) if spec.group is False else groups,
        columns=tuple(columns),
        features=tuple(features.values()),
        targets=tuple(targets),
        rows=tuple(str(row + 2) for row in range(len(x))),
        classes=tuple(classes),
        keep=subset_of(i for i, f in enumerate(features.values()) if f.name in keep),
        dropped=tuple(dropped),
    )
    update = {"targets": targets, "ignore": ignore, "keep": keep, "group": group or spec.group}
    update["task"] = "classification" if classes else "regression"
    update["metric"] = spec.metric or ("log_loss" if classes else "arrmse")
    return dataset, spec.model_copy(update=update)
