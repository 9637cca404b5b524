"""The penalty as a graph: columns and the ground are its nodes (see types.py)."""

import numpy as np

from asymlasso.solver.compiled import entry, kernel, routine


@kernel
def _find(parent: np.ndarray, k: int) -> int:
    while parent[k] != k:
        parent[k] = parent[parent[k]]
        k = parent[k]
    return k


@entry
def components(plus: np.ndarray, minus: np.ndarray, joined: np.ndarray, ground: int) -> np.ndarray:
    """For each node, the last node that it reaches along the joined edges: the ground if it can."""
    parent = np.empty(ground + 1, np.int64)
    for k in range(ground + 1):
        parent[k] = k
    for e in range(len(plus)):
        if joined[e]:
            a, b = _find(parent, plus[e]), _find(parent, minus[e])
            parent[min(a, b)] = max(a, b)
    for k in range(ground + 1):
        parent[k] = _find(parent, k)
    return parent


@routine
def tie(out: np.ndarray, b: np.ndarray, root: np.ndarray, norms: np.ndarray) -> None:
    """Average b over each component, so as to change X b least; on the ground's, it is 0."""
    mass = np.zeros(len(b))
    for k in range(len(b)):
        out[k] = 0.0
    for k in range(len(b) - 1):
        mass[root[k]] += norms[k] ** 2
        out[root[k]] += norms[k] ** 2 * b[k]
    out[-1], mass[-1] = 0.0, 1.0
    for k in range(len(b)):  # a root comes last in its component, so its sum lasts until then
        out[k] = out[root[k]] / mass[root[k]]


@entry
def shortest_ways(
    plus: np.ndarray, minus: np.ndarray, length: np.ndarray, ground: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the first edge of its shortest way to the ground, and the way's length."""
    distance = np.empty(ground + 1)
    first, count = np.empty(ground + 1, np.int64), np.empty(ground + 1, np.int64)
    for k in range(ground + 1):
        distance[k], first[k], count[k] = np.inf, -1, 0
    distance[ground] = 0.0
    changed = True
    while changed:  # Bellman-Ford, forwards and backwards, as the links form chains
        changed = False
        for i in range(2 * len(plus)):
            e = i if i < len(plus) else 2 * len(plus) - 1 - i
            for near, far in ((minus[e], plus[e]), (plus[e], minus[e])):
                # Every edge adds to the distance, however short it is, so that ways have no loops.
                through = (distance[near] + length[e]) * (1 + 1e-9)
                if through < distance[far] or (first[far] == e and count[far] <= count[near]):
                    distance[far], first[far], count[far] = through, e, count[near] + 1
                    changed = True
    return first, count
