"""The augmented Lagrangian method with semismooth Newton steps: any q, any penalty, any design.

Each round replaces the penalty's terms (prox.py), and for q < 2 the loss (loss.py), by Moreau
envelopes centred on the multipliers mu and u, and minimises that smooth function (semismooth.py).
Its gradients are the next multipliers. The penalty parameter sigma grows from round to round, which
brings the envelopes closer to the kinks. Li, Sun and Toh (2018) use such a scheme for the LASSO.
"""

import numpy as np

from asymlasso.solver.borrowed import borrow
from asymlasso.solver.certificate import bounds, relative_gap
from asymlasso.solver.compiled import entry, kernel, routine
from asymlasso.solver.continuation import Run, follow
from asymlasso.solver.fused_dual import balance
from asymlasso.solver.gram import Gram, forget
from asymlasso.solver.graph import components, tie
from asymlasso.solver.linalg import assign, clear, dot, subtract_fit
from asymlasso.solver.newton import empty_curved
from asymlasso.solver.preprocessing import preprocessed
from asymlasso.solver.prox import Live, live_terms, mark_zeros, project
from asymlasso.solver.semismooth import Iterate, Round, minimise
from asymlasso.solver.types import DEAR, Point, Task

_FIRST_SIGMA = 2.5  # divided by the expected distance, so that the envelopes' bend about spans it
_GROWTH, _LEAST_SIGMA, _MOST_SIGMA = 6.0, 0.1, 1e8  # beyond the most, rounding takes over
_STEPS_A_ROUND = 40  # a round that needs more had too large a sigma
_PROGRESS = 0.7  # a round that leaves more than this share of the gap has stalled
_STALLS_IF_CERTIFIED, _STALLS = 2, 30  # in a row, at which to give up
_SLACK = 0.05  # see `Round`. Each stall makes it ten times smaller
_ILL_CONDITIONED = 1e-4  # a flatness below which Woodbury's identity loses too many digits


@kernel
def _flatness(task: Task, b: np.ndarray) -> float:
    """Far below 1 if large coefficients nearly cancel, as on spectra: the loss is then that much
    flatter along b than along a single column. A signal-to-noise ratio up to 30 gives 1."""
    data, effect = task.data, 0.0
    for k in task.work.columns[data.free :]:
        effect += (b[k] * data.norms[k]) ** 2
    return min(30 * len(data.y) * task.spread**2 / effect, 1.0)


@routine
def _start(task: Task, point: Point, live: Live) -> Iterate:
    """The first iterate, with feasible multipliers."""
    mu, u, r = np.zeros(len(point.mu)), point.u.copy(), point.r.copy()
    if task.penalty.separable:  # its certificate needs no mu, so there is none yet
        clear(point.mu)
        rest = np.empty(len(point.b))
        balance(task.data, task.penalty, task.lam, point, task.work.place, 0.0, rest)
    project(mu, point.mu, task.penalty, borrow(live), task.lam)
    b, g = point.b.copy(), point.g.copy()
    curved = empty_curved(task.data, len(task.work.columns))
    return Iterate(b, r, r.copy(), mu.copy(), u, mu, g, u.copy(), mu.copy(), curved)


@routine
def _round(task: Task, live: Live, at: Iterate, sigma: float, flat: float, stalls: int) -> Round:
    """The envelopes around the iterate's multipliers, in the units of the loss's curvature."""
    q = task.data.q
    curvature = task.spread ** (q - 2)
    # About the share of the rows that have curvature: at q = 1, a few for each column.
    curved = min(5 * len(task.work.columns) / len(at.r) + q - 1, 1.0)
    # A proximal term that fades as sigma grows, but stays above the Hessian's rounding errors.
    damping = max((1e-2 if q < 2 else 1e-6) / sigma, 1e-14 * sigma)
    return Round(
        live=live,
        moreau=1 / (sigma * curvature) if q < 2 else 0.0,
        stiffness=sigma * curvature * curved * flat**0.5,
        damping=curvature * flat * damping,
        slack=_SLACK * flat * 0.1 ** min(stalls, 8),
        over_columns=flat < _ILL_CONDITIONED,
        u=at.u.copy(),
        mu=at.mu.copy(),
    )


