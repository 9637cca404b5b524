"""From a data set's description to a sample: groups, dropped rows, folds, reshaping."""

import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from asymlasso.data import download, limits
from asymlasso.data.prepare import prepare
from asymlasso.data.spec import Dataset
from asymlasso.errors import InputError

ROOT = Path(__file__).parents[2]
AIR = ROOT.parent / "shared" / "data" / "AirQualityUCI.csv"


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 4)), columns=["y", "x1", "x2", "My Var"])
    return table.assign(site=np.tile(["b", "a", "c"], 20), dose=np.repeat([10, 2, 1], 20))


@pytest.fixture
def prepared(tmp_path):
    def prepared(table, **keys):
        table.to_csv(tmp_path / "table.csv", index=False)
        return prepare(Dataset(file=str(tmp_path / "table.csv"), **{"response": "y"} | keys))

    return prepared


def test_each_column_is_a_group_by_default(prepared, table):
    data = prepared(table, response=" Y", ignore=["myvar"], factors=["DOSE"])
    assert data.sample.labels == ("x1", "x2", "site", "dose")
    assert data.columns == ("x1", "x2", "site[b]", "site[c]", "dose[2]", "dose[10]")
    assert data.sample.basis.tolist() == [False, False, True, True]
    np.testing.assert_array_equal(data.sample.X[:, 2], table["site"] == "b")
    np.testing.assert_array_equal(data.sample.y, table["y"])


def test_listed_groups_patterns_and_controls(prepared, table):
    data = prepared(table, groups={"xs": ["x*"], "place": ["site"]}, unpenalised=["dose"])
    assert data.sample.labels == ("dose", "xs", "place")
    assert data.sample.groups.tolist() == [0, 1, 1, 2, 2]
    assert data.sample.unpenalised.tolist() == [True, False, False]


def test_fused_factor_is_a_chain_of_its_levels(prepared, table):
    data = prepared(table, levels={"site": ["c", "a", "b"]}, fuse=["site", "x1", "x2"])
    assert data.sample.labels == ("x1", "x2", "My Var", "site[c]", "site[a]", "site[b]", "dose")
    assert data.sample.linked.tolist() == [True, False, False, True, True, False]
    assert not data.sample.basis.any()


def test_dropped_rows_are_counted(prepared, table):
    table = table.assign(w=1.0, note=np.nan, name=[f"patient {i}" for i in range(60)])
    table.loc[[0, 1], "x1"], table.loc[2, "y"], table.loc[3, "w"] = np.nan, -200, 0
    data = prepared(table, missing=[-200], sample_weight="w")
    assert data.counts == {
        "rows read": 60,
        "columns left out as empty ('note')": 1,
        "columns left out as row labels ('name')": 1,
        "rows dropped for missing values": 3,
        "of them missing x1": 2,
        "of them missing y": 1,
        "rows dropped for a weight of 0": 1,
        "training rows": 56,
    }
    assert data.rows[0] == 6


def test_gaps_in_unused_columns_drop_nothing(prepared, table):
    table.loc[:30, "x2"] = np.nan
    assert len(prepared(table, formula="x1 + site").sample.y) == 60


@pytest.mark.parametrize("column", ["y", "x1", "dose"])
@pytest.mark.parametrize("word", ["unknown", "<0.1", "12%"])
def test_stray_word_never_makes_a_factor(prepared, table, column, word):
    table = table.astype(object)
    table.loc[7, [column, "x2"]] = word, np.nan
    with pytest.raises(InputError, match=f"column '{column}' holds '{word}' in row 9"):
        prepared(table)


def test_identifier_is_refused(prepared):
    table = pd.DataFrame({"y": np.arange(3000), "id": [f"case {i}" for i in range(3000)]})
    with pytest.raises(InputError, match="column 'id' has 3,000 distinct values"):
        prepared(table)


