"""tempocf's side of each measurement, through the Python API: own_tasks.py TASK JSON-ARGUMENTS"""

import copy
import hashlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import tempocf

THREADS = int(os.environ["POLARS_MAX_THREADS"])


def fastest(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    best, result = np.inf, None
    for _ in range(repeats):
        del result
        started = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - started)
    return best, result


def load(path: str, repeats: int) -> dict[str, float]:
    return {"load_s": fastest(lambda: tempocf.load(path), repeats)[0]}


def model(train: str, test: str, settings: dict[str, Any], repeats: int) -> dict[str, float]:
    """Everything that a model can do, on a split's files. Kernels are loaded first, on a few rows."""
    ratings = tempocf.load(train, ties="file")
    [fold] = tempocf.split(ratings, "files", test_file=test)
    pairs = pl.read_csv(test, columns=["user", "item"]).rechunk()
    text_pairs = pairs.cast(pl.String)
    newest = tempocf.to_frame(fold.test.take(slice(1000)))
    small = tempocf.fit(ratings.take(slice(500)), **settings)
    small.predict(pairs.head()), small.recommend(), small.update(newest)

    times = {}
    times["fit_s"], fitted = fastest(lambda: tempocf.fit(fold, threads=THREADS, **settings), repeats)
    times["predict_s"], _ = fastest(lambda: fitted.model.predict(fold.test.without_ratings()), repeats)
    times["predict_ids_s"], predicted = fastest(lambda: fitted.predict(pairs), repeats)
    times["predict_text_s"], _ = fastest(lambda: fitted.predict(text_pairs), repeats)
    times["top_s"], _ = fastest(fitted.recommend, repeats)
    copies = [copy.deepcopy(fitted) for _ in range(repeats)]
    times["update_s"], _ = fastest(lambda: copies.pop().update(newest), repeats)
    if "sd" in predicted:
        predicted = fitted.predict(test)
        errors = predicted["prediction"] - pl.read_csv(test, columns=["rating"])["rating"]
        times["coverage"] = (errors.abs() <= 1.645 * predicted["sd"]).sum() / len(errors)
    return times | tempocf.score(fitted, fold)


def similarity_table(train: str, repeats: int) -> dict[str, float]:
    ratings = tempocf.load(train)
    settings: dict[str, Any] = {"similarity": "cosine", "stored": 30, "shrinkage": 0, "threads": THREADS}
    return {"fit_s": fastest(lambda: tempocf.fit(ratings, "item-knn", **settings), repeats + 1)[0]}


def fit(path: str, settings: dict[str, Any], repeats: int) -> dict[str, Any]:
    """One fit's time, a hash of what it made, and the co-rated pairs of its training part."""
    [fold] = tempocf.split(tempocf.load(path), "per-user")
    tempocf.fit(fold.train.take(slice(500)), **settings)
    seconds, fitted = fastest(lambda: tempocf.fit(fold, threads=THREADS, **settings), repeats)
    digest = hashlib.sha256(fitted.model.predict(fold.test.without_ratings())).hexdigest()
    return {"fit_s": seconds, "digest": digest, "pairs": int(np.square(np.bincount(fold.train.user)).sum())}


def every_model(path: str, kinds: list[str]) -> dict[str, list[float]]:
    [fold] = tempocf.split(tempocf.load(path), "per-user")
    users, newest = fold.train.user_ids[:1000], tempocf.to_frame(fold.test.take(slice(1000)))

    def steps(train: Any, test: Any, kind: str) -> list[float]:
        seconds, fitted = fastest(lambda: tempocf.fit(train, kind, threads=THREADS), 1)
        uses = lambda: fitted.predict(test), lambda: fitted.recommend(users), lambda: fitted.update(newest)
        return [seconds, *(fastest(use, 1)[0] for use in uses)]

    for kind in kinds:
        steps(fold.train.take(slice(500)), newest, kind)
    return {kind: steps(fold, fold.test, kind) for kind in kinds}


def write_synthetic(path: str, long_ids: bool, **sizes: int) -> dict[str, Any]:
    frame = tempocf.to_frame(tempocf.load("synthetic", synthetic=sizes))
    if long_ids:
        frame = frame.with_columns(
            pl.format("https://example.org/{}/{}", pl.lit(name), pl.col(name).str.zfill(60)).alias(name)
            for name in ("user", "item")
        )
    frame.write_csv(f"{path}.partial")
    Path(f"{path}.partial").rename(path)
    return {}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
