"""The summary says what was done, and only where it was."""

import io
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.model_selection import TimeSeriesSplit

from asymlasso import AdaptiveGroupLasso
from asymlasso.results import progress


def problem(n=300, memory=0.0):
    draws = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(n, 4)), axis=0)
    return draws[:, :3], 3 * draws[:, 0] + draws[:, 3]


def notes(X, y, cv_groups=None, **options):
    model = AdaptiveGroupLasso(**options).fit(X, y, cv_groups=cv_groups)
    found, printed = model.summary().attrs["notes"], "".join(model.describe().split())
    assert all(note.replace(" ", "") in printed for note in found)
    return " ".join(found)


@pytest.mark.parametrize(
    ("memory", "options", "said", "kind"),
    [
        (0.0, {}, "taken as independent", "heteroscedasticity-robust"),
        (0.9, {}, "found to be dependent", "HAC"),
        (0.9, {"cv_scheme": "random"}, "taken as independent", "heteroscedasticity-robust"),
        (0.9, {"cv_scheme": "blocked"}, "declared a time series", "HAC"),
        (0.9, {"cv_scheme": "forward"}, "from earlier rows only", "HAC"),
        (0.9, {"cv": TimeSeriesSplit()}, "those given", "HAC"),
        (0.0, {"cv_groups": np.arange(300) // 5}, "in 60 clusters", "cluster-robust"),
    ],
)
def test_dependence_and_the_kind_of_error_are_named(memory, options, said, kind):
    found = notes(*problem(memory=memory), **options)
    assert said in found
    assert f"Standard errors: {kind}" in found
    assert "shrunken" not in found


def test_dependent_rows_get_p_values_and_frequencies():
    model = AdaptiveGroupLasso().fit(*problem(), cv_groups=np.arange(300) // 5)
    groups = model.group_summary(frequencies=3, p_values=3)
    assert groups["p_value"][0] < 0.01 < groups["p_value"][1]
    assert groups["frequency"][0] == 1


def test_a_shrunken_fit_is_explained_only_if_cross_validation_chose_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 80))
    y = X.sum(axis=1) / 4 + rng.normal(size=120)
    assert "carry signal" in notes(X, y)
    asked = notes(*problem(), refit=False)
    assert "carry signal" not in asked
    assert "estimates are shrunken" in asked


def test_reasons_that_differ_only_in_their_counts_share_a_note():
    X, y = problem(200)
    table = pd.DataFrame({"a": X[:, 0], "site": ["p"] * 195 + ["r"] * 2 + ["s"] * 3})
    found = notes(table, y, unpenalised=["site"])
    assert found.count("No interval") == 1
    assert "for site[r], site[s]. For site[r], it rests on only 2 rows" in found


def test_tails_rare_levels_and_aliases_are_named():
    X, y = problem(200)
    table = pd.DataFrame({"a": X[:, 0], "twice": 2 * X[:, 0], "site": ["p", "q"] * 99 + ["r"] * 2})
    found = notes(table, y, unpenalised=["a", "twice", "site"])
    assert "Aliased terms: a, twice." in found
    assert "No interval is given for site[r]: it rests on only 2 rows" in found
    assert "site[p] (99 rows)" in found

    model = AdaptiveGroupLasso(tau=0.95, q=1).fit(X, y)
    beyond = np.sum(y > model.predict(X) + 1e-6)
    assert f"uncertain: {beyond} at tau = 0.95" in " ".join(model.describe().split())


def test_the_summary_leads_with_groups_and_stays_short():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 60))
    model = AdaptiveGroupLasso(tau=np.linspace(0.2, 0.8, 7), lam="bic")
    text = model.fit(X, X @ np.arange(1, 61) + rng.normal(size=400)).describe()
    assert text.index("\n59 ") < text.index("\n45 ") < text.index("Loss") < text.index("Notes")
    assert len(text.splitlines()) < 250
    assert max(map(len, text.splitlines())) <= 120


@pytest.mark.parametrize("terminal", [True, False])
def test_slow_work_shows_progress_in_a_terminal_only(monkeypatch, terminal):
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    monkeypatch.setattr(progress, "_in_terminal", lambda: terminal)
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    with progress.status("fitting"):
        for _ in range(500 if terminal else 5):
            time.sleep(0.01 * (not screen.getvalue()))
    assert ("fitting" in screen.getvalue()) == terminal


def test_a_fit_that_predicts_worse_than_no_groups_says_so():
    X, y = problem()
    assert "predicted worse" not in notes(X, y)
    date = np.linspace(-1, 1, len(y))
    trend = np.polynomial.legendre.legvander(date, 7)[:, 1:]
    noise = np.random.default_rng(1).normal(size=len(y)) / 10
    options = {"groups": [0] * 7, "cv_scheme": "blocked", "refit": True}
    assert "predicted worse" in notes(trend, np.sin(9 * date) + noise, **options)
