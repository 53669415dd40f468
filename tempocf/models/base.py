"""What every model can do, and the part of it that is the same for all."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from tempocf.data.ratings import LATEST, Events, Ratings
from tempocf.models.context import FitContext
from tempocf.models.grouping import Timelines, by_user
from tempocf.models.ranking import Scorer, Wanted, top_items, wanted
from tempocf.models.settings import ModelSettings
from tempocf.models.state import Slot, State, grow, resized
from tempocf.support.errors import DivergedError
from tempocf.support.machine import require_memory

S = TypeVar("S", bound=ModelSettings)


class Model(ABC, Generic[S]):
    """A fitted model: its settings, every rating that it has learned, and its arrays.

    Codes in the rows that it is given continue those of `history`; a code past the end is a stranger. Only `learn`
    and `enroll` take ratings: the methods that predict take `Events`, which have none.
    """

    def __init__(self, settings: S, history: Ratings, state: State, threads: int = 1) -> None:
        self.settings, self.history, self.state, self.threads = settings, history, state, threads

    @classmethod
    def fit(cls, settings: S, train: Ratings, context: FitContext) -> Self:
        """Fit on ratings in which every code occurs."""
        needed = settings.memory(len(train), train.n_users, train.n_items)
        require_memory(needed, f"{settings.kind} with these settings", "make the model smaller")
        state = cls._fit(settings, train, context)
        state["rating_range"] = context.shared("range", lambda: train.rating_range)
        return cls(settings, train, state, context.threads)

    @classmethod
    def layout(cls, settings: S) -> dict[str, Slot]:
        return cls._layout(settings) | {"rating_range": Slot((2,))}

    def predict(self, events: Events) -> np.ndarray:
        """Predict each row by itself."""
        return self._clipped(self._score(events))

    def predict_sequence(self, events: Events) -> np.ndarray:
        """Predict rows in time order, which may tell an order model what came before."""
        return self._clipped(self._score_sequence(events))

    def learn(self, ratings: Ratings) -> np.ndarray:
        """Predict each timestamp's rows and then learn them. Return those predictions."""
        grow(self.state, self.layout(self.settings), ratings.n_users, ratings.n_items)
        scores = self._learn(ratings)
        self.history = self.history.merged(ratings)
        vars(self).pop("timelines", None)
        return self._clipped(scores)

    def taught(self, ratings: Ratings) -> Self:
        """A copy that has learned the ratings. If that diverges, this model is as it was."""
        model = copy.copy(self)
        model.state = {name: resized(array, len(array)) for name, array in self.state.items()}
        model.learn(ratings)
        if not all(np.isfinite(array).all() for array in model.state.values() if array.dtype.kind == "f"):
            raise DivergedError(f"{self.settings.kind} diverged on the new ratings")
        return model

    def enroll(self, known: Ratings) -> None:
        """Learn the observed ratings of users who are about to be tested."""
        self.learn(known)

    def top(self, users: np.ndarray, count: int, eligible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each user's best unseen eligible items, by unclipped score as of the latest history. -1 pads a list."""
        want = wanted(min(count, self.history.n_items), eligible)
        known = users < self.history.n_users
        items, scores = np.empty((len(users), want.length), np.int32), np.empty((len(users), want.length), np.float32)
        if known.any():
            items[known], scores[known] = top_items(
                self._scorer(want), users[known], self.timelines, want, self.threads
            )
        if not known.all():
            items[~known], scores[~known] = top_items(self._score_all_items, users[~known][:1], self.timelines, want, 1)
        return items, scores

    def deviation(self, events: Events) -> np.ndarray | None:
        """Each prediction's standard deviation, where the model has one."""
        return None

    def learned(self) -> dict[str, Any]:
        """What the fit found out that a reader would want to see, as JSON. `summary` is a sentence."""
        return {}

    @cached_property
    def timelines(self) -> Timelines:
        return by_user(self.history, self.threads)[0]

    def _clipped(self, scores: np.ndarray) -> np.ndarray:
        if not np.isfinite(scores).all():
            raise DivergedError(f"{self.settings.kind} diverged: its predictions are not finite")
        return scores.clip(*self.state["rating_range"])

    def _score_all_items(self, users: np.ndarray, out: np.ndarray) -> None:
        history = self.history
        items = np.tile(np.arange(history.n_items, dtype=np.int32), len(users))
        pairs = Events(
            users.repeat(history.n_items), items, np.full(len(items), LATEST), history.user_ids, history.item_ids
        )
        out[:, : history.n_items] = self._score(pairs).reshape(len(users), -1)

    def _scorer(self, want: Wanted) -> Scorer:
        return self._score_all_items

    def _score_sequence(self, events: Events) -> np.ndarray:
        return self._score(events)

    @classmethod
    @abstractmethod
    def _layout(cls, settings: S) -> dict[str, Slot]: ...

    @classmethod
    @abstractmethod
    def _fit(cls, settings: S, train: Ratings, context: FitContext) -> State: ...

    @abstractmethod
    def _score(self, events: Events) -> np.ndarray:
        """Unclipped float32 predictions, for rows in any order."""

    @abstractmethod
    def _learn(self, ratings: Ratings) -> np.ndarray:
        """`learn`, unclipped. The state has rows for the new codes already, and `history` is still the old one."""
