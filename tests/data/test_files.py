"""Files as people save them give the clean file's table, or a message that names the cause."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from asymlasso.data import limits
from asymlasso.data.files import read_table
from asymlasso.data.spec import Reading
from asymlasso.errors import InputError

SHARED = Path(__file__).parents[3] / "shared" / "data"
CLEAN = "city,größe,y\nZürich,1.5,1200\nBern,-2.25,30\nBern,NA,4\n"
EXPECTED = {"city": ["Zürich", "Bern", "Bern"], "größe": [1.5, -2.25, np.nan], "y": [1200, 30, 4]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **reading):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, Reading(**reading))

    return read


def assert_clean(table):
    np.testing.assert_equal(table.to_dict("list"), EXPECTED)


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "points between thousands": EUROPEAN.replace("1200", "1.200"),
    "commas between thousands": CLEAN.replace("1200", '"1,200"'),
    "windows": EUROPEAN.replace("\n", "\r\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "delimiter ends each record": CLEAN.replace("\n", ",\n").replace("y,\n", "y\n"),
    "title": "Rents, by city\nExported,2024\n\n" + CLEAN,
    "padded title": "Rents;;\n;;\n" + EUROPEAN,
    "delimiter hint": "sep=;\n" + EUROPEAN,
    "footnote": CLEAN + "\nSource: a survey\n",
    "padded footnote": CLEAN + "Source: a survey,,\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "row names of write.csv": ",city,größe,y\n1,Zürich,1.5,1200\n2,Bern,-2.25,30\n3,Bern,NA,4\n",
    "row names of write.table": "city,größe,y\n1,Zürich,1.5,1200\n2,Bern,-2.25,30\n3,Bern,NA,4\n",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_gives_the_clean_table(read, name):
    assert_clean(read(VARIANTS[name]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no records"),
        ("1,2\n3,4\n", "row 1 holds only numbers"),
        ("a,b,a\n1,2,3\n", "more than one column is named 'a'"),
        (CLEAN + "Basel,2\n", "row 5 has 2 fields"),
        (CLEAN + "Basel,2,5,7\n", "row 5 has 4 fields"),
        (CLEAN + "Total,-0.75,1234\n", "row 5 holds 'Total'"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "row 3 opens a quotation mark"),
        (b"\xd0\xcf\x11\xe0\x00\x00\x81", "not text"),
        (CLEAN.replace("ö", "o").replace("ß", "s").encode("cp1252"), "line 2 is not .* cp1252"),
        (CLEAN.encode("utf-16"), "name its `encoding`"),
        ("a,b\nx,1\n#REF!,2\n", "'a' holds '#REF!' in row 3"),
        (",".join(map("c{}".format, range(120_000))) + "\n", "120,000 columns are past the limit"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_bad_file_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_index_is_the_row_in_a_spreadsheet(read):
    assert read("Title\n\na,b\n1,2\n\n3,4\n").index.tolist() == [4, 6]


def test_numbers_as_headings(read):
    table = read("Spectra\nfat,850,852\n1.5,2,3\n2.5,4,5\n")
    assert table.to_dict("list") == {"fat": [1.5, 2.5], "850": [2, 4], "852": [3, 5]}


def test_numbers_are_read_exactly(read):
    values = np.random.default_rng(0).normal(size=(50, 2)) * 1e-7
    table = read(pd.DataFrame(values, columns=["a", "b"]).to_csv(index=False))
    np.testing.assert_array_equal(table, values)


def test_ambiguous_numbers_are_not_guessed(read):
    content = "a;b\n1,234;5\n2,345;6\n"
    assert read(content)["a"].tolist() == ["1,234", "2,345"]
    assert read(content, decimal=",")["a"].tolist() == [1.234, 2.345]
    assert read(content, decimal=".")["a"].tolist() == [1234, 2345]


def test_missing_codes_match_by_value_or_text(read):
    table = read("a;b\n-200,0;?\n1,5;2\n-200;3\n", missing=[-200, "?"])
    np.testing.assert_array_equal(table, [[np.nan, np.nan], [1.5, 2], [np.nan, 3]])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "mac_roman"])
def test_named_encoding(read, encoding):
    assert_clean(read(CLEAN.encode(encoding), encoding=encoding))


@pytest.mark.parametrize(
    ("content", "values"),
    [("x\n1.5\n2\n", [1.5, 2]), ("x\n1,5\n2,5\n", [1.5, 2.5]), ("x\nNew York\n", ["New York"])],
)
def test_one_column(read, content, values):
    assert read(content).to_dict("list") == {"x": values}


def test_last_cell_with_a_line_break_and_a_comma(read):
    assert (
        read('y,a\n1,x\n2,"12 Main St\nSpringfield, IL"\n')["a"][3] == "12 Main St\nSpringfield, IL"
    )


@pytest.mark.parametrize("site", ["west", "New York"])
def test_last_row_with_only_a_label_is_a_record(read, site):
    table = read(f"site,y\neast,1\nNew York,2\n{site},\n")
    assert table["site"][4] == site
    assert np.isnan(table["y"][4])


def test_text_with_a_comma_does_not_make_thousands(read):
    assert read('x,picks\n1.234,"1,2"\n2.345,"1,2,3"\n')["x"].tolist() == [1.234, 2.345]
    assert read('x,picks\n1.234,"1,2"\n2.345,"2,3"\n')["x"].tolist() == ["1.234", "2.345"]


def test_parquet_numbers_are_not_parsed_again(tmp_path):
    columns = {
        "decimal": [Decimal("1.234"), Decimal("12.345"), None],
        "single": np.array([0.5, -999.9, 2], np.float32),
        "picks": ["1,2", "2,3", "1,3"],
        "lists": [[1], [2, 3], []],
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet", Reading(missing=[-999.9]))
    np.testing.assert_array_equal(table["decimal"], [1.234, 12.345, np.nan])
    np.testing.assert_array_equal(table["single"], [0.5, np.nan, 2])


@pytest.fixture
def read_book(tmp_path):
    def read_book(rows, change=lambda sheet: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "table.xlsx")
        return read_table(tmp_path / "table.xlsx")

    return read_book


def test_excel_numbers_are_not_parsed_again(read_book):
    table = read_book([["x", "picks"], [1.234, "1,2"], ["NA", "2,3"], [12.345, "1,3"]])
    np.testing.assert_array_equal(table["x"], [1.234, np.nan, 12.345])


@pytest.mark.parametrize(("cell", "cause"), [("#DIV/0!", "'#DIV/0!'"), ("=A2*2", "a formula with")])
def test_excel_cell_without_a_value_is_named(read_book, cell, cause):
    with pytest.raises(InputError, match=f"column 'b' holds {cause}.* in row 3"):
        read_book([["a", "b"], [1, 2], [3, cell], [5, 6]])


def test_merged_label_holds_for_its_rows(read_book):
    rows = [["Rents"], ["site", "y"], ["a", 1], [None, 2], [None, 3], ["b", 4], [None, 5]]
    table = read_book(rows, lambda sheet: [sheet.merge_cells(r) for r in ("A1:B1", "A3:A5")])
    assert table["site"].fillna("").tolist() == ["a", "a", "a", "b", ""]


@pytest.mark.parametrize("stray", ["x", 1])
def test_stray_cell_in_the_far_corner(read_book, stray):
    table = read_book([["a", "b"], [1, 2], [3, 4]], lambda sheet: sheet.cell(2**20, 2**14, stray))
    assert table.to_dict("list") == {"a": [1, 3], "b": [2, 4]}


def test_parquet_keeps_the_order_of_levels(tmp_path):
    city = pd.Categorical(EXPECTED["city"], ["Zürich", "Bern"], ordered=True)
    pd.DataFrame(EXPECTED).assign(city=city).to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    assert_clean(table)
    assert table["city"].cat.categories.tolist() == ["Zürich", "Bern"]


def test_excel_with_a_title_a_margin_and_other_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "table.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("Rents")
    rows = [["Zürich", 1.5, "1200"], [], ["Bern", -2.25, 30], ["Bern", "NA", 4]]
    for row in [["Rents"], [], [" city", "größe", "y"], *rows]:
        sheet.append([None, *row])
    book.save(path)
    assert_clean(read_table(path))

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="sheets 'Rents', 'Rents Copy'"):
        read_table(path)
    assert_clean(read_table(path, Reading(sheet="rents")))


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_damaged_file(tmp_path, name):
    (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises(InputError, match="cannot be read as"):
        read_table(tmp_path / name)


def test_size_limit_is_checked_before_reading(tmp_path):
    with (tmp_path / "big.xlsx").open("wb") as file:
        file.truncate(limits.MAX_MEGABYTES["Excel"] * 10**6 + 1)
    with pytest.raises(InputError, match="the limit for Excel files is 50 MB"):
        read_table(tmp_path / "big.xlsx")


@pytest.mark.skipif(not (SHARED / "AirQualityUCI.csv").exists(), reason="needs the UCI files")
def test_air_quality_csv_agrees_with_the_workbook():
    text, book = (
        read_table(SHARED / f"AirQualityUCI.{kind}", Reading(missing=[-200]))
        for kind in ("csv", "xlsx")
    )
    assert text.shape == book.shape == (9357, 15)
    assert list(text) == list(book)
    np.testing.assert_allclose(text.iloc[:, 2:], book.iloc[:, 2:], atol=0.51)
    assert text["C6H6(GT)"].isna().sum() == 366
