"""The report of one whole run: hostile names, a study's own code, and little to show."""

import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import TINY, Project, shipped_config
from pytest import approx

from asymlasso.report import studies
from asymlasso.report.verdicts import ENOUGH
from asymlasso.study.config import Config
from asymlasso.study.params import about

HOSTILE = ["=1+1", "<b>", "$x_%", r"$\nosuch{$", "[a]&#~^"]
MINE = """
import numpy as np

def ridge(X, y, groups, tau, q, folds, sample_weight=None):
    return np.linalg.solve(X.T @ X + np.eye(X.shape[1]), X.T @ y), 0.0

def draw(rng, n, strength):
    X, beta = rng.normal(size=(n, 4)), np.array([strength, 0, 0, 0])
    return {"X": X, "y": X @ beta + rng.normal(size=n), "groups": [1, 1, 2, 2], "beta": beta}
"""
METHODS = [
    {"name": "fused", "fused": True, "lam": "bic"},
    {"name": "ridge", "title": "My $ridge_", "function": "mine:ridge"},
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 6)), columns=[*HOSTILE, "noise"])
    table["y"] = table[HOSTILE] @ [2, 2, 2, -3, 1] + rng.normal(size=80) / 4
    table.assign(w=rng.uniform(1, 3, 80)).to_csv(folder / "h.csv", index=False)
    (folder / "mine.py").write_text(MINE)
    hostile = {"name": "h", "title": "<script>{x}", "file": "h.csv", "response": "y", "test": 0.2}
    hostile |= {"methods": ["default", "fused", "ridge", "unpenalised"], "taus": [0.25, 0.75]}
    empty = {"name": "d", "file": "h.csv", "response": "noise", "methods": ["default"], "lam": 1000}
    project = Project.create(
        folder,
        methods=[*TINY["methods"], *METHODS],
        designs=[{"name": "own", "generator": "mine:draw", "options": {"strength": [0, 2]}}],
        studies=[{"name": "s", "designs": ["own"], "sizes": [40], "methods": ["default", "ridge"]}],
        datasets=[hostile | {"sample_weight": "w", "folds": "blocked"}, empty],
    )
    project.run()
    return project


@pytest.fixture
def report(project):
    return project.folder / "results/report"


def parts_of(section):
    return json.loads((section / "section.json").read_bytes())["parts"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text(report):
    page = Page(report.with_suffix(".html"))
    assert all(name in page.text for name in [*HOSTILE, "<script>{x}", "My $ridge_"])
    assert "script" not in {tag for tag, _ in page.tags}
    assert "'=1+1" in set(pd.read_csv(report / "h/coefficients.csv").term)
    assert r"\$x\_\%" in (report / "h/coefficients.tex").read_text()
    assert all(
        each.startswith("'=1+1–$x_%, ") for each in pd.read_csv(report / "h/blocks.csv").blocks
    )


def test_the_page_holds_every_figure_and_no_link_is_dead(report):
    page = Page(report.with_suffix(".html"))
    sources = [attrs["src"] for _, attrs in page.tags if "src" in attrs]
    assert len(sources) == len(list(report.glob("*/*.png")))
    assert all(source.startswith("data:image/png") for source in sources)
    anchors = {f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs}
    for link in (attrs["href"] for _, attrs in page.tags if "href" in attrs):
        assert link in anchors or (report.parent / link).exists(), link
    assert page.text.index(parts_of(report / "h")[0]["text"]) < page.text.index("How to read")
    assert not re.search(r"\bnan\b|None", page.text)
    assert re.search(r"Another 8 fits are by the study's own methods", page.text)


def test_losses_and_their_standard_errors(project, report):
    table = pd.read_csv(report / "h/loss.csv").set_index(["tau", "method"])
    loss = project.table("scores/h/fits.parquet").set_index(["tau", "method"])
    assert table.test_loss.to_dict() == approx(loss.test_loss.to_dict())
    row, own = table.loc[0.75, "default"], loss.loc[0.75, "default"]
    assert row.full_ratio == approx(own.test_loss / loss.test_loss[0.75, "unpenalised"])
    assert row.empty_ratio == approx(own.test_loss / own.test_null_loss)

    own = project.table("scores/h/predictions.parquet")
    own = own.query("test and tau == 0.75 and method == 'default'")
    u, w = (own.y - own.fitted).to_numpy(), own.sample_weight.to_numpy()
    excess = w * (np.where(u < 0, 0.25, 0.75) * u**2 - row.test_loss)
    batches = excess.reshape(4, 4).sum(axis=1)  # of the 16 test rows
    assert row.test_loss_se == approx(batches.std(ddof=1) / 2 / (w.sum() / 4))


def test_no_test_rows_and_nothing_selected(report):
    answer = parts_of(report / "d")[0]["text"]
    assert "“default” selects 0 of the 7 groups. There are no test rows" in answer
    assert list(pd.read_csv(report / "d/loss.csv"))[3:5] == ["training_loss", "training_loss_se"]


def test_own_methods_and_generators_share_the_tables_and_have_run_times(report):
    table = pd.read_csv(report / "s/selection.csv").set_index(["strength", "method"])
    assert table.exact[2, "ridge"] == 0 < table.exact[2, "default"]
    assert table.true_found.isna().tolist() == [True, True, False, False]  # no true group at 0
    times = pd.read_csv(report.parent / "times/s.csv")
    assert times.method.tolist() == ["default", "ridge"] and (times.milliseconds > 0).all()
    assert "CPU" not in Page(report.with_suffix(".html")).text


@pytest.mark.parametrize("kind", sorted(set(studies.KINDS) - {"selection", "sensitivity"}))
def test_every_kind_copes_with_one_replication_and_no_reference(project, tmp_path, kind):
    told = about(Config.read([project.folder / "config.yaml"], {}), "s") | {"kind": kind}
    for name in ("fits", "coefficients"):
        project.table(f"scores/s/{name}.parquet").query("replication == 1").to_parquet(
            tmp_path / name
        )
    studies.run(tmp_path / "fits", tmp_path / "coefficients", tmp_path / "s", told)
    parts = parts_of(tmp_path / "s")
    assert "text" in parts[0] and not re.search(r"\bnan\b", json.dumps(parts))
    assert list(tmp_path.glob("s/*.csv")) and list(tmp_path.glob("s/*.pdf"))


def test_another_process_writes_the_same_bytes(project, report, tmp_path):
    again = project.copy(tmp_path / "again")
    shutil.rmtree(again.folder / "results/report")
    (again.folder / "matplotlibrc").write_text("lines.linewidth: 5\nfont.family: serif\n")
    again.environment |= {"PYTHONHASHSEED": "7", "SOURCE_DATE_EPOCH": "0"}
    again.run("results/report/h/loss.pdf", "results/report/s/selection.tex")
    for path in report.glob("[hs]/*"):
        other = again.folder / os.path.relpath(path, project.folder)
        assert path.read_bytes() == other.read_bytes(), path


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(report, tmp_path):
    tables = "".join(path.read_text() for path in report.glob("*/*.tex"))
    start = r"\documentclass[11pt]{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{start}\n{tables}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0 and b"Overfull" not in run.stdout, run.stdout[-1000:]


def test_a_default_run_gives_no_verdict_that_could_conflict_with_the_manual():
    config = Config.create(shipped_config())
    assert all(config.replications * each.replication_factor < ENOUGH for each in config.studies)


def test_notebooks_are_stored_without_outputs():
    paths = list(Path(__file__).parents[2].glob("notebooks/*.ipynb"))
    assert paths
    for path in paths:
        assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])
