"""The config's schema, and the parameters that follow from it."""

import re

import numpy as np
import pandas as pd
import pytest
from projects import TEMPLATE, TINY, shipped_config

from asymlasso.errors import InputError
from asymlasso.settings import Settings
from asymlasso.study import artifacts, params
from asymlasso.study.config import Config

STUDY, ENTRY, DESIGN = TINY["studies"][0], TINY["datasets"][0], TINY["designs"][0]


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"tau": 0.5}, "unknown key 'tau'; did you mean 'taus'?"),
        ({"taus": [0.5, 1]}, "taus[1] = 1: should be less than 1"),
        ({"taus": [0.5, 0.5]}, "taus: 0.5 appears more than once"),
        ({"taus": []}, "taus = []: the list should have at least 1 item"),
        ({"qs": 2}, "qs = 2: should be a list"),
        ({"gamma": -1}, "gamma = -1: should be greater than or equal to 0"),
        ({"preset": "papers"}, "preset = 'papers': should be one of"),
        ({"settings": {}}, "unknown key 'settings'"),
        ({"methods": [{"name": "default", "lam": "aic"}]}, "methods[0]: lam = 'aic'"),
        ({"studies": [STUDY | {"size": [40]}]}, "'studies[0].size'; did you mean 'sizes'?"),
        ({"studies": [{"name": "x"}]}, "key 'studies[0].designs' is missing"),
        ({"studies": [STUDY | {"errors": ["t4"]}]}, "sim.errors: 't4' should be one of normal"),
        ({"studies": [STUDY | {"errors": ["cauchy"]}]}, "cauchy has no Lq-quantile at tau = 0.75"),
        ({"studies": [STUDY | {"methods": ["best"]}]}, "sim.methods: 'best' should be one of"),
        ({"studies": [STUDY | {"methods": ["oracle"]}]}, "none selects"),
        ({"studies": [STUDY | {"sizes": [4]}]}, "4 rows are too few for 3 folds"),
        ({"studies": [STUDY | {"name": "../x"}]}, "studies[0].name = '../x'"),
        ({"studies": [STUDY | {"name": "OWN"}]}, "'own' appears more than once"),
        ({"designs": [DESIGN | {"groups": 1}]}, "fewer than its 2 rows"),
        ({"designs": [DESIGN | {"spread": [[1]]}]}, "spread should have rows like"),
        ({"designs": [DESIGN | {"noice": 2}]}, "did you mean 'noise'?"),
        ({"designs": [DESIGN | {"noise": [1, -2]}]}, "designs[0].noise = -2: should be greater"),
        ({"designs": [DESIGN | {"noise": [1, 1]}]}, "appears more than once"),
        ({"designs": [{"name": "small", "generator": "mine.py"}]}, "designs[0].generator"),
        ({"studies": [{k: STUDY[k] for k in STUDY if k != "errors"}]}, "small needs a law"),
        ({"studies": [STUDY | {"sweep": {"gama": [1]}}]}, "'gama' is no setting that can be swept"),
        ({"studies": [STUDY | {"sweep": {"ridge": [1, -1]}}]}, "ridge = -1"),
        ({"methods": [{"name": "m", "function": "a:b", "rule": "r"}]}, "give only one of"),
        ({"methods": [{"name": "m", "options": {"gamma": 2}}]}, "options are for a function"),
        ({"datasets": [ENTRY | {"respons": "y"}]}, "did you mean 'response'?"),
        ({"datasets": [ENTRY | {"methods": ["default", "oracle"]}]}, "only a simulation"),
        ({"datasets": [], "studies": []}, "nothing to build"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_key(keys, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        Config.create(TINY | keys)
    assert "\n" not in str(caught.value)


def test_the_nearest_level_sets_a_setting():
    methods = [{"name": "default"}, {"name": "paper", "preset": "paper", "gamma": 3}]
    entry = ENTRY | {"gamma": 2, "methods": ["default", "paper"]}
    keys = {"tol": "1e-8", "pilot": "ridge", "methods": methods, "datasets": [entry], "studies": []}
    config = Config.create(TINY | keys)
    assert [settings for *_, settings in config.variants(config.datasets[0])] == [
        Settings(tol=1e-8, pilot="ridge", gamma=2),
        Settings.create("paper", tol=1e-8, gamma=3),
    ]


def test_every_setting_reaches_the_final_fit():
    given = Settings().model_dump(mode="json", exclude={"tau", "q"}) | {"l1_ratio": 0.5}
    told = params.fits(Config.create(TINY | given), "sim", "final")
    assert told["methods"][0]["settings"] == given


def test_swept_settings_share_a_pilot_and_leave_the_references_alone():
    study = STUDY | {"gammas": [1, 2], "sweep": {"rate_constant": [1, 3, 5]}}
    config = Config.create(TINY | {"studies": [study]})
    counts = [len(params.fits(config, "sim", s)["methods"]) for s in ("pilot", "tuning", "final")]
    assert counts == [1, 6, 7]
    assert params.about(config, "sim")["sweep"] == {"gamma": [1, 2], "rate_constant": [1, 3, 5]}


def test_memory_is_sized_by_rows_times_columns(tmp_path):
    rows = np.arange(400)
    table = pd.DataFrame({"y": rows, "x": rows**2, "site": [f"s{k % 50}" for k in rows]})
    table.to_csv(tmp_path / "t.csv", index=False)
    config = Config.create(TINY)
    assert params.coded_values(config.datasets[0], str(tmp_path / "t.csv")) == 400 * 51
    assert params.simulated_values(config, "sim/small/replications_1-3") == 3 * 40 * 8
    artifacts.write(tmp_path / "t.parquet", [{"X": np.zeros((400, 51))}])
    assert artifacts.count_values(tmp_path / "t.parquet") == 400 * 51


@pytest.mark.parametrize("overlay", sorted((TEMPLATE / "workflow/configs").glob("*.yaml")))
def test_shipped_overlays_are_valid(overlay, monkeypatch):
    monkeypatch.chdir(TEMPLATE)
    config = Config.create(shipped_config(overlay.stem))
    params.check_functions(config)
    assert all(params.about(config, each.name) for each in (*config.studies, *config.datasets))


@pytest.mark.parametrize(
    "built, replications, job_size, expected",
    [
        ([], 5, 2, [(1, 2), (3, 4), (5, 5)]),
        (["1-3"], 9, 4, [(1, 3), (4, 7), (8, 9)]),
        (["1-3", "8-9"], 9, 4, [(1, 3), (4, 7), (8, 9)]),  # as seen in the middle of that run
        (["1-3"], 3, 2, [(1, 2), (3, 3)]),
        (["1-2", "1-3"], 2, 9, [(1, 2)]),
    ],
)
def test_batches_keep_what_is_built(built, replications, job_size, expected, tmp_path):
    for name in built:
        (tmp_path / f"replications_{name}").mkdir()
    names = [f"replications_{first}-{last}" for first, last in expected]
    assert list(params.batches(tmp_path, replications, job_size)) == names
