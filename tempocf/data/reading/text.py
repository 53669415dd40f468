"""A file's bytes within the reader's limits."""

import gzip
import zlib
from pathlib import Path

from tempocf.support.errors import InputError
from tempocf.support.machine import require_memory

MAX_LINE_BYTES = 4 << 20
# The bytes, their decoded text and the parsed columns overlap in memory.
MEMORY_PER_BYTE = 3


def _require_room(size: int, name: str) -> None:
    require_memory(size * MEMORY_PER_BYTE, f"{name}: reading it", "use a part of the file")


def _require_short_lines(content: bytes | bytearray, name: str, start: int = 0) -> None:
    while len(content) - start > MAX_LINE_BYTES:
        stop = start + MAX_LINE_BYTES + 1
        end = max(content.rfind(b"\n", start, stop), content.rfind(b"\r", start, stop))
        if end < 0:
            line = content.count(b"\n", 0, start) + 1
            raise InputError(f"{name}, line {line}: longer than the limit of {MAX_LINE_BYTES >> 20} MB a line")
        start = end + 1


def read_bytes(path: Path, name: str) -> bytes:
    """The file's content, unpacked if it is gzip."""
    try:
        _require_room(path.stat().st_size, name)
        with path.open("rb") as file:
            if file.peek(2)[:2] != b"\x1f\x8b":
                return file.read()
            content = bytearray()
            with gzip.open(file) as unpacked:
                while chunk := unpacked.read(4 * MAX_LINE_BYTES):
                    content += chunk
                    _require_short_lines(content, name, len(content) - len(chunk))
                    _require_room(len(content), name)
            return bytes(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from error


def as_lines(text: bytes, name: str) -> bytes:
    """Give the text line ends that polars knows, and check the length of its lines."""
    if b"\n" not in text[: 1 << 16]:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    _require_short_lines(text, name)
    return text
