"""The `split` and `evaluate` blocks of a config."""

import re
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tempocf.support.errors import suggest
from tempocf.support.settings import Settings

SPLIT_KEYS = {
    "temporal": {"test", "cut"},
    "per-user": {"test"},
    "all-but-one": {"train_users"},
    "given": {"k", "train_users"},
    "rolling": {"folds"},
    "random": {"folds", "seed"},
    "files": {"test_file"},
}
ERROR_METRICS = ("mae", "rmse", "mae_warm", "rmse_warm")
RANKING_METRIC = re.compile(r"(ndcg|recall|precision)@([1-9]\d{0,3})")


def higher_is_better(metric: str) -> bool:
    return metric not in ERROR_METRICS


class SplitSettings(Settings):
    kind: Literal["temporal", "per-user", "all-but-one", "given", "rolling", "random", "files"] = Field(
        "temporal", description="Which rows are tested."
    )
    test: float = Field(0.2, gt=0, lt=1, description="`temporal`, `per-user`: the newest share that is tested.")
    cut: datetime | None = Field(None, description="`temporal`: test from this date on, whatever `test` is.")
    k: int = Field(10, ge=1, description="`given`: how many of each user's oldest ratings are observed.")
    train_users: int | None = Field(
        None, ge=1, description="`all-but-one`, `given`: train on this many first users, and test the others."
    )
    folds: int = Field(5, ge=1, le=100, description="`rolling`, `random`: the number of test parts.")
    seed: int = Field(0, ge=0, description="`random`: the seed that deals the rows.")
    test_file: str | None = Field(None, description="`files`: the test ratings, read as `data.source` is.")

    @field_validator("cut", mode="before")
    @classmethod
    def _is_no_bare_year(cls, cut: Any) -> Any:
        if re.fullmatch(r"(19|20)\d\d(\d{4})?", str(cut)):
            raise ValueError("would be Unix seconds in 1970; write a date as YYYY-MM-DD")
        return cut

    @field_validator("cut")
    @classmethod
    def _zoneless_is_utc(cls, cut: datetime | None) -> datetime | None:
        return cut.replace(tzinfo=UTC) if cut and cut.tzinfo is None else cut

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        if foreign := self.model_fields_set - SPLIT_KEYS[self.kind] - {"kind"}:
            valid = ", ".join(sorted(SPLIT_KEYS[self.kind]))
            raise ValueError(f"{min(foreign)} does not apply to the {self.kind} split, which takes {valid}")
        if self.kind == "files" and not self.test_file:
            raise ValueError("the files split needs a test_file")
        if self.kind == "random" and self.folds < 2:
            raise ValueError("the random split needs at least 2 folds")
        return self

    @property
    def fold_count(self) -> int:
        return self.folds if "folds" in SPLIT_KEYS[self.kind] else 1

    def written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=SPLIT_KEYS[self.kind] | {"kind"}, exclude_none=True)


class EvaluateSettings(Settings):
    metrics: list[str] = Field(
        ["mae", "rmse"],
        min_length=1,
        description="`mae`, `rmse`, `mae_warm`, `rmse_warm`, `ndcg@K`, `recall@K`, `precision@K`. "
        "The first is tuned and compared.",
    )
    seeds: int = Field(1, ge=1, le=10_000, description="Runs with seeds from 0. A model with no randomness runs once.")
    feedback: Literal["frozen", "replay"] = Field(
        "frozen", description="Whether models learn test ratings as they come."
    )
    baseline: str | None = Field(
        None, description="What differences are measured against. By default, the first model."
    )
    relevant: float | None = Field(
        None, description="The least rating that ranking metrics count. By default, ¾ up the training scale."
    )
    tolerance: float = Field(0.002, ge=0, description="How far `--check` lets a metric move.")

    @field_validator("metrics", mode="before")
    @classmethod
    def _known_metrics(cls, metrics: Any) -> Any:
        names = [str(name).lower() for name in (metrics if isinstance(metrics, list) else [metrics])]
        for name in names:
            if name not in ERROR_METRICS and not RANKING_METRIC.fullmatch(name):
                valid = [*ERROR_METRICS, "ndcg@10", "recall@10", "precision@10"]
                raise ValueError(f'has the unknown metric "{name}"; {suggest(name, valid)}')
        return list(dict.fromkeys(names))

    @model_validator(mode="after")
    def _ranking_is_frozen(self) -> Self:
        if self.ranking_metrics and self.feedback == "replay":
            raise ValueError(f"{self.ranking_metrics[0]} needs feedback: frozen, since a list is made once a user")
        return self

    @property
    def ranking_metrics(self) -> tuple[str, ...]:
        return tuple(metric for metric in self.metrics if metric not in ERROR_METRICS)
