"""One round of the augmented Lagrangian method: semismooth Newton steps with a line search."""

from typing import NamedTuple

import numpy as np

from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.gram import Gram, forget
from asymlasso.solver.linalg import add, assign, clear, correlate, dot, subtract_fit
from asymlasso.solver.loss import curvatures, slopes
from asymlasso.solver.newton import Curved, solve_newton
from asymlasso.solver.prox import Live, add_hessian, predict, project
from asymlasso.solver.types import Task

# A step is taken once the slope along it, as a share of the first, is between the first two. The
# whole Newton step only has to flatten it a little.
_OVERSHOOT, _FLATTENED, _WHOLE_STEP = -0.01, 0.2, 0.9
_TRIALS = 50  # of the line search


class Round(NamedTuple):
    live: Live
    moreau: float  # the parameter of the loss's envelope; 0 for the loss itself
    stiffness: float  # of a term's envelope, relative to its columns' squared norm
    damping: float  # added to the Hessian, on the same scale
    slack: float  # of the gradient, relative to the change of the multipliers
    over_columns: bool  # Woodbury's identity would lose too many digits
    u: np.ndarray  # the multipliers
    mu: np.ndarray


class Iterate(NamedTuple):
    b: np.ndarray
    r: np.ndarray
    z: np.ndarray  # the envelopes' arguments: r + moreau * multiplier, and s of prox.py
    s: np.ndarray
    u: np.ndarray  # their gradients
    mu: np.ndarray
    g: np.ndarray  # X'u
    u_guess: np.ndarray  # u and mu as the last step predicted them
    mu_guess: np.ndarray
    curved: Curved  # for wide data


class Step(NamedTuple):
    b: np.ndarray
    r: np.ndarray
    edges: np.ndarray  # A b
    s: np.ndarray


@kernel
def _evaluate(task: Task, now: Round, at: Iterate, step: Step, t: float, s: np.ndarray) -> float:
    """Set z, u, mu and `s` to their values t steps ahead, and return the slope along the step."""
    data, penalty, live = task.data, task.penalty, now.live
    for i in range(len(at.z)):
        at.z[i] = at.r[i] + t * step.r[i] + now.moreau * now.u[i]
    slopes(at.u, at.z, now.moreau, data.tau, data.q)
    for e in live.edges:
        s[e] = at.s[e] + t * step.s[e]
    project(at.mu, s, penalty, live, task.lam)
    slope = dot(at.u, step.r)
    for e in live.edges:
        slope += at.mu[e] * step.edges[e]
    for k in range(len(penalty.ridge)):
        slope += task.lam * penalty.ridge[k] * (at.b[k] + t * step.b[k]) * step.b[k]
    return slope


@routine
def _search_line(task: Task, now: Round, at: Iterate, step: Step, start: float) -> float:
    """Take the whole step if it flattens the slope, `start`; else go to where that is near 0."""
    t, low, high, low_slope, high_slope, s = 1.0, 0.0, np.inf, start, 0.0, np.empty(len(at.s))
    for trial in range(_TRIALS):
        slope = _evaluate(task, now, at, step, t, s)
        flat = (_FLATTENED if trial else _WHOLE_STEP) * start <= slope <= _OVERSHOOT * start
        if flat or trial == _TRIALS - 1:
            break
        if slope < 0:
            low, low_slope = t, slope
        else:
            high, high_slope = t, slope
        share = low_slope / (low_slope - high_slope)  # regula falsi, kept off the bracket's ends
        share = min(share, 0.9) if share > 0.2 else 0.2
        t = low + (high - low) * share if high < np.inf else 5 * t
    add(at.b, t, step.b)
    add(at.r, t, step.r)
    for e in now.live.edges:
        at.s[e] = s[e]
    return t


@kernel
def _downhill(out: np.ndarray, task: Task, now: Round, at: Iterate) -> float:
    """Set `out` to the negative gradient, and return its squared size in the units of u.
    Its last entry collects what falls on the ground and outside the working set."""
    data, penalty, work, live = task.data, task.penalty, task.work, now.live
    correlate(at.g, data.X, data.depth, work.columns, at.u)
    for a, k in enumerate(work.columns):
        out[a] = at.g[k] - task.lam * penalty.ridge[k] * at.b[k]
    for e in live.edges:
        out[work.place[penalty.plus[e]]] -= at.mu[e]
        out[work.place[penalty.minus[e]]] += at.mu[e]
    size = 0.0
    for a, k in enumerate(work.columns):
        size += (out[a] / live.norms[k]) ** 2
    return size


