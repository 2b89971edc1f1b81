"""Chooses each section's curve: fitted growth, the shifted family curve, or the family curve itself."""

from dataclasses import replace

import numpy as np

from pavecast.bundles.bundle import Bundle
from pavecast.columns import Floats
from pavecast.fields import IRI_MAX_M_KM, IRI_MIN_M_KM
from pavecast.jobs.forecast.growth import GrowthCurve
from pavecast.jobs.forecast.part import ForecastPart
from pavecast.jobs.forecast.state import Curve, State, rows_of
from pavecast.jobs.iri import IriJob
from pavecast.results import Flag

_FAMILY, _SHIFTED_FAMILY = -2, -1
# Few enough that the work on them stays in the processor's cache.
_POINTS_A_BLOCK = 32_768
_EXTRAPOLATED = np.uint16(Flag.EXTRAPOLATED)
_NO_MEASUREMENT = np.uint16(Flag.NO_MEASUREMENT)


class Curves:
    """All the curves of one bundle. None of them falls."""

    def __init__(self, bundle: Bundle) -> None:
        self.iri_job = IriJob(bundle)
        self.part = ForecastPart.model_validate(bundle.card.parts.get("forecast", {}))
        surfaces = self.iri_job.surfaces
        self._curves = {_FAMILY: self._family, _SHIFTED_FAMILY: self._shifted_family}
        for surface, growth in self.part.growth.items():
            self._curves[surfaces.index(surface)] = GrowthCurve(bundle.files, surface, growth)
        # By surface code; the last entry answers for a row with no surface.
        self._kind_if_measured = np.array(
            [code if code in self._curves else _SHIFTED_FAMILY for code in (*range(len(surfaces)), -1)]
        )

    def after(self, state: State, elapsed_years: Floats) -> Curve:
        """The sections at rising times, which are [sections, times], or [1, times] if all share them."""
        kinds = np.where(np.isnan(state.iri_m_km), _FAMILY, self._kind_if_measured[state.surface_codes])
        shape = (kinds.size, elapsed_years.shape[1])
        rows_a_block = _POINTS_A_BLOCK // shape[1]
        if kinds.size == 1 or (0 < kinds.size <= rows_a_block and (kinds == kinds[0]).all()):
            return self._curves[int(kinds[0])](state, elapsed_years)
        whole = Curve(np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape, np.uint16))
        for kind, curve in self._curves.items():
            of_kind = np.flatnonzero(kinds == kind)
            for start in range(0, of_kind.size, rows_a_block):
                rows = of_kind[start : start + rows_a_block]
                part = curve(state.take(rows), rows_of(elapsed_years, rows))
                for column, values in zip(whole.arrays, part.arrays, strict=True):
                    column[rows] = values
        return whole

    def _family(self, state: State, elapsed_years: Floats) -> Curve:
        iri, low, high, flags = self._family_points(state, elapsed_years)
        for values in (iri, low, high):
            np.maximum.accumulate(values, axis=1, out=values)
        return Curve(iri, low, high, flags | _NO_MEASUREMENT)

    def _shifted_family(self, state: State, elapsed_years: Floats) -> Curve:
        """It has no band, as only repeat surveys can show how far such a forecast errs."""
        with_start = np.concatenate([np.zeros((len(elapsed_years), 1)), elapsed_years], axis=1)
        points = self._family_points(state, with_start)
        family = np.maximum.accumulate(points.iri, axis=1)
        iri = family[:, 1:] - family[:, :1]
        iri += state.iri_m_km[:, None]
        np.minimum(iri, IRI_MAX_M_KM, out=iri)
        low, high = np.full((2, *iri.shape), np.nan)
        return Curve(iri, low, high, points.flags[:, 1:] | points.flags[:, :1])

    def _family_points(self, state: State, elapsed_years: Floats) -> Curve:
        points = self._family_as_fitted(state, elapsed_years)
        if state.traffic_growth is not None:
            # Busier roads are built stronger, so a family may be smoother at higher loads. One road is not.
            steady = self._family_as_fitted(replace(state, traffic_growth=None), elapsed_years)
            backwards = (points.iri - steady.iri) * state.traffic_growth[:, None] < 0
            for column, values in zip(points.arrays, steady.arrays, strict=True):
                np.copyto(column, values, where=backwards)
        return points

    def _family_as_fitted(self, state: State, elapsed_years: Floats) -> Curve:
        times = elapsed_years.shape[1]
        age_years = state.inputs["age_years"][:, None] + elapsed_years
        moving = {"age_years": age_years}
        if "annual_esal" in state.inputs:
            added_esal = state.esal_added_after(elapsed_years)
            moving["cumulative_esal"] = state.inputs["cumulative_esal"][:, None] + added_esal
            # A family's yearly load is the mean since surfacing, which only growth can move.
            moving["annual_esal"] = state.inputs["annual_esal"].repeat(times).reshape(-1, times)
            if state.traffic_growth is not None:
                extra_esal = added_esal - moving["annual_esal"] * elapsed_years
                moving["annual_esal"] += extra_esal / np.where(age_years > 0, age_years, 1.0)
        if "aadt" in state.inputs:
            moving["aadt"] = state.grown("aadt", elapsed_years)
        columns = {
            name: moving[name].ravel() if name in moving else values.repeat(times)
            for name, values in state.inputs.items()
        }
        iri, low, high, outside = self.iri_job.family(state.surface_codes.repeat(times), columns)
        iri[(iri < IRI_MIN_M_KM) | (iri > IRI_MAX_M_KM)] = np.nan
        shape = age_years.shape
        flags = outside.reshape(shape) * _EXTRAPOLATED
        return Curve(iri.reshape(shape), low.reshape(shape), high.reshape(shape), flags)
