"""From a `Table` and a spec to a `Dataset`. `new_rows` repeats the steps on rows to predict.

roles -> rows (mending, events, where) -> long_tables or wide_curves -> targets
      -> features (screening) -> groups (repeated_measures) -> timeline
"""
