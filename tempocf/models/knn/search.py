"""Choosing T₀ for each user and item cluster (equations 9 and 10)."""

import numpy as np

from tempocf.models.grouping import Timelines, owners
from tempocf.models.knn import kernels
from tempocf.models.knn.kernels import Queries, Table, Weighting
from tempocf.support.jit import kernel
from tempocf.support.threads import over_groups

# Errors this close, as a share of the rating range, are ties: float32 rounding must not choose.
TIE = 1e-6


@kernel
def _add_errors(
    predicted: np.ndarray, rating: np.ndarray, cells: np.ndarray, bounds: np.ndarray, errors: np.ndarray
) -> None:
    for row in range(len(rating)):
        for column in range(predicted.shape[1]):
            errors[cells[row], column] += abs(min(max(predicted[row, column], bounds[0]), bounds[1]) - rating[row])
        errors[cells[row], predicted.shape[1]] += 1


def search_errors(
    table: Table, weighting: Weighting, rows: Timelines, fallback: np.ndarray, clusters: tuple[np.ndarray, int],
    forward: bool, bounds: np.ndarray, threads: int,
) -> np.ndarray:  # fmt: skip
    """For each user and cluster, the summed absolute error under each T₀, and then the number of ratings."""
    (labels, cluster_count), candidates = clusters, len(weighting.rates)
    errors = np.zeros((len(rows.starts) - 1, cluster_count, candidates + 1))
    # An item is never its own neighbour, so with the whole timeline as history each rating leaves itself out.
    history = rows._replace(starts=rows.starts[:1]) if forward else rows
    targets = rows if forward else rows._replace(time=rows.time[:0])

    def search(first: int, stop: int) -> None:
        span = slice(rows.starts[first], rows.starts[stop])
        predicted = np.repeat(fallback[span, None], candidates, axis=1)
        queries = Queries(targets, np.zeros(len(predicted), np.int32), forward)
        desk = kernels.empty_desk(len(table.item_centers), weighting.neighbors)
        kernels.predict(table, weighting, history, queries, (first, stop), desk, predicted)
        cells = owners(rows.starts[first : stop + 1]) * cluster_count + labels[rows.item[span]]
        _add_errors(predicted, rows.rating[span], cells, bounds, errors[first:stop].reshape(-1, candidates + 1))

    over_groups(search, rows.starts * 16, threads)
    return errors


def longest_of_best(mean_errors: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Candidates run from the shortest T₀ to the longest."""
    best = mean_errors <= mean_errors.min(axis=-1, keepdims=True) + TIE * (bounds[1] - bounds[0])
    return (best.shape[-1] - 1 - best[..., ::-1].argmax(axis=-1)).astype(np.int32)


def choose(errors: np.ndarray, overall: np.ndarray, pooling: float, bounds: np.ndarray) -> np.ndarray:
    """A cell with no ratings takes its user's choice, and a user with none takes the global one."""

    def pooled(own: np.ndarray, wider: np.ndarray) -> np.ndarray:
        weight = np.where(own[..., -1:] > 0, pooling, 1)
        return (own[..., :-1] + weight * wider) / (own[..., -1:] + weight)

    return longest_of_best(pooled(errors, pooled(errors.sum(axis=1, keepdims=True), overall)), bounds)
