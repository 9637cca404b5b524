"""A study's measures, tables and verdicts, on scores whose answers are worked out by hand."""

import json
import math
import re
import shutil
import subprocess

import pandas as pd
import pytest
from pytest import approx

from asymlasso.errors import InputError
from asymlasso.report import claims, studies
from asymlasso.report.charts import Plot
from asymlasso.report.estimates import Estimate
from asymlasso.report.measures import summarise
from asymlasso.report.scores import Scores
from asymlasso.report.tables import Table, latex_text
from asymlasso.report.verdicts import Range, exponent_range, overall
from asymlasso.report.words import Name, describe_method
from asymlasso.results.canvas import style
from asymlasso.settings import Settings


def method(name, model="selected", preset="default", **options):
    settings = Settings.create(preset, **options).model_dump(mode="json", exclude={"tau", "q"})
    about = {"name": name, "title": name.title(), "model": model, "external": False}
    return about | {"settings": settings}


STUDY = {
    "name": "hand",
    "title": "By hand",
    "kind": "theory",
    "designs": [{"name": "d", "title": "Small"}],
    "laws": {"exponential": {"title": "exponential", "symmetric": False, "moments": None}},
    "taus": ["from_law"],
    "options": [],
    "sweep": {},
    "methods": [
        method("theirs", preset="paper", lam="rate"),
        method("ours"),
        method("best", "oracle"),
        method("bare", "oracle", fit_intercept=False),
    ],
}
SQUARED = {"theirs": [1, 2, 3, 6], "ours": [9, 9, 9, 9], "best": [3] * 4, "bare": [1, 1, 2, 4]}


def table(repeat=1, **columns):
    """Four replications at each of two sizes. The squared errors fall as 1 / n."""
    fits = pd.DataFrame(
        {"design": "d", "errors": "exponential", "n": n, "tau": 0.76, "q": 2.0, "gamma": 1.0}
        | {"method": name, "model": "oracle" if name[0] == "b" else "selected", "fused": False}
        | {"replication": r + 1, "p": 4, "columns": 4, "growth": 0.0, "moments_hold": True}
        | {"exact": r % 4 != 0, "squared_error": errors[r % 4] * 100 / n, "limit_error": 0.01}
        | {"column": 1, "truth": -1.0, "estimate": [-1.1, -1, -0.9, -0.6][r % 4]}
        | {"limit_se": 0.1, "untied_limit_se": 0.2, "true_size": 1, "true_blocks": 1, "size": 1}
        | {"true_found": 1.0, "null_dropped": 1.0, "prediction_error": 1.0, "gap": 0.0}
        | {"pilot_replaced": False, "blocks_exact": True, "coverage": 1.0, "external": False}
        for n in (100, 400)
        for name, errors in SQUARED.items()
        for r in range(4 * repeat)
    )
    return fits.assign(**columns)


def saved(folder, fits):
    fits.to_parquet(path := folder / "scores.parquet")
    return path, path


def test_table_entries(tmp_path):
    scores = Scores.read(*saved(tmp_path, table()), STUDY)
    measures = ["exact", "squared_error", "oracle_ratio", "bias", "variance", "inside"]
    rows = summarise(scores.fits, scores.keys, [*measures, "untied_variance"])
    Table("t", "Caption.", rows, scores.keys, measures[:3], ["method"]).write(tmp_path)
    long = pd.read_csv(tmp_path / "t.csv")
    assert list(long.method) == list(SQUARED) * 2  # names, in the config's order
    row = long.iloc[0]
    assert (row.exact, row.exact_se) == approx((0.75, 0.25))
    assert (row.squared_error, row.squared_error_se) == approx((3, math.sqrt(14 / 12)))
    # Against the oracle without intercept, of mean error 2. The residuals of 1.5 times its
    # errors are -.5, .5, 0, 0. "ours" has an intercept, and so has its oracle.
    assert (row.oracle_ratio, row.oracle_ratio_se) == approx((1.5, math.sqrt(0.5 / 3 / 4) / 2))
    assert long.oracle_ratio[1:3].tolist() == approx([3, math.nan], nan_ok=True)
    # The truth is negative, so z = 1, 0, -1, -4.
    assert (row.bias, row.variance, row.inside) == approx((-1, 14 / 3, 0.75))
    assert row.untied_variance == approx(14 / 3 / 4)
    latex = (tmp_path / "t.tex").read_text()
    assert "$n$ & Theirs & Ours & Theirs & Ours & Best" in latex
    assert "$100$ & $0.75$ ($0.25$) & $0.75$" in latex
    assert rf"\label{{tab:{tmp_path.name}:t}}" in latex

    slopes = summarise(scores.fits, ["method"], ["slope", "predicted_slope"]).iloc[0]
    assert (slopes.slope.value, slopes.predicted_slope) == approx((-0.5, -0.5))
    assert slopes.slope.se == approx(math.sqrt(2 * 14 / 12) / 3 / 2 / math.log(4))


