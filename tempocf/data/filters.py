"""The cuts that papers apply to a data set."""

import numpy as np

from tempocf.data.ratings import Ratings, count_codes
from tempocf.data.settings import DataSettings


def apply_filters(ratings: Ratings, settings: DataSettings) -> Ratings:
    """Keep the most rated items, then apply the minimum counts, then keep the first users."""
    unfiltered = ratings
    if settings.top_items is not None:
        ranked = np.argsort(-count_codes(ratings.item, ratings.n_items), kind="stable")
        ratings = ratings.take(np.isin(ratings.item, ranked[: settings.top_items]))
    ratings = _with_minimum_counts(ratings, settings)
    if settings.first_users is not None:
        ratings = ratings.compact()
        ratings = _with_minimum_counts(ratings.take(ratings.user < settings.first_users), settings)
    return ratings if ratings is unfiltered else ratings.compact()


def _with_minimum_counts(ratings: Ratings, settings: DataSettings) -> Ratings:
    while settings.min_user_ratings > 1 or settings.min_item_ratings > 1:
        users = count_codes(ratings.user, ratings.n_users) >= settings.min_user_ratings
        items = count_codes(ratings.item, ratings.n_items) >= settings.min_item_ratings
        kept = users[ratings.user] & items[ratings.item]
        if kept.all():
            break
        ratings = ratings.take(kept)
    return ratings
