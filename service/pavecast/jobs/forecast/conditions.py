"""Condition bands: the limits between good, fair and poor."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from pavecast.bundles.card import Record
from pavecast.columns import Codes, Floats, Labels
from pavecast.errors import InputError
from pavecast.fields import IN_MI_PER_M_KM, IRI_MAX_M_KM, IRI_MIN_M_KM
from pavecast.wear import INDICES, IRI

CONDITIONS = ("good", "fair", "poor")
BANDS_ACCEPTED = (
    "23cfr490 (good under 95 in/mi, poor over 170), "
    'the two limits of fair as in "2.0,3.5" (m/km) or "95,170 in/mi", or none'
)
_LIMITS = re.compile(r"(\d+(?:\.\d+)?)\s*[,; ]\s*(\d+(?:\.\d+)?)\s*(?:(m)[/_]km|(in)[/_]mi)?", re.ASCII)
# A reading of exactly 95 in/mi must stay on the limit after its trip through m/km.
_ROUNDING = 1e-12
# 23 CFR 490.313(b), for asphalt: rutting of 0.20 to 0.40 inches, and cracking of 5 to 20 percent.
_US_LIMITS_OF_FAIR = {"rut_mm": (5.08, 10.16), "crack_pct": (5.0, 20.0)}
_CONCRETE = re.compile(r"^(?!.*(asphalt|ac_|hma|bitum)).*(concrete|pcc|jpcp|jrcp|crcp|rigid)")
# A section's errors in its three indices agree about as if this share of sections erred alike in all.
_SHARE_TOGETHER = 0.1


class Bands(Record):
    """Both limits are themselves fair."""

    good_below: float
    poor_above: float
    unit: Literal["m/km", "in/mi"] = "m/km"

    @staticmethod
    def of(text: str) -> Bands | None:
        """Read a preset's name, a pair of limits, or "none"."""
        text = text.strip().casefold()
        if text == "none":
            return None
        if re.sub(r"[\W_]", "", text) in ("23cfr490", "23cfr490313"):
            return US_BANDS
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


US_BANDS = Bands(good_below=95, poor_above=170, unit="in/mi")


class Rating:
    """Good, fair or poor: by IRI alone, or the US rule's overall rating where it has all that this needs."""

    def __init__(self, bands: Bands, indices: Collection[str], surfaces: Sequence[str]) -> None:
        self._is_us_rule = bands == US_BANDS
        self.is_overall = self._is_us_rule and set(_US_LIMITS_OF_FAIR) <= set(indices)
        # By index: the least wear that is fair, and the least that is poor.
        self.limits_wear = {IRI.name: bands.worse_from_m_km}
        for name, (low, high) in _US_LIMITS_OF_FAIR.items() if self.is_overall else ():
            self.limits_wear[name] = INDICES[name].wear(low) - _ROUNDING, INDICES[name].wear(high) + _ROUNDING
        self._is_asphalt = np.array([*(_CONCRETE.search(name) is None for name in surfaces), False])

    def conditions(self, wears: Mapping[str, Floats], surface_codes: Codes) -> Labels:
        past = {name: [wears[name] >= limit for limit in limits] for name, limits in self.limits_wear.items()}
        if self.is_overall:
            chances = {
                name: [np.where(np.isnan(wears[name]), np.nan, x) for x in two] for name, two in past.items()
            }
            past[IRI.name] = [chance > 0.5 for chance in self.chances(chances, surface_codes)]
        return Labels(past[IRI.name][0].astype(np.intp) + past[IRI.name][1], CONDITIONS)

    def chances(self, past: Mapping[str, Sequence[Floats]], surface_codes: Codes) -> tuple[Floats, Floats]:
        """Of being not good, and of being poor, from each index's two. Overall, poor is two poor of three."""
        if not self.is_overall:
            return past[IRI.name][0], past[IRI.name][1]
        not_good, (a, b, c) = np.array([past[name] for name in self.limits_wear]).swapaxes(0, 1)
        apart = 1 - (1 - not_good).prod(axis=0), a * b + a * c + b * c - 2 * a * b * c
        together = not_good.max(axis=0), np.median([a, b, c], axis=0)
        is_rated = self._is_asphalt[surface_codes, None] & ~np.isnan(a + b + c)
        first, second = (
            np.where(is_rated, x + _SHARE_TOGETHER * (y - x), of_iri)
            for x, y, of_iri in zip(apart, together, past[IRI.name], strict=True)
        )
        return first, second

    def notes(self) -> list[str]:
        which = (
            "the overall rating on asphalt, and the IRI rating elsewhere"
            if self.is_overall
            else "only the IRI rating; the overall one needs rut depth and cracking to be forecast too"
        )
        return [f"Good, fair and poor follow the US rule 23 CFR 490.313, and give {which}"] * self._is_us_rule
