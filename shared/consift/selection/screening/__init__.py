"""Which features explain more of the targets than their shuffled twins do.

terms       the shapes in which a feature may act: straight, bent, or with another
regression  how much each term explains of what a few others leave
twins       how much shuffled terms explain
stepwise    the search for the features that beat their twins
screening   all that, with the labels and the features that may yet help
"""
