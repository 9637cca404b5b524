"""What the estimator takes: arrays, frames and folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel

from asymlasso import AdaptiveGroupLasso


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(120, 4)), columns=list("abcd"))


@pytest.fixture
def y(X):
    return 3 * X["d"] + np.random.default_rng(1).normal(size=120) / 2


@pytest.mark.parametrize(
    "options", [{"groups": {"g1": ["d"], "g2": ["a", "b", "c"]}}, {"formula": "d + c + a + b"}]
)
def test_select_from_model_keeps_the_chosen_column(X, y, options):
    selector = SelectFromModel(AdaptiveGroupLasso(**options)).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["d"]
    model = selector.estimator_
    assert model.terms_ == list("abcd")
    assert np.isfinite(model.conf_int()[3]).all()
    np.testing.assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_)
