"""The augmented Lagrangian method with semismooth Newton steps: any q, any penalty, any design.

Each round replaces the penalty's terms (terms.py), and for q < 2 the loss (rows.py), by Moreau
envelopes centred on the multipliers mu and u, and minimises that smooth function. Its gradients are
the next multipliers, and the envelopes get sharper.
"""

from typing import NamedTuple

import numpy as np

from asymlasso.solver.certificate import bounds, relative_gap
from asymlasso.solver.compiled import kernel, pasted, routine
from asymlasso.solver.flow import balance
from asymlasso.solver.gram import Gram, forget
from asymlasso.solver.graph import components, tie
from asymlasso.solver.linalg import add, assign, clear, correlate, dot, subtract_fit
from asymlasso.solver.newton import solve_newton
from asymlasso.solver.rows import curvatures, slopes
from asymlasso.solver.terms import Live, add_hessian, live_terms, mark_zeros, predict, project
from asymlasso.solver.types import Accuracy, Data, Penalty, Point, WorkingSet

_GROWTH, _SHARPEST = 6.0, 1e8
_STEPS_A_ROUND = 40


class Round(NamedTuple):
    lam: float
    soft: float  # of the loss's envelope; 0 for the loss itself
    stiffness: float  # of a term's envelope, relative to its columns' squared norm
    damping: float  # added to the Hessian, on the same scale
    slack: float  # of the gradient, relative to the change of the multipliers
    over_columns: bool  # Woodbury's identity would lose too many digits
    u: np.ndarray  # the multipliers
    mu: np.ndarray


class Iterate(NamedTuple):
    b: np.ndarray
    r: np.ndarray
    z: np.ndarray  # the envelopes' arguments: r + soft * multiplier, and s of terms.py
    s: np.ndarray
    u: np.ndarray  # their gradients
    mu: np.ndarray
    g: np.ndarray  # X'u
    u_guess: np.ndarray  # u and mu as the last step predicted them
    mu_guess: np.ndarray


class Step(NamedTuple):
    b: np.ndarray
    r: np.ndarray
    edges: np.ndarray  # A b
    s: np.ndarray


@kernel
def _evaluate(
    data: Data,
    penalty: Penalty,
    live: Live,
    now: Round,
    at: Iterate,
    step: Step,
    t: float,
    s: np.ndarray,
) -> float:
    """Set z, u, mu and `s` to their values t steps ahead, and return the slope along the step."""
    for i in range(len(at.z)):
        at.z[i] = at.r[i] + t * step.r[i] + now.soft * now.u[i]
    slopes(at.u, at.z, now.soft, data.tau, data.q)
    for e in live.edges:
        s[e] = at.s[e] + t * step.s[e]
    project(at.mu, s, penalty, live, now.lam)
    slope = dot(at.u, step.r)
    for e in live.edges:
        slope += at.mu[e] * step.edges[e]
    for k in range(len(penalty.ridge)):
        slope += now.lam * penalty.ridge[k] * (at.b[k] + t * step.b[k]) * step.b[k]
    return slope


@kernel
def _search_line(
    data: Data,
    penalty: Penalty,
    live: Live,
    now: Round,
    at: Iterate,
    step: Step,
    start: float,
    s: np.ndarray,
) -> float:
    """Take the whole step if it flattens the slope, `start`; else go to where that is near 0."""
    t, low, high, low_slope, high_slope = 1.0, 0.0, np.inf, start, 0.0
    for trial in range(50):
        slope = _evaluate(data, penalty, live, now, at, step, t, s)
        if trial == 49 or (slope <= -0.01 * start and slope >= (0.2 if trial else 0.9) * start):
            break
        if slope < 0:
            low, low_slope = t, slope
        else:
            high, high_slope = t, slope
        share = low_slope / (low_slope - high_slope)
        t = (
            low + (high - low) * (min(share, 0.9) if share > 0.2 else 0.2)
            if high < np.inf
            else 5 * t
        )
    add(at.b, t, step.b)
    add(at.r, t, step.r)
    for e in live.edges:
        at.s[e] = s[e]
    return t


