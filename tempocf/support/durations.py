"""Lengths of time in the units that people use."""

DAYS_IN = {"years": 365.25, "months": 30.44, "days": 1, "hours": 1 / 24, "minutes": 1 / 1440, "seconds": 1 / 86_400}


def in_words(days: float) -> str:
    unit = next((unit for unit, length in DAYS_IN.items() if days >= 2 * length), "seconds")
    count = days / DAYS_IN[unit]
    return f"{count:,.0f} {unit}" if count >= 10 else f"{count:.2g} {unit}"
