import numpy as np
import pyarrow.parquet as pq
import pytest

from asymlasso.study.artifacts import read, write


@pytest.mark.parametrize("rows_per_group", [2, 100])
def test_cells_of_any_shape_come_back_as_arrays_of_their_own(tmp_path, rows_per_group):
    rng, path = np.random.default_rng(0), tmp_path / "table.parquet"
    shapes = [(2, 3), (0, 0), (4, 0), (1, 5), (3, 1)]
    rows = [
        {"name": str(shape), "X": rng.random(shape, np.float32), "kept": rng.random(shape[1]) < 0.5}
        for shape in shapes
    ]
    write(path, rows)
    pq.write_table(pq.read_table(path), path, row_group_size=rows_per_group)
    for found, row in zip(read(path), rows, strict=True):
        assert found["name"] == row["name"]
        for name in ("X", "kept"):
            np.testing.assert_array_equal(found[name], row[name], strict=True)
            assert found[name].flags.owndata