@kernel
def _downhill(
    out: np.ndarray,
    data: Data,
    penalty: Penalty,
    live: Live,
    work: WorkingSet,
    now: Round,
    at: Iterate,
) -> float:
    """Set `out` to the negative gradient, and return its squared size in the units of u.
    Its last entry collects what falls on the ground and outside the working set."""
    correlate(at.g, data.X, data.depth, work.columns, at.u)
    for a, k in enumerate(work.columns):
        out[a] = at.g[k] - now.lam * penalty.ridge[k] * at.b[k]
    for e in live.edges:
        out[work.place[penalty.plus[e]]] -= at.mu[e]
        out[work.place[penalty.minus[e]]] += at.mu[e]
    size = 0.0
    for a, k in enumerate(work.columns):
        size += (out[a] / data.norms[k]) ** 2
    return size


@kernel
def _close_enough(live: Live, now: Round, at: Iterate, share: float, aim: float) -> float:
    """The gradient's size at which a round ends: small beside the change of the multipliers."""
    change = 0.0
    if now.soft > 0:
        for i in range(len(at.u)):
            change += share / 2 * (at.u[i] - now.u[i]) ** 2
    for e in live.edges:
        change += (at.mu[e] - now.mu[e]) ** 2 / live.squares[e]
    square = dot(at.u, at.u)
    scale = min(
        share * square / 100, (now.lam * live.lightest) ** 2
    )  # below this, it is as good as 0
    return max(now.slack * change, max((aim / 10) ** 2 * scale, 1e-28 * square))


@pasted
def _minimise(
    data: Data,
    penalty: Penalty,
    live: Live,
    work: WorkingSet,
    gram: Gram,
    now: Round,
    at: Iterate,
    aim: float,
    budget: int,
) -> int:
    """Newton's method for one round. Returns the number of steps."""
    n, m, edges = len(at.r), len(work.columns), len(at.mu)
    step = Step(np.zeros(len(at.b)), np.zeros(n), np.zeros(edges), np.zeros(edges))
    downhill, d, h, s = np.zeros(m + 1), np.empty(m), np.empty(n), np.empty(edges)
    least, damping = np.empty(m), now.damping
    for e in live.edges:
        difference = at.b[penalty.plus[e]] - at.b[penalty.minus[e]]
        at.s[e] = now.mu[e] + now.stiffness * live.squares[e] * difference
    _evaluate(data, penalty, live, now, at, step, 0.0, s)
    count = 0
    while True:
        size = _downhill(downhill, data, penalty, live, work, now, at)
        if count == budget or (count and size <= _close_enough(live, now, at, min(m / n, 1), aim)):
            return count
        count += 1
        band = np.zeros((m, live.span + 1))
        for a, k in enumerate(work.columns):
            least[a] = band[a, 0] = damping * data.norms[k] ** 2 + now.lam * penalty.ridge[k]
        add_hessian(band, penalty, live, now.lam, work.place, now.stiffness, at.s, at.mu_guess)
        curvatures(h, at.z, at.u, at.u_guess, now.soft, data.tau, data.q)
        assign(d, downhill)
        if not (
            solve_newton(data, work.columns, now.over_columns, gram, h, band, least, d)
            and dot(d, downhill) > 0
        ):
            forget(gram)  # rounding has spoilt the system
            damping *= 100
            continue
        for a, k in enumerate(work.columns):
            step.b[k] = d[a]
        clear(step.r)
        subtract_fit(step.r, data.X, data.depth, work.columns, step.b)
        for e in live.edges:
            step.edges[e] = step.b[penalty.plus[e]] - step.b[penalty.minus[e]]
            step.s[e] = now.stiffness * live.squares[e] * step.edges[e]
        for i in range(n):
            at.u_guess[i] = at.u[i] + h[i] * step.r[i]
        predict(at.mu_guess, penalty, live, now.lam, at.s, at.mu, step.s)
        t = _search_line(data, penalty, live, now, at, step, -dot(d, downhill), s)
        if t < 0.5:  # as Levenberg and Marquardt do: a shorter step next time passes fewer kinks
            damping *= min(1 / t, 10.0)
        elif t >= 1:
            damping = damping / 10 if t > 1 else max(damping / 10, min(damping, now.damping))


