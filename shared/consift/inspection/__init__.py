"""What each feature does to the targets. Plain arithmetic on a dataset and a fitted model.

`axes` says where a feature is looked at, `local` asks the model there, `correction` checks its
answer against the measurements, and `shape` names the curve that results.
"""
