"""What the kernels share. They minimise, over b,

    sum_i rho(y_i - x_i'b) + lam * (sum_t weight_t ||(A b)_t|| + sum_k ridge_k b_k^2 / 2).

Each row of A is an edge b[plus] - b[minus], and a term t is a run of edges: a group, a link between
neighbouring groups, or one coefficient. Vectors over columns end with one more entry, the ground,
where b is 0: the edges of a group lead there.
"""

from typing import NamedTuple

import numpy as np

# A method's outcome: going on from here is cheap, or it is dear, or another method must take over.
CHEAP, DEAR, FAILED = range(3)


class Data(NamedTuple):
    X: np.ndarray  # one column of the design in each row
    X32: np.ndarray  # X in single precision if it is wide, to halve memory traffic; else empty
    X16: np.ndarray  # X in whole `units`, for bounds on X'u; empty where that copy would not pay
    units: np.ndarray  # per column
    depth: int  # column k is 0 from row k + depth on, which halves the work on a Cholesky factor
    y: np.ndarray  # scaled so that a typical entry is about 1
    tau: float
    q: float
    free: int  # the first columns are unpenalised, orthonormal, and orthogonal to the others
    norms: np.ndarray  # of the columns; never 0
    floor: float  # an objective below this is a perfect fit
    spare: np.ndarray  # room for four vectors over the rows; new ones would be paged in each time
    leverage: np.ndarray  # per row, at q = 1: how far it lies out, with a mean square of 1


class Penalty(NamedTuple):
    terms: np.ndarray  # where each term's edges start
    weight: np.ndarray  # per term
    plus: np.ndarray  # per edge
    minus: np.ndarray
    first_l1: int  # the terms from here on are single coefficients
    ridge: np.ndarray  # per column
    tree: np.ndarray  # the columns, each before the next one on its way to the ground
    tree_edge: np.ndarray  # per column: the first edge of that way, or -1
    edge_term: np.ndarray
    blocks: np.ndarray  # where each group's columns start; a free column is a block of its own
    separable: bool  # no fusion: the next two describe the terms completely
    block_weight: np.ndarray
    l1: np.ndarray  # per column


class Point(NamedTuple):
    b: np.ndarray
    r: np.ndarray  # y - X b
    u: np.ndarray  # the dual variable of the loss, rho'(r) at the optimum
    g: np.ndarray  # X'u
    mu: np.ndarray  # the dual variable of the edges: g = A'mu + lam ridge b at the optimum
    score: np.ndarray  # per column: above 1 if the dual point is not feasible there


class WorkingSet(NamedTuple):
    blocks: np.ndarray
    columns: np.ndarray  # ascending
    place: np.ndarray  # per column: its position in `columns`, or -1


class Accuracy(NamedTuple):
    aim: float  # stop at this gap
    tol: float  # or at this one, once progress stalls
    max_iter: int
    stop: np.ndarray  # one flag, which Ctrl-C sets from another thread


class Task(NamedTuple):
    """What a method is asked to solve: one lambda, on a working set."""

    data: Data
    penalty: Penalty
    lam: float
    work: WorkingSet
    accuracy: Accuracy
    spread: float  # the size of a typical residual
    distance: float  # the share of that by which residuals are expected to change
    last_resort: bool  # earlier tries have fallen short: use all rows, and nothing stored
