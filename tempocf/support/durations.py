"""Times and their lengths as people write them."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAYS_IN = {"years": 365.25, "months": 30.44, "days": 1, "hours": 1 / 24, "minutes": 1 / 1440, "seconds": 1 / 86_400}


def in_words(days: float) -> str:
    unit = next((unit for unit, length in DAYS_IN.items() if days >= 2 * length), "seconds")
    count = days / DAYS_IN[unit]
    return f"{count:,.0f} {unit}" if count >= 10 else f"{count:.2g} {unit}"


def utc_time(unix_seconds: float) -> datetime:
    """Unlike `fromtimestamp`, this reaches before 1970 on every system."""
    return EPOCH + timedelta(seconds=unix_seconds)
