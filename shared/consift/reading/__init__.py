"""From a user's file to a `Table` of named fields. This knows formats, and no statistics.

`sources` detects the format, and passes the file through these modules:

text        decoding -> delimited (separators) -> grid -> layout (header) -> summary_rows
workbook    workbooks (sheet_text) -> grid -> layout (header) -> summary_rows
typed       typed_formats -> frames

A `Field` infers its type on first use, with `cells`, `notation` and `dates`.
"""
