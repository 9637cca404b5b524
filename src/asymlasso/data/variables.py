"""How one variable of a model becomes columns, as the training rows fix it."""

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.data.columns import ColumnError, Kind, apparent_kind, predictor_kind
from asymlasso.data.expressions import (
    Contrast,
    Evaluation,
    Factor,
    State,
    add_use,
    column_uses,
    syntax_tree,
)
from asymlasso.data.labels import (
    are_numbers,
    as_labels,
    case_variants,
    label,
    level_names,
    match_levels,
    respell,
)
from asymlasso.data.limits import MAX_LEVELS
from asymlasso.data.names import listing
from asymlasso.data.terms import Variable
from asymlasso.data.transforms import BASES
from asymlasso.errors import InputError

# A level with fewer rows is a poor reference: every contrast would be as uncertain as it is.
RARE = 15

Values = Mapping[str, np.ndarray | pd.Categorical]  # columns, as Column.read returns them


def stated_kinds(variables: Iterable[Variable], factors: Collection[str]) -> dict[str, Kind]:
    """The kinds of columns that the formula and the declared `factors` settle."""
    kinds: dict[str, Kind] = dict.fromkeys(factors, "label")
    for variable in variables:
        for column, kind in column_uses(variable).items() if variable.expression else ():
            add_use(kinds, column, kind)
    return kinds


def column_kinds(
    variables: Collection[Variable], table: pd.DataFrame, factors: Collection[str]
) -> dict[str, Kind]:
    """The kind of each column that the variables read: as stated, or else from its cells."""
    kinds = stated_kinds(variables, factors)
    for name in [name for name, kind in kinds.items() if kind == "number"]:
        kinds[name] = "date" if apparent_kind(table[name]) == "date" else "number"
    for variable in variables:
        if variable.expression is None and variable.name not in factors:
            add_use(kinds, variable.name, predictor_kind(table[variable.name]))
    return kinds


@dataclass(frozen=True)
class Order:
    """What the user has said about the levels of a column."""

    levels: Sequence[str]
    ranked: bool = True  # whether the order means something, so that neighbours may be fused
    sets_reference: bool = True

    @classmethod
    def of(cls, column: pd.Series) -> "Order":
        """The order of a pandas categorical. Unsorted categories are the user's choice."""
        categories, ranked = column.cat.categories, bool(column.cat.ordered)
        chosen = ranked or not categories.is_monotonic_increasing
        return cls(as_labels(categories).categories.tolist(), ranked, chosen)


