"""Chooses each section's curve: fitted growth, the shifted family curve, or the family curve itself."""

from collections.abc import Mapping, Sequence

import numpy as np

from pavecast.columns import Codes, Floats, Mask
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.history.tracking import Variation
from pavecast.jobs.forecast.calibrated import Course, calibrated
from pavecast.jobs.forecast.family import FamilyCurves
from pavecast.jobs.forecast.format1_growth import Format1GrowthCurve
from pavecast.jobs.forecast.growth import GrowthCurve
from pavecast.jobs.forecast.part import ForecastPart, Growth, SharedError, growth_stem
from pavecast.jobs.forecast.spread import BORROWED_SHARED_ERROR
from pavecast.jobs.forecast.state import Curve, State, rows_of
from pavecast.wear import INDEX_OF_INPUT, IRI, Index

# Few enough that the work on them stays in the processor's cache.
POINTS_A_BLOCK = 32_768
_CASES_A_SURFACE = 3

SurfaceCurve = GrowthCurve | Format1GrowthCurve | FamilyCurves


class Curves:
    """All of one index's curves. None of them improves with time, or as traffic rises."""

    def __init__(
        self,
        files: Mapping[str, bytes],
        part: ForecastPart,
        index: Index,
        surfaces: Sequence[str],
        family_surfaces: Sequence[str],
    ) -> None:
        self.index, self.surfaces, calibrations = index, surfaces, part.calibrations.get(index.name, {})
        self.families = {x: FamilyCurves(FuzzyRunner(files, x)) for x in family_surfaces if index is IRI}
        # By surface code, what answers for a measured section.
        self.measured = [self._kind(files, part, surface) for surface in surfaces]
        self.informed = {
            surface: GrowthCurve(files, growth_stem(surface, informed=True), growth, index)
            for surface, growth in part.informed.items()
            if index is IRI
        }
        self._by_case: list[Course | None] = []
        self.variations: dict[str, Variation] = {}
        self.shared_errors: list[SharedError] = []
        # By surface code, NaN where the model has none: the two sides of a new surface's band, and its level.
        self._treated_band = np.full((2, len(surfaces) + 1), np.nan)
        self._after_works = np.full((3, len(surfaces) + 1), np.nan)
        for code, (surface, kind) in enumerate(zip(surfaces, self.measured, strict=True)):
            growth, calibration = (
                kind.growth if isinstance(kind, GrowthCurve) else None,
                calibrations.get(surface),
            )
            self._by_case += [
                calibrated(x, calibration) if x and calibration else x for x in self._courses(surface, kind)
            ]
            fitted = calibration or growth
            self.variations[surface] = fitted.variation if fitted else Variation()
            self.shared_errors.append(fitted.shared if fitted else BORROWED_SHARED_ERROR)
            if growth:
                treated = growth.treated
                self._treated_band[:, code] = treated.below, treated.above
                self._after_works[:, code] = treated.wear, treated.before_wear, treated.power
        self.design_effects = np.array([error.design_effect for error in self.shared_errors])
        self.climbs_load_ladder = any(
            isinstance(x, FamilyCurves) and not x.is_a_rising_line for x in self.measured
        )

    def after_works(self, surface_codes: Codes, before_wear: Floats | float = np.nan) -> Floats:
        """What works that lay those surfaces usually leave, and never worse than they found, if known."""
        wear, usual_before, power = self._after_works[:, surface_codes]
        after: Floats = np.minimum(wear * (before_wear / usual_before) ** power, before_wear)
        return np.where(np.isnan(before_wear), wear, after)

    def unsure_of_works(self, curve: Curve, surface_codes: Codes, rows: Mask) -> Curve:
        """Those rows start from what works usually leave, so they have the spread of that too."""
        below, above = np.nan_to_num(self._treated_band[:, surface_codes, None]) * rows[:, None]
        return curve._replace(below=np.hypot(curve.below, below), above=np.hypot(curve.above, above))

    def _kind(self, files: Mapping[str, bytes], part: ForecastPart, surface: str) -> SurfaceCurve | None:
        if (growth := part.growth_of(self.index.name).get(surface)) is None:
            return self.families.get(surface)
        if isinstance(growth, Growth):
            return GrowthCurve(files, growth_stem(surface, self.index), growth, self.index)
        return Format1GrowthCurve(files, surface, growth)

    def _courses(self, surface: str, kind: SurfaceCurve | None) -> list[Course | None]:
        """For a section that is measured, one that is not, and one whose other index is measured too."""
        measured = kind.shifted if isinstance(kind, FamilyCurves) else kind
        usual = kind.unmeasured if isinstance(kind, GrowthCurve) else None
        return [
            measured,
            self.families[surface].typical if surface in self.families else usual,
            self.informed.get(surface),
        ]

    def _cases(self, state: State) -> Codes:
        """Places in `_by_case`; negative for a row with no surface."""
        is_unmeasured = np.isnan(state.past.level_wear)
        cases: Codes = _CASES_A_SURFACE * state.surface_codes + is_unmeasured
        for surface, curve in self.informed.items():
            for name in curve.drivers.keys() & INDEX_OF_INPUT.keys() & state.inputs.keys():
                is_own = cases == _CASES_A_SURFACE * self.surfaces.index(surface)
                cases += 2 * (is_own & ~np.isnan(state.inputs[name]))
        return cases

    def kind_of(self, state: State) -> SurfaceCurve:
        """What answers for the first section."""
        code, case = divmod(int(self._cases(state)[0]), _CASES_A_SURFACE)
        measured, surface = self.measured[code], self.surfaces[code]
        kind = (measured, self.families.get(surface, measured), self.informed.get(surface))[case]
        assert kind is not None
        return kind

    def after(self, state: State, elapsed_years: Floats) -> Curve:
        """The sections at rising times, which are [sections, times], or [1, times] if all share them.

        A row with no surface, or one that has no curve, gets NaN.
        """
        cases = self._cases(state)
        shape = (cases.size, elapsed_years.shape[1])
        rows_a_block = POINTS_A_BLOCK // shape[1]
        are_alike = (
            0 < cases.size <= rows_a_block and cases[0] >= 0 and not np.count_nonzero(cases - cases[0])
        )
        if are_alike and (course := self._by_case[int(cases[0])]):
            return course(state, elapsed_years)
        wear, below, above, shared = (np.full(shape, np.nan) for _ in range(4))
        whole = Curve(wear, below, above, shared, np.zeros(shape, np.uint16))
        for case, curve in enumerate(self._by_case):
            if curve is None:
                continue
            of_case = np.flatnonzero(cases == case)
            for start in range(0, of_case.size, rows_a_block):
                rows = of_case[start : start + rows_a_block]
                part = curve(state.take(rows), rows_of(elapsed_years, rows))
                for column, values in zip(whole.arrays, part.arrays, strict=True):
                    column[rows] = values
        return whole
