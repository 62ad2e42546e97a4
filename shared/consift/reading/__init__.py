"""From a user's file to a `Table` of named fields. This knows formats, and no statistics.

text        decoding -> delimited -> layout (header) -> totals
workbook    workbooks (sheet_text) -> layout
typed       frames
"""