@dataclass
class Learned:
    """What the training rows fix about one variable."""

    names: list[str] = field(default_factory=list)  # of its columns; a factor's contrasts
    means: list[float] = field(default_factory=list)  # of those columns, if it is in an interaction
    state: State = field(default_factory=dict)
    levels: list[str] | None = None
    contrasts: list[list[float]] | None = None  # a row for each level
    rows: list[int] = field(default_factory=list)  # of each level
    shares: list[float] = field(default_factory=list)  # each level's share of the weight
    ordered: bool = False

    @classmethod
    def learn(
        cls,
        variable: Variable,
        values: Values,
        weights: np.ndarray,
        order: Order | None,
        is_factor: bool,
    ) -> "Learned":
        learned = cls()
        result = Evaluation(variable, values, learned.state, learning=True).result()
        if isinstance(result, Factor):
            learned._learn_factor(variable, result, weights, order)
        elif is_factor:  # a declared factor that a formula also calculates with
            learned._learn_factor(variable, Factor(as_labels(result[:, 0])), weights, order)
        elif result.shape[1] > 1 or _is_basis(variable):
            learned.names = [f"{variable.name}[{k + 1}]" for k in range(result.shape[1])]
        else:
            learned.names = [variable.name]
        return learned

    def _learn_factor(
        self, variable: Variable, factor: Factor, weights: np.ndarray, order: Order | None
    ) -> None:
        labels, where = factor.values, f"column {variable.columns[0]!r}"
        if (count := len(labels.categories)) > MAX_LEVELS:
            raise ColumnError(
                f"{where} has {count:,} distinct values, and a factor may have {MAX_LEVELS}",
                "leave it out",
                "leave it out, as with `ignore`",
            )
        if factor.levels:
            order = Order(
                list(dict.fromkeys(map(label, np.ravel(np.array(factor.levels, object)))))
            )
        if not order and (variants := case_variants(labels.categories)):
            raise ColumnError(
                f"{where} holds {listing(variants)}, which differ only in letter case",
                "correct it or, if they are different levels, make the column categorical",
                "correct it or, if they are different levels, list all levels under `levels`",
            )
        stated = order.levels if order else level_names(labels.categories)
        labels = respell(labels, stated)
        if unknown := labels.categories.difference(stated).tolist():
            raise InputError(f"{where} holds {listing(unknown)}, not among its levels")
        self.levels = [level for level in stated if level in labels.categories]
        self.ordered = bool(order and order.ranked) or are_numbers(self.levels)
        numbers = labels.set_categories(self.levels).codes
        self.rows = np.bincount(numbers).tolist()
        self.shares = (np.bincount(numbers, weights) / weights.sum()).tolist()

        matrix = pd.DataFrame(np.eye(len(self.levels)), columns=self.levels)
        if len(self.levels) > 1 and factor.contrasts is not None:
            matrix = _contrast_matrix(variable, factor.contrasts, self.levels)
        elif len(self.levels) > 1:
            keeps_first = (order and order.sets_reference) or self.rows[0] >= RARE
            matrix = matrix.drop(columns=self.levels[0 if keeps_first else np.argmax(self.rows)])
        self.names = [f"{variable.name}[{heading}]" for heading in matrix.columns]
        self.contrasts = matrix.to_numpy(float).tolist()

    @property
    def references(self) -> list[str]:
        """The level that has no column of its own, if the contrasts have one."""
        pairs = zip(self.levels or (), self.contrasts or (), strict=True)
        return [level for level, row in pairs if not any(row)]

    def columns(self, variable: Variable, values: Values, reduced: bool) -> tuple[np.ndarray, Any]:
        """The variable's columns, and which rows lie outside what the training rows showed.

        A level that they did not show gets the average of the levels, weighted by their shares.
        """
        evaluation = Evaluation(variable, values, self.state)
        result = evaluation.result()
        if self.levels is None:
            if isinstance(result, Factor) or result.shape[1] != len(self.names):
                raise InputError(
                    f"{variable.name} does not give the columns that it gave at the fit"
                )
            return result, evaluation.outside
        labels = result.values if isinstance(result, Factor) else as_labels(result[:, 0])
        numbers = match_levels(labels.categories, self.levels)[labels.codes]
        coded = np.array(self.contrasts) if reduced else np.eye(len(self.levels))
        return np.vstack([coded, self.shares @ coded])[numbers], numbers < 0


def is_column_factor(variable: Variable) -> bool:
    """Whether its levels, if it has any, are the labels of its column, as in `site` and C(site)."""
    return variable.expression is None or variable.expression.startswith(("C(_0)", "C(_0,"))


def _is_basis(variable: Variable) -> bool:
    if variable.expression is None:
        return False
    tree = syntax_tree(variable)
    return isinstance(tree, ast.Call) and ast.unparse(tree.func) in BASES


def _contrast_matrix(variable: Variable, contrast: Contrast, levels: list[str]) -> pd.DataFrame:
    from formulaic.transforms.contrasts import ContrastsRegistry

    try:
        name, arguments, options = contrast
        if name == "treatment":
            bases = [label(base) for base in (*arguments, *options.values())]
            arguments, options = tuple(respell(as_labels(np.array(bases, object)), levels)), {}
        return getattr(ContrastsRegistry, name)(*arguments, **options).get_coding_matrix(levels)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"cannot code {variable.name}: {error}") from None
