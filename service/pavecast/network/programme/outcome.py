"""What a programme does: to each section that it treats, and to the network year by year."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats, Sections
from pavecast.jobs.contract import SummaryRow
from pavecast.jobs.forecast.conditions import Rating
from pavecast.jobs.forecast.distribution import Z_90, mean_wear
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.jobs.forecast.outlook import expected_if_untreated
from pavecast.jobs.forecast.state import Curve
from pavecast.network.programme.network import NO_WORK, RoadNetwork, Schedule
from pavecast.network.summary import NetworkSummary
from pavecast.network.totals import Total, Weights
from pavecast.results import Results
from pavecast.wear import IRI

_OF_THE_FORECAST = ("mean_", "past_threshold_km", "good_km", "fair_km", "poor_km")


class Works(NamedTuple):
    """An entry for each piece of work. `benefit` is the loss that it saves, were it the section's last."""

    row: Codes
    year: Codes
    kind: Codes
    before_m_km: Floats
    after_m_km: Floats
    benefit: Floats


class ProgrammeOutcome:
    def __init__(self, network: RoadNetwork, programme: Schedule) -> None:
        self._network, self._programme = network, programme
        curve = Curve(*(values.copy() for values in network.outlook.untreated.arrays))
        self._surfaces = network.outlook.surveyed.surface_codes[:, None].repeat(network.years + 1, axis=1)
        years = [self._carry_out(year, curve) for year in range(1, network.years + 1)]
        self.works = Works(*map(np.concatenate, zip(*years, strict=True)))
        self._curve = Curve(*(values[:, : network.years + 1] for values in curve.arrays))

    def mean_m_km(self, weights: Floats) -> Floats:
        """The expected IRI in each year."""
        means: Floats = weights @ mean_wear(self._curve) / max(weights.sum(), 1e-300)
        return means

    def years(self, options: ForecastOptions, rating: Rating | None) -> list[SummaryRow]:
        network, summary = self._network, NetworkSummary(options, [IRI], rating)
        sections = Sections(network.size, {"length_km": network.length_km}, {})
        outlook = replace(network.outlook, untreated=self._curve)
        summary.add(sections, Results({}, self._curve.flags[:, 0], sections.faults, outlook=outlook))
        is_treated, threshold_m_km = self._programme != NO_WORK, options.threshold
        assert threshold_m_km is not None
        by_traffic = self.mean_m_km(network.length_km * network.traffic)
        own = {
            "spent": network.spending(self._programme).sum(axis=1).round(2),
            "committed": (network.spending(self._programme) * (network.committed_kinds != NO_WORK))
            .sum(axis=1)
            .round(2),
            "works": is_treated.sum(axis=1),
            "treated_km": (is_treated @ network.length_km).round(6),
            options.result_name("traffic_weighted_iri_m_km"): by_traffic * options.per_m_km,
        } | dict(
            zip(
                ("backlog_cost", "backlog_cost_low", "backlog_cost_high"),
                self._backlog(threshold_m_km),
                strict=True,
            )
        )
        return [
            {name: values[year].item() for name, values in own.items()}
            | {name: value for name, value in row.items() if name.startswith(_OF_THE_FORECAST)}
            for year, row in enumerate(summary.rows())
        ]

    def _carry_out(self, year: int, curve: Curve) -> Works:
        """Redraw `curve` from this year's works on."""
        rows = np.flatnonzero(self._programme[year] != NO_WORK)
        treated, kinds = self._network.take(rows), self._programme[year, rows]
        is_repeat, level = (self._programme[:year, rows] != NO_WORK).any(axis=0), np.zeros(rows.size)
        is_usual = np.zeros(rows.size, np.bool_)
        for code in np.unique(kinds).tolist():
            is_usual |= (kinds == code) & treated.is_usual(code, year)
            first, again = (treated.level_after(code, year, repeats) for repeats in (False, True))
            level = np.where(kinds == code, np.where(is_repeat, again, first), level)
        surfaces = np.array([kind.surface for kind in treated.kinds])[kinds]
        self._surfaces[rows, year:] = surfaces[:, None]
        old = Curve(*(values[rows, year:] for values in curve.arrays))
        new = treated.new_life(level, surfaces, is_usual, year)
        for column, values in zip(curve.arrays, new.arrays, strict=True):
            column[rows, year:] = values
        saved = (mean_wear(old) - mean_wear(new)) @ treated.discounts[year:]
        benefit = saved * treated.length_km * treated.traffic
        return Works(rows, np.full(rows.size, year), kinds.astype(np.intp), old.wear[:, 0], level, benefit)

    def _backlog(self, threshold_m_km: float) -> Sequence[Floats]:
        """The chance of being past the threshold, times the cost of the cheapest works that would mend it."""
        network, wear = self._network, np.maximum(self._curve.wear, threshold_m_km)
        rates = np.full(wear.shape, np.inf)
        for kind in network.kinds:
            one, fits = kind.treatment, np.isin(self._surfaces, kind.suited_surfaces)
            mends = fits & (wear >= one.min_iri_m_km) & (wear <= one.max_iri_m_km)
            mends &= not one.treated_iri_m_km >= threshold_m_km
            rates = np.where(mends, np.minimum(rates, one.cost_per_km), rates)
        dearest = max(kind.treatment.cost_per_km for kind in network.kinds)
        costs = np.where(np.isinf(rates), dearest, rates) * network.length_km[:, None]
        past, if_rougher = (
            expected_if_untreated(self._curve, [threshold_m_km], sds, IRI).past[0] for sds in (0.0, Z_90)
        )
        total, whole = Total(), Weights(np.zeros(network.size, np.intp), 1, np.ones((1, network.size)))
        total.add(whole, past * costs, if_rougher * costs, np.abs(past * (1 - past)) * costs**2)
        effects = network.outlook.curves.design_effects[network.outlook.surveyed.surface_codes]
        ranged = total.ranged(np.array([network.size], float), effects.mean(keepdims=True))
        return [values[0, 0].round(2) for values in (ranged.expected, ranged.low, ranged.high)]
