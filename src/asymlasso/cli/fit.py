"""`asymlasso fit`: from a file to a folder of results."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import cpu_count

from asymlasso.cli.options import describe_run
from asymlasso.cli.predict import headed
from asymlasso.data.prepare import Prepared, prepare
from asymlasso.errors import InputError
from asymlasso.results.analysis import Analysis
from asymlasso.results.figures import draw
from asymlasso.results.fitting import fit_taus, is_auto, settings_by_tau
from asymlasso.results.progress import resampling, status
from asymlasso.results.text import write_csv
from asymlasso.results.wording import describe
from asymlasso.saved import SavedModel
from asymlasso.solver import compile_kernels

_FIGURES = ("coefficients", "path", "cv", "taus")
_OUTPUTS = (
    *("model.json", "coefficients.csv", "fitted.csv", "summary.txt", "config.yaml"),
    *(f"{name}.{kind}" for name in _FIGURES for kind in ("png", "pdf")),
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
    plan = describe_run(config, options)
    dataset, jobs = plan.datasets[0], jobs or cpu_count()
    every = settings_by_tau(plan.taus, plan.settings | {"q": plan.qs[0]})
    _check_folder(out, Path(dataset.file))

    with status(f"reading {dataset.file}"):
        data = prepare(dataset, plan.folds, plan.seed, every[0].fit_intercept)
    compile_kernels()  # which reports its own progress, the first time
    results, _ = fit_taus(data.sample, data.columns, data.folds, every, is_auto(plan.taus), jobs)
    analysis = Analysis(results, data.coding, data.test, data.response, data.counts)
    table = analysis.summary(level, frequencies, p_values, plan.seed, jobs, resampling)
    text = describe(analysis, table, level)

    # Everything is written aside first, so that a failure leaves earlier results whole.
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as scratch, status(f"writing {out}"):
        folder = Path(scratch)
        source = {"missing": dataset.missing, "reshape": data.reshape, "times": data.times}
        source["notation"] = data.notation
        SavedModel.create(results, data.coding, **source).save(folder / "model.json")
        write_csv(table, folder / "coefficients.csv")
        write_csv(_fitted(data, analysis), folder / "fitted.csv")
        (folder / "summary.txt").write_text(text, encoding="utf-8")
        yaml = plan.to_yaml(analysis.taus, every[0])
        (folder / "config.yaml").write_text(yaml, encoding="utf-8")
        draw(analysis, level, folder)
        written = [name for name in _OUTPUTS if (folder / name).exists()]
        for name in _OUTPUTS:
            if name in written:
                (folder / name).replace(out / name)
            else:
                (out / name).unlink(missing_ok=True)
    print(text)
    print(f"Written to {out}:", *(name for name in written if not name.endswith(".pdf")))


def _check_folder(out: Path, file: Path) -> None:
    """Only the results of an earlier fit may be replaced."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file: should be a folder")
    present = [out / name for name in _OUTPUTS if (out / name).exists()]
    model = out / "model.json"
    ours = model in present and b'"asymlasso model"' in model.read_bytes()[:40]
    for path in present:
        if not ours or (file.exists() and path.samefile(file)):
            raise InputError(f"this would overwrite {path}: choose another --out")


def _fitted(data: Prepared, analysis: Analysis) -> pd.DataFrame:
    parts = []
    for name, sample, rows in (
        ("train", data.sample, data.rows),
        ("test", data.test, data.test_rows),
    ):
        if sample is not None:
            fitted = pd.DataFrame(analysis.predict(sample.X), rows, analysis.taus)
            part = headed(fitted, "fitted", data.reshape)
            part.insert(1, "set", name)
            part.insert(2, "observed", sample.y)
            parts.append(part)
    table = pd.concat(parts)
    return table if data.reshape else table.sort_values("row")
