"""What a spec means by the keys that it leaves out."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "methods": [
            {"search": "elimination", "model": "extra_trees"},
            {"search": "forward", "model": "extra_trees", "start": "consensus"},
        ],
    },
    "paper": {
        "methods": [
            {"search": search, "model": {"name": model, "trees": trees}}
            for search in ("forward", "genetic", "importance")
            for model in ("bagging", "extra_trees")
            for trees in (80, 100, 120)
        ],
        "metric": "f2",
        "racing": False,
        "outer_folds": 0,
    },
}

PAPER_NODE_SHARE = 1 / 3
