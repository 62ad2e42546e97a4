"""Small files that stand for huge tables are refused, in a process with little memory."""

import io
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from consift import InputError, read_table
from consift.data.preparation.prepare import prepare
from consift.reading import limits
from consift.spec.given import parse_spec

READ_ALL = """
import json, pathlib, resource, sys
from consift import InputError, read_table
read_table(b"a,b\\n1,2\\n")
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 500_000_000, resource.RLIM_INFINITY))
answers = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        answers[path.name] = str(read_table(path).shape)
    except InputError as error:
        answers[path.name] = str(error)
print(json.dumps(answers))
"""
LIMIT = r"limit (is|of|for a sheet is) \d"
ROWS = [["a", "b"], [1, 2], [3, 4]]


def rewritten(content, member, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w") as archive:
        for name in source.namelist():
            data = source.read(name)
            assert name != member or old in data
            archive.writestr(name, data.replace(old, new) if name == member else data)
    return result.getvalue()


def declaring_a_huge_member(content):
    result = io.BytesIO(content)
    with zipfile.ZipFile(result, "a") as archive:
        archive.writestr("padding", b"0")
        archive.getinfo("padding").file_size = 2 * limits.UNPACKED_BYTES
    return result.getvalue()


def parquet(column):
    pyarrow.parquet.write_table(pa.table({"a": column}), file := io.BytesIO(), store_schema=False)
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="The memory cap is Linux's.")
def test_huge_tables_are_refused_under_a_memory_cap(tmp_path, workbook):
    xlsx, ods = workbook(ROWS), workbook(ROWS, kind="ods")
    sheet, far = "xl/worksheets/sheet1.xml", b'<row r="%d"><c r="%s"><v>1</v></c></row></sheetData>'
    repeated = b'<table:table-cell table:number-columns-repeated="8000" '
    ods = rewritten(ods, "content.xml", b"<table:table-cell ", repeated)
    many = b'<table:table-row table:number-rows-repeated="300000">'
    attributes = "".join(f"@attribute a{index} numeric\n" for index in range(2000))
    long_text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    files = {
        "far.xlsx": rewritten(xlsx, sheet, b"</sheetData>", far % (1048576, b"XFD1048576")),
        "near.xlsx": rewritten(xlsx, sheet, b"</sheetData>", far % (29000, b"ZZ29000")),
        "packed.xlsx": declaring_a_huge_member(xlsx),
        "repeats.ods": rewritten(ods, "content.xml", b"<table:table-row>", many),
        "text.parquet": parquet(long_text),
        "rows.parquet": parquet(pa.nulls(limits.ROWS + 1)),
        "sparse.arff": f"@relation r\n{attributes}@data\n".encode() + b"{}\n" * 100_000,
        "columns.csv": (b"a," * 2 * limits.COLUMNS + b"\n") * 2,
        "rows.csv": b"a\n" * (limits.ROWS + 2),
        "one long row.csv": b"a,b\n" + b"1,2\n" * 100_000 + b"," * 40_000,
        "one wide header.csv": (b"a," * 40_000 + b"\n") * 12 + b"\n" * 100_000,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    answers = json.loads(subprocess.check_output([sys.executable, "-c", READ_ALL, tmp_path]))
    assert len(answers) == len(files) + 1
    assert {name: answer for name, answer in answers.items() if not re.search(LIMIT, answer)} == {}


def test_too_many_categories_name_the_column(refusal):
    rows = np.arange(20_000)
    table = pd.DataFrame({"lot": [f"L{row // 2}" for row in rows], "y": rows % 7})
    refusal(table, "table", "'lot'", "10,000", "`ignore`")


def test_classes_count_toward_the_cells():
    rows = np.arange(120_000)
    table = pd.DataFrame({"lot": pd.Categorical(rows % 299), "y": pd.Categorical(rows % 100)})
    with pytest.raises(limits.TooManyCells, match="47,880,000 cells"):
        prepare(table, parse_spec({"targets": "y"}))


def test_an_upload_is_measured_too(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(b"a,b\n1,2\n")
