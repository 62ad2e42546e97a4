"""From a `Table` and a spec to a `Dataset`. `new_rows` repeats the steps on rows to predict.

`prepare` takes these steps, with the help of the modules beside them:

roles
rows                        mending, events, where
long_tables or wide_curves  curve_rows, interpolation, common_times
targets, features           useless_columns, row_numbers, encoding
groups                      repeated_measures, subjects, schedules
timeline
"""