def test_matrix_past_the_limit_is_refused(prepared, table, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 300)
    with pytest.raises(InputError, match="60 rows by 6 model columns"):
        prepared(table)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"response": "My Vars"}, "did you mean 'My Var'"),
        ({"response": "site"}, "'site' holds 'b' in row 2"),
        ({"groups": {"g": ["x1", "y"]}}, "response 'y' is also among"),
        ({"formula": "x1 ~ x2"}, "response is 'x1', not 'y'"),
        ({"unpenalised": ["age"]}, "no group 'age'"),
        ({"fuse": ["site"]}, "give their order"),
        ({"fuse": ["dose"]}, "cannot fuse 'dose' alone"),
        ({"levels": {"site": ["a", "b"]}}, "holds 'c', not among its levels"),
        ({"sample_weight": "x1"}, "'x1' holds -0.13.* in row 2"),
        ({"test_column": "dose"}, "'dose' holds '10' in row 2"),
        ({"sha256": "0" * 64}, "has SHA-256"),
    ],
)
def test_bad_description_names_the_cause(prepared, table, keys, cause):
    with pytest.raises(InputError, match=cause):
        prepared(table, **keys)


def test_blocked_folds_hold_out_the_end(prepared, table):
    data = prepared(table, formula="x1", folds="blocked", test=0.25)
    np.testing.assert_array_equal(data.test.y, table["y"][45:])
    np.testing.assert_array_equal(data.folds, np.repeat(range(5), 9))


def test_grouped_rows_stay_together(prepared, table):
    table["id"] = np.arange(60) % 20
    data = prepared(table, folds={"scheme": "grouped", "column": "id"}, test=0.25)
    train, test = (table["id"].to_numpy()[rows - 2] for rows in (data.rows, data.test_rows))
    assert len(test) == 15
    assert not set(train) & set(test)
    assert pd.Series(data.folds).groupby(train).nunique().max() == 1
    assert "id" not in data.columns


def test_given_folds_and_test_rows(prepared, table):
    table["set"] = np.where(table.index < 6, "Test", "train")
    data = prepared(table, folds={"scheme": "given", "column": "site"}, test_column="set")
    assert data.test_rows.tolist() == [2, 3, 4, 5, 6, 7]
    assert len(set(zip(data.folds, table["site"][6:], strict=True))) == len(set(data.folds)) == 3


def test_test_rows_with_a_new_level_are_kept_and_counted(prepared, table):
    table.loc[59, "site"] = "d"
    data = prepared(table, formula="site", folds="blocked", test=0.1)
    assert data.counts["test rows with a new level of site, given its average effect"] == 1
    np.testing.assert_allclose(data.test.X[-1], data.sample.X.mean(axis=0))


def test_forward_folds_train_on_the_past_and_hold_out_the_end(prepared, table):
    data = prepared(table, formula="x1", folds="forward", test=0.2)
    assert data.test_rows.tolist() == list(range(50, 62))
    assert data.sample.serial
    for roles, (train, test) in zip(data.folds, TimeSeriesSplit(5).split(range(48)), strict=True):
        assert np.flatnonzero(roles == 0).tolist() == train.tolist()
        assert np.flatnonzero(roles == 1).tolist() == test.tolist()


def test_noticed_time_series_is_tested_on_its_end(prepared):
    x, steps = np.random.default_rng(0).normal(size=(2, 200))
    table = pd.DataFrame({"x": x, "y": x + steps.cumsum()})
    assert prepared(table, test=0.1).test_rows.tolist() == list(range(182, 202))
    assert prepared(table, test=0.1, folds="random").test_rows.min() < 100
    assert prepared(table.sample(frac=1, random_state=0), test=0.1).test_rows.min() < 100


