"""The methods of workflow/configs/defaults.yaml that no setting gives."""

import math
from importlib import import_module
from unittest.mock import patch

from asymlasso.sample import Sample
from asymlasso.selection import plan_folds, select
from asymlasso.settings import Settings


def _default(X, y, groups, tau, q, folds, weights=None):
    sample, folds = plan_folds(Sample.create(X, y, groups, weights), folds)
    fit = select(sample, folds, Settings(tau=tau, q=q)).fit
    return fit.coef, fit.intercept


def weighted(X, y, groups, tau, q, folds, rng):
    """The default with sample weights between 0.25 and 1.75 that have nothing to do with y."""
    return _default(X, y, groups, tau, q, folds, rng.uniform(0.25, 1.75, len(y)))


def changed(X, y, groups, tau, q, folds, constant, factor):
    """The default with one of its constants multiplied by a factor."""
    module, name = constant.split(".")
    module = import_module(f"asymlasso.selection.{module}")
    value = getattr(module, name) * factor
    with patch.object(module, name, math.ceil(value) if name in ("TRIES", "SHORTLIST") else value):
        return _default(X, y, groups, tau, q, folds)


def matching_pursuit(X, y, groups, tau, q, folds):
    """Forward selection of single columns by least squares, stopped by cross-validation."""
    from sklearn.linear_model import OrthogonalMatchingPursuitCV
    from sklearn.model_selection import PredefinedSplit

    most = min(len(groups), len(y) // 3, 100)
    model = OrthogonalMatchingPursuitCV(max_iter=most, cv=PredefinedSplit(folds)).fit(X, y)
    return model.coef_, model.intercept_
