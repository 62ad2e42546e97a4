"""What a spec means by the keys that it leaves out."""

from typing import Any

from consift.models.spec import ModelSpec

BLEND_METHODS: list[dict[str, Any]] = [
    {"search": "elimination", "model": {"name": "extra_trees", "trees": 20, "flag_blanks": True}},
    {"search": "elimination", "model": "ridge"},
    {"search": "importance", "model": "gaussian_process"},
    {
        "search": "forward",
        "model": {"name": "extra_trees", "trees": 20, "flag_blanks": True},
        "start": "consensus",
    },
]
BLEND_RESAMPLING = {"kind": "kfold", "folds": 5, "repeats": 2}

SELECTIONS: dict[str, dict[str, Any]] = {
    "default": {"methods": BLEND_METHODS, "racing": True, "outer_folds": 5},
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


def blend_models() -> list[ModelSpec]:
    """What `"final_model": "auto"` chooses from. The first wins a tie."""
    names = ("ridge", "gaussian_process", "extra_trees", "bagging")
    return [ModelSpec(name=name, flag_blanks=True) for name in names]
