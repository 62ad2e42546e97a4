"""From a user's file to a `Dataset`, in two steps.

`reading` turns any source into a `Table` of named fields:

    text        decoding -> delimited -> layout (header, footer)
    workbook    workbooks (sheet_text) -> layout
    typed       frames

`preparation` applies a spec to it:

    roles -> summaries -> where -> curves -> targets -> features (screening) -> groups

`preview` shows both steps to the user, and `new_rows` repeats them on rows to predict.
"""
