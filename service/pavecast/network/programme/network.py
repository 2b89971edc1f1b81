"""The sections that a programme is chosen for, and the kinds of work that they can have."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Codes, Floats, Mask
from pavecast.jobs.forecast.outlook import Outlook
from pavecast.jobs.forecast.state import Curve
from pavecast.jobs.forecast.treatments import treated_state
from pavecast.jobs.plan.commitments import Commitments
from pavecast.jobs.plan.treatments import Treatment

# Works that gain less are within a survey's noise, and lie outside what a model has seen of works.
_LEAST_FALL_SHARE = 0.1
NO_WORK = -1

# [years, sections] from year 0, with a kind of work or `NO_WORK` in each entry.
Schedule = NDArray[np.int16]


class WorkKind(NamedTuple):
    """A treatment with the surface that it leaves, and the surfaces on which it may be chosen to do so."""

    place: int
    treatment: Treatment
    surface: int
    suited_surfaces: tuple[int, ...]


def kinds_of_work(treatments: Sequence[Treatment], committed: Commitments) -> list[WorkKind]:
    suited: dict[tuple[int, int], list[int]] = {}
    for place, one in enumerate(treatments):
        for surface in one.surfaces:
            laid = surface if one.treated_surface < 0 else one.treated_surface
            suited.setdefault((place, laid), []).append(surface)
    due = committed.treatments >= 0
    for place, laid in np.unique([committed.treatments[due], committed.surfaces[due]], axis=1).T.tolist():
        suited.setdefault((place, laid), [])
    return [WorkKind(place, treatments[place], laid, tuple(on)) for (place, laid), on in suited.items()]


@dataclass(frozen=True)
class RoadNetwork:
    """`outlook` runs on past the last year of works. `traffic` is relative to the usual section's."""

    outlook: Outlook
    length_km: Floats
    traffic: Floats
    committed: Commitments
    kinds: Sequence[WorkKind]
    years: int
    discount_percent: float

    @property
    def size(self) -> int:
        return self.length_km.size

    def take(self, rows: slice | Codes) -> RoadNetwork:
        parts = self.outlook.take(rows), self.length_km[rows], self.traffic[rows], self.committed.take(rows)
        return RoadNetwork(*parts, self.kinds, self.years, self.discount_percent)

    @cached_property
    def discounts(self) -> Floats:
        """For each year of the outlook. Nothing can change year 0, so it does not count."""
        years = np.arange(self.outlook.untreated.wear.shape[1])
        discounts: Floats = (years > 0) / (1 + self.discount_percent / 100) ** years
        return discounts

    @cached_property
    def costs(self) -> Floats:
        """[kinds, sections], in whole cents. The last row is that of `NO_WORK`."""
        rates = [*(kind.treatment.cost_per_km for kind in self.kinds), 0.0]
        return np.outer(rates, self.length_km).round(2)

    @cached_property
    def committed_kinds(self) -> Schedule:
        """The programme of a network with no other money."""
        chosen = np.full(self.committed.treatments.shape, NO_WORK, np.int16)
        for code, kind in enumerate(self.kinds):
            chosen[(self.committed.treatments == kind.place) & (self.committed.surfaces == kind.surface)] = (
                code
            )
        return chosen

    def spending(self, programme: Schedule, rows: Codes | None = None) -> Floats:
        """The cost of each entry of a programme, which may be that of some rows only."""
        return self.costs[programme, np.arange(self.size) if rows is None else rows]

    def level_after(self, code: int, year: int, is_repeat: bool) -> Floats:
        """The IRI that this kind of work leaves in that year, as each section's first works or as a repeat.

        What a repeat finds is taken as the worst that it can: the road as works in year 1 would have left it.
        So no work's effect depends on which came before, and the best sequence can be found exactly.
        """
        kind, own = self.kinds[code], self.committed.treated_iri_m_km[year]
        level = np.full(self.size, kind.treatment.treated_iri_m_km)
        if np.isnan(kind.treatment.treated_iri_m_km):
            before = self._renewed_wear if is_repeat else self.outlook.untreated.wear
            level = self.outlook.curves.after_works(np.full(self.size, kind.surface), before[:, year])
        return np.where(np.isnan(own), level, own)

    def is_usual(self, code: int, year: int) -> Mask:
        """Where the level after such works is the model's, and not the user's."""
        usual: Mask = np.isnan(self.committed.treated_iri_m_km[year])
        return usual & bool(np.isnan(self.kinds[code].treatment.treated_iri_m_km))

    def new_life(self, level: Floats, surface_codes: Codes, is_usual: Mask, year: int) -> Curve:
        """From works in that year to the end of the outlook."""
        outlook = self.outlook
        since_survey_years = outlook.elapsed_years[:, year : year + 1]
        state = treated_state(outlook.surveyed, level, surface_codes, since_survey_years)
        curve = outlook.curves.after(state, np.arange(float(self.discounts.size - year))[None])
        return outlook.curves.unsure_of_works(curve, surface_codes, is_usual)

    def suits(self, code: int, surface_codes: Codes | int, before: Floats, after: Floats) -> Mask:
        kind = self.kinds[code]
        fits = (before >= kind.treatment.min_iri_m_km) & (before <= kind.treatment.max_iri_m_km)
        return (
            fits & (after <= (1 - _LEAST_FALL_SHARE) * before) & np.isin(surface_codes, kind.suited_surfaces)
        )

    @cached_property
    def _renewed_wear(self) -> Floats:
        untreated, surface_codes = self.outlook.untreated.wear, self.outlook.surveyed.surface_codes
        level = self.outlook.curves.after_works(surface_codes, untreated[:, 1])
        renewed = self.new_life(np.fmin(level, untreated[:, 1]), surface_codes, ~np.isnan(level), 1)
        return np.column_stack([untreated[:, 0], renewed.wear])
