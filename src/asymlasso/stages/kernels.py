"""Rule compile_kernels: fill numba's cache once, before the jobs that would each do so."""

from pathlib import Path

from asymlasso.solver import compile_kernels


def run(inputs: list[Path], outputs: list[Path]) -> None:
    compile_kernels()
