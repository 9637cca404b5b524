"""Arrays in, certified coefficients out. docs/solver.md describes the algorithms."""

from asymlasso.solver.path import fit_unpenalised, solve_path, solver_at
from asymlasso.solver.penalty import Weights
from asymlasso.solver.solver import Path, Problem, Solver, compile_kernels
from asymlasso.solver.spare import recycling

__all__ = [
    "Path",
    "Problem",
    "Solver",
    "Weights",
    "compile_kernels",
    "fit_unpenalised",
    "recycling",
    "solve_path",
    "solver_at",
]
