"""The largest input that is accepted. Each limit is checked from a count, before the work."""

from asymlasso.errors import InputError

MAX_MEGABYTES = {"text": 500, "Parquet": 1000, "Excel": 50}
MAX_CELLS = 200_000_000  # 1.6 GB as floats
MAX_COLUMNS = 100_000
MAX_LEVELS = 500  # also the columns of one spline or polynomial


def check_size(rows: int, columns: int, what: str = "columns", most: int | None = None) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} {what} are past the limit of {MAX_COLUMNS:,}")
    if rows * columns > (most := most or MAX_CELLS):
        raise InputError(
            f"{rows:,} rows by {columns:,} {what} are past the limit of {most:,} cells"
        )
