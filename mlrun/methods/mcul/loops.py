"""The passes over H that an MCUL round makes, each doing all that it can while a row is in cache."""

from typing import Any

from mlrun.arrays import Array
from mlrun.methods.numerics.loops import compiled


@compiled
def extrapolate(H: Array, Z: Array, theta: Any, by_row: Array, scaled: Array) -> None:
    """Z ← H + θ(H − Z), and `scaled` ← diag(`by_row`)Z."""
    for i in range(len(H)):
        now, row, out, gain = H[i], Z[i], scaled[i], by_row[i]
        for k in range(len(row)):
            row[k] = value = now[k] + theta * (now[k] - row[k])
            out[k] = gain * value


@compiled
def column_ranges(H: Array, low: Array, high: Array) -> None:
    for i in range(len(H)):
        row = H[i]
        for k in range(len(row)):
            low[k], high[k] = min(low[k], row[k]), max(high[k], row[k])


@compiled
def rescale(H: Array, low: Array, scale: Array, of_rows: Array, of_columns: Array) -> None:
    """H ← (H − low)·scale, clipped to [0, 1]. Sums its squares by row and by column."""
    zero, one = H.dtype.type(0), H.dtype.type(1)
    for i in range(len(H)):
        row, total = H[i], zero
        for k in range(len(row)):
            row[k] = value = min(max((row[k] - low[k]) * scale[k], zero), one)
            of_columns[k] += value * value
            total += value * value
        of_rows[i] = total
