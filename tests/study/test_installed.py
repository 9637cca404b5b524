"""`asymlasso init`, from the checkout and from a wheel in a clean environment."""

import os
import subprocess
import sys

import pandas as pd
import yaml
from projects import TEMPLATE

from asymlasso.cli import main
from asymlasso.study.config import Config


def test_the_wheel_runs_a_study_in_a_folder_with_a_space(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}

    def run(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    uv, venv, study = (sys.executable, "-m", "uv"), tmp_path / "clean venv", tmp_path / "my study"
    run(*uv, "build", TEMPLATE, "--out-dir", tmp_path)  # the wheel is built from the sdist
    run(*uv, "venv", "--python", sys.executable, venv)
    [wheel] = tmp_path.glob("*.whl")
    # uv splits the constraints' path at spaces, so it is relative.
    run(*uv, "pip", "install", "-p", venv, "-c", "requirements.lock", wheel, cwd=TEMPLATE)
    environment["PATH"] = os.defpath  # the environment is not even activated

    run(venv / "bin/asymlasso", "init", study)
    output = run(venv / "bin/snakemake", "--cores", "2", cwd=study)
    assert f"Look at {study.resolve() / 'results/report.html'}" in output.splitlines()[-1]
    losses = pd.read_parquet(study / "results/scores/nox/fits.parquet").groupby("method").test_loss
    assert losses.mean()["default"] < losses.mean()["intercept_only"]
    assert "Audit passed" in run(venv / "bin/asymlasso", "audit", study)


def test_init_full_lays_out_the_papers_study(tmp_path):
    assert main(["init", str(tmp_path), "--full"]) == 0
    config = Config.create(yaml.safe_load((tmp_path / "config.yaml").read_text()))
    assert len(config.studies) > 1 and not (tmp_path / "workflow/rules").exists()
    assert (tmp_path / config.datasets[0].file).is_file()
    assert (tmp_path / "workflow/configs/publication.yaml").is_file()


def test_init_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("mine")
    assert main(["init", str(tmp_path)]) == 2
    assert "config.yaml exists already" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
