"""The network summary: what is expected of all the sections together, year by year."""

from collections.abc import Sequence

import numpy as np

from pavecast.columns import Codes, Floats, Labels, Sections
from pavecast.errors import LimitError, quoted
from pavecast.history.gathering import EXTRA_ROW
from pavecast.jobs.contract import GROUP, SummaryRow
from pavecast.jobs.forecast.conditions import Rating
from pavecast.jobs.forecast.distribution import Z_90
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.jobs.forecast.outlook import Expected, Outlook
from pavecast.jobs.forecast.state import BORROWED
from pavecast.network.ordering import natural_order
from pavecast.network.totals import Total, Weights
from pavecast.results import Results
from pavecast.wear import IRI, Index

MOST_SUMMARY_ROWS = 50_000
_MOST_IDS_NAMED = 10
_ENDS = ("", "_low", "_high")
# What is counted for each group, whatever the year.
_ANSWERED, _FAILED, _WITHOUT_LENGTH, _BORROWING, _REPEATS, _LENGTH_KM, _DESIGN_EFFECTS = range(7)


class NetworkSummary:
    """Sums only, so batches may come in any size and order.

    Counts take in every answered section, and lengths those that have `length_km`. Failed sections are in
    neither, and are counted apart.
    """

    def __init__(self, options: ForecastOptions, indices: Sequence[Index], rating: Rating | None) -> None:
        self._options, self._indices, self._rating = options, {index.name: index for index in indices}, rating
        # For each index: its own limit, if it has one, and then those of its rating.
        self._limits_wear = {
            name: [
                *[options.limits_wear.get(name, 0.0)] * (name in options.limits_wear),
                *(rating.limits_wear.get(name, ()) if rating else ()),
            ]
            for name in self._indices
        }
        self._group_codes: dict[str | None, int] = {} if options.by else {None: 0}
        self._counts = np.zeros((len(self._group_codes), _DESIGN_EFFECTS + 1))
        none = np.zeros((0, options.years + 1))
        nothing = {name: Expected(none, none, none, none, [none] * 3) for name in self._indices}
        shares = self._shares(nothing, np.zeros(0, np.intp))
        self._totals = {name: Total() for name in (*self._indices, *shares)}
        # A surface may lack a later index, whose mean is then that of the other sections.
        self._covered = {name: Total() for name in self._indices}
        for total in (*self._totals.values(), *self._covered.values()):
            total.add(Weights(np.zeros(0, np.intp), len(self._counts), np.zeros((2, 0))), none, none, none)
        self._repeated_ids: dict[str, None] = {}

    def add(self, sections: Sections, results: Results) -> None:
        outlook, groups = results.outlook, self._groups(sections)
        assert outlook is not None
        failed, length_km = results.faults.failed, sections.number("length_km")
        is_extra = sections.number(EXTRA_ROW) == 1
        answered = ~failed & ~is_extra
        weights = np.stack([np.nan_to_num(length_km), np.ones(sections.size)]) * answered
        counted = (
            answered,
            failed & ~is_extra,
            answered & np.isnan(length_km),
            answered & (outlook.untreated.flags[:, -1] >= BORROWED),
            ~failed & is_extra,
            weights[0],
            answered * outlook.curves.design_effects[outlook.surveyed.surface_codes],
        )
        group_count = len(self._group_codes)
        counts = np.transpose([np.bincount(groups, values, group_count) for values in counted])
        self._counts = counts + np.pad(self._counts, ((0, group_count - len(self._counts)), (0, 0)))
        if len(self._repeated_ids) <= _MOST_IDS_NAMED:
            self._repeated_ids |= dict.fromkeys(sections.label("id")[~failed & is_extra].tolist())

        for rows, block in outlook.blocks():
            good = answered[rows] if not answered[rows].all() else slice(None)
            own = Weights(groups[rows][good], group_count, weights[:, rows][:, good])
            usual, rougher = (self._expected(block, sds) for sds in (0.0, Z_90))
            for name, one in usual.items():
                parts = (one.wear, rougher[name].wear, one.variance)
                self._totals[name].add(own, *(_or_zero(values[good]) for values in parts))
                is_covered = (one.wear[good] == one.wear[good]).astype(np.float64)
                self._covered[name].add(own, is_covered, is_covered, is_covered)
            if_rougher = self._shares(rougher, block.surveyed.surface_codes)
            for name, share in self._shares(usual, block.surveyed.surface_codes).items():
                self._totals[name].add_share(own, _or_zero(share[good]), _or_zero(if_rougher[name][good]))

    def _expected(self, lead: Outlook, shared_sds: float) -> dict[str, Expected]:
        return {
            name: own.expected(self._limits_wear[name], shared_sds, None if own is lead else lead)
            for name, own in zip(self._indices, (lead, *lead.followers), strict=True)
        }

    def _shares(self, expected: dict[str, Expected], surface_codes: Codes) -> dict[str, Floats]:
        shares = {"treated": next(iter(expected.values())).treated}
        if self._options.threshold is not None:
            shares |= {"due": expected[IRI.name].due, "past_threshold": expected[IRI.name].past[0]}
        if self._rating:
            not_good, poor = self._rating.chances(
                {x: one.past[-2:] for x, one in expected.items()}, surface_codes
            )
            shares |= {"good": 1 - not_good, "fair": not_good - poor, "poor": poor}
        for name in (name for name in self._options.limits_wear if name != IRI.name):
            shares |= {f"due_{name}": expected[name].due, f"past_limit_{name}": expected[name].past[0]}
        return shares

    def _groups(self, sections: Sections) -> Codes:
        if (by := self._options.by) is None:
            return np.zeros(sections.size, np.intp)
        # A surface is grouped as the model reads it, however the rows spell it.
        labels = sections.label("surface" if by.casefold() == "surface" else GROUP)
        used, codes = np.unique(labels.codes, return_inverse=True)
        known = self._group_codes
        own = [known.setdefault(name, len(known)) for name in Labels(used, labels.names).tolist()]
        if len(known) > (most := MOST_SUMMARY_ROWS // (self._options.years + 1)):
            raise LimitError(
                f"{quoted(by)} has over {most:,} values; group by a coarser column, or fewer years"
            )
        return np.array(own, np.intp)[codes]

    def notes(self) -> list[str]:
        counts, notes = self._counts.sum(axis=0), []
        if ids := list(self._repeated_ids):
            named = ", ".join(map(quoted, ids[:_MOST_IDS_NAMED])) + " and more" * (len(ids) > _MOST_IDS_NAMED)
            notes.append(
                f"The totals leave out {counts[_REPEATS]:,.0f} of the rows, as no survey_date tells them "
                f"from another with their id: {named}. If those are different sections, give each its own id"
            )
        for name, covered in self._covered.items():
            if lacking := counts[_ANSWERED] - covered.expected(pooled=True)[0, 1].min():
                notes.append(
                    f"Totals of {name} leave out {lacking:,.0f} sections, whose surface has no growth of it"
                )
        if counts[_BORROWING]:
            notes.append(
                f"The model has no band for {counts[_BORROWING]:,.0f} sections, so their means, "
                "probabilities and totals use a spread borrowed from US roads"
            )
        if 0 < counts[_WITHOUT_LENGTH] < counts[_ANSWERED]:
            notes.append(
                f"Totals in km leave out {counts[_WITHOUT_LENGTH]:,.0f} sections with no length; "
                "go by the counts of sections"
            )
        return notes + (self._rating.notes() if self._rating else [])

    def rows(self, *, whole_network: bool = False) -> list[SummaryRow]:
        """A row for each year; with `by`, and unless `whole_network`, for each group and year."""
        pooled = whole_network or self._options.by is None
        counts = self._counts.sum(axis=0, keepdims=True) if pooled else self._counts
        design_effects = np.maximum(counts[:, _DESIGN_EFFECTS] / np.maximum(counts[:, _ANSWERED], 1), 1)
        totals = {
            name: np.array(total.ranged(counts[:, _ANSWERED], design_effects, pooled))
            for name, total in self._totals.items()
        }
        for name, index in self._indices.items():
            whole = self._covered[name].expected(pooled)
            mean, *ends = totals[name] / np.where(whole > 0, whole, np.nan)
            totals[name] = np.array(
                [index.value(index.bounded(mean)), *index.interval(*map(index.bounded, ends))]
            )
        # Kilometres lead only if they leave no section out, in any group.
        by_length = not counts[:, _WITHOUT_LENGTH].any() and counts[:, _LENGTH_KM].any()
        rows = []
        for group in [None] if pooled else sorted(self._group_codes, key=natural_order):
            code = 0 if pooled else self._group_codes[group]
            own = {name: total[:, code] for name, total in totals.items()}
            for row in self._years(counts[code].tolist(), own, "km" if by_length else "sections"):
                by = self._options.by or ""
                rows.append(row if pooled else {"group" if by in row else by: group} | row)
        return rows

    def _years(self, counts: list[float], totals: dict[str, Floats], basis: str) -> list[SummaryRow]:
        """One group. Each total is [end, weighting, year]."""
        options, sections, length_km = self._options, counts[_ANSWERED], counts[_LENGTH_KM]
        # With no lengths at all, 0 km would read as "nothing is due".
        has_lengths = sections > counts[_WITHOUT_LENGTH]
        columns: dict[str, Floats | None] = {}
        for name, sums in totals.items():
            for at, (unit, whole) in enumerate((("km", length_km), ("sections", sections))):
                for end, values in zip(_ENDS, sums[:, at], strict=True):
                    if name in self._indices:
                        column = options.result_name(f"{'unweighted_' * at}mean_{name}{end}")
                        columns[column] = (
                            None
                            if np.isnan(values).any()
                            else values * (options.per_m_km if name == IRI.name else 1)
                        )
                    else:
                        shown = values.clip(0, whole).round(6) + 0.0
                        columns[f"{name}_{unit}{end}"] = shown if at or has_lengths else None
        lists = {name: None if values is None else values.tolist() for name, values in columns.items()}
        fixed: SummaryRow = {
            "sections": int(sections),
            "failed_sections": int(counts[_FAILED]),
            "repeated_rows": int(counts[_REPEATS]),
            "sections_without_length": int(counts[_WITHOUT_LENGTH]),
            "sections_with_borrowed_spread": int(counts[_BORROWING]),
            "length_km": round(length_km, 6) if has_lengths else None,
            "basis": basis,
        }
        return [
            {"year": year}
            | ({} if options.start_year is None else {"calendar_year": options.start_year + year})
            | fixed
            | {name: values and values[year] for name, values in lists.items()}
            for year in range(options.years + 1)
        ]


def _or_zero(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)
