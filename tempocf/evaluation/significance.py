"""The one rule of significance: a paired bootstrap over users and seeds, with Holm's correction."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np

from tempocf.evaluation.metrics import metric_value, sums_of

K = TypeVar("K", bound=Hashable)

RESAMPLES = 2000
LEVEL = 0.05
# With fewer users, resampling says more about the bootstrap than about the models.
FEWEST_USERS = 20
# Beyond this, users are dealt at random into this many bundles, which are resampled in their place.
MOST_UNITS = 8192


def _seed_draws(seeds: int) -> np.ndarray:
    """For each resample, the seeds that it takes. They are the same for every model, which pairs the runs."""
    return np.random.default_rng(1).integers(seeds, size=(RESAMPLES, seeds))


class Bootstrap:
    """Resamples of one test part's users. All models on that part get the same ones."""

    def __init__(self, users: int) -> None:
        random = np.random.default_rng(0)
        self.units = min(users, MOST_UNITS)
        self.unit_of_user = random.permutation(users) % max(self.units, 1)
        self.weights = np.empty((RESAMPLES, self.units), np.float32)
        for row in self.weights:
            row[:] = np.bincount(random.integers(self.units, size=self.units), minlength=self.units)

    def replicates(self, metric: str, runs: list[dict[str, np.ndarray]]) -> np.ndarray | None:
        """The metric's mean over seeds in each resample, from each seed's per-user sums."""
        names = sums_of(metric)
        if np.count_nonzero(runs[0][names[1]]) < FEWEST_USERS:
            return None
        # Each run is summed by itself, so that identical runs give identical replicates.
        values = np.array([
            metric_value(metric, dict(zip(names, self._totals([run[name] for name in names]), strict=True)))
            for run in runs
        ])  # fmt: skip
        return np.take_along_axis(values.T, _seed_draws(len(runs)), axis=1).mean(axis=1)

    def _totals(self, columns: list[np.ndarray]) -> list[np.ndarray]:
        bundled = (np.bincount(self.unit_of_user, column, self.units).astype(np.float32) for column in columns)
        return [(self.weights @ column).astype(np.float64) for column in bundled]


def deviation_replicates(values: np.ndarray) -> np.ndarray:
    """Resampling a few seeds understates their deviation, so its replicates come from the chi-square law."""
    freedom = len(values) - 1
    return values.std(ddof=1) * np.sqrt(freedom / np.random.default_rng(2).chisquare(freedom, RESAMPLES))


def interval(replicates: np.ndarray) -> list[float]:
    return np.nanquantile(replicates, [LEVEL / 2, 1 - LEVEL / 2]).tolist()


def p_value(replicates: np.ndarray) -> float:
    """Two-sided, against a true value of zero. A resample with no rows counts for zero."""
    return min(1.0, 2 * float(min((~(replicates > 0)).mean(), (~(replicates < 0)).mean())))


def holm(p_values: Mapping[K, float]) -> dict[K, float]:
    """Adjusted p-values: one that is below LEVEL is significant for the family as a whole."""
    adjusted, highest = {}, 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[key]))
        adjusted[key] = highest
    return adjusted
