"""Arrays in, certified coefficients out. docs/solver.md describes the algorithms."""

from asymlasso.solver.path import solve_path, solver_at
from asymlasso.solver.penalty import Weights
from asymlasso.solver.solver import Path, Problem, Solver, compile_kernels

__all__ = ["Path", "Problem", "Solver", "Weights", "compile_kernels", "solve_path", "solver_at"]
