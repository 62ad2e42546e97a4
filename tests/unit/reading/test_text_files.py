"""Text files as people save them: encodings, separators, titles, headers and footers."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from consift import InputError, read_table
from consift.preview import preview

NAMES = "drug,dose,HPMC (%),release"
ROWS = ["A,10,1.5,40.5", "B,20,2.25,55", "A,40,3,61.75", "C,80,4.5,80", "B,5,0.5,22", "C,1,9,90.5"]
BODY = "\n".join(ROWS) + "\n"
CLEAN = f"{NAMES}\n{BODY}"
EXPECTED = pd.DataFrame(
    {
        "drug": list("ABACBC"),
        "dose": [10, 20, 40, 80, 5, 1],
        "HPMC (%)": [1.5, 2.25, 3, 4.5, 0.5, 9],
        "release": [40.5, 55, 61.75, 80, 22, 90.5],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": "".join(f'"{r}"\n'.replace(";", '","') for r in EUROPEAN.splitlines()),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": "".join(f'"{r}"\n'.replace(",", '", "') for r in CLEAN.splitlines()),
    "aligned": CLEAN.replace("HPMC (%)", '"HPMC (%)"').replace(",", "   "),
    "aligned with a title": "Trial 7, of the 5th of May\n"
    + CLEAN.replace("HPMC (%)", '"HPMC (%)"').replace(",", "  "),
    "aligned with a title as wide": "TABLE OF NO.  1\n"
    + CLEAN.replace("HPMC (%)", '"HPMC (%)"').replace(",", "  "),
    "numpy's": "# " + CLEAN.replace("HPMC (%)", '"HPMC (%)"').replace(",", " "),
    "joined exports": CLEAN.replace(ROWS[3], f"\ufeff{NAMES}\n{ROWS[3]}"),
    "joined exports with titles and units": f"Run A\n{NAMES}\n,mg,%,%\n"
    + BODY.replace(ROWS[3], f"\nRun B\n{NAMES}\n,mg,%,%\n{ROWS[3]}"),
    "descriptions": f"{NAMES}\nProduct,Strength,Polymer,Dissolved\n{BODY}",
    "separator line": "sep=;\n" + EUROPEAN,
    "title": "Trial 7\n" + CLEAN,
    "title with commas": "Trial 7, May, site B\n\n" + EUROPEAN,
    "padded title": "Trial 7,,,\n,,,\n" + CLEAN,
    "title in the middle": ",Trial 7,,\n" + CLEAN,
    "details": "Operator,Kim\nTemperature,37\n" + CLEAN,
    "wide details": "Operator:,Kim,Temperature:,37\n\n" + CLEAN,
    "wide details without colons": "Operator,Kim,Site,Leeds\nSpeed,50,Medium,water\n\n" + CLEAN,
    "comments": "# exported 2024-01-01, 10:00, by Kim, v2\n# units: mg\n" + CLEAN,
    "headings": ",Formula,,Result\n" + CLEAN,
    "repeated headings": "Formula,Formula,Formula,Result\n" + CLEAN,
    "names in either row": "drug,Formula,,release\n,dose,HPMC (%),\n" + BODY,
    "units": f"{NAMES}\n,mg,%,(% of dose)\n{BODY}",
    "unusual units": f"{NAMES}\n-,mg/tablet,parts,percent\n{BODY}",
    "headings and units": f"Formula,,,Result\n{NAMES}\n,mg,%,%\n{BODY}",
    "empty rows": f"\n\n{NAMES}\n\n" + "\n,,,\n   \n".join(ROWS) + "\n,,,\n\n",
    "empty columns": "".join(f",{row.replace(',', ',,', 1)},,\n" for row in CLEAN.splitlines()),
    "separator ending each row": f"{NAMES}\n" + BODY.replace("\n", ",\n"),
    "notes": CLEAN + "\nMeasured by Kim\n* estimated,,,\n",
    "note with commas": CLEAN + "\nSource: lab book 4, page 12\n",
    "spaces in names": CLEAN.replace(NAMES, " drug,dose ,HPMC\u00a0 (%),release\u200b"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_saved_form_reads_as_the_clean_table(text):
    assert_frame_equal(read_table(text.encode()), EXPECTED)


@pytest.mark.parametrize(
    "footer",
    [
        "Total,156,20.75,349.75",
        "Mean,26,3.5,58.3\nSD,29,3,25\n",
        "\nAverage:,,,58.3\n* of six tablets",
        "Mean,26,3.5,58.3\nSD,29,3,25\n* of six tablets",
        "Yhteensä,156,20.75,349.75",
        ",156,20.75,349.75",
        "Promedio,26,3.458,58.29",
    ],
)
def test_totals_are_left_out_with_a_warning(footer):
    with pytest.warns(UserWarning, match="totals"):
        assert_frame_equal(read_table((CLEAN + footer).encode()), EXPECTED)


@pytest.mark.parametrize(
    "rows", ["SD,1,2,3", "Average,7,2,3", "Source B,,,", "Total,7,2,3\nTotal,1,2,5", "D,,,"]
)
def test_last_rows_that_may_be_samples_stay(rows):
    assert len(read_table((CLEAN + rows).encode())) == 6 + len(rows.splitlines())


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(("cp1252", name) for name in ("Größe (µm)", "Härte", "Liberación", "mean ± SD")),
        *(("cp1252", name) for name in ("size µm", "T (°C)", "Dureté", "café", "cm³")),
        *(("cp1252", name) for name in ("Partikelgröße", "Liberação", "créée", "W/m²·K", "töö")),
        *((encoding, "µg 剂量") for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
    ],
)
def test_encodings(encoding, name):
    content = CLEAN.replace("dose", name).encode(encoding)
    assert_frame_equal(read_table(content), EXPECTED.rename(columns={"dose": name}))


@pytest.mark.parametrize(
    ("encoding", "name"), [("gbk", "剂量"), ("cp1251", "Доза"), ("cp932", "硬度")]
)
def test_another_code_page_is_suggested_stated_and_reported(encoding, name, dataset_of):
    content = CLEAN.replace("dose", name).encode(encoding)
    shown = preview(content)
    assert shown["encoding"] in ("cp1252", "gb18030")
    assert shown["encoding"] in dataset_of(content, targets="release").warnings[0]
    if encoding != "cp932":
        assert {"encoding": encoding} in [offer["spec"] for offer in shown["suggestions"]]
    assert name in read_table(content, encoding=encoding)
    assert name in read_table(content.decode(encoding).encode(), encoding=encoding)


def test_a_spec_with_chinese_names_means_gbk(dataset_of):
    content = CLEAN.replace("dose", "剂量").encode("gbk")
    assert dataset_of(content, targets="剂量").y[:, 0].tolist() == EXPECTED.dose.tolist()
    assert list(dataset_of(content, targets="release", block="剂量").blocks) == ["剂量"]


@pytest.mark.parametrize("encoding", ["klingon", "base64", "unicode_escape", "ascii", "\0"])
def test_a_wrong_code_page_is_refused(encoding):
    with pytest.raises(InputError) as caught:
        read_table(CLEAN.replace("dose", "Maß").encode("cp1252"), encoding=encoding)
    assert caught.value.field == "encoding"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_refused(encoding):
    with pytest.raises(InputError, match="Save it as CSV in UTF-8"):
        read_table(CLEAN.replace("drug", "剂量").encode(encoding))


@pytest.mark.parametrize(
    ("separator", "decimal", "quote"),
    [(" ", ".", '"'), (" ", ",", '"'), ("\t", ".", ""), (",", ".", '"'), (";", ",", '"')],
)
def test_the_row_names_that_r_writes(separator, decimal, quote):
    drugs = EXPECTED.drug + (", micronised" if decimal == "." else "")
    lines = [[f"{quote}{name}{quote}" for name in EXPECTED]]
    for number, (drug, row) in enumerate(zip(drugs, ROWS, strict=True), 1):
        cells = row.replace(",", " ").replace(".", decimal).split()[1:]
        lines.append([f"{quote}{number}{quote}", f"{quote}{drug}{quote}", *cells])
    frame = read_table("".join(separator.join(line) + "\n" for line in lines).encode())
    assert frame.pop("unnamed").tolist() == [1, 2, 3, 4, 5, 6]
    assert_frame_equal(frame, EXPECTED.assign(drug=drugs))


def test_an_extra_cell_in_every_row_is_not_always_a_row_name():
    with pytest.raises(InputError, match="more cells"):
        read_table(b"id,dose,y\n1,5,40,5\n2,10,55,25\n3,20,61,75\n")
    assert list(read_table(b"id\tdose\n1\t5\t\n2\t10\t\n3\t20\t\n")) == ["id", "dose"]


def test_the_only_accent_may_come_late_in_a_long_file():
    content = (NAMES + "\n" + BODY * 4000 + "Präparat,1,2,3\n").encode("cp1252")
    assert read_table(content).drug.iloc[-1] == "Präparat"


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("id,5,10,15", ["id", "5", "10", "15"]),
        ("gene,1007,1003,1120", ["gene", "1007", "1003", "1120"]),
        ("Dissolution\nid,5,10,15", ["id", "5", "10", "15"]),
        ("id,dose,Release,\n,,5,10", ["id", "dose", "5", "10"]),
        ("id,Release,,\n,5,10,15", ["id", "5", "10", "15"]),
        (",Formula,Release,\nid,dose,5,10", ["id", "dose", "5", "10"]),
        ("Sample,,Release,\nid,dose,5,10", ["id", "dose", "5", "10"]),
        ("id,dose,Release,\n,,5 min,10 min", ["id", "dose", "5 min", "10 min"]),
        (",Acid,,Buffer\nid,pH,Q,Q", ["id", "pH", "Acid Q", "Buffer Q"]),
        ("id,Q,dose,Q", ["id", "Q #1", "dose", "Q #2"]),
        ("id,Q,Q #1,Q", ["id", "Q #2", "Q #1", "Q #3"]),
        (",a,b,c", ["unnamed", "a", "b", "c"]),
        ("#,a,b,c", ["#", "a", "b", "c"]),
        ("# of batch,a,b,c", ["# of batch", "a", "b", "c"]),
        ("NA,None,null,nan", ["NA", "None", "null", "nan"]),
        ('id,"dose\n(mg)","a, b",c', ["id", "dose (mg)", "a, b", "c"]),
    ],
)
def test_headers(header, names):
    assert_frame_equal(read_table(f"{header}\n{BODY}".encode()), EXPECTED.set_axis(names, axis=1))


def test_the_same_times_under_two_headings():
    text = "Sample,Formula,Acid,,Buffer,\nid,HPMC,15,30,15,30\n" + BODY.replace("\n", ",7,8\n")
    assert list(read_table(text.encode()))[1:] == [
        *("HPMC", "Acid 15", "Acid 30", "Buffer 15", "Buffer 30")
    ]


def test_the_targets_choose_between_two_full_header_rows(dataset_of):
    content = f"V1,V2,V3,V4\n{CLEAN}".encode()
    assert dataset_of(content, targets="release").y[:, 0].tolist() == EXPECTED.release.tolist()
    assert dataset_of(content, targets="V4").y[:, 0].tolist() == EXPECTED.release.tolist()


@pytest.mark.parametrize(
    "row",
    [
        "D,ND,ND,ND",
        "A,BLQ,ND,<1",
        "D,,,ND",
        "D,high,low,",
        "D,1,m,g",
        "D,ND,BLQ,<LOD",
        "D,Not detected,missing,bdl",
        "D,n.d.,NQ,#DIV/0!",
    ],
)
def test_a_bad_first_row_is_not_taken_for_a_header(row):
    with pytest.warns(UserWarning, match="row 2"):
        assert len(read_table(f"{NAMES}\n{row}\n{BODY}".encode())) == 7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,2", {"a": [1], "b": [2]}),
        ("dose mg\n5\n7\n", {"dose mg": [5, 7]}),
        ("dose\n5,5\n7,25\n", {"dose": [5.5, 7.25]}),
        ("drug\nDrug A\nDrug B\n", {"drug": ["Drug A", "Drug B"]}),
        ("a,b\nx,y\nz,w\nx,w\n", {"a": ["x", "z", "x"], "b": ["y", "w", "w"]}),
        ("Dose, mg;Wt, g\n1,5;2,5\n3,5;4\n", {"Dose, mg": [1.5, 3.5], "Wt, g": [2.5, 4]}),
        ("a,b\nx;y,1\nz;w,2\n", {"a": ["x;y", "z;w"], "b": [1, 2]}),
        ('a,b\n5" disc,1\n6" disc,2\n', {"a": ['5" disc', '6" disc'], "b": [1, 2]}),
        ("Site,Leeds\n\nx,y\n1,2\n3,5\n", {"x": [1, 3], "y": [2, 5]}),
    ],
)
def test_small_files(text, expected):
    assert read_table(text.encode()).to_dict("list") == expected


def test_sparse_first_rows_are_data():
    text = "id,a,b,c,d,y\nF1,5,,,,1\nF2,,6,,,2\nF3,,,7,,3\nF4,,,,8,4\n"
    assert read_table(text.encode()).y.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("2.25", "2,25").replace("0.5,22", "0,5,22"), "Row 3, 6: more cells"),
        (f"{NAMES}\n" + BODY.replace("\n", ",7\n"), "more cells"),
        (BODY, "Row 1 holds numbers"),
        (BODY.replace("1.5", "ND", 1), "Row 1 holds numbers"),
        ("F1,20,40,60\nF2,25,45,70\nF3,15,30,55\n", "Row 1 holds numbers"),
        ("".join(f"{9000 + n} {n % 7}.5\n" for n in range(20)), "Row 1 holds numbers"),
        (CLEAN.replace("B,20", '"B,20'), "Row 3 opens a quotation mark"),
        (CLEAN.replace("55", '"55'), "Row 3 opens a quotation mark"),
        (NAMES, "no rows of data"),
        ("", "no rows of data"),
        ("%PDF-1.7\n1 0 obj\n", "not a table"),
        ('[{"a": 1},\n{"a": 2}]', "not a table"),
        ("PK\x03\x04 cut short", "workbook"),
        ("PAR1\0\0 cut short", "Parquet"),
    ],
)
def test_what_cannot_be_read_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_table(text.encode())
    assert caught.value.field == "table"


@pytest.mark.parametrize("title", ["TABLE NO.  {}", "TABLE NO. {}: First Order, Problem=1 Goal=0"])
@pytest.mark.parametrize("names", [["ID", "CL"], ["ID", "CL", "V"], ["ID", "CL", "V", "WT"]])
def test_nonmem_s_tables(title, names):
    expected = pd.DataFrame(
        {name: [(at - 1.5) * n for n in range(1, 9)] for at, name in enumerate(names)}
    )
    rows = ["".join(f"{value:12.4E}" for value in row) for row in expected.to_numpy()]
    header = " " + "".join(f"{name:12}" for name in names)
    lines = [title.format(1), header, *rows[:5], title.format(2), header, *rows[5:]]
    assert_frame_equal(read_table("\n".join(lines).encode()), expected)


def test_the_result_names_every_row_that_was_left_out(dataset_of):
    text = f"Trial 7\n{NAMES}\n,mg,%,%\n{BODY}E,3,1,\n\nMeasured by Kim\n"
    said = " ".join(dataset_of(text.encode(), targets="release").warnings)
    assert "row 1, 3, 12: not data ('Trial 7', 'mg', 'Measured by Kim')" in said
    assert "every target blank: row 10" in said


def test_short_rows_are_named():
    with pytest.warns(UserWarning, match="Row 3: fewer cells"):
        assert read_table(CLEAN.replace(",55", "").encode()).release.isna().sum() == 1


def test_the_name_of_a_file_does_not_matter(tmp_path, workbook):
    (tmp_path / "tabs.txt").write_text(CLEAN.replace(",", "\t"))
    (tmp_path / "text.xlsx").write_text(CLEAN)
    (tmp_path / "book.tsv").write_bytes(workbook([list(EXPECTED), *EXPECTED.to_numpy().tolist()]))
    for path in tmp_path.iterdir():
        assert_frame_equal(read_table(path), EXPECTED)


def test_a_missing_file_or_another_object_is_an_input_error(tmp_path):
    for source in (tmp_path / "gone.csv", tmp_path, 7, [[1, 2]], [{"a\ud800": 1}]):
        with pytest.raises(InputError):
            read_table(source)
