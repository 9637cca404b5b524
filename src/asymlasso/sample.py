"""A response and a matrix with named groups of columns: what every selection step takes."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from asymlasso.checks import check_data, code_groups
from asymlasso.errors import InputError


@dataclass(frozen=True)
class Sample:
    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray
    groups: np.ndarray  # for each column, the number of its group, by first appearance
    labels: tuple[Hashable, ...]  # for each group, its name
    unpenalised: np.ndarray  # for each group, whether it is a control that always stays
    basis: np.ndarray  # for each group, whether its columns are an arbitrary basis of one term
    linked: np.ndarray  # for each neighbouring pair of groups, whether a fused fit may tie them
    cluster: np.ndarray | None = None  # for each row, a number that it shares with dependent rows
    serial: bool = False  # whether neighbouring rows are dependent, as in a time series

    @classmethod
    def create(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        groups: Iterable[Hashable] | None = None,
        sample_weight: ArrayLike | None = None,
        unpenalised: Iterable[Hashable] = (),
        basis: Iterable[Hashable] = (),
        chains: Sequence[Sequence[Hashable]] | None = None,
    ) -> "Sample":
        """Check the data, and turn group names into flags.

        `basis` names factors, splines and interactions, whose fit must not depend on their coding.
        `chains` lists runs of neighbouring groups to fuse (default: all penalised groups).
        """
        X, y, sample_weight = check_data(X, y, sample_weight)
        codes, labels = code_groups(groups, X.shape[1])
        number = {label: j for j, label in enumerate(labels)}

        def numbers(names: Iterable[Hashable]) -> list[int]:
            try:
                return [number[name] for name in names]
            except KeyError as error:
                known = ", ".join(map(repr, labels[:20]))
                raise InputError(f"there is no group {error}; the groups are {known}") from None

        every = np.arange(len(labels))
        free = np.isin(every, numbers(unpenalised))
        linked = ~(free[:-1] | free[1:]) & (chains is None)
        for chain in chains or ():
            for left, right in pairwise(numbers(chain)):
                if abs(right - left) != 1:
                    raise InputError(
                        f"cannot fuse {labels[left]!r} with {labels[right]!r}: other groups lie "
                        "between them; put the columns in the order of the chain"
                    )
                linked[min(left, right)] = True
        return cls(X, y, sample_weight, codes, labels, free, np.isin(every, numbers(basis)), linked)

    def rows(self, index: np.ndarray) -> "Sample":
        return replace(
            self,
            X=self.X[index],
            y=self.y[index],
            sample_weight=self.sample_weight[index],
            cluster=None if self.cluster is None else self.cluster[index],
        )


def chained(linked: np.ndarray) -> np.ndarray:
    """For each group, whether it is linked to a neighbour."""
    return np.append(linked, False) | np.append(False, linked)


def ties(blocks: np.ndarray) -> np.ndarray:
    """For each neighbouring pair of groups, whether they are one block. -1 is no block."""
    return (blocks[1:] == blocks[:-1]) & (blocks[1:] >= 0)
