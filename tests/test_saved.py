"""The estimator, the saved model and `asymlasso predict` give the same predictions."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from asymlasso import AdaptiveGroupLasso, cli
from asymlasso.cli import predict
from asymlasso.cli.options import describe_run
from asymlasso.data.prepare import prepare
from asymlasso.data.spec import Dataset, Reading
from asymlasso.errors import InputError, PredictionWarning
from asymlasso.saved import SavedModel

RELEASED = Path(__file__).parent / "released" / "models"
LEVELS = [
    ["2.1", "2.10", "beta"],
    ["01", "1", "001"],
    ["true", "false", "maybe"],
    ["NA", "None", "one"],
    ["<25", "25-29", ">35"],
    ["Total", "New York", "1,2"],
    ["0.5", "1.0", "10"],
    [str(1234567890123456780 + k) for k in range(3)],
]
NUMBERS = [
    *("{}", "log({} + 5)", "I({} > 2)", "scale({})", "C({} > 2)", "poly({}, 2)", "bs({}, df=5)"),
    *("scale(bs({}, df=4))", "cr({}, df=4, constraints='center')", "cc({}, df=3)"),
    *("bs(center({}), df=4)", "center(poly({}, 2))", "maximum({}, x, 2)"),
]
FACTORS = ["{}", "C({})", "C({}, contr.sum)", "C({}, contr.helmert)", "I({} == 'beta')"]


def draw(rng, n=90):
    """A table of which the last 20 rows are new, and a formula."""
    table = pd.DataFrame(rng.uniform(1, 3, (n, 2)).round(3), columns=["x", "my z"])
    table.loc[n - 5 :, "x"] *= 3
    for name in "fg":
        table[name] = pd.Categorical(rng.choice(LEVELS[rng.integers(len(LEVELS))], n))
    table["g"] = table["g"].cat.add_categories("new").mask(table.index == n - 1, "new")
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n) // 3, "D")
    table["y"] = table["x"] * table["my z"] + table["f"].cat.codes + rng.normal(size=n)
    parts = [rng.choice(NUMBERS).format(name) for name in ("x", "`my z`")]
    parts += [rng.choice(FACTORS).format(name) for name in "fg"]
    parts = rng.permutation([*parts, rng.choice(["day", "bs(day, df=3)"])])[: rng.integers(1, 6)]
    joined = rng.choice([" + ", " * ", ":"]).join(parts[:2])
    return table, "y ~ " + " + ".join([joined, *parts[2:]])


def write(table, folder, form):
    if form == "xlsx":
        table.to_excel(path := folder / "new.xlsx", index=False)
    elif form == "parquet":
        table.to_parquet(path := folder / "new.parquet", index=False)
    else:
        options = {"sep": ";", "decimal": ","} if form == ";" else {"sep": form}
        table.to_csv(path := folder / "new.csv", index=False, **options)
    return path


def predicted(model, file, folder, *options):
    (out := folder / "out.csv").unlink(missing_ok=True)
    assert cli.main(["predict", str(model), str(file), "--out", str(out), *options]) == 0
    return pd.read_csv(out, dtype={"id": str}, keep_default_na=False, na_values=[""])


@pytest.mark.parametrize("seed", range(25))
def test_all_three_agree_on_any_rows(seed, tmp_path):
    rng = np.random.default_rng(seed)
    table, formula = draw(rng)
    model = AdaptiveGroupLasso(formula=formula, tau=[0.3, 0.7], preset="group_lasso", lam=1e-3)
    model.fit(table[:70]).save(path := tmp_path / "model.json")
    with warnings.catch_warnings(action="ignore", category=PredictionWarning):
        expected = model.predict(table)
        assert np.ptp(expected) > 0
        for size in (1, 1, 3, 90):
            rows, form = rng.permutation(90)[:size], rng.choice([*",;\t", "xlsx", "parquet"])
            new = table.iloc[rows]
            options = ["--decimal", ","] if form == ";" else []
            for values in (
                model.predict(new),
                SavedModel.load(path).predict(new),
                predicted(path, write(new, tmp_path, form), tmp_path, *options).iloc[:, 1:],
            ):
                np.testing.assert_allclose(values, expected[rows], atol=1e-8, err_msg=formula)


@pytest.mark.parametrize("name", ["factors", "formula", "reshaped", "nested"])
def test_model_of_version_1_predicts_as_it_did(name, tmp_path):
    """For `nested` the reference is the estimator, whose predictions the file did not repeat."""
    expected = pd.read_csv(RELEASED / f"{name}.csv")
    SavedModel.load(RELEASED / f"{name}.json").save(again := tmp_path / "again.json")
    for model in (RELEASED / f"{name}.json", again):
        values = predicted(model, RELEASED / "table.csv", tmp_path)
        pd.testing.assert_frame_equal(values, expected, check_dtype=False, rtol=1e-10)


def test_config_of_version_1_gives_the_same_columns(monkeypatch):
    monkeypatch.chdir(RELEASED)
    [dataset] = describe_run(Path("config.yaml"), {}).datasets
    data = prepare(dataset)
    assert data.sample.X.shape == (24, 2)
    assert list(data.columns) == SavedModel.load("reshaped.json").columns


def test_saved_model_runs_no_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content = json.loads((RELEASED / "formula.json").read_text())
    content["coding"]["terms"][0]["variables"][0]["expression"] = "_0 + open('ran.txt', 'w')"
    Path("model.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="only arithmetic"):
        SavedModel.load("model.json").predict(pd.read_csv(RELEASED / "table.csv"))
    assert not Path("ran.txt").exists()


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    """A folder with new.csv, and the median of log(price) on a site in model.json."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("houses")
    table = pd.DataFrame({"site": ["a", "b", "b"] * 30, "noise": rng.normal(size=90)})
    table["price"] = np.exp(3 * (table["site"] == "b") + rng.normal(size=90) / 10)
    model = AdaptiveGroupLasso(formula="log(price) ~ site + noise", q=1).fit(table)
    assert model.selected_groups_ == ["site"]
    model.save(folder / "model.json")
    (folder / "new.csv").write_text("id,site,east\n007,a,-1.50\nNA,b,2\n1e3,c,3\n4,,4\n")
    return folder


