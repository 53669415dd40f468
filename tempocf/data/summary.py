"""What is in a set of ratings."""

from typing import Any

import numpy as np
import polars as pl

from tempocf.data.load import Loaded
from tempocf.data.ratings import DAY, SECOND, count_codes

BINS = 12


def _seconds(nanoseconds: int) -> int | float:
    return nanoseconds / SECOND if nanoseconds % SECOND else nanoseconds // SECOND


def summarize(loaded: Loaded) -> dict[str, Any]:
    ratings = loaded.ratings
    count, first, last = len(ratings), int(ratings.time[0]), int(ratings.time[-1])
    low, high = (float(str(value)) for value in ratings.rating_range)
    values, counts = np.unique(ratings.rating, return_counts=True)
    histogram = dict(zip((f"{value:g}" for value in values[: 2 * BINS]), counts.tolist(), strict=False))
    if len(values) > 2 * BINS:
        counts, edges = np.histogram(ratings.rating.astype(float), BINS)
        histogram = {
            f"{start:.6g} to {stop:.6g}": int(each) for start, stop, each in zip(edges, edges[1:], counts, strict=False)
        }
    starts = sorted({first + (last - first) * period // BINS for period in range(BINS)})
    activity = np.diff([*np.searchsorted(ratings.time, starts), count]).tolist()
    # Rows are in time order, so numbering their instants lets a user and an instant share one integer.
    instants = np.cumsum(np.diff(ratings.time, prepend=first) != 0)
    cut = count * 4 // 5
    users, items = (
        count_codes(codes[:cut], size) > 0
        for codes, size in ((ratings.user, ratings.n_users), (ratings.item, ratings.n_items))
    )
    return {
        "ratings": count,
        "users": ratings.n_users,
        "items": ratings.n_items,
        "rating_min": low,
        "rating_max": high,
        "rating_mean": float(ratings.rating.mean(dtype=np.float64)),
        "time_min": _seconds(first),
        "time_max": _seconds(last),
        "dates_only": bool((ratings.time % DAY == 0).all()),
        "median_user_ratings": float(np.median(count_codes(ratings.user, ratings.n_users))),
        "tie_share": 1 - pl.Series(instants << 32 | ratings.user).n_unique() / count,
        "repeat_share": 1 - pl.Series(ratings.pair_keys()).n_unique() / count,
        "duplicates": loaded.duplicates,
        "temporal_cold_share": 1 - float((users[ratings.user[cut:]] & items[ratings.item[cut:]]).mean()),
        "histogram": histogram,
        "activity": [{"from": _seconds(start), "ratings": each} for start, each in zip(starts, activity, strict=True)],
        "reading": loaded.reading,
        "notes": loaded.notes,
    }
