"""Writing files so that nobody ever sees half of one."""

import glob
import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tempocf.support.errors import TempocfError

ABANDONED_SECONDS = 600


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it once the block has filled it."""
    if path.is_char_device() or path.is_fifo():
        yield path
        return
    partial = path.with_name(f"{_partial_prefix(path)}{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise TempocfError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _partial_prefix(path: Path) -> str:
    return f".{path.name[:100]}."


def _remove_abandoned(path: Path) -> None:
    """Clear what a killed write of this file left. A recent one may belong to a process that is still writing."""
    for partial in path.parent.glob(f"{glob.escape(_partial_prefix(path))}????????.partial"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > ABANDONED_SECONDS:
                partial.unlink()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
