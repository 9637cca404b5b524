"""Pilot, weights, tuning and final fit: plain functions over the solver."""

from asymlasso.selection.final import Fit, certify, fit_blocks, fit_final
from asymlasso.selection.folds import make_folds, plan_folds
from asymlasso.selection.levels import attained_level, rearrange, tau_from_errors
from asymlasso.selection.pilot import Pilots, fit_pilots
from asymlasso.selection.steps import Selection, select, select_taus, share
from asymlasso.selection.theory import tau_from_law
from asymlasso.selection.tuning import Tuning, needs_folds, select_lambda
from asymlasso.selection.weights import Weights, compute_weights

__all__ = [
    "Fit",
    "Pilots",
    "Selection",
    "Tuning",
    "Weights",
    "attained_level",
    "certify",
    "compute_weights",
    "fit_blocks",
    "fit_final",
    "fit_pilots",
    "make_folds",
    "needs_folds",
    "plan_folds",
    "rearrange",
    "select",
    "select_lambda",
    "select_taus",
    "share",
    "tau_from_errors",
    "tau_from_law",
]
