"""From a user's file to a `Table` of named fields. This knows formats, and no statistics.

`sources` finds the format, and takes one of three ways:

text        decoding -> delimited (separators) -> grid -> layout (header) -> summary_rows
workbook    workbooks (sheet_text) -> grid -> layout (header) -> summary_rows
typed       typed_formats -> frames

A `Field` then works out what its cells hold when it is asked: `cells`, `notation` and `dates`.
"""
