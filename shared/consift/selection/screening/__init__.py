"""The screening stage: which features explain more of the targets than chance would.

standardised_rows  the training rows, as the tests see them
terms              the shapes in which a feature may act: a line, cosines, or a product
term_regression    the test statistic of each term, given those that have entered
stepwise           forward selection of terms, and backward elimination of features
permutations       the statistics' null distribution
experiments        the test of a small experiment, in place of those above
screen, outcome    the whole stage, as a task
"""