def test_ids_new_levels_and_the_original_scale(houses, tmp_path, capsys):
    values = predicted(houses, houses / "new.csv", tmp_path, "--keep", "ID", "east")
    assert list(values) == ["row", "id", "east", "prediction", "predicted_price"]
    assert values["id"].tolist() == ["007", "NA", "1e3", "4"]
    assert values["east"].tolist() == [-1.5, 2, 3, 4]
    a, b, new, _ = values["prediction"]
    assert new == pytest.approx((a + 2 * b) / 3)
    np.testing.assert_allclose(values["predicted_price"], np.exp([a, b, new, np.nan]))
    assert capsys.readouterr().err.splitlines() == [
        "1 of 3 rows with a new level of site, given its average effect",
        "1 of 4 have missing values: no prediction",
    ]


def test_only_quantiles_are_put_on_the_original_scale(houses):
    saved, new = SavedModel.load(houses / "model.json"), pd.DataFrame({"site": ["b"]})
    np.testing.assert_allclose(saved.predict(new, original_scale=True), np.exp(saved.predict(new)))
    with pytest.raises(InputError, match="only quantiles"):
        saved.model_copy(update={"q": 2}).predict(new, original_scale=True)


def test_output_is_whole_or_absent(houses, tmp_path, monkeypatch, capsys):
    def fill_the_disk(table, path):
        path.write_text("row,prediction\n2,1.2")
        raise OSError(28, "No space left on device")

    command = ["predict", str(houses), str(houses / "new.csv"), "--out"]
    monkeypatch.setattr(predict, "write_csv", fill_the_disk)
    assert cli.main([*command, str(tmp_path / "out.csv")]) == 2
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(predict, "SavedModel", None)  # the folder is checked before any work
    assert cli.main([*command, str(houses / "new.csv" / "out.csv")]) == 2
    assert "cannot write" in capsys.readouterr().err


def test_one_row_is_read_with_the_decimal_mark_of_the_fit(tmp_path):
    x = np.arange(1, 41) * 100.0
    text = "x\ty\n" + "".join(f"{v:,.0f}\t{v / 7:.4f}\n".translate({44: 46, 46: 44}) for v in x)
    (file := tmp_path / "all.tsv").write_text(text)
    data = prepare(Dataset(file=str(file), response="y"))
    fit = {"taus": [0.5], "q": 2, "columns": ["x"], "intercept": [0], "coef": [[1]]}
    saved = SavedModel(**fit, coding=data.coding, notation=data.notation)
    file.write_text("x\tid\n1.400\ta\n")
    assert saved.predict(saved.read(file)).to_numpy().tolist() == [[1400]]

    # Another delimiter suggests another program, which may write numbers in another way.
    file.write_text("x,id\n1.400,a\n")
    with pytest.raises(InputError, match=r"'1\.400' in row 2"):
        saved.predict(saved.read(file))
    assert saved.predict(saved.read(file, Reading(decimal="."))).to_numpy().tolist() == [[1.4]]
    file.write_text("x,id\n1.400,a\n2.5,b\n")
    assert saved.predict(saved.read(file)).to_numpy().tolist() == [[1.4], [2.5]]


@pytest.mark.parametrize(
    "text", ['"","site"\n"1","b"\n', "Site,\n,\nid,site\n1,b\n", "id,site\n,b\n", "site\nB\n"]
)
def test_header_is_the_row_with_the_models_columns(houses, tmp_path, text):
    (file := tmp_path / "new.csv").write_text(text)
    assert predicted(houses, file, tmp_path)["prediction"].tolist() == [pytest.approx(3, abs=0.1)]


def test_headings_may_all_be_numbers(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["850", "852"])
    model = AdaptiveGroupLasso(lam=0).fit(X, X.sum(axis=1))
    model.save(tmp_path / "model.json")
    values = predicted(tmp_path, write(X, tmp_path, ","), tmp_path)
    np.testing.assert_allclose(values["prediction"], model.predict(X))


def test_reshaped_model_keeps_a_column_of_each_unit(tmp_path):
    table = pd.read_csv(RELEASED / "table.csv")[["day", "hour", "x"]]
    table["date"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(table["day"], "D")).dt.date
    model, file = RELEASED / "reshaped.json", write(table, tmp_path, "parquet")
    values = predicted(model, file, tmp_path, "--keep", "date")
    assert values["date"][:2].tolist() == ["2024-01-01", "2024-01-02"]
    np.testing.assert_allclose(
        values["prediction"], pd.read_csv(RELEASED / "reshaped.csv")["prediction"]
    )
    assert cli.main(["predict", str(model), str(file), "--keep", "x"]) == 2
