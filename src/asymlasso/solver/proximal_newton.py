"""The proximal Newton method (Lee, Sun and Saunders, 2014), for a smooth loss without fusion.

Each step minimises a quadratic model of the loss, plus the penalty, by block coordinate descent.
"""

import numpy as np

from asymlasso.solver.block_descent import minimise_model
from asymlasso.solver.borrowed import borrow
from asymlasso.solver.certificate import bounds, objective, penalty_value, relative_gap
from asymlasso.solver.compiled import entry, kernel, routine
from asymlasso.solver.continuation import Run, follow
from asymlasso.solver.eigenbases import Eigenbases, refresh_bases
from asymlasso.solver.gram import Gram
from asymlasso.solver.linalg import assign, dot, subtract_fit
from asymlasso.solver.loss import curvatures, loss, slopes
from asymlasso.solver.polish import polish, polish_square
from asymlasso.solver.quadratic import build_model, downhill_block
from asymlasso.solver.types import CHEAP, FAILED, Point, Task, WorkingSet

_MOST_STEPS, _HALVINGS = 30, 20
_CAP = 100  # on a row's curvature, as a multiple of the mean
_ROUGH, _FINE = 1e-2, 1e-11  # sweeps end at this share of the first one's gain
_TALL = 30  # rows for each column, from which many sweeps cost less than one more Newton step
_ROUNDING = 1 + 1e-12  # a step may raise the objective by this factor


@kernel
def _cap(h: np.ndarray, u: np.ndarray, r: np.ndarray, factor: float) -> None:
    """For q < 2 a residual near 0 has a huge curvature, which would stall block descent."""
    most = factor * dot(u, r) / dot(r, r)
    for i in range(len(h)):
        h[i] = min(h[i], most)


@kernel
def _halve(point: Point, b: np.ndarray, r: np.ndarray, work: WorkingSet) -> None:
    """Go half the way back to b, whose residuals are r."""
    for k in work.columns:
        point.b[k] = (point.b[k] + b[k]) / 2
    for i in range(len(r)):
        point.r[i] = (point.r[i] + r[i]) / 2


@routine
def _descend(task: Task, point: Point, workspace: tuple[Gram, Eigenbases]) -> tuple[int, int]:
    """This fails where the problem is ill-conditioned."""
    data, penalty, lam, work, accuracy = task.data, task.penalty, task.lam, task.work, task.accuracy
    gram, bases = workspace
    if not len(data.X32) and len(work.columns) > len(gram.columns):
        return FAILED, 0
    tau, q, b, r, u = data.tau, data.q, point.b, point.r, point.u
    h, guess, old_r, old_b = data.spare[1], data.spare[2], data.spare[3], b.copy()
    tall = len(r) > _TALL * len(work.columns)
    # Sweeps: about the other algorithm's cost.
    budget = 20 + min(len(work.columns), len(r)) + len(r) // _TALL
    shrinkage = lam * penalty_value(penalty, b, work)
    # `care` shrinks each time that a model was solved to what should have been enough.
    upper, gained, gap, care = loss(r, tau, q) + shrinkage, np.inf, 1.0, 1.0
    groups_alone = penalty.first_l1 == len(penalty.weight) and penalty.ridge[-1] == 0
    for step in range(min(accuracy.max_iter, _MOST_STEPS)):
        assign(guess, u)
        slopes(u, r, 0.0, tau, q)
        curvatures(h, r, u, guess if step else u, 0.0, tau, q)
        if q < 2:
            _cap(h, u, r, _CAP / care)
        model = build_model(data, point, work, gram, h)
        refresh_bases(bases, penalty, model, work)

        # A gradient that is off by a share of its weight costs that share of the penalty as gap.
        allowed = care * accuracy.aim * max(upper, data.floor)
        precision = min(allowed / shrinkage, (care * accuracy.aim) ** 0.5 / 10)
        rough = q != 2 and gained > allowed and not tall  # this model may well not be the last
        polished = (
            (data.depth < len(r) or (model.wide and groups_alone)) and not rough and care > 0.02
        )
        assign(old_b, b)
        assign(old_r, r)
        # Polishing makes the gap about as small as the excess, so that the sweeps can stop sooner.
        small_gain = allowed / ((10 if model.wide else 2) if polished else 100)
        small_change = np.inf if polished else precision
        enough = _ROUGH if rough else _FINE
        budget -= minimise_model(
            penalty, lam, model, bases, work, b, small_gain, small_change, enough, budget
        )
        assign(r, data.y)
        subtract_fit(r, data.X, data.depth, work.columns, b)

        # The model's slopes at the new b are a better dual point than the loss's.
        for i in range(len(u)):
            u[i] += h[i] * (r[i] - old_r[i])
        for j in work.blocks:
            k, end = penalty.blocks[j], penalty.blocks[j + 1]
            downhill_block(point.g[k:], model, k, end - k)
        if polished and not model.wide:
            polish_square(data, penalty, lam, point, work)
        elif polished:
            polish(data, penalty, lam, point, work, model, precision / 2)

        previous, last_gap = upper, gap
        upper, lower = bounds(data, penalty, lam, point, work)
        for _ in range(_HALVINGS):
            if upper > previous * _ROUNDING:
                _halve(point, old_b, old_r, work)
                upper = objective(data, penalty, lam, b, r, work)
        if not upper <= previous * _ROUNDING:
            assign(b, old_b)
            assign(r, old_r)
            slopes(u, r, 0.0, tau, q)
            break
        gap, gained = relative_gap(upper, lower, data.floor), previous - upper
        if gap <= accuracy.aim or (not rough and last_gap / 1.2 < gap <= accuracy.tol):
            return CHEAP, step + 1
        if budget <= 0 or accuracy.stop[0]:
            break
        shrinkage, care = lam * penalty_value(penalty, b, work), care if rough else care / 3
    return FAILED, step + 1


@entry
def follow_by_proximal_newton(run: Run, workspace: tuple[Gram, Eigenbases]) -> int:
    return follow(_descend, (borrow(workspace[0]), borrow(workspace[1])), borrow(run))
