"""The penalty's terms inside the augmented Lagrangian.

A term with multiplier mu and stiffness kappa becomes the Moreau envelope of radius * ||.||. Its
gradient is the projection of s = mu + kappa A b on the ball of that radius, lam * weight.
"""

from typing import NamedTuple

import numpy as np

from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.fused_dual import term_norm
from asymlasso.solver.types import Data, Penalty, WorkingSet


class Live(NamedTuple):
    """The terms that touch the working set."""

    terms: np.ndarray
    edges: np.ndarray
    norms: np.ndarray  # per column: its scale in this method
    squares: np.ndarray  # per edge: a middling squared norm of its term's columns
    span: int  # the Hessian's bandwidth
    lightest: float  # the least weight, relative to the norm of its term's columns


@routine
def live_terms(data: Data, penalty: Penalty, work: WorkingSet, reach: float) -> Live:
    """A column whose norm is below `reach` times a term's weight is too weak to move that term.
    The other columns do, so it takes their scale."""
    longest = 0.0
    for k in work.columns[data.free :]:
        longest = max(longest, data.norms[k])
    terms, edges = np.empty(len(penalty.weight), np.int64), np.empty(len(penalty.plus), np.int64)
    norms, squares = data.norms.copy(), np.empty(len(penalty.plus))
    n_terms = n_edges = span = 0
    lightest = np.inf
    for t in range(len(terms)):
        first, last, least, most = len(work.place), -1, np.inf, 0.0
        for e in range(penalty.terms[t], penalty.terms[t + 1]):
            for k in (penalty.plus[e], penalty.minus[e]):
                if work.place[k] >= 0:
                    first, last = min(first, work.place[k]), max(last, work.place[k])
                    least, most = min(least, data.norms[k]), max(most, data.norms[k])
        if last >= 0:
            terms[n_terms], span = t, max(span, last - first)
            lightest = min(lightest, penalty.weight[t] / most)
            n_terms += 1
            weak = min(reach * penalty.weight[t], most if penalty.separable else longest)
            square = max(least, weak) * max(most, weak)
            for e in range(penalty.terms[t], penalty.terms[t + 1]):
                edges[n_edges], squares[e] = e, square
                n_edges += 1
                for k in (penalty.plus[e], penalty.minus[e]):
                    if work.place[k] >= 0:
                        norms[k] = max(norms[k], min(weak, most))
    return Live(terms[:n_terms], edges[:n_edges], norms, squares, span, lightest)


@kernel
def project(out: np.ndarray, s: np.ndarray, penalty: Penalty, live: Live, lam: float) -> None:
    for t in live.terms:
        norm, radius = term_norm(penalty, t, s), lam * penalty.weight[t]
        factor = radius / norm if norm > radius else 1.0
        for e in range(penalty.terms[t], penalty.terms[t + 1]):
            out[e] = factor * s[e]


@kernel
def _add_entry(band: np.ndarray, i: int, j: int, value: float) -> None:
    if i >= j >= 0:
        band[i, i - j] += value


@kernel
def _weights(
    penalty: Penalty, t: int, lam: float, s: np.ndarray, guess: np.ndarray
) -> tuple[float, float]:
    """The projection's derivative is taken as scale * (I - bend * (guess s' + s guess')).

    That is exact where `guess`, which the last step predicted, is the projection of s.
    Elsewhere it adds curvature along s, so that a step does not overshoot 0.
    """
    norm, radius = term_norm(penalty, t, s), lam * penalty.weight[t]
    if norm <= radius:
        return 1.0, 0.0
    return radius / norm, 0.5 / (norm * max(radius, term_norm(penalty, t, guess)))


@kernel
def add_hessian(
    band: np.ndarray,
    penalty: Penalty,
    live: Live,
    lam: float,
    place: np.ndarray,
    stiffness: float,
    s: np.ndarray,
    guess: np.ndarray,
) -> None:
    for t in live.terms:
        scale, bend = _weights(penalty, t, lam, s, guess)
        start, end = penalty.terms[t], penalty.terms[t + 1]
        scale *= stiffness * live.squares[start]
        for e in range(start, end):
            plus, minus = place[penalty.plus[e]], place[penalty.minus[e]]
            for f in range(start if bend else e, end if bend else e + 1):
                value = scale * ((e == f) - bend * (guess[e] * s[f] + s[e] * guess[f]))
                _add_entry(band, plus, place[penalty.plus[f]], value)
                if not penalty.separable:
                    _add_entry(band, minus, place[penalty.minus[f]], value)
                    _add_entry(band, plus, place[penalty.minus[f]], -value)
                    _add_entry(band, minus, place[penalty.plus[f]], -value)


@kernel
def predict(
    guess: np.ndarray,
    penalty: Penalty,
    live: Live,
    lam: float,
    s: np.ndarray,
    projection: np.ndarray,
    ds: np.ndarray,
) -> None:
    """Replace `guess` by the linear prediction of the projection at s + ds."""
    for t in live.terms:
        scale, bend = _weights(penalty, t, lam, s, guess)
        along_s = along_guess = 0.0
        for e in range(penalty.terms[t], penalty.terms[t + 1]):
            along_s += s[e] * ds[e]
            along_guess += guess[e] * ds[e]
        for e in range(penalty.terms[t], penalty.terms[t + 1]):
            bent = bend * (guess[e] * along_s + s[e] * along_guess)
            guess[e] = projection[e] + scale * (ds[e] - bent)


@kernel
def mark_zeros(zero: np.ndarray, penalty: Penalty, live: Live, lam: float, s: np.ndarray) -> None:
    """Mark the edges of the terms that the proximal map sets to 0: those with s inside the ball."""
    for t in live.terms:
        inside = term_norm(penalty, t, s) <= lam * penalty.weight[t]
        for e in range(penalty.terms[t], penalty.terms[t + 1]):
            zero[e] = inside