@kernel
def _close_enough(task: Task, now: Round, at: Iterate) -> float:
    """The gradient's size at which a round ends: small beside the change of the multipliers."""
    live, share, change = now.live, min(len(task.work.columns) / len(at.u), 1.0), 0.0
    if now.moreau > 0:
        for i in range(len(at.u)):
            change += share / 2 * (at.u[i] - now.u[i]) ** 2
    for e in live.edges:
        change += (at.mu[e] - now.mu[e]) ** 2 / live.squares[e]
    square = dot(at.u, at.u)
    scale = min(share * square / 100, (task.lam * live.lightest) ** 2)
    negligible = (task.accuracy.aim / 10) ** 2 * scale  # too small to show in the gap
    return max(now.slack * change, negligible, 1e-28 * square)  # the last is rounding


@routine
def _direction(
    step: Step,
    task: Task,
    gram: Gram,
    now: Round,
    at: Iterate,
    downhill: np.ndarray,
    damping: float,
) -> float:
    """Set the Newton step, and the guesses of u and mu at its end.
    Returns the slope along it, or 0 if rounding has spoilt the system."""
    data, penalty, work, live, m = task.data, task.penalty, task.work, now.live, len(downhill) - 1
    band, least, d, h = np.zeros((m, live.span + 1)), np.empty(m), np.empty(m), np.empty(len(at.r))
    for a, k in enumerate(work.columns):
        least[a] = band[a, 0] = damping * live.norms[k] ** 2 + task.lam * penalty.ridge[k]
    add_hessian(band, penalty, live, task.lam, work.place, now.stiffness, at.s, at.mu_guess)
    curvatures(h, at.z, at.u, at.u_guess, now.moreau, data.tau, data.q)
    assign(d, downhill)
    solved = solve_newton(data, work.columns, now.over_columns, gram, at.curved, h, band, least, d)
    if not (solved and dot(d, downhill) > 0):
        return 0.0
    for a, k in enumerate(work.columns):
        step.b[k] = d[a]
    clear(step.r)
    subtract_fit(step.r, data.X, data.depth, work.columns, step.b)
    for e in live.edges:
        step.edges[e] = step.b[penalty.plus[e]] - step.b[penalty.minus[e]]
        step.s[e] = now.stiffness * live.squares[e] * step.edges[e]
    for i in range(len(h)):
        at.u_guess[i] = at.u[i] + h[i] * step.r[i]
    predict(at.mu_guess, penalty, live, task.lam, at.s, at.mu, step.s)
    return -dot(d, downhill)


@routine
def minimise(task: Task, gram: Gram, now: Round, at: Iterate, budget: int) -> int:
    """Move the iterate to about the round's minimiser. Returns the number of steps."""
    penalty, edges = task.penalty, len(at.mu)
    step = Step(np.zeros(len(at.b)), np.zeros(len(at.r)), np.zeros(edges), np.zeros(edges))
    downhill, damping = np.zeros(len(task.work.columns) + 1), now.damping
    for e in now.live.edges:
        difference = at.b[penalty.plus[e]] - at.b[penalty.minus[e]]
        at.s[e] = now.mu[e] + now.stiffness * now.live.squares[e] * difference
    _evaluate(task, now, at, step, 0.0, at.s)
    count = 0
    while True:
        size = _downhill(downhill, task, now, at)
        close = count > 0 and size <= _close_enough(task, now, at)
        if close or count == budget or task.accuracy.stop[0]:
            return count
        count += 1
        slope = _direction(step, task, gram, now, at, downhill, damping)
        if slope == 0:
            forget(gram)
            damping *= 100
            continue
        t = _search_line(task, now, at, step, slope)
        if t < 0.5:  # as Levenberg and Marquardt do: a shorter step next time passes fewer kinks
            damping *= min(1 / t, 10.0)
        elif t >= 1:
            damping = damping / 10 if t > 1 else max(damping / 10, min(damping, now.damping))
