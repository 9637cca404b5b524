"""Large matrices share memory in turn, and never at once."""

import weakref

import numpy as np

from asymlasso.solver.spare import empty_matrix, recycling

SHAPE = 5, 10**6


def memory_of(matrix):
    return matrix.base.base.obj


def test_memory_is_reused_only_once_every_view_is_gone():
    with recycling():
        view = empty_matrix(*SHAPE)[1:].T[::2]
        memory, other = memory_of(view), empty_matrix(*SHAPE)
        assert not np.shares_memory(other, memory)
        del view
        assert np.shares_memory(empty_matrix(*SHAPE), memory)


def test_no_memory_is_kept_afterwards():
    with recycling():
        outlasting = empty_matrix(*SHAPE)
        kept = [weakref.ref(memory_of(matrix)) for matrix in (outlasting, empty_matrix(*SHAPE))]
        assert kept[1]() is not None
    del outlasting
    assert all(each() is None for each in kept)
