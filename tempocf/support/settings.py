"""The base of every block of a config."""

import os
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator


class Settings(BaseModel):
    """Frozen and typed, with no unknown keys. Settings modules import neither numba nor polars."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _plain_value(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        # pydantic would take true for 1.
        if isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
            raise ValueError("does not suit this setting, which is no switch")
        return os.fspath(value) if isinstance(value, os.PathLike) else value
