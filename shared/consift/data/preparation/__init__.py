"""From a `Table` and a spec to a `Dataset`: see `prepare`, and `new_rows` for rows to predict."""
