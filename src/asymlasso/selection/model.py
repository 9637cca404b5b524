"""A model is a pattern of zeros and ties. Its refit is the unpenalised fit with that pattern."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from asymlasso.sample import ties
from asymlasso.selection.scaling import Scaling, positions
from asymlasso.solver import Weights

T = TypeVar("T")
_REMEMBERED = 1e6  # parameters times columns, over the models that are kept for another visit


@dataclass(frozen=True)
class Model:
    key: bytes  # which alone is compared
    kept: np.ndarray = field(compare=False)  # for each column, whether it may differ from 0
    blocks: np.ndarray = field(compare=False)  # for each group; -1: dropped, equal numbers: tied
    columns: np.ndarray = field(compare=False)  # the kept ones
    parameter: np.ndarray = field(compare=False)  # for each of those; tied columns share one
    size: int = field(compare=False)  # the number of parameters
    _derived: dict[Any, Any] = field(default_factory=dict, compare=False)

    def derive(self, function: Callable[[Any, "Model"], T], context: Any) -> T:
        """`function(context, model)`, computed once: the folds' searches meet the same models."""
        if function not in self._derived:
            self._derived[function] = function(context, self)
        return self._derived[function]

    @property
    def tied(self) -> np.ndarray:
        return ties(self.blocks)

    def merged(self, matrix: np.ndarray) -> np.ndarray:
        """From an entry for each kept column, on the last axis, to sums for each parameter."""
        if self.size == len(self.columns):
            return matrix
        return matrix @ (self.parameter[:, None] == np.arange(self.size))


class Models:
    """The models that a sample allows. With `sparse`, a group may keep only some columns."""

    def __init__(self, scaling: Scaling, sparse: bool) -> None:
        self.groups, self.controls = scaling.sample.groups, scaling.sample.unpenalised
        self.linked, self.varies, self.sparse = scaling.linked, scaling.varies, sparse
        self.position = positions(self.groups)
        # Each group's columns, padded with the index one past the last column.
        self.table = np.full((len(self.controls), self.position.max() + 1), len(self.groups))
        self.table[self.groups, self.position] = np.arange(len(self.groups))
        self._known: dict[bytes, Model] = {}
        self._held = 0

    def create(self, kept: np.ndarray, tied: np.ndarray) -> Model:
        """The model that keeps these columns and the controls, and ties these neighbours."""
        if (model := self._known.get(key := kept.tobytes() + tied.tobytes())) is None:
            if self._held > _REMEMBERED:
                self._known, self._held = {}, 0
            model = self._known[key] = self._build(kept, tied)
            self._held += (model.size + 1) * len(kept)
        return model

    def _build(self, kept: np.ndarray, tied: np.ndarray) -> Model:
        groups = self.groups
        used = (np.bincount(groups, kept) > 0) | self.controls
        kept = kept | self.controls[groups] if self.sparse else used[groups]
        tied = tied & used[1:] & used[:-1]
        if not tied.any():
            columns = np.flatnonzero(kept & self.varies)
            parameter = np.arange(len(columns))
        else:  # a block keeps a position only if each of its groups does
            run = np.append(0, np.cumsum(~tied))
            slot = run[groups] * self.table.shape[1] + self.position
            kept = np.bincount(slot, kept)[slot] == np.bincount(run)[run[groups]]
            columns = np.flatnonzero(kept & (np.bincount(slot, self.varies)[slot] > 0))
            _, first, parameter = np.unique(slot[columns], return_index=True, return_inverse=True)
            parameter = first.argsort().argsort()[parameter]
        kept = np.zeros(len(groups), bool)
        kept[columns] = True
        used = (np.bincount(groups, kept) > 0) | self.controls
        first_of_block = used.copy()
        first_of_block[1:] &= ~tied
        blocks = np.where(used, first_of_block.cumsum() - 1, -1)
        size = int(parameter.max(initial=-1)) + 1
        return Model(blocks.tobytes() + kept.tobytes(), kept, blocks, columns, parameter, size)

    def padded(self, beta: np.ndarray) -> np.ndarray:
        """A row for each group, padded with zeros."""
        return np.concatenate([beta, [0]])[self.table]

    def of(self, beta: np.ndarray) -> Model:
        """The model that a penalised fit selects."""
        if not self.linked.any():
            return self.create(beta != 0, self.linked)
        table = self.padded(beta)
        return self.create(beta != 0, self.linked & (table[1:] == table[:-1]).all(axis=1))

    def size(self, beta: np.ndarray) -> int:
        """How many coefficients are not 0, with tied ones counted once."""
        return self.of(beta).size if self.linked.any() else int(np.count_nonzero(beta))

    def union(self, models: list[Model]) -> Model:
        """The smallest model that contains all of these."""
        kept = np.any([model.kept for model in models], axis=0)
        equal = np.all([model.blocks[1:] == model.blocks[:-1] for model in models], axis=0)
        return self.create(kept, self.linked & equal)

    def constraints(self, blocks: np.ndarray, kept: np.ndarray | None = None) -> Weights:
        """No penalty, but infinite weights on what is dropped or tied."""
        tied, l1 = ties(blocks), None
        if kept is not None and self.sparse:
            l1 = np.where(kept | self.controls[self.groups], 0.0, np.inf)
        fusion = np.where(tied, np.inf, 0.0) if tied.any() else None
        return Weights(self.groups, np.where(blocks < 0, np.inf, 0.0), fusion, l1)
