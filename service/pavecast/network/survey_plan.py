"""The survey plan: the runs that the van must still drive, and what that saves."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats, Labels, Mask, Sections
from pavecast.history.identity import differs_from_previous
from pavecast.history.lane_record import SAME_SURVEY_DAYS
from pavecast.history.places import CARRIAGEWAY_M, carriageway_numbers, metres, road_key
from pavecast.jobs.contract import SummaryRow
from pavecast.network.ordering import natural_order
from pavecast.network.runs import RunRules, Runs, merged_runs
from pavecast.results import Results

COLUMNS = ("road", "direction", "lane", "start_km", "end_km", "length_km", "needs_survey_km", "reason")
_KEPT = ("direction", "chainage_km", "length_km", "survey_date", "lat", "lon")
# A lane section's state is a set of bits: these, and then one for each reason.
_FAILS, _NEEDS_SURVEY, _ERROR, _FIRST_REASON = 1, 2, 4, 8
# A step longer than this many usual ones is a gap in the survey.
_GAP_STEPS = 1.5


class _Network(NamedTuple):
    """Each place once, in order. `states` has a column for each lane, and `points` holds lon and lat."""

    roads: list[str | None]
    start_m: Codes
    end_m: Codes
    states: Codes
    points: Floats
    repeated_rows: int


class SurveyPlan:
    """Batches may come in any size and order. `doubts` gives the result rows that each reason applies to."""

    def __init__(
        self,
        surveyed_lane: int,
        lanes: Sequence[int],
        section_km: float,
        rules: RunRules,
        reasons: Sequence[str],
        doubts: Callable[[Results], Sequence[Mask]],
    ) -> None:
        self._surveyed_lane, self._lanes, self._section_km = surveyed_lane, lanes, section_km
        self._rules, self._doubts = rules, doubts
        self._reasons = {_FIRST_REASON << at: reason for at, reason in enumerate(reasons)}
        self._reasons[_ERROR] = "the surveyed lane's row has an error"
        self._spellings: dict[str | None, int] = {}
        self._numbers = [np.empty((0, 1 + len(_KEPT)))]
        self._states = [np.empty((0, len(lanes)), np.uint16)]
        self._unplaced = [np.empty((0, len(lanes)), np.uint16)]
        self._network: _Network | None = None

    def add(self, sections: Sections, results: Results) -> None:
        verdict, lanes = results.columns["verdict"], len(self._lanes)
        assert isinstance(verdict, Labels)
        needed = np.asarray(results.columns["needs_survey"])
        states = _FAILS * (verdict.codes == verdict.names.index("fail")) + _NEEDS_SURVEY * needed
        for bit, doubt in zip(self._reasons, self._doubts(results), strict=False):
            states += bit * (doubt & needed)
        states = (states.reshape(-1, lanes) + _ERROR * results.faults.failed[:, None]).astype(np.uint16)

        road, lane, known = sections.label("road"), sections.number("lane"), self._spellings
        used, codes = np.unique(road.codes, return_inverse=True)
        spellings = [known.setdefault(name, len(known)) for name in Labels(used, road.names).tolist()]
        numbers = np.column_stack([np.array(spellings)[codes], *map(sections.number, _KEPT)])
        is_own = (lane == self._surveyed_lane) | np.isnan(lane)
        is_placed = ~np.isnan(sections.number("chainage_km"))
        self._numbers.append(numbers[is_own & is_placed])
        self._states.append(states[is_own & is_placed])
        self._unplaced.append(states[is_own & ~is_placed])
        self._network = None

    def _laid_out(self) -> _Network:
        if self._network:
            return self._network
        names: dict[str | None, str | None] = {}
        for spelling in sorted(self._spellings, key=lambda name: name or ""):
            names.setdefault(road_key(spelling), spelling)
        keys = sorted(names, key=natural_order)
        numbers = {key: number for number, key in enumerate(keys)}
        roads = np.array([numbers[road_key(name)] for name in self._spellings], np.intp)
        spelt_as, direction, chainage_km, length_km, day, lat, lon = np.concatenate(self._numbers).T
        carriageway = carriageway_numbers(roads[spelt_as.astype(np.intp)], np.nan_to_num(direction))
        start_m, states = carriageway * CARRIAGEWAY_M + metres(chainage_km), np.concatenate(self._states)

        order = np.argsort(start_m, kind="stable")
        is_first = differs_from_previous(start_m[order])
        firsts, place = np.flatnonzero(is_first), is_first.cumsum() - 1
        # Of a place's rows, those of its latest survey count, and any one of them can call for the van.
        day, states = day[order], states[order]
        is_latest = ~(day < np.fmax.reduceat(day, firsts)[place] - SAME_SURVEY_DAYS)
        is_answered = is_latest & (states[:, 0] & _ERROR == 0)
        counts = np.where(np.logical_or.reduceat(is_answered, firsts)[place], is_answered, is_latest)
        start_m = start_m[order][firsts]
        length_km, lon, lat = (
            np.fmax.reduceat(np.where(is_latest, values[order], np.nan), firsts)
            for values in (length_km, lon, lat)
        )
        self._network = _Network(
            [names[key] for key in keys],
            start_m,
            self._ends_m(start_m, length_km),
            np.bitwise_or.reduceat(states * counts[:, None], firsts).astype(np.intp),
            np.column_stack([lon, lat]),
            order.size - firsts.size,
        )
        return self._network

    def _ends_m(self, start_m: Codes, length_km: Floats) -> Codes:
        """A section with no length runs to the next, unless a gap follows. No metre is counted twice."""
        next_m = np.append(start_m[1:], 2**62)[: start_m.size]
        steps_km = (next_m - start_m) / 1000
        along = steps_km[next_m // CARRIAGEWAY_M == start_m // CARRIAGEWAY_M]
        # One or two steps cannot tell a section's length from a gap.
        usual_km = np.quantile(along, 0.5, method="lower") if along.size > 2 else self._section_km
        guessed_km = np.where(steps_km <= _GAP_STEPS * usual_km, steps_km, usual_km)
        end_m = start_m + metres(np.where(length_km > 0, length_km, guessed_km)).clip(1)
        return np.asarray(np.minimum(np.maximum.accumulate(end_m), next_m))

    def rows(self, *, whole_network: bool = False) -> list[SummaryRow]:
        """The runs by road, direction, lane and chainage; or, for the whole network, one row of totals."""
        network = self._laid_out()
        runs = [
            merged_runs(network.start_m, network.end_m, states & _NEEDS_SURVEY > 0, self._rules)
            for states in network.states.T
        ]
        if whole_network:
            return [self._totals(network, runs)]
        has_points = not np.isnan(network.points.sum(axis=1)).all()
        in_order = sorted(
            (int(network.start_m[first]) // CARRIAGEWAY_M, position, first, last)
            for position, own in enumerate(runs)
            for first, last in zip(own.first.tolist(), own.last.tolist(), strict=True)
        )
        return [
            self._run(network, carriageway, position, slice(first, last + 1))
            | ({"geometry": _line(network, first, last)} if has_points else {})
            for carriageway, position, first, last in in_order
        ]

    def _run(self, network: _Network, carriageway: int, position: int, rows: slice) -> SummaryRow:
        start_m, end_m, states = network.start_m[rows], network.end_m[rows], network.states[rows, position]
        bits, (road, way) = int(np.bitwise_or.reduce(states)), divmod(carriageway, 3)
        from_m, to_m = int(start_m[0]) % CARRIAGEWAY_M, int(end_m[-1]) % CARRIAGEWAY_M
        values = (
            network.roads[road],
            1 - way or None,
            self._lanes[position],
            from_m / 1000,
            to_m / 1000,
            (to_m - from_m) / 1000,
            int((end_m - start_m) @ (states & _NEEDS_SURVEY > 0)) / 1000,
            "; ".join(reason for bit, reason in self._reasons.items() if bits & bit),
        )
        return dict(zip(COLUMNS, values, strict=True))

    def _totals(self, network: _Network, runs: Sequence[Runs]) -> SummaryRow:
        length_m, unplaced = network.end_m - network.start_m, np.concatenate(self._unplaced)

        def km(marked: Mask) -> float:
            return int(length_m @ marked.sum(axis=1)) / 1000

        driven = np.column_stack([own.covered(length_m.size) for own in runs])
        lane_km, saved_km = km(np.ones_like(driven)), km(~driven)
        totals: SummaryRow = {
            "lane_km": lane_km,
            "survey_km": km(driven),
            "saved_km": saved_km,
            "saved_percent": round(100 * saved_km / lane_km, 1) if lane_km else None,
            "runs": sum(own.first.size for own in runs),
            "lane_sections": network.states.size + unplaced.size,
        }
        for verdict, marked in _by_verdict(network.states).items():
            totals[f"{verdict}_km"] = km(marked)
            totals[f"{verdict}_sections"] = int(
                marked.sum() + _by_verdict(unplaced.astype(np.intp))[verdict].sum()
            )
        return totals | {"repeated_rows": network.repeated_rows, "sections_without_chainage": len(unplaced)}

    def notes(self) -> list[str]:
        network, unplaced, notes = self._laid_out(), np.concatenate(self._unplaced), []
        if len(unplaced):
            needed = np.count_nonzero((unplaced & _NEEDS_SURVEY).any(axis=1))
            notes.append(
                f"The plan leaves out {len(unplaced):,} sections with no chainage_km, "
                f"of which {needed:,} need a survey"
            )
        if network.repeated_rows:
            notes.append(
                f"The plan counts each place once, and {network.repeated_rows:,} rows repeat a place. If "
                "they are different sections, tell them apart with a road or direction column"
            )
        return notes


def _by_verdict(states: Codes) -> dict[str, Mask]:
    verdict = states & (_FAILS | _NEEDS_SURVEY)
    return {"needs_survey": verdict >= _NEEDS_SURVEY, "fail": verdict == _FAILS, "pass": verdict == 0}


def _line(network: _Network, first: int, last: int) -> str | None:
    """Through each section's point, and on to the next section's if that is where the run ends."""
    follows = last + 1 < network.start_m.size and network.start_m[last + 1] == network.end_m[last]
    points = network.points[first : last + 1 + bool(follows)]
    texts = [f"{lon:.7f} {lat:.7f}" for lon, lat in points[~np.isnan(points).any(axis=1)].tolist()]
    # A line needs two points.
    return f"LINESTRING ({', '.join(texts * 2 if len(texts) == 1 else texts)})" if texts else None