@routine
def _snap(
    out: Point, data: Data, penalty: Penalty, live: Live, work: WorkingSet, lam: float, at: Iterate
) -> None:
    """The iterate with the exact zeros and ties that the proximal map gives its terms."""
    ground = len(at.b) - 1
    plus, minus, zero = penalty.plus.copy(), penalty.minus.copy(), np.zeros(len(at.mu), np.bool_)
    for e in live.edges:  # a column outside the working set is 0, like the ground
        plus[e] = plus[e] if work.place[plus[e]] >= 0 else ground
        minus[e] = minus[e] if work.place[minus[e]] >= 0 else ground
    mark_zeros(zero, penalty, live, lam, at.s)
    tie(out.b, at.b, components(plus, minus, zero, ground), data.norms)
    assign(out.r, data.y)
    subtract_fit(out.r, data.X, data.depth, work.columns, out.b)
    assign(out.mu, at.mu)


@kernel
def _flatness(data: Data, work: WorkingSet, b: np.ndarray, spread: float) -> float:
    """Far below 1 if large coefficients nearly cancel, as on spectra: the loss is then that much
    flatter along b than along a single column."""
    effect = 0.0
    for k in work.columns[data.free :]:
        effect += (b[k] * data.norms[k]) ** 2
    return min(30 * len(data.y) * spread**2 / effect, 1.0)


@routine
def augment(
    data: Data,
    penalty: Penalty,
    lam: float,
    point: Point,
    work: WorkingSet,
    gram: Gram,
    accuracy: Accuracy,
    spread: float,
    distance: float,
) -> int:
    """Improve the point on the working set. Its residuals are of size `spread`, and expected to
    change by the share `distance` of that. Returns the number of Newton steps."""
    reach = 0.0 if penalty.separable else lam / max(dot(point.u, point.u), 1e-300) ** 0.5
    live, q = live_terms(data, penalty, work, reach), data.q
    u, mu = point.u.copy(), np.zeros(len(point.mu))
    if penalty.separable:  # its certificate needs no mu, so there is none yet
        clear(point.mu)
        balance(data, penalty, lam, point, work.place, 0.0, np.empty(len(point.b)))
    project(mu, point.mu, penalty, live, lam)
    b, r, g = point.b.copy(), point.r.copy(), point.g.copy()
    at = Iterate(b, r, r.copy(), mu.copy(), u.copy(), mu.copy(), g, u.copy(), mu.copy())
    trial = Point(b.copy(), r.copy(), at.u, g, mu.copy(), point.score)
    curvature, share = spread ** (q - 2), min(5 * len(work.columns) / len(r) + q - 1, 1.0)
    flat = _flatness(data, work, b, spread)
    sharpness = good_sharpness = 2.5 / distance
    upper, lower, gap, budget, stalls = np.inf, -1.0, np.inf, accuracy.max_iter, 0
    while budget > 0 and gap > accuracy.aim and stalls < (2 if gap <= accuracy.tol else 30):
        now = Round(
            lam=lam,
            soft=1 / (sharpness * curvature) if q < 2 else 0.0,
            stiffness=sharpness * curvature * share * flat**0.5,
            damping=curvature
            * flat
            * max((1e-2 if q < 2 else 1e-6) / sharpness, 1e-14 * sharpness),
            slack=0.05 * flat * 0.1 ** min(stalls, 8),
            over_columns=flat < 1e-4,
            u=u,
            mu=mu,
        )
        steps = _minimise(
            data, penalty, live, work, gram, now, at, accuracy.aim, min(budget, _STEPS_A_ROUND)
        )
        budget -= steps
        _snap(trial, data, penalty, live, work, lam, at)
        new_upper, new_lower = bounds(data, penalty, lam, trial, work)
        if new_upper <= upper * (1 + 1e-12):  # the best of each side may come from different rounds
            upper = new_upper
            assign(point.b, trial.b)
            assign(point.r, trial.r)
        if new_lower >= lower:
            lower = new_lower
            assign(point.u, at.u)
            assign(point.mu, trial.mu)  # as balanced, so that it proves the same beside another b
        last_gap, gap = gap, relative_gap(upper, lower, data.floor)
        stalls = stalls + 1 if gap >= 0.7 * last_gap else 0
        good_sharpness = good_sharpness if stalls else sharpness
        if steps == _STEPS_A_ROUND or (
            stalls > 1 and sharpness == _SHARPEST
        ):  # too sharp for here, or for the arithmetic
            sharpness = max(min(sharpness, good_sharpness) / _GROWTH**2, 0.1)
        else:
            sharpness = min(sharpness * _GROWTH, _SHARPEST)
        assign(u, at.u)
        assign(mu, at.mu)
    return accuracy.max_iter - budget
