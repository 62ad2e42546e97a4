"""What a spec means by the keys that it leaves out."""

from typing import Any

_QUICK_FOREST = {"name": "extra_trees", "trees": 20, "flag_blanks": True}
STACKING_METHODS: list[dict[str, Any]] = [
    {"search": "elimination", "model": _QUICK_FOREST},
    {"search": "elimination", "model": "ridge"},
    {"search": "forward", "model": _QUICK_FOREST, "start": "consensus"},
]
STACKING_RESAMPLING = {"kind": "kfold", "folds": 5, "repeats": 1}

SELECTIONS: dict[str, dict[str, Any]] = {
    "default": {"methods": STACKING_METHODS, "racing": True},
    "paper": {
        "methods": [
            {"search": search, "model": {"name": model, "trees": trees}}
            for search in ("forward", "genetic", "importance")
            for model in ("bagging", "extra_trees")
            for trees in (80, 100, 120)
        ],
        "racing": False,
        "outer_folds": 0,
    },
}
PAPER_METRIC = "f2"
PAPER_NODE_SHARE = 1 / 3

COMPARISON: dict[str, Any] = {
    "models": [
        "linear",
        "polynomial",
        "svr",
        "mlp",
        "pls",
        "ridge",
        "gaussian_process",
        "extra_trees",
    ],
    "links": ["none", "previous", "random"],
    "resampling": "leave_one_out",
}
MOST_LEFT_OUT_SINGLY = 1000
"""With more groups, ten folds tell about as much as leave-one-out, from a hundredth of the fits."""
