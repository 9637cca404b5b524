"""Choosing and reading the level tau, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from asymlasso.selection import attained_level, rearrange, tau_from_errors, tau_from_law
from asymlasso.selection.theory import limit_variance


@pytest.mark.parametrize(("shift", "tau"), [(1.5, 0.764198), (2.5, 0.950675)])
def test_tau_by_equation_15(shift, tau):
    law = stats.expon(-shift)
    assert tau_from_law(law, 2) == pytest.approx(tau, abs=1e-6)
    assert tau_from_law(law, 1) == pytest.approx(law.cdf(0))
    errors = law.ppf((np.arange(100_000) + 0.5) / 100_000)
    assert tau_from_errors(errors, 2) == pytest.approx(tau, abs=1e-4)


def test_limit_variances_of_the_mean_and_the_median():
    assert limit_variance(stats.norm(0, 2), 0.5, 2) == pytest.approx(4)
    assert limit_variance(stats.norm(), 0.5, 1) == pytest.approx(np.pi / 2)


def test_levels():
    assert rearrange(np.array([[1.0, 3.0, 2.0]]), [0.9, 0.1, 0.5]).tolist() == [[3, 1, 2]]
    assert attained_level([1, 2, 3, 4], np.full(4, 3)) == 0.625
