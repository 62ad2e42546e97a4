"""From a `Table` and a spec to a `Dataset`. `new_rows` repeats the steps on rows to predict.

roles -> totals -> where -> long_tables -> targets -> features (screening) -> groups -> timeline
"""
