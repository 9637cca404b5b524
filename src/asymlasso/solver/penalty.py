"""From weights on groups, links and coefficients to the graph that the kernels work on.

An infinite weight joins its edges' ends into one column, or removes a column that it joins to the
ground. A part of the graph that no penalty connects to the ground can shift as a whole at no cost:
that shift becomes a free column, and one of the part's nodes takes the ground's place.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asymlasso.solver.graph import components, shortest_ways
from asymlasso.solver.types import Penalty


@dataclass(frozen=True)
class Weights:
    """The factors of lambda in the objective."""

    groups: np.ndarray  # per column: its group's number
    group: np.ndarray
    fusion: np.ndarray | None = None
    l1: np.ndarray | None = None
    ridge: np.ndarray | None = None  # per column; 0 only where no other term applies

    @cached_property
    def reduction(self) -> "Reduction":
        """Shared by the fits that have these weights, such as all refits of one size."""
        return Reduction(self)

    def at_zero(self) -> "Weights":
        """What remains at lambda = 0: the constraints that infinite weights stand for."""
        group, fusion, l1 = (
            None if w is None else np.where(np.isinf(w), np.inf, 0.0)
            for w in (self.group, self.fusion, self.l1)
        )
        return Weights(self.groups, group, fusion, l1)  # type: ignore[arg-type]


class Edges:
    """Every edge of the objective: those of groups, then links, then single coefficients.

    Nodes are the columns, sorted by group, and then the ground.
    """

    def __init__(self, weights: Weights) -> None:
        self.order = np.argsort(weights.groups, kind="stable")
        self.group = weights.groups[self.order]
        self.ground = ground = len(self.order)
        nodes, grounds = np.arange(ground), np.full(ground, ground)
        parts, factors = [(nodes, grounds, self.group)], [weights.group]
        self.first_l1 = len(weights.group)
        if weights.fusion is not None:
            sizes = np.bincount(self.group)
            starts, widths = sizes.cumsum() - sizes, np.maximum(sizes[:-1], sizes[1:])
            link = np.repeat(np.arange(len(widths)), widths)
            k = np.arange(len(link)) - (widths.cumsum() - widths)[link]
            # The shorter group is padded with zeros, and so with the ground.
            right, left = (np.where(k < sizes[j], starts[j] + k, ground) for j in (link + 1, link))
            parts.append((right, left, self.first_l1 + link))
            factors.append(weights.fusion)
            self.first_l1 += len(widths)
        if weights.l1 is not None:
            parts.append((nodes, grounds, self.first_l1 + nodes))
            factors.append(weights.l1[self.order])
        self.plus, self.minus, self.term = map(np.concatenate, zip(*parts, strict=True))
        self.weight = np.concatenate(factors)

    def value(self, coef: np.ndarray) -> float:
        """The sum of the terms, for coefficients in the user's order."""
        b = np.append(coef[self.order], 0.0)
        squares = np.bincount(self.term, (b[self.plus] - b[self.minus]) ** 2, len(self.weight))
        return float(np.sqrt(squares[squares > 0]) @ self.weight[squares > 0])


def _number(chosen: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Number the chosen roots in order; each node gets its root's number, or -1."""
    return np.where(chosen, chosen.cumsum() - 1, -1)[root]


def _starts(labels: np.ndarray) -> np.ndarray:
    """Where each run of equal labels starts, and where the last one ends."""
    new = np.ones(len(labels) + 1, bool)
    new[1:-1] = labels[1:] != labels[:-1]
    return new.nonzero()[0]


class Reduction:
    """Each coefficient is the sum of its `own` penalised column's and its `shift` free column's."""

    def __init__(self, weights: Weights) -> None:
        self.edges = edges = Edges(weights)
        self._ridge, ground = weights.ridge, edges.ground
        self._separable = weights.fusion is None or not weights.fusion.any()
        self._graphs: dict[int, Penalty] = {}
        weight, nodes = edges.weight[edges.term], np.arange(ground + 1)
        root = components(edges.plus, edges.minus, weight == np.inf, ground)
        part = components(edges.plus, edges.minus, weight > 0, ground)
        if weights.ridge is not None:
            part[np.isin(part, part[:-1][weights.ridge[edges.order] > 0])] = ground
        self._own = _number((root == nodes) & (part != nodes), root)
        shift = _number((part == nodes) & (nodes < ground), part)
        self.kept = ((weight > 0) & (root[edges.plus] != root[edges.minus])).nonzero()[0]
        self.own, self.shift = np.empty((2, ground), np.int64)
        self.own[edges.order], self.shift[edges.order] = self._own[:-1], shift[:-1]
        self.penalised, self.shifts = int(self._own.max()) + 1, int(shift.max()) + 1

    def penalty(self, free: int, scale: float) -> Penalty:
        """The graph on `free` free columns and the penalised ones, for coefficients / scale."""
        graph = self._graphs.get(free) or self._graphs.setdefault(free, self._graph(free))
        return graph._replace(ridge=graph.ridge * scale)

    def _graph(self, free: int) -> Penalty:
        edges, ground = self.edges, free + self.penalised
        column = np.where(self._own < 0, ground, self._own + free)
        plus, minus = column[edges.plus[self.kept]], column[edges.minus[self.kept]]
        term = edges.term[self.kept]
        terms = _starts(term)
        term, weight = term[terms[:-1]], edges.weight[term[terms[:-1]]]
        edge_term = np.repeat(np.arange(len(term)), terms[1:] - terms[:-1])
        first_l1 = int(term.searchsorted(edges.first_l1))

        group, l1 = np.arange(-ground - 1, 0), np.zeros(ground + 1)
        group[column[:-1]] = edges.group
        blocks = _starts(group[:-1])
        block_weight = np.zeros(len(blocks) - 1)
        block_weight[free:] = edges.weight[group[blocks[free:-1]]]
        l1[plus[terms[first_l1] :]] = weight[first_l1:]
        ridge = np.zeros(ground + 1)
        if self._ridge is not None:
            np.add.at(ridge, column[:-1], self._ridge[edges.order])

        # The dual point's error flows to the ground through heavy terms, where it costs least.
        # An l1 term is on the way only where no other term is.
        length = 1 / weight[edge_term]
        length[terms[first_l1] :] *= 1e30
        tree_edge, depth = shortest_ways(plus, minus, length, ground)
        return Penalty(
            terms=terms,
            weight=weight,
            plus=plus,
            minus=minus,
            first_l1=first_l1,
            ridge=ridge[:ground],
            tree=free + np.argsort(-depth[free:ground], kind="stable"),
            tree_edge=tree_edge,
            edge_term=edge_term,
            blocks=blocks,
            separable=self._separable,
            block_weight=block_weight,
            l1=l1,
        )
