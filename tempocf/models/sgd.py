"""What the models that train by stochastic gradient descent share."""

import numpy as np

from tempocf.data.ratings import Ratings
from tempocf.models.context import FitContext
from tempocf.support.errors import DivergedError
from tempocf.support.jit import inline
from tempocf.support.lanes import aligned_zeros, padded
from tempocf.support.threads import over_rows


def random_factors(random: np.random.Generator, rows: int, factors: int, low: float, high: float) -> np.ndarray:
    """Uniform draws. The columns that pad a row to whole lanes are zero, and their gradient keeps them so."""
    matrix = aligned_zeros(rows, padded(factors))
    random.random(dtype=np.float32, out=matrix)
    matrix *= high - low
    matrix += low
    matrix[:, factors:] = 0
    return matrix


def rating_spread(train: Ratings, mean: float, context: FitContext) -> float:
    """The standard deviation, or 1 for constant ratings."""

    def squares(rows: slice) -> float:
        return float(np.square(train.rating[rows] - np.float32(mean)).sum())

    variance = context.shared("variance", lambda: sum(over_rows(squares, len(train), context.threads)) / len(train))
    return variance**0.5 or 1.0


def require_stable(kind: str, mean_error: float, largest_target: float, epoch: int) -> None:
    """A bounded loss can run away and still stay finite, so the size of the errors is checked too."""
    if not mean_error <= 2 * max(largest_target, 1):
        raise DivergedError(f"{kind} diverged in epoch {epoch + 1}; lower its learning_rate")


@inline
def draw_below(seed: int, position: int, bound: int) -> int:
    """A number in range(bound) that depends only on the arguments, for shuffling blocks on any thread."""
    bits = (np.uint64(position) + np.uint64(seed)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))
