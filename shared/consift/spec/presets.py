"""What a spec means by the keys that it leaves out."""

from typing import Any

SELECTIONS: dict[str, dict[str, Any]] = {
    "default": {
        "methods": [
            {"search": "elimination", "model": "extra_trees"},
            {"search": "forward", "model": "extra_trees", "start": "consensus"},
        ],
        "resampling": "holdout",
        "racing": True,
        "outer_folds": 5,
    },
    "paper": {
        "methods": [
            {"search": search, "model": {"name": model, "trees": trees}}
            for search in ("forward", "genetic", "importance")
            for model in ("bagging", "extra_trees")
            for trees in (80, 100, 120)
        ],
        "resampling": "holdout",
        "racing": False,
        "outer_folds": 0,
    },
}
PAPER_METRIC = "f2"
PAPER_NODE_SHARE = 1 / 3

COMPARISON: dict[str, Any] = {
    "models": ["linear", "polynomial", "svr", "mlp", "pls"],
    "links": ["none", "previous", "random"],
    "resampling": "leave_one_out",
}
