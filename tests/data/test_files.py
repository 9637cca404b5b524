"""Files as people save them give the clean file's table, or a message that names the cause."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from asymlasso.data import files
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
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text from excel": CLEAN.replace(",", "\t").encode("utf-16"),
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
        ("a b\n1 2\n", "one column"),
        ("a,b,a\n1,2,3\n", "more than one column is named 'a'"),
        (CLEAN + "Basel,2\n", "row 5 has 2 fields"),
        (CLEAN + "Basel,2,5,7\n", "row 5 has 4 fields"),
        (CLEAN + "Total,-0.75,1234\n", "row 5 holds 'Total'"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "row 3 opens a quotation mark"),
        (b"\xd0\xcf\x11\xe0\x00\x00\x81", "not text"),
    ],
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


def test_named_encoding(read):
    assert list(read("рост,y\n1,2\n".encode("cp1251"), encoding="cp1251")) == ["рост", "y"]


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
        file.truncate(files.MAX_MEGABYTES["Excel"] * 10**6 + 1)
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