@kernel
def _minimise(task: Task, gram: Gram, now: Round, at: Iterate, budget: int) -> int:
    """A function of its own, since only arguments are safe to borrow."""
    return minimise(task, gram, borrow(now), borrow(at), budget)


@routine
def _snap(out: Point, task: Task, live: Live, at: Iterate) -> None:
    """The iterate with the exact zeros and ties that the proximal map gives its terms."""
    data, penalty, work, ground = task.data, task.penalty, task.work, len(at.b) - 1
    plus, minus, zero = penalty.plus.copy(), penalty.minus.copy(), np.zeros(len(at.mu), np.bool_)
    for e in live.edges:  # a column outside the working set is 0, like the ground
        plus[e] = plus[e] if work.place[plus[e]] >= 0 else ground
        minus[e] = minus[e] if work.place[minus[e]] >= 0 else ground
    mark_zeros(zero, penalty, live, task.lam, at.s)
    tie(out.b, at.b, components(plus, minus, zero, ground), data.norms)
    assign(out.r, data.y)
    subtract_fit(out.r, data.X, data.depth, work.columns, out.b)
    assign(out.mu, at.mu)


@kernel
def _keep_best(
    point: Point, task: Task, trial: Point, upper: float, lower: float
) -> tuple[float, float]:
    """Take the trial's primal and dual side, each if its bound is better. Returns the bounds."""
    new_upper, new_lower = bounds(task.data, task.penalty, task.lam, borrow(trial), task.work)
    if new_upper <= upper * (1 + 1e-12):
        upper = new_upper
        assign(point.b, trial.b)
        assign(point.r, trial.r)
    if new_lower >= lower:
        lower = new_lower
        assign(point.u, trial.u)
        assign(point.mu, trial.mu)  # as balanced, so that it proves the same beside another b
    return upper, lower


@routine
def _augment(task: Task, point: Point, gram: Gram) -> tuple[int, int]:
    accuracy = task.accuracy
    reach = task.lam / max(dot(point.u, point.u), 1e-300) ** 0.5
    live = live_terms(task.data, task.penalty, task.work, reach)
    at, flat = _start(task, point, live), _flatness(task, point.b)
    trial = Point(at.b.copy(), at.r.copy(), at.u, at.g, at.mu.copy(), point.score)
    sigma = good_sigma = _FIRST_SIGMA / task.distance
    upper, lower, gap, budget, stalls = np.inf, -1.0, np.inf, accuracy.max_iter, np.int64(0)
    while budget > 0 and gap > accuracy.aim and not accuracy.stop[0]:
        now = _round(task, live, at, sigma, flat, stalls)
        steps = _minimise(task, gram, now, at, min(budget, _STEPS_A_ROUND))
        budget -= steps
        _snap(trial, task, live, at)
        upper, lower = _keep_best(point, task, trial, upper, lower)
        last_gap, gap = gap, relative_gap(upper, lower, task.data.floor)
        stalls = (stalls + 1) * (gap >= _PROGRESS * last_gap)
        if stalls >= (_STALLS_IF_CERTIFIED if gap <= accuracy.tol else _STALLS):
            break
        good_sigma = good_sigma if stalls else sigma
        if steps == _STEPS_A_ROUND or (stalls > 1 and sigma == _MOST_SIGMA):
            sigma = max(min(sigma, good_sigma) / _GROWTH**2, _LEAST_SIGMA)
        else:
            sigma = min(sigma * _GROWTH, _MOST_SIGMA)
    return DEAR, accuracy.max_iter - budget


@kernel
def _improve(task: Task, point: Point, gram: Gram) -> tuple[int, int]:
    return preprocessed(_augment, forget, task, point, gram)


@entry
def follow_by_lagrangian(run: Run, gram: Gram) -> int:
    return follow(_improve, borrow(gram), borrow(run))
