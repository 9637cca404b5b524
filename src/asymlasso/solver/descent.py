"""Proximal Newton steps solved by block descent: the fast way for a smooth loss without fusion."""

import numpy as np

from asymlasso.solver.blocks import Bases, minimise_model, refresh_bases
from asymlasso.solver.certificate import bounds, penalty_value, relative_gap
from asymlasso.solver.compiled import routine
from asymlasso.solver.gram import Gram, update_gram
from asymlasso.solver.linalg import assign, correlate, subtract_fit
from asymlasso.solver.rows import curvatures, loss, slopes
from asymlasso.solver.types import Accuracy, Data, Penalty, Point, WorkingSet

_SLACK = 0.5  # a row's curvature may be this much out of date, unless q = 2


@routine
def descend(
    data: Data,
    penalty: Penalty,
    lam: float,
    point: Point,
    work: WorkingSet,
    gram: Gram,
    bases: Bases,
    accuracy: Accuracy,
) -> tuple[bool, int]:
    """Improve the point on the working set. Returns whether that worked, as it does unless the
    problem is ill-conditioned, and the number of steps."""
    X, tau, q, b, r, u = data.X, data.tau, data.q, point.b, point.r, point.u
    h, guess, old_r, old_b = np.empty(len(r)), np.empty(len(r)), np.empty(len(r)), b.copy()
    budget = 200 + 2 * len(work.columns)  # sweeps that cost about as much as the other algorithm
    shrinkage = lam * penalty_value(penalty, b)
    objective, gap, care = loss(r, tau, q) + shrinkage, 1.0, 1.0
    for step in range(min(accuracy.max_iter, 30)):
        assign(guess, u)
        slopes(u, r, 0.0, tau, q)
        curvatures(h, r, u, guess if step else u, 0.0, tau, q)
        update_gram(gram, X, work.columns, h, 0.0 if q == 2 else _SLACK)
        refresh_bases(bases, penalty, gram, work)
        correlate(point.g, X, work.columns, u)
        c = np.zeros(gram.size[0])
        for k in work.columns:
            c[gram.slot[k]] = point.g[k]

        # A gradient that is off by a share of its weight costs that share of the penalty as gap.
        allowed = care * accuracy.aim * max(objective, data.floor)
        small_change = min(allowed / shrinkage, (care * accuracy.aim) ** 0.5 / 10)
        assign(old_b, b)
        assign(old_r, r)
        budget -= minimise_model(
            penalty, lam, gram, bases, work.blocks, b, c, allowed / 100, small_change, budget
        )
        assign(r, data.y)
        subtract_fit(r, X, work.columns, b)

        # The model's slopes at the new b are a better dual point than the loss's: X'u is c.
        for i in range(len(u)):
            u[i] += gram.h[i] * (r[i] - old_r[i])
        for k in work.columns:
            point.g[k] = c[gram.slot[k]]
        previous, last_gap = objective, gap
        for _ in range(30):
            objective, lower = bounds(data, penalty, lam, point, work.place)
            if objective <= previous * (1 + 1e-12):
                break
            for k in work.columns:
                b[k] = (b[k] + old_b[k]) / 2
            for i in range(len(r)):
                r[i] = (r[i] + old_r[i]) / 2
        gap = relative_gap(objective, lower, data.floor)
        if gap <= accuracy.aim or last_gap / 1.2 < gap <= accuracy.tol:
            return True, step + 1
        if budget <= 0:
            break
        shrinkage, care = lam * penalty_value(penalty, b), care / 2
    return False, step + 1
