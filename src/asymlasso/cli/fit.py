"""`asymlasso fit`: from a file to a folder of results."""

import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from tqdm import tqdm

from asymlasso.cli.options import describe_run
from asymlasso.cli.predict import headed
from asymlasso.data.prepare import Prepared, prepare
from asymlasso.errors import InputError
from asymlasso.results.figures import draw
from asymlasso.results.result import (
    Result,
    check_independence,
    choose_tau,
    predictions,
    settings_by_tau,
    summary,
)
from asymlasso.results.text import write_csv
from asymlasso.results.wording import describe
from asymlasso.saved import SavedModel
from asymlasso.selection import select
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
    every = settings_by_tau(plan.taus, plan.preset, {**(plan.model_extra or {}), "q": plan.qs[0]})
    _check_folder(out, Path(dataset.file))
    if p_values:
        check_independence(dataset.folds.scheme)

    with _status(f"reading {dataset.file}"):
        data = prepare(dataset, plan.folds, plan.seed, every[0].fit_intercept)
    compile_kernels()  # which reports its own progress, the first time
    if plan.taus == "auto":
        with _status("choosing tau"):
            every = [choose_tau(data.sample, data.folds, every[0], jobs)]
    results = []
    for k, settings in enumerate(every, start=1):
        with _status(f"fitting tau = {settings.tau:g} ({k} of {len(every)})"):
            selection = select(data.sample, data.folds, settings, jobs)
        results.append(Result(data.sample, data.columns, settings, selection))
    progress = partial(tqdm, desc="resampling", delay=1, leave=False, mininterval=_tick())
    table = summary(results, level, frequencies, p_values, plan.seed, jobs, progress)
    text = describe(data, results, table, level)

    # Everything is written aside first, so that a failure leaves earlier results whole.
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as scratch, _status(f"writing {out}"):
        folder = Path(scratch)
        source = {"missing": dataset.missing, "reshape": data.reshape, "times": data.times}
        SavedModel.create(results, data.coding, **source).save(folder / "model.json")
        write_csv(table, folder / "coefficients.csv")
        write_csv(_fitted(data, results), folder / "fitted.csv")
        (folder / "summary.txt").write_text(text, encoding="utf-8")
        plan = plan.model_copy(update={"taus": tuple(settings.tau for settings in every)})
        yaml = plan.to_yaml(every[0].model_dump(mode="json", exclude={"tau", "q"}))
        (folder / "config.yaml").write_text(yaml, encoding="utf-8")
        draw(results, table, level, folder)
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


def _tick() -> float:
    """Seconds between signs of life: fewer of them in a log than on a screen."""
    return 0.5 if sys.stderr.isatty() else 15


@contextmanager
def _status(text: str) -> Iterator[None]:
    """Say what is going on, and for how long, once it has taken two seconds."""
    done = threading.Event()

    def show() -> None:
        with tqdm(desc=text, bar_format="{desc} [{elapsed}]", delay=2, miniters=0) as bar:
            wait = 2.1
            while not done.wait(wait):
                bar.update(0)
                wait = _tick()

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _fitted(data: Prepared, results: list[Result]) -> pd.DataFrame:
    taus = [result.settings.tau for result in results]
    coef = np.array([result.fit.coef for result in results])
    intercept = np.array([result.fit.intercept for result in results])
    parts = []
    for name, sample, rows in (
        ("train", data.sample, data.rows),
        ("test", data.test, data.test_rows),
    ):
        if sample is not None:
            fitted = pd.DataFrame(predictions(sample.X, coef, intercept, taus), rows, taus)
            part = headed(fitted, "fitted", data.reshape)
            part.insert(1, "set", name)
            part.insert(2, "observed", sample.y)
            parts.append(part)
    table = pd.concat(parts)
    return table if data.reshape else table.sort_values("row")
