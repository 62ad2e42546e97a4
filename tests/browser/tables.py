"""Tables to drop on the dashboard, and a way to read those that it gives back."""

import io

import numpy as np
import pandas as pd

TIMES = [10, 20, 40]


def release_table():
    """A long table in fractions. `binder` and `coating` set the pace, and `shelf` nothing."""
    random = np.random.default_rng(0)
    batches = pd.DataFrame(
        {
            "batch": [f"B{number}" for number in range(60)],
            "binder": random.uniform(1, 9, 60).round(1),
            "coating": random.choice(["film", "none"], 60),
            "shelf": random.normal(size=60).round(2),
        }
    )
    long = batches.merge(pd.DataFrame({"minutes": [5, *TIMES, 60]}), how="cross")
    pace = 4 * long.binder + 15 * (long.coating == "film")
    return long.assign(released=(1 - np.exp(-long.minutes / pace)).round(3))


def sheet(workbook, name=0):
    return pd.read_excel(io.BytesIO(workbook), name, engine="openpyxl")


def workbook_of(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()
