"""Regressions on plain arrays: standardised columns and targets, without blanks.

`models` turns them into learners, which know of datasets, classes and folds.
"""
