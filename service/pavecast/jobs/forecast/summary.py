"""The network summary: the state of all the sections together, year by year."""

from typing import cast

import numpy as np

from pavecast.columns import Floats, Labels, Mask, Sections
from pavecast.fields import IN_MI_PER_M_KM
from pavecast.jobs.forecast.conditions import CONDITIONS
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.jobs.forecast.treatments import treated_by_year
from pavecast.jobs.iri import RESULT
from pavecast.results import Results


class NetworkSummary:
    """Sums only, so batches may come in any size and order.

    Counts take in every answered section, and lengths those that have `length_km`. Failed sections are in
    neither, and are counted apart.
    """

    def __init__(self, options: ForecastOptions, *, with_bands: bool) -> None:
        self._options = options
        self._year_count = options.years + 1
        self._answered = self._failed = self._without_length = 0
        self._length_km = 0.0
        states = ["treated"]
        states += ["due", "past_threshold"] if options.threshold is not None else []
        states += CONDITIONS if with_bands else []
        # For each year, two sums: weighted by length, and not.
        self._iri_sums = np.zeros((2, self._year_count))
        self._state_sums = {state: np.zeros((2, self._year_count)) for state in states}

    def add(self, sections: Sections, results: Results) -> None:
        answered = ~results.faults.failed
        length_km = sections.number("length_km")[answered]
        weights = np.stack([np.nan_to_num(length_km), np.ones(length_km.size)])
        self._answered += length_km.size
        self._failed += sections.size - length_km.size
        self._without_length += int(np.isnan(length_km).sum())
        self._length_km += float(weights[0].sum())
        iri = cast(Floats, results.columns[self._options.result_name(RESULT)])[answered]
        self._iri_sums += weights @ iri
        for state, holds in self._states(results, answered, iri).items():
            self._state_sums[state] += weights @ holds.astype(np.float64)

    def _states(self, results: Results, answered: Mask, iri: Floats) -> dict[str, Mask]:
        treatment_years = cast(Labels, results.columns["treatment_years"])[answered]
        states = {"treated": treated_by_year(treatment_years, self._year_count)}
        if (threshold := self._options.threshold) is not None:
            past = iri >= threshold * (IN_MI_PER_M_KM if self._options.iri_unit == "in_mi" else 1.0)
            due = past.copy()
            due[:, 1:] &= ~past[:, :-1]
            states |= {"due": due, "past_threshold": past}
        if isinstance(conditions := results.columns.get("condition"), Labels):
            codes = conditions.codes[answered]
            states |= {condition: codes == code for code, condition in enumerate(CONDITIONS)}
        return states

    def rows(self) -> list[dict[str, float | int | None]]:
        return [self._row(year) for year in range(self._year_count)]

    def _row(self, year: int) -> dict[str, float | int | None]:
        def km(length_km: float) -> float | None:
            # With no lengths at all, 0 km would read as "nothing is due".
            return round(float(length_km), 6) if self._answered > self._without_length else None

        by_length, by_section = self._iri_sums[:, year].tolist()
        row: dict[str, float | int | None] = {"year": year}
        if self._options.start_year is not None:
            row["calendar_year"] = self._options.start_year + year
        row |= {
            "sections": self._answered,
            "failed_sections": self._failed,
            "sections_without_length": self._without_length,
            "length_km": km(self._length_km),
            "mean_iri_m_km": by_length / self._length_km if self._length_km else None,
            "unweighted_mean_iri_m_km": by_section / self._answered if self._answered else None,
        }
        for state, sums in self._state_sums.items():
            row |= {f"{state}_km": km(sums[0, year]), f"{state}_sections": round(sums[1, year])}
        return {self._options.result_name(name): value for name, value in row.items()}
