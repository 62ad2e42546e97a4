"""From a `Table` and a spec to a `Dataset`. `new_rows` repeats the steps on rows to predict.

`prepare` takes these steps:

roles -> rows (mending, events, where) -> long_tables or wide_curves -> targets
      -> features (useless_columns, encoding) -> groups (repeated_measures) -> timeline
"""
