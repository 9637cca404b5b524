"""`asymlasso fit`: from a file to a folder of results."""

import sys
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import cpu_count

from asymlasso.cli.folder import check_folder, replacing
from asymlasso.cli.options import describe_run
from asymlasso.cli.predict import value_columns
from asymlasso.data.prepare import Prepared, prepare
from asymlasso.errors import InputError
from asymlasso.inference.terms import check_level
from asymlasso.results.analysis import Analysis
from asymlasso.results.canvas import style
from asymlasso.results.figures import NAMES, figures
from asymlasso.results.fitting import fit_taus, is_auto, settings_by_tau
from asymlasso.results.printout import describe
from asymlasso.results.progress import resampling, status
from asymlasso.results.text import write_csv
from asymlasso.saved import SavedModel

_OUTPUTS = (
    *("model.json", "summary.txt", "groups.csv", "effects.csv", "coefficients.csv", "fitted.csv"),
    *(f"{name}.{kind}" for name in NAMES for kind in ("png", "pdf")),
    "config.yaml",
)


def run(
    out: Path,
    config: Path | None = None,
    level: float = 0.95,
    frequencies: int = 0,
    p_values: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs = {jobs}: should be 1 or more")
    check_level(level)
    plan = describe_run(config, options)
    dataset, jobs = plan.datasets[0], jobs or cpu_count()
    every = settings_by_tau(plan.taus, plan.settings | {"q": plan.qs[0]})
    check_folder(out, _OUTPUTS, Path(dataset.file))

    with status(f"reading {dataset.file}"):
        data = prepare(dataset, plan.folds, plan.seed, every[0].fit_intercept)
    results, _ = fit_taus(data.sample, data.columns, data.folds, every, is_auto(plan.taus), jobs)
    analysis = Analysis(
        results, data.coding, data.test, data.response, data.counts, dataset.folds.scheme
    ).resample(frequencies, p_values, plan.seed, jobs, resampling)
    with status("computing intervals and tests"):
        text = describe(analysis, level)
        source = {"missing": dataset.missing, "reshape": data.reshape, "times": data.times}
        model = SavedModel.create(results, data.coding, notation=data.notation, **source)

    with replacing(out, _OUTPUTS) as folder, status(f"writing {out}"):
        (folder / "summary.txt").write_text(text, encoding="utf-8")
        write_csv(analysis.group_summary(), folder / "groups.csv")
        write_csv(analysis.effects(level), folder / "effects.csv")
        write_csv(analysis.summary(level), folder / "coefficients.csv")
        write_csv(_fitted(data, analysis, model), folder / "fitted.csv")
        draw(analysis, level, folder)
        (folder / "config.yaml").write_text(plan.to_yaml(analysis.taus, every[0]), encoding="utf-8")
        model.save(folder / "model.json")
    written = (name for name in _OUTPUTS if (out / name).exists() and not name.endswith(".pdf"))
    print(text)
    print(f"Written to {out}:", *written)


def draw(analysis: Analysis, level: float, folder: Path) -> None:
    """Write each figure as PNG and PDF."""
    # There is a warning for each letter that the font lacks.
    with warnings.catch_warnings(record=True) as caught, style():
        for name, _, figure in figures(analysis, level):
            figure.savefig(folder / f"{name}.png", pil_kwargs={"compress_level": 1})
            figure.savefig(folder / f"{name}.pdf")
    if caught:
        print(f"asymlasso: warning, in the figures: {caught[0].message}", file=sys.stderr)


def _fitted(data: Prepared, analysis: Analysis, model: SavedModel) -> pd.DataFrame:
    parts = []
    for name, sample, rows in (
        ("train", data.sample, data.rows),
        ("test", data.test, data.test_rows),
    ):
        if sample is not None:
            fitted = pd.DataFrame(analysis.predict(sample.X), rows)
            part = value_columns(model, fitted, "fitted", "fitted")
            part.insert(1, "set", name)
            part.insert(2, "observed", sample.y)
            parts.append(part)
    table = pd.concat(parts)
    return table if data.reshape else table.sort_values("row")
