"""Condition bands: the limits between good, fair and poor."""

import re
from typing import Literal

import numpy as np

from pavecast.bundles.card import Record
from pavecast.columns import Floats, Labels
from pavecast.errors import InputError
from pavecast.fields import IN_MI_PER_M_KM, IRI_MAX_M_KM, IRI_MIN_M_KM

CONDITIONS = ("good", "fair", "poor")
BANDS_ACCEPTED = (
    "23cfr490 (good under 95 in/mi, poor over 170), "
    'the two limits of fair as in "2.0,3.5" (m/km) or "95,170 in/mi", or none'
)
_LIMITS = re.compile(r"(\d+(?:\.\d+)?)\s*[,; ]\s*(\d+(?:\.\d+)?)\s*(?:(m)[/_]km|(in)[/_]mi)?", re.ASCII)
# A reading of exactly 95 in/mi must stay on the limit after its trip through m/km.
_ROUNDING = 1e-12


class Bands(Record):
    """Both limits are themselves fair."""

    good_below: float
    poor_above: float
    unit: Literal["m/km", "in/mi"] = "m/km"

    @staticmethod
    def of(text: str) -> "Bands | None":
        """Read a preset's name, a pair of limits, or "none"."""
        text = text.strip().casefold()
        if text == "none":
            return None
        if re.sub(r"[\W_]", "", text) in ("23cfr490", "23cfr490313"):
            return Bands(good_below=95, poor_above=170, unit="in/mi")
        if not (found := _LIMITS.fullmatch(text)) or len(text) > 100:
            raise InputError(f"bands must be {BANDS_ACCEPTED}")
        unit: Literal["m/km", "in/mi"] = "in/mi" if found[4] else "m/km"
        bands = Bands(good_below=float(found[1]), poor_above=float(found[2]), unit=unit)
        low, high = bands.limits_m_km
        if not IRI_MIN_M_KM <= low < high <= IRI_MAX_M_KM:
            raise InputError(
                f"bands must be two rising limits from {IRI_MIN_M_KM:g} to {IRI_MAX_M_KM:g} m/km; "
                'for other units write "95,170 in/mi"'
            )
        return bands

    @property
    def limits_m_km(self) -> tuple[float, float]:
        per_m_km = IN_MI_PER_M_KM if self.unit == "in/mi" else 1.0
        return self.good_below / per_m_km, self.poor_above / per_m_km

    @property
    def worse_from_m_km(self) -> tuple[float, float]:
        """The least IRI that is fair, and the least that is poor."""
        good_below, poor_above = self.limits_m_km
        return good_below - _ROUNDING, poor_above + _ROUNDING

    def conditions(self, iri_m_km: Floats) -> Labels:
        fair_from, poor_from = self.worse_from_m_km
        codes = (iri_m_km >= fair_from).astype(np.intp)
        codes += iri_m_km >= poor_from
        return Labels(codes, CONDITIONS)
