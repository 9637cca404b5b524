"""Arrays in, certified coefficients out. docs/solver.md describes the algorithms."""

from asymlasso.solver.path import fit_unpenalised, solve_path, solver_at
from asymlasso.solver.penalty import Weights
from asymlasso.solver.solver import Path, Problem, Solver, compile_kernels

__all__ = [
    "Path",
    "Problem",
    "Solver",
    "Weights",
    "compile_kernels",
    "fit_unpenalised",
    "solve_path",
    "solver_at",
]
