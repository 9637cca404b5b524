"""The report of whole runs, whose jobs are called in this process."""

import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import TINY, Project
from pytest import approx

from asymlasso.report.studies import KINDS

HOSTILE = ["=1+1", "<b>", "$x_%", r"$\nosuch{$", "[a]&#~^"]
FUSED = {"name": "fused", "fused": True, "lam": "bic"}


def build(folder, **keys):
    """The folder of sections."""
    Project.create(folder, **{"methods": [*TINY["methods"], FUSED]} | keys).run()
    return folder / "results/report"


def text_of(section):
    return json.dumps(json.loads((section / "section.json").read_bytes()), ensure_ascii=False)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A data set with hostile names and weights, and no studies."""
    folder, rng = tmp_path_factory.mktemp("hostile"), np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 6)), columns=[*HOSTILE, "noise"])
    table["y"] = table[HOSTILE] @ [2, 2, 2, -3, 1] + rng.normal(size=80) / 4
    table.assign(w=rng.uniform(1, 3, 80)).to_csv(folder / "h.csv", index=False)
    entry = {"name": "h", "title": "<script>{x}", "file": "h.csv", "response": "y", "test": 0.2}
    methods = ["default", "fused", "unpenalised", "intercept_only"]
    entry |= {"methods": methods, "sample_weight": "w", "folds": "blocked"}
    return build(folder, studies=[], datasets=[entry], taus=[0.25, 0.75])


def test_names_stay_text(hostile):
    page = Page(hostile.with_suffix(".html"))
    assert all(name in page.text for name in [*HOSTILE, "<script>{x}"])
    assert "script" not in {tag for tag, _ in page.tags}
    assert "'=1+1" in set(pd.read_csv(hostile / "h/coefficients.csv").term)
    assert r"\$x\_\%" in (hostile / "h/coefficients.tex").read_text()


def test_the_page_holds_every_figure_and_needs_no_other_file(hostile):
    tags = Page(hostile.with_suffix(".html")).tags
    sources = [attrs["src"] for _, attrs in tags if "src" in attrs]
    figures = {"selected", "profile_1", "loss", "levels", "coefficients", "taus"}
    assert {path.stem for path in hostile.glob("h/*.pdf")} == figures
    assert len(sources) == len(figures)
    assert all(source.startswith("data:image/png") for source in sources)
    links = {attrs["href"] for _, attrs in tags if not attrs.get("href", "#").startswith("#")}
    assert links == {f"report/h/{path.name}" for path in hostile.glob("h/*.???")}


def test_losses_and_their_standard_errors(hostile):
    scores = hostile.parent / "scores/h"
    table = pd.read_csv(hostile / "h/loss.csv").set_index(["tau", "method"])
    loss = pd.read_parquet(scores / "fits.parquet").set_index(["tau", "method"]).test_loss
    assert table.test_loss.to_dict() == approx(loss.to_dict())
    row = table.loc[0.75, "default"]
    assert row.full_ratio == approx(loss[0.75, "default"] / loss[0.75, "unpenalised"])
    assert row.empty_ratio == approx(loss[0.75, "default"] / loss[0.75, "intercept_only"])

    own = pd.read_parquet(scores / "predictions.parquet")
    own = own.query("test and tau == 0.75 and method == 'default'")
    u, w = (own.y - own.fitted).to_numpy(), own.sample_weight.to_numpy()
    excess = w * (np.where(u < 0, 0.25, 0.75) * u**2 - row.test_loss)
    batches = excess.reshape(4, 4).sum(axis=1)  # of the 16 test rows
    assert row.test_loss_se == approx(batches.std(ddof=1) / 2 / (w.sum() / 4))


def test_blocks_are_named_by_their_ends(hostile):
    blocks = pd.read_csv(hostile / "h/blocks.csv").blocks
    assert all(each.startswith("'=1+1–$x_%, ") for each in blocks)


def test_another_process_writes_the_same_bytes(hostile, tmp_path):
    folder = shutil.copytree(hostile.parents[1], tmp_path / "again")
    shutil.rmtree(folder / "results/report/h")
    (folder / "matplotlibrc").write_text("lines.linewidth: 5\nfont.family: serif\n")
    subprocess.run(
        [sys.executable, "-m", "asymlasso.stages", "1"],
        input=json.dumps(json.loads((hostile / "h.json").read_bytes())["recipe"]).encode(),
        cwd=folder,
        env=os.environ | {"PYTHONHASHSEED": "7", "SOURCE_DATE_EPOCH": "0"},
        check=True,
    )
    for path in hostile.glob("h/*"):
        assert path.read_bytes() == (folder / "results/report/h" / path.name).read_bytes(), path


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(hostile, tmp_path):
    tables = "".join(path.read_text() for path in hostile.glob("h/*.tex"))
    start = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{start}\n{tables}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-1000:]


def test_one_tau_no_test_rows_and_nothing_selected(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
    table.to_csv(tmp_path / "d.csv", index=False)
    entry = {"name": "d", "file": "d.csv", "response": "y", "methods": ["default", "fused"]}
    report = build(tmp_path, studies=[], datasets=[entry], lam=1000)
    text = text_of(report / "d")
    assert "“default” selects 0 of the 1 group." in text
    assert "There are no test rows" in text and "no coefficients to show" in text
    assert list(pd.read_csv(report / "d/loss.csv"))[3:] == ["training_loss", "training_loss_se"]


def test_every_kind_of_study_with_one_replication_and_no_reference(tmp_path):
    least = TINY["studies"][0] | {"methods": ["default"], "lam": "bic"}
    studies = [least | {"name": kind, "kind": kind} for kind in KINDS]
    report = build(tmp_path, studies=studies, datasets=[], replications=1)
    page = Page(report.with_suffix(".html")).text
    assert not re.search(r"\bnan\b|oracle's", page.replace("over the oracle's", ""))
    assert re.search(r"Of the\s+5 final fits, 5\s+have a gap within", page)
    assert all(list(report.glob(f"{kind}/*.csv")) for kind in KINDS)


def test_heavy_tails_are_marked_and_a_tau_given_twice_counts_once(tmp_path):
    study = {"kind": "comparison", "errors": ["cauchy"], "taus": [0.5, "from_law"], "qs": [1, 2]}
    report = build(tmp_path, studies=[TINY["studies"][0] | study], datasets=[], lam="bic")
    table = pd.read_csv(report / "sim/comparison.csv")
    assert table.moments_hold.tolist() == [True, True, False, False]
    assert "Open points" in text_of(report / "sim")
    fits = pd.read_parquet(report.parent / "scores/sim/fits.parquet").drop_duplicates()
    error = fits.query("method == 'default'").pivot(
        index="replication", columns="q", values="squared_error"
    )
    assert table.quantile_ratio[2] == approx((error[2.0] / error[1.0]).prod() ** (1 / 3))


def test_notebooks_are_stored_without_outputs():
    paths = list(Path(__file__).parents[2].glob("notebooks/*.ipynb"))
    assert paths
    for path in paths:
        assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])
