"""`asymlasso fit` and `asymlasso predict`."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from asymlasso import AdaptiveGroupLasso, cli
from asymlasso.cli import fit
from asymlasso.settings import Settings
from asymlasso.study.config import Config

NAMES = ["CO(GT)", "my var", "=1+1", "<b>", r"$\oops$"]


def make_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(100, 6)), columns=[*NAMES, "noise"])
    table["site"] = rng.choice(["a", "b", "c"], 100)
    table["y"] = table[NAMES].sum(axis=1) + 2 * (table["site"] == "b") + rng.normal(size=100) / 3
    table.loc[4, "noise"] = np.nan
    return table


def read(path):
    return pd.read_csv(path, engine="pyarrow")  # which rounds correctly


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def run(*arguments):
    return cli.main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """A folder with table.csv, and a fit at two tau in out/."""
    folder = tmp_path_factory.mktemp("a study")
    make_table().to_csv(file := folder / "table.csv", index=False)
    assert run("fit", file, "--response", "y", "--tau", 0.2, 0.8, "--out", folder / "out") == 0
    return folder


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(fit, "draw", lambda *arguments: None)


def test_outputs_and_summary(done):
    assert set(contents(done / "out")) == set(fit._OUTPUTS)
    summary = (done / "out" / "summary.txt").read_text(encoding="utf-8")
    assert "1 rows dropped for missing values" in summary
    assert "Dropped: noise" in summary
    assert "Reference levels: site[a]" in summary


def test_same_numbers_as_the_estimator(done):
    table = make_table().dropna()
    model = AdaptiveGroupLasso(tau=[0.2, 0.8]).fit(table.drop(columns="y"), table["y"])
    numbers = ["estimate", "std_error", "lower", "upper", "tau"]
    written, fitted = read(done / "out" / "coefficients.csv"), read(done / "out" / "fitted.csv")
    np.testing.assert_array_equal(written[numbers], model.summary()[numbers])
    np.testing.assert_allclose(fitted[["fitted_0.2", "fitted_0.8"]], model.predict(table))
    assert fitted["row"].tolist() == (table.index + 2).tolist()


def test_groups_and_effects_match_the_estimators(done):
    table = make_table().dropna()
    model = AdaptiveGroupLasso(tau=[0.2, 0.8]).fit(table.drop(columns="y"), table["y"])
    numbers = ["tau", "importance", "p_joint", "p_equal"]
    np.testing.assert_allclose(
        read(done / "out/groups.csv")[numbers], model.group_summary()[numbers]
    )
    site, numbers = (
        read(done / "out/effects.csv").query("term == 'site'"),
        ["estimate", "lower", "rows"],
    )
    values = read(done / "out/effects.csv").query("term == 'my var'")["value"].astype(float)
    assert values.min() == table["my var"].min() < 0
    assert site["value"].tolist() == list("abcabc")
    np.testing.assert_allclose(site[numbers], model.effect("site")[numbers].astype(float))


def test_prediction_intervals_on_both_scales(tmp_path, no_figures):
    table = make_table().dropna().assign(y=lambda t: np.exp(t["y"]))
    table.to_csv(file := tmp_path / "table.csv", index=False)
    options = "--response", "y", "--formula", "log(y) ~ .", "--q", 1, "--out", tmp_path / "out"
    assert run("fit", file, *options) == 0
    assert run("predict", tmp_path / "out", file, "--level", 0.8, "--out", tmp_path / "p.csv") == 0
    model, found = (
        AdaptiveGroupLasso(formula="log(y) ~ .", q=1).fit(table),
        read(tmp_path / "p.csv"),
    )
    ends = model.predict_interval(table, 0.8)
    np.testing.assert_allclose(found[["lower", "upper"]], ends)
    np.testing.assert_allclose(found[["lower_y", "upper_y"]], np.exp(ends))
    np.testing.assert_allclose(read(tmp_path / "out/fitted.csv")["fitted_y"], found["predicted_y"])


def test_forward_folds_and_shared_selection_are_kept_in_the_config(done, tmp_path, no_figures):
    options = "--response", "y", "--tau", 0.3, 0.7, "--forward", "--shared-selection", "--test", 0.2
    assert run("fit", done / "table.csv", *options, "--out", tmp_path / "first") == 0
    assert run("fit", "--config", tmp_path / "first/config.yaml", "--out", tmp_path / "again") == 0
    assert contents(tmp_path / "first") == contents(tmp_path / "again")
    summary = " ".join((tmp_path / "again/summary.txt").read_text(encoding="utf-8").split())
    for said in ("earlier rows only", "One set of groups", "of the 20 test rows"):
        assert said in summary


def test_names_stay_text_in_a_spreadsheet(done):
    terms = read(done / "out" / "coefficients.csv")["term"][1:6].tolist()
    assert terms == ["CO(GT)", "my var", "'=1+1", "<b>", r"$\oops$"]


def test_config_repeats_the_run(done, tmp_path, no_figures):
    assert run("fit", "--config", done / "out" / "config.yaml", "--out", tmp_path) == 0
    assert contents(tmp_path).items() <= contents(done / "out").items()

    changes = "--preset", "paper", "--tau", "auto", "--out", tmp_path
    assert run("fit", "--config", done / "out" / "config.yaml", *changes) == 0
    config = yaml.safe_load((tmp_path / "config.yaml").read_bytes())
    assert config["pilot"] == "unpenalised"
    assert config["taus"] == read(tmp_path / "coefficients.csv")["tau"].unique().tolist()


def test_config_is_one_for_the_pipeline(done):
    shipped = yaml.safe_load((Path(__file__).parents[2] / "config.yaml").read_bytes())
    config = Config.create(shipped | yaml.safe_load((done / "out" / "config.yaml").read_bytes()))
    (entry,) = config.datasets
    assert not config.studies
    assert entry.file == str(done / "table.csv")
    assert list(config.cells(entry).values()) == [(0.2, 2), (0.8, 2)]
    assert next(config.variants(entry))[-1] == Settings()


def test_options_reach_the_fit(done, tmp_path, no_figures):
    options = "--tau 0.7 --q 1.5 --gamma 2 --refit false --l1-ratio 0.2 --folds 3 --blocked"
    formula = "`CO(GT)` * site + noise + `my var`"
    arguments = [*options.split(), "--formula", formula, "--unpenalised", "noise", "--test", 0.2]
    assert run("fit", done / "table.csv", "--response", "Y", "--out", tmp_path, *arguments) == 0

    settings = {"tau": 0.7, "q": 1.5, "gamma": 2, "refit": False, "l1_ratio": 0.2}
    model = AdaptiveGroupLasso(formula=formula, unpenalised="noise", cv=3, cv_scheme="blocked")
    train = make_table().dropna()[:79]
    model.set_params(**settings).fit(train, train["y"])
    np.testing.assert_array_equal(read(tmp_path / "coefficients.csv")["estimate"][1:], model.coef_)
    assert read(tmp_path / "fitted.csv")["set"].tolist() == ["train"] * 79 + ["test"] * 20


def test_grouped_folds_and_weights_match_the_estimators(tmp_path, no_figures):
    table = make_table().dropna().assign(id=np.arange(99) * 7 % 33, w=np.arange(99) % 4)
    table.to_csv(file := tmp_path / "table.csv", index=False)
    options = ["--keep-together", "id", "--sample-weight", "w", "--cv-rule", "min", "--refit", "no"]
    assert run("fit", file, "--response", "y", "--out", tmp_path, *options) == 0
    X, model = table.drop(columns=["y", "id", "w"]), AdaptiveGroupLasso(cv_rule="min", refit=False)
    model.fit(X, table["y"], table["w"], cv_groups=table["id"])
    np.testing.assert_array_equal(read(tmp_path / "coefficients.csv")["estimate"][1:], model.coef_)


def test_every_setting_is_an_option(capsys):
    with pytest.raises(SystemExit):
        run("fit", "--help")
    text = capsys.readouterr().out
    assert all(f"--{name.replace('_', '-')} " in text for name in Settings.model_fields)


def test_reshaped_and_fused_model_predicts_units(tmp_path, no_figures, capsys):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"day": np.arange(400) // 4, "x": rng.normal(size=400)})
    table["y"] = table["x"] * np.tile([0, 8, 8, 0], 100) + rng.normal(size=400)
    table.to_csv(file := tmp_path / "hours.csv", index=False)
    reshape = {"unit": "day", "variables": ["x"], "aggregate": "mean", "label": "hour"}
    keys = {"fused": True, "datasets": [{"file": str(file), "response": "y", "reshape": reshape}]}
    (config := tmp_path / "run.yaml").write_text(yaml.safe_dump(keys))
    assert run("fit", "--config", config, "--out", tmp_path / "out", "--p-values", 2) == 0
    assert "Tied: hour 2 to hour 3" in capsys.readouterr().out

    table.drop(columns="y").to_csv(file, index=False)
    assert run("predict", tmp_path / "out", file) == 0
    predicted = read(io.BytesIO(capsys.readouterr().out.encode()))
    np.testing.assert_allclose(predicted["prediction"], read(tmp_path / "out/fitted.csv")["fitted"])


def test_predict_reads_a_file_saved_another_way(done, tmp_path, capsys):
    new = make_table().drop(columns="y").iloc[:8, ::-1].rename(columns=str.upper)
    new.loc[4, "MY VAR"] = np.nan
    new.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    assert run("predict", done / "out", tmp_path / "new.csv", "--out", tmp_path / "p.csv") == 0
    assert "1 of 8 have missing values" in capsys.readouterr().err
    predicted, fitted = read(tmp_path / "p.csv"), read(done / "out" / "fitted.csv")
    np.testing.assert_allclose(predicted["prediction_0.8"].dropna(), fitted["fitted_0.8"][:7])
    assert predicted["prediction_0.8"].isna().tolist() == [row == 4 for row in range(8)]


def assert_one_line(capsys, status, cause):
    error = capsys.readouterr().err
    assert status == 2
    assert error.count("\n") == 1
    assert cause in error


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--response yy", "no column 'yy'"),
        ("--tau 1", "tau = 1.0: should be less than 1"),
        ("--tau high", "'high'"),
        ("--q 0.5", "q = 0.5"),
        ("--lam vc", "should be 'cv'"),
        ("--folds 1", "folds = '1'"),
        ("--folds 500", "500"),
        ("--test 20", "test = '20': should be less than 1"),
        ("--level 95", "level = 95"),
        ("--jobs 0", "jobs"),
        ("--gama 2", "--gama"),
        ("--formula noise --group g noise", "formula or groups"),
        ("--config nowhere.yaml", "nowhere.yaml"),
    ],
)
def test_bad_input_is_one_line_and_overwrites_nothing(done, capsys, options, cause):
    before = contents(done / "out")
    arguments = done / "table.csv", "--response", "y", "--out", done / "out", *options.split()
    assert_one_line(capsys, run("fit", *arguments), cause)
    assert contents(done / "out") == before


def test_only_an_earlier_fit_is_replaced(done, tmp_path, capsys, no_figures):
    arguments = "fit", done / "table.csv", "--response", "y", "--out", tmp_path
    (mine := tmp_path / "config.yaml").write_text("mine")
    assert_one_line(capsys, run(*arguments), "would overwrite")
    mine.rename(tmp_path / "notes.yaml")
    assert run(*arguments) == 0
    (tmp_path / "taus.png").write_text("from an earlier fit")
    assert run(*arguments, "--q", 1) == 0
    assert (tmp_path / "notes.yaml").read_text() == "mine"
    assert not (tmp_path / "taus.png").exists()


def test_a_users_file_beside_a_released_model_is_kept(done, tmp_path, capsys):
    (tmp_path / "model.json").write_text('{"format": "asymlasso model", "version": 1}')
    (tmp_path / "groups.csv").write_text("mine")
    status = run("fit", done / "table.csv", "--response", "y", "--out", tmp_path)
    assert_one_line(capsys, status, "would overwrite")


def test_an_unwritable_folder_is_found_before_the_file_is_read(done, capsys):
    status = run("fit", "absent.csv", "--response", "y", "--out", done / "table.csv" / "out")
    assert_one_line(capsys, status, "cannot write to --out")


def test_a_full_disk_leaves_no_part_of_the_results(done, tmp_path, capsys, monkeypatch):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(fit, "draw", fail)
    before = contents(done / "out")
    for out in (done / "out", tmp_path / "new" / "out"):
        status = run("fit", done / "table.csv", "--response", "y", "--out", out)
        assert_one_line(capsys, status, "No space left")
    assert contents(done / "out") == before
    assert not list(tmp_path.iterdir())


def test_unconverged_fit_fails_and_writes_nothing(done, tmp_path, capsys):
    options = ["--response", "y", "--q", 1.3, "--max-iter", 1, "--tol", 1e-12]
    assert run("fit", done / "table.csv", *options, "--out", tmp_path / "out") == 1
    assert "gap" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_predict_refuses_bad_input(done, tmp_path, capsys):
    file, model = tmp_path / "new.csv", tmp_path / "model.json"
    make_table().drop(columns="site").to_csv(file, index=False)
    assert_one_line(capsys, run("predict", done / "out", file), "no column 'site'")
    assert_one_line(capsys, run("predict", done / "out", file, "--out", file), "would overwrite")
    assert_one_line(capsys, run("predict", file, file), "not a model")
    saved = json.loads((done / "out" / "model.json").read_text())
    for change, cause in (({"version": 99}, "format version 99"), ({"coef": [[1]]}, "not match")):
        model.write_text(json.dumps(saved | change))
        assert_one_line(capsys, run("predict", model, file), cause)


def test_a_released_model_has_no_prediction_intervals(capsys):
    models = Path(__file__).parents[1] / "released" / "models"
    status = run("predict", models / "factors.json", models / "table.csv", "--level", 0.8)
    assert_one_line(capsys, status, "fit it again")


def test_help_imports_only_the_standard_library():
    code = """if True:
        import sys
        before = set(sys.modules)
        from asymlasso import cli
        cli._parser(["--help"]).format_help()
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["asymlasso"]
