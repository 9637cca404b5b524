import numpy as np
import pytest

from asymlasso.loss import median


@pytest.mark.parametrize("count", [1, 2, 7, 100])
def test_the_median_is_numpys(count):
    values = np.random.default_rng(count).standard_normal(count).round(1)
    assert median(values) == np.median(values)
