"""Columns as a person would name them."""

from pavecast.wear import INDICES

_PLAIN_NAMES = {
    "age_years": "age",
    "annual_esal": "yearly load",
    "cumulative_esal": "cumulative load",
    "own_trend_percent": "own trend",
    "trucks_in_aadt": "truck traffic",
    "aadt": "AADT",
    "texture_mm": "texture",
    "chainage_km": "chainage",
    "lat": "latitude",
    "lon": "longitude",
} | {name: index.title for index in INDICES.values() for name in (index.name, index.as_input)}


def column_in_words(column: str, stem: str | None = None) -> str:
    """One with no plain name of its own is spelt out, from its `stem` if that is given."""
    return _PLAIN_NAMES.get(column) or (stem or column).replace("_", " ")


def column_title(column: str, unit: str = "") -> str:
    """Such as "Rut depth (mm)"."""
    words = column_in_words(column)
    return words[:1].upper() + words[1:] + (f" ({unit})" if unit else "")