def section(folder, fits, **about):
    studies.run(*saved(folder, fits), folder / "hand", STUDY | about)
    return json.loads((folder / "hand/section.json").read_bytes())["parts"]


def test_the_answer_names_each_share_and_gives_the_papers_their_best_tuning(tmp_path):
    methods = [STUDY["methods"][0], method("ours", preset="paper", lam="bic")]
    fits = table().query("model == 'selected'").assign(pilot_replaced=lambda t: t.n == 100)
    fits["exact"] = (fits.method == "ours") == (fits.n == 100)  # each is right at one n
    fits.loc[(fits.method == "theirs") & (fits.replication == 1), "exact"] = False
    parts = section(tmp_path, fits, kind="selection", methods=methods)
    assert "38% for “Theirs” and 50% for “Ours”" in parts[0]["text"]
    assert "the papers' estimator reaches 88%" in parts[0]["text"]
    assert [row[1][-1] for row in parts[-1]["rows"]] == ["†", ")"]
    assert "a group LASSO replaces it" in parts[-1]["caption"]


def test_a_sweep_is_said_to_matter_only_where_it_does(tmp_path):
    low, high = table(5, gamma=0.5), table(5, gamma=2.0).query("model == 'selected'")
    low.loc[low.method == "ours", "exact"] = False
    parts = section(tmp_path, pd.concat([low, high]), kind="sensitivity", sweep={"gamma": [0.5, 2]})
    assert "For “Theirs”, γ makes no clear difference" in parts[0]["text"]
    assert re.search("“Ours” selects best at γ = 2.* 75%.* 0% at γ = 0.5", parts[0]["text"])
    assert [row[1] for row in parts[-1]["rows"]] == ["0.5", "2"] * 2  # no empty row for the oracles


def test_the_losses_are_compared_tau_by_tau(tmp_path):
    fits = pd.concat(
        table(tau=tau, q=q, squared_error=lambda t, k=factor: t.squared_error * k)
        for tau, q, factor in [(0.1, 1.0, 1), (0.1, 2.0, 2), (0.9, 1.0, 1), (0.9, 2.0, 0.5)]
    )
    parts = section(tmp_path, fits.query("n == 100"), kind="comparison", taus=[0.1, 0.9])
    assert "more accurate at τ = 0.9 but less accurate at τ = 0.1" in parts[0]["text"]
    assert "Best" not in str(parts[-1]["rows"])  # the oracles are left to the CSV file
    assert "best" in set(pd.read_csv(tmp_path / "hand/comparison.csv").method)


def test_the_theory_is_answered_with_recovery_rate_and_variance(tmp_path):
    fits = table().query("method == 'theirs'")
    answer = section(tmp_path, fits, methods=STUDY["methods"][:1])[0]["text"]
    assert re.findall(r"−?\d[\d.]*\d%?", answer) == ["400", "75%", "−0.50", "−0.50", "1.17"]


def test_nine_methods_look_different_and_stay_on_the_page():
    names = [Name(str(k), f"Method {k} with a long title") for k in range(9)]
    rows = pd.DataFrame(
        {"n": n, "q": q, "method": name, "root_error": Estimate.normal(1 / n, 0.1 / n)}
        for n in (10, 100)
        for q in (1, 2)
        for name in names
    ).astype({"method": pd.CategoricalDtype(names)})
    plot = Plot("t", "", rows, ["n", "q", "method"], "root_error", ["method"], "log")
    with style():
        for figure in (plot.dots(["n"]).figure, plot.curves("n").figure):
            keys = figure.legends[0].legend_handles
            assert len({k.get_color() for k in keys}) == len({k.get_marker() for k in keys}) == 9
            box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
            assert min(box.x0, box.y0, width - box.x1, height - box.y1) >= 0


def test_an_option_may_not_take_the_place_of_a_measure(tmp_path):
    with pytest.raises(InputError, match="rename the swept option 'variance'"):
        section(tmp_path, table(variance=1.0), options=["variance"])


def test_a_method_is_described_by_its_settings_not_its_name():
    assert "the papers' estimator" in describe_method(method("x", preset="paper", lam="bic"))
    changed = describe_method(method("paper", preset="paper", refit=True, lam=0.1))
    assert changed.startswith("asymlasso's estimator, with λ = 0.1") and "refit = yes" in changed


def test_numbers_and_symbols_are_mathematics_and_names_are_text():
    assert latex_text("−3.2e−07 (1,000)") == r"$-3.2\times 10^{-7}$ ($1{,}000$)"
    assert latex_text("τ = 0.5, q = 2") == r"$\tau  = 0.5$, $q = 2$"
    assert latex_text("x_1 $p% q_2") == r"x\_1 \$p\% q\_2"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("layout", ["11pt", "twocolumn"])
