"""From a user's file to a `Dataset`.

`reading` turns any source into a `Table` of named fields. `preparation` applies a spec to it.
"""
