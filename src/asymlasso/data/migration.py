"""Reading the coding of a model that was saved in format version 1."""

from typing import Any

from pydantic import TypeAdapter

from asymlasso.data.terms import Term, columns_of, variables_of
from asymlasso.data.variables import is_column_factor, stated_kinds


def coding_from_version_1(coding: dict[str, Any]) -> dict[str, Any]:
    """Add what version 1 did not save: the kind of each column, and the share of each level."""
    terms = TypeAdapter(list[Term]).validate_python(coding["terms"])
    variables, learned = variables_of(terms), coding["learned"]
    levels = {v.columns[0]: learned[v.name]["levels"] for v in variables if is_column_factor(v)}
    kinds = stated_kinds(variables, [name for name in levels if levels[name]])
    kinds |= {
        v.name: "number" for v in variables if not (v.expression or learned[v.name]["levels"])
    }
    columns = {
        name: {"kind": kinds[name], "values": (kinds[name] == "label" and levels.get(name)) or []}
        for name in columns_of(terms)
    }
    for entry in learned.values():
        entry["shares"] = [1 / len(entry["levels"]) for _ in entry["levels"] or ()]
        entry["state"] = {call: _as_one_state(state) for call, state in entry["state"].items()}
    return coding | {"columns": columns}


def _as_one_state(state: dict[str, Any]) -> dict[str, Any]:
    """scale() of a spline kept a state for each column, under its number."""
    if not state or not all(map(str.isdecimal, state)):
        return state
    each = list(state.values())
    vectors = {key: [column[key] for column in each] for key in ("center", "scale")}
    return each[0] | {key: values for key, values in vectors.items() if None not in values}
