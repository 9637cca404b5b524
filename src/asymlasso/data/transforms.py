"""The functions of a formula that learn from the training rows: splines, polynomials and scaling.

formulaic does the arithmetic. What it learns is kept as plain JSON values.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from asymlasso.data.limits import MAX_LEVELS, check_size

BASES = ("bs", "cr", "cc", "poly")


def _formulaic(name: str) -> Callable[..., Any]:
    from formulaic.transforms import TRANSFORMS  # slow to import

    return TRANSFORMS[name]


def _basis(name: str, state: dict[str, Any], x: np.ndarray, *args: Any, **options: Any) -> Any:
    if x.shape[1] > 1:
        raise ValueError(f"{name} takes one column")
    function, x = partial(_formulaic(name), _state=state), x[:, 0]
    given = inspect.signature(_formulaic(name)).bind(x, *args, **options).arguments
    width = max(given.get("df") or 0, given.get("degree", 0), len(given.get("knots") or ()))
    if width > MAX_LEVELS:
        raise ValueError(f"{width:,} columns are past the limit of {MAX_LEVELS}")
    check_size(len(x), width)
    if name == "poly" and not state and not given.get("raw") and width >= len(np.unique(x)):
        raise ValueError("the degree should be below the number of distinct values")
    if name == "bs" and not state:
        function(x, *args, **options)
        degree = given.get("degree", 3)  # each end knot is repeated this often
        if len(set(state["knots"])) < len(state["knots"]) - 2 * degree:
            # Many rows share a value, so knots do too, and the spline would jump there.
            state.clear()
            function(np.unique(x), *args, **options)
    result = function(x, *args, **options)
    return np.column_stack(list(result.values())) if isinstance(result, dict) else result


LEARNING: dict[str, Callable[..., Any]] = {
    # Constant beyond the training rows, where the end polynomials would run away.
    "bs": partial(_basis, "bs", extrapolation="clip"),
    **{name: partial(_basis, name) for name in ("cr", "cc", "poly")},
    "center": lambda state, x: _formulaic("center")(x, _state=state),
    "scale": lambda state, *args, **options: _formulaic("scale")(*args, **options, _state=state),
}


def apply(
    name: str, known: dict[str, Any], /, x: Any, *args: Any, **options: Any
) -> tuple[np.ndarray, dict[str, Any], Any]:
    """The function's columns, what it has learned, and which rows are beyond a spline's range."""
    if np.ndim(x) != 2 or any(
        np.ndim(v) == 2 and not isinstance(v, list) for v in (*args, *options.values())
    ):
        raise ValueError(f"{name} takes a column, and then only constants")
    if private := [option for option in options if option.startswith("_")]:
        raise ValueError(f"there is no option {private[0]}")
    state = {key: _from_json(key, value) for key, value in known.items()}
    result = np.asarray(LEARNING[name](state, x, *args, **options), float)
    outside = False
    if name in ("bs", "cr"):
        outside = (x[:, 0] < state["lower_bound"]) | (x[:, 0] > state["upper_bound"])
    return result, _to_json(state), outside


def _to_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _to_json(entry) for key, entry in value.items()}
    return np.asarray(value).tolist()


def _from_json(key: str, value: Any) -> Any:
    if isinstance(value, dict):  # poly numbers its constants
        return {int(degree): entry for degree, entry in value.items()}
    return np.array(value) if key == "constraints" and value is not None else value
