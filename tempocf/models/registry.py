"""Each `kind`, and the classes behind it. A model's kernels are imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

from tempocf.models.settings import ModelSettings

if TYPE_CHECKING:
    from tempocf.models.base import Model

# kind: (family folder, class in its settings.py, class in its model.py)
KINDS = {
    "bias": ("baseline", "BiasSettings", "BiasModel"),
    "popular": ("baseline", "BiasSettings", "PopularModel"),
    "mf": ("order", "FactorSettings", "OrderModel"),
    "additive": ("order", "OrderSettings", "OrderModel"),
    "multiplicative": ("order", "OrderSettings", "OrderModel"),
    "item-knn": ("knn", "NeighborSettings", "NeighborModel"),
    "time-weight": ("knn", "TimeWeightSettings", "NeighborModel"),
    "timesvdpp": ("timesvd", "TimeSVDSettings", "TimeSVDModel"),
    "drift": ("drift", "DriftSettings", "DriftModel"),
}


def settings_class(kind: str) -> type[ModelSettings]:
    family, name, _ = KINDS[kind]
    return getattr(import_module(f"tempocf.models.{family}.settings"), name)


def model_class(kind: str) -> "type[Model]":
    family, _, name = KINDS[kind]
    return getattr(import_module(f"tempocf.models.{family}.model"), name)
