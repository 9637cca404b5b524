"""Adaptive and fused group LASSO for quantile, expectile and Lq loss."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asymlasso.estimator import AdaptiveGroupLasso as AdaptiveGroupLasso
    from asymlasso.solver import solve_path as solve_path

# Imported on first use, so that the command line and the workflow start without numba.
_HOMES = {"AdaptiveGroupLasso": "estimator", "solve_path": "solver"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'asymlasso' has no attribute {name!r}")
    return getattr(import_module(f"asymlasso.{_HOMES[name]}"), name)
