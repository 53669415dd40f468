import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import MODELS, small_fold

import tempocf

STORED = Path(__file__).parent / "format-1"


@pytest.mark.parametrize("kind", sorted(path.stem for path in STORED.glob("*.npz")))
def test_models_of_format_1_still_open_and_predict_the_same(kind):
    expected = pl.read_csv(STORED / "predictions.csv", schema_overrides={"user": pl.String, "item": pl.String})
    recommender = tempocf.load_model(STORED / f"{kind}.npz")
    np.testing.assert_allclose(recommender.predict(expected)["prediction"], expected[kind], atol=1e-5)
    assert recommender.update(expected.with_columns(rating=3)).new_users == 1
    assert recommender.recommend(["1"], 2).height == 2


def test_every_kind_has_a_stored_model():
    assert {path.stem for path in STORED.glob("*.npz")} == MODELS.keys()


def saved(kind):
    tempocf.fit(small_fold(), **MODELS[kind]).save("model.npz")
    with np.load("model.npz", allow_pickle=False) as file:
        return dict(file)


@pytest.mark.parametrize("kind", MODELS)
def test_no_damaged_array_reaches_a_kernel(kind):
    arrays = saved(kind)
    for name, array in list(arrays.items())[1:]:
        damage = [
            array.astype(np.float16) if array.dtype.kind == "f" else array.astype(float),
            array[..., None],
            array[:-1],
        ]
        if array.dtype.kind == "f" and array.size:
            damage.append(array * np.nan)
        if array.dtype == np.int32 or "neighbor_st" in name:
            damage += [array + 10**6, array - 10**6]
        for damaged in damage:
            np.savez("damaged.npz", **arrays | {name: damaged})
            with pytest.raises(tempocf.InputError, match="damaged"):
                tempocf.load_model("damaged.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "newer"),
        ({"settings": {"kind": "mf", "factors": 99}}, "damaged"),
        ({"settings": {"kind": "x"}}, "damaged"),
        ({"user_ids": ["1"]}, "damaged"),
        ({"item_ids": 3}, "damaged"),
    ],
)
def test_a_wrong_header_is_refused(change, message):
    arrays = saved("mf")
    header = json.dumps(json.loads(arrays["tempocf"].tobytes()) | change)
    np.savez("model.npz", **arrays | {"tempocf": np.frombuffer(header.encode(), np.uint8)})
    with pytest.raises(tempocf.InputError, match=message):
        tempocf.load_model("model.npz")


def test_truncated_flipped_and_foreign_files_are_refused():
    saved("mf")
    whole = Path("model.npz").read_bytes()
    np.savez("foreign.npz", weights=np.zeros(3))
    flipped = bytearray(whole)
    flipped[len(whole) // 3] ^= 0xFF
    for content in (
        b"",
        whole[: len(whole) // 2],
        whole[:-1],
        bytes(flipped),
        b"user,item\n",
        Path("foreign.npz").read_bytes(),
    ):
        Path("bad.npz").write_bytes(content)
        with pytest.raises(tempocf.InputError, match=r"not a tempocf model|damaged"):
            tempocf.load_model("bad.npz")