def test_blocked_folds_can_keep_rows_together(prepared, table):
    folds = {"scheme": "blocked", "column": "day"}
    data = prepared(table.assign(day=np.arange(60) // 4), formula="x1", folds=folds, test=0.3)
    assert data.test_rows.tolist() == list(range(46, 62))
    assert np.ptp(data.folds.reshape(-1, 4), axis=1).max() == 0


def test_response_is_scaled_by_the_training_rows(prepared, table):
    data = prepared(table, formula="scale(y) ~ x1", folds="blocked", test=0.25)
    train, test = table["y"][:45], table["y"][45:]
    np.testing.assert_allclose(data.test.y, (test - train.mean()) / train.std())


LONG = [str(1234567890123456780 + k) for k in range(3)]


@pytest.mark.parametrize("labels", [LONG, ["01", "1", "2"], ["2.1", "2.10", "beta"]])
@pytest.mark.parametrize("keys", [{"factors": ["code"]}, {"formula": "C(code)"}])
def test_labels_stay_as_typed(prepared, table, labels, keys):
    data = prepared(table[["y"]].assign(code=labels * 20), **keys)
    assert [name.split("[")[1] for name in data.columns] == [f"{text}]" for text in labels[1:]]


def test_long_ids_are_different_folds(prepared, table, tmp_path):
    table["id"] = np.array(LONG * 20, np.int64)
    keys = {"response": "y", "folds": {"scheme": "given", "column": "id"}}
    table.to_parquet(file := tmp_path / "table.parquet")
    for data in (prepared(table, **keys), prepare(Dataset(file=str(file), **keys))):
        assert data.folds.tolist() == [0, 1, 2] * 20


def test_stated_levels_match_other_spellings_of_their_numbers(prepared, table):
    data = prepared(table.astype({"dose": float}), formula="dose", levels={"dose": [10, 2, 1]})
    assert data.columns == ("dose[2]", "dose[1]")
    assert prepared(table.astype({"dose": float}), formula="C(dose)").columns[0] == "C(dose)[2]"


@pytest.mark.parametrize(
    "keys",
    [
        {"levels": {"fire": ["NA", "None", "one"]}},
        {"formula": "C(fire, levels=['NA', 'None', 'one'])"},
    ],
)
def test_na_is_a_level_if_declared(prepared, table, keys):
    data = prepared(table[["y"]].assign(fire=["NA", "None", "one"] * 20), **keys)
    assert data.sample.X.sum(axis=0).tolist() == [20, 20]
    assert len(data.sample.y) == 60


def test_two_spellings_of_a_level(prepared, table):
    table.loc[1, "site"] = "A"
    with pytest.raises(InputError, match=r"'A', 'a', which differ only in letter case.*`levels`"):
        prepared(table)
    assert prepared(table, formula="site", levels={"site": list("abc")}).coding.level_rows() == {
        f"site[{level}]": 20 for level in "abc"
    }
    assert len(prepared(table, formula="site", levels={"site": list("aAbc")}).columns) == 3


def test_age_bands_are_a_factor(prepared, table):
    data = prepared(table[["y"]].assign(age=["<25", "25-29", "30-35", ">35"] * 15))
    assert len(data.columns) == 3


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m", "%Y-%m-%dT%H:%M:%SZ"])
def test_iso_dates_are_a_trend_in_days(prepared, table, form):
    months = pd.date_range("1970-01-01", periods=20, freq="MS").repeat(3)
    data = prepared(table[["y"]].assign(month=months.strftime(form)))
    assert data.columns == ("month",)
    assert data.sample.X[:9:3, 0].tolist() == [0, 31, 59]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%d.%m.%Y", "%b %Y", "%d-%b-%y"])
def test_other_dates_are_refused_unless_declared(prepared, table, form):
    table["month"] = pd.date_range("2020-01-01", periods=20, freq="MS").repeat(3).strftime(form)
    with pytest.raises(InputError, match=r"'month' holds .* in row 2, which is not a date in"):
        prepared(table)
    assert len(prepared(table, formula="month", factors=["month"]).columns) == 19


def test_other_dates_that_name_the_rows_are_reported(prepared, table):
    data = prepared(table.assign(day=pd.date_range("2020-01-01", periods=60).strftime("%d/%m/%Y")))
    assert data.counts["columns left out as dates not written like 2024-01-31 ('day')"] == 1


def test_message_counts_the_names_of_all_rows(prepared):
    table = pd.DataFrame({"y": np.arange(645.0), "name": [f"name {i}" for i in range(645)]})
    table.loc[483:, "y"] = np.nan
    with pytest.raises(InputError, match=r"645 distinct values in 645 rows, like an identifier"):
        prepared(table)


def test_notes_are_counted(tmp_path, table):
    (file := tmp_path / "t.csv").write_text(table.to_csv(index=False) + "Source: a survey,,,,,\n")
    assert prepare(Dataset(file=str(file), response="y")).counts["rows skipped as notes"] == 1


def test_one_column_names_the_delimiters(prepared):
    with pytest.raises(InputError, match="found one column"):
        prepared(pd.DataFrame({"x y": ["a 1", "b 2"]}))


def test_reshaping_matches_a_pivot(prepared, table):
    table = table.assign(day=np.arange(60) // 3, hour=np.tile(["9:00", "10:00", "11:00"], 20))
    table = table.drop(index=4).sample(frac=1, random_state=0)
    reshape = {"unit": "day", "time": "hour", "variables": ["x1", "x2"], "aggregate": "mean"}
    data = prepared(table, reshape=reshape)
    wide = table.pivot(index="day", columns="hour").loc[data.rows.astype(int)]
    assert data.sample.labels == ("time 9:00", "time 10:00", "time 11:00")
    assert data.counts["units dropped for missing values"] == 1
    np.testing.assert_array_equal(data.sample.X[:, 3], wide["x2", "10:00"])
    np.testing.assert_allclose(data.sample.y, wide["y"].mean(axis=1))

    with pytest.raises(InputError, match="'site' varies within day"):
        prepared(table, reshape=reshape, unpenalised=["site"])
    with pytest.raises(InputError, match="row 61 repeats day"):
        prepared(pd.concat([table, table.head(1)]), reshape=reshape)


def test_nox_has_325_complete_days():
    file = ROOT / "data" / "NOxEmissions.csv"
    reshape = {"unit": "julday", "variables": ["LNOxEm", "sqrtWS"], "aggregate": "max"}
    data = prepare(Dataset(file=str(file), response="LNOx", reshape=reshape))
    first = pd.read_csv(file, engine="pyarrow").head(24)
    assert data.sample.X.shape == (325, 48)
    assert data.sample.y[0] == first["LNOx"].max()
    np.testing.assert_array_equal(data.sample.X[0], first[["LNOxEm", "sqrtWS"]].to_numpy().ravel())


@pytest.mark.skipif(not AIR.exists(), reason="needs the UCI file")
def test_air_quality_has_357_complete_days():
    reshape = {"unit": "Date", "time": "Time", "variables": ["T", "AH"], "aggregate": "max"}
    data = prepare(Dataset(file=str(AIR), response="C6H6(GT)", missing=[-200], reshape=reshape))
    assert data.sample.X.shape == (357, 48)
    assert data.counts["units dropped for missing values"] == 34


def test_download_is_unpacked_and_checked(tmp_path, monkeypatch):
    archive, content, target = io.BytesIO(), b"x,y\n1,2\n", tmp_path / "new" / "table.csv"
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("folder/table.csv", content)
    monkeypatch.setattr(download, "urlopen", lambda url, timeout: io.BytesIO(archive.getvalue()))
    keys = {"file": str(target), "response": "y", "url": "https://example.invalid/table.zip"}

    with pytest.raises(InputError, match="SHA-256"):
        download.download(Dataset(**keys, sha256="0" * 64))
    assert not target.exists()
    download.download(Dataset(**keys, sha256=hashlib.sha256(content).hexdigest()))
    assert target.read_bytes() == content