def test_a_wide_long_table_fits_the_page(tmp_path, layout):
    names = [Name(str(k), f"Method $^{k}_% with a long title") for k in range(9)]
    rows = pd.DataFrame(
        {"n": n, "method": name, "exact": Estimate(0.5, 0.01), "groups": "WWW [&]#~ " * 5 * (n < 2)}
        for n in range(60)
        for name in names
    ).astype({"method": pd.CategoricalDtype(names)})
    Table("t", "Caption.", rows, ["n", "method"], ["exact", "groups"], ["method"]).write(tmp_path)
    start = (
        rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    )
    (tmp_path / "all.tex").write_text(start + r"\input{t.tex}\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-1000:]
    assert not re.search(b"Overfull|too large|multiply", run.stdout)


@pytest.mark.parametrize(
    ("first", "last", "limit", "verdict"),
    [
        (0.2, 1.0, True, ("held", "")),
        (0.2, 0.81, True, ("undecided", "")),
        (0.2, 0.6, True, ("not reached", "approaching")),
        (3.0, 1.5, True, ("not reached", "approaching")),
        (0.6, 0.6, True, ("not reached", "no clear trend")),
        (0.25, 0.25, True, ("contradicted", "")),
        (1.5, 2.0, True, ("contradicted", "")),
        (math.nan, 0.25, True, ("not reached", "no clear trend")),
        (math.nan, 0.6, False, ("contradicted", "")),
    ],
)
def test_verdicts(first, last, limit, verdict):
    first, last = Estimate.normal(first, 0.015), Estimate.normal(last, 0.015)
    assert Range(0.8, 1.25).judge(last, first, limit) == verdict


def test_cells_that_disagree():
    assert overall(["held", "contradicted"], limit=False, some_constant=False) == "held in part"
    assert overall(["held", "contradicted"], limit=True, some_constant=True) == "contradicted"
    assert overall(["held", "not reached"], limit=True, some_constant=True) == "held"
    assert overall(["held", "not reached"], limit=True, some_constant=False) == "not reached"


def test_the_range_of_exponents():
    assert exponent_range(gamma=1, growth=0, fused=False) == (0.5, 1)
    assert exponent_range(gamma=2, growth=0, fused=True) == (0.5, 1)
    lower, upper = exponent_range(gamma=2 * 0.25 / (1 - 0.25), growth=0.25, fused=False)
    assert lower == approx(upper)  # it closes at gamma = 2c / (1 - c)


def verdicts(folder, fits, **about):
    path, _ = saved(folder, fits)
    claims.run([path], [path], folder / "claims.md", folder / "v.csv", [STUDY | about], seed=1)
    found = pd.read_csv(folder / "v.csv").drop_duplicates("claim")
    return dict(zip(found.claim, found.verdict, strict=True))


def test_too_few_replications_give_no_verdict(tmp_path):
    assert set(verdicts(tmp_path, table(49)).values()) == {"no verdict", "not tested"}


def test_a_theorem_is_tested_only_under_its_conditions(tmp_path):
    found = verdicts(tmp_path, table(50))
    assert (found["Sparsity, p fixed"], found["Rate"]) == ("not reached", "held")
    page = (tmp_path / "claims.md").read_text(encoding="utf-8")
    assert "0.750 → 0.750 (0.031) not reached, no clear trend" in page  # sqrt(.75 * .25 / 199)
    assert "Ours" not in page.split("## The studies")[0]
    # The default rate with gamma = 1 is too fast for a growing p.
    for broken in ({"growth": 0.25}, {"moments_hold": False}, {"pilot_replaced": True}):
        assert verdicts(tmp_path, table(50, **broken))["Rate"] == "not tested"


def test_a_remark_that_depends_on_tau_holds_in_part(tmp_path):
    fits = pd.concat(
        table(50, tau=tau, q=q, squared_error=lambda t, k=factor: t.squared_error * k)
        for tau, q, factor in [(0.25, 1.0, 1), (0.25, 2.0, 2), (0.7, 1.0, 1), (0.76, 2.0, 0.5)]
    )
    found = verdicts(tmp_path, fits, kind="comparison", taus=[0.25, "from_law"])
    assert found["Accuracy against the quantile loss"] == "held in part"


def test_a_theorem_holds_if_it_does_at_some_constant(tmp_path):
    fits = pd.concat([table(50, rate_constant=1.0), table(50, rate_constant=4.0, exact=True)])
    found = verdicts(tmp_path, fits, sweep={"rate_constant": [1, 4]})
    assert found["Sparsity, p fixed"] == "held for C = 4"
