"""Text on its way in from a file, and on its way out to a terminal."""

import re

from tempocf.support.errors import InputError

CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f]"


def decode(content: bytes, name: str, remedy: str, encoding: str | None = None) -> tuple[str, str]:
    """The text, and its encoding."""
    from bs4.dammit import UnicodeDammit

    if not content:
        return "", "utf-8"

    decoded = UnicodeDammit(
        content, known_definite_encodings=[encoding] if encoding else [], user_encodings=["utf-8", "windows-1252"]
    )
    text = decoded.unicode_markup
    if encoding and decoded.original_encoding != encoding:
        raise InputError(f"{name} is not {encoding} text; {remedy}")
    if text is None or decoded.contains_replacement_characters or "\0" in text:
        raise InputError(f"{name} is not text in a usual encoding; if it is text, {remedy}")
    return text, str(decoded.original_encoding)


def printable(text: str) -> str:
    """Spell out control characters, which would break a row or command the terminal."""
    return re.sub(CONTROL_CHARACTERS + r"|[\ud800-\udfff]", lambda found: repr(found[0])[1:-1], text)
