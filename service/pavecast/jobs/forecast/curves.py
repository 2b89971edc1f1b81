"""Chooses each section's curve: fitted growth, the shifted family curve, or the family curve itself."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pavecast.columns import Floats
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.jobs.forecast.family import FamilyCurves
from pavecast.jobs.forecast.format1_growth import Format1GrowthCurve
from pavecast.jobs.forecast.growth import GrowthCurve
from pavecast.jobs.forecast.part import ForecastPart, Growth
from pavecast.jobs.forecast.spread import BORROWED_SHARED_ERROR
from pavecast.jobs.forecast.state import Curve, State, rows_of

# Few enough that the work on them stays in the processor's cache.
POINTS_A_BLOCK = 32_768

Kind = GrowthCurve | Format1GrowthCurve | FamilyCurves


class Curves:
    """All the curves of one bundle. None of them falls with time, or as traffic rises."""

    def __init__(
        self, files: Mapping[str, bytes], part: ForecastPart, family_surfaces: Sequence[str]
    ) -> None:
        self.surfaces = tuple(dict.fromkeys([*family_surfaces, *part.growth]))
        self.families = {surface: FamilyCurves(FuzzyRunner(files, surface)) for surface in family_surfaces}
        # By surface code, what answers for a measured section.
        self.measured: list[Kind] = [self._kind(files, part, surface) for surface in self.surfaces]
        # Twice the surface's code, and one more if the section was never measured.
        self._by_case: list[Callable[[State, Floats], Curve]] = []
        for surface, kind in zip(self.surfaces, self.measured, strict=True):
            self._by_case.append(kind.shifted if isinstance(kind, FamilyCurves) else kind)
            if surface in self.families:
                self._by_case.append(self.families[surface].typical)
            else:
                assert isinstance(kind, GrowthCurve)
                self._by_case.append(kind.unmeasured)
        self.climbs_load_ladder = any(
            isinstance(x, FamilyCurves) and not x.is_a_rising_line for x in self.measured
        )
        errors = (
            x.growth.shared if isinstance(x, GrowthCurve) else BORROWED_SHARED_ERROR for x in self.measured
        )
        self.design_effects = np.array([error.design_effect for error in errors])

    def _kind(self, files: Mapping[str, bytes], part: ForecastPart, surface: str) -> Kind:
        if (growth := part.growth.get(surface)) is None:
            return self.families[surface]
        if isinstance(growth, Growth):
            return GrowthCurve(files, surface, growth)
        return Format1GrowthCurve(files, surface, growth)

    def after(self, state: State, elapsed_years: Floats) -> Curve:
        """The sections at rising times, which are [sections, times], or [1, times] if all share them.

        A row with no surface gets NaN.
        """
        cases = 2 * state.surface_codes + np.isnan(state.past.level_m_km)
        shape = (cases.size, elapsed_years.shape[1])
        rows_a_block = POINTS_A_BLOCK // shape[1]
        if 0 < cases.size <= rows_a_block and cases[0] >= 0 and not np.count_nonzero(cases - cases[0]):
            return self._by_case[int(cases[0])](state, elapsed_years)
        iri, below, above, shared = (np.full(shape, np.nan) for _ in range(4))
        whole = Curve(iri, below, above, shared, np.zeros(shape, np.uint16))
        for case, curve in enumerate(self._by_case):
            of_case = np.flatnonzero(cases == case)
            for start in range(0, of_case.size, rows_a_block):
                rows = of_case[start : start + rows_a_block]
                part = curve(state.take(rows), rows_of(elapsed_years, rows))
                for column, values in zip(whole.arrays, part.arrays, strict=True):
                    column[rows] = values
        return whole
