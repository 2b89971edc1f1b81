"""Chooses a sequence for each section so that the loss is least and no year exceeds its budget.

A small linear programme mixes the sequences found so far, and so sets a price on each year's money. At those
prices every section finds its best sequence, which also proves a bound. When the two meet, most sections are
settled, and an integer programme decides among those near the margin. HiGHS solves both.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import highspy
import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.network.programme.network import NO_WORK, RoadNetwork, Schedule
from pavecast.network.programme.sequences import Sequencer, Sequences

_GROUPS, _MOST_ROUNDS = 256, 150
# Shares of the benefit that may be left to gain, when prices are set and when works are chosen.
_PRICING_GAP, _CHOOSING_GAP = 5e-4, 2e-3
# Prices move only part of the way from the best so far. Full steps make them oscillate between years.
_KEPT_OF_BEST_PRICES = 0.5
_MOST_NEAR_THE_MARGIN, _MOST_BRANCHES = 600, 200
# With fewer works than this, filling each year to the brim matters, and takes more sequences to choose from.
_FEW_WORKS, _SHAKES = 2000, 30


class Solution(NamedTuple):
    """`benefit` is the loss saved over committed works alone. No programme saves more than `bound`."""

    programme: Schedule
    benefit: float
    bound: float


def choose(network: RoadNetwork, sequencer: Sequencer, budgets: Floats, *, roughly: bool = False) -> Solution:
    """`budgets` is for each year from 0, and covers the committed works. `roughly` only comes near them."""
    search = _Search(network, sequencer, budgets)
    if search.most_benefit <= 0:
        return Solution(search.found[0].programme, 0.0, 0.0)
    if search.fits(unlimited := search.found[1]):
        return Solution(unlimited.programme, search.most_benefit, search.most_benefit)
    shares = search.mixed()
    return search.as_solution(search.main(shares) if roughly else search.settled(shares))


class _Search:
    def __init__(self, network: RoadNetwork, sequencer: Sequencer, budgets: Floats) -> None:
        self._network, self._sequencer, self._budgets = network, sequencer, budgets
        self._free = (budgets - network.spending(network.committed_kinds).sum(axis=1)).round(2)
        self._groups = np.arange(network.size) % _GROUPS
        self.found = [sequencer.best(0 * budgets, 0 * budgets - 1), sequencer.best(0 * budgets, self._free)]
        self._base_loss, self._base_spending = self.found[0].loss, network.spending(self.found[0].programme)
        self._bound = self.most_benefit = float(self._benefits(self.found[1]).sum())
        self._prices = 0 * budgets

    def fits(self, sequences: Sequences) -> bool:
        return bool((self._network.spending(sequences.programme).sum(axis=1).round(2) <= self._budgets).all())

    def mixed(self) -> Floats:
        """Set the prices, and give the share of each round's sequences in each group: [rounds, groups]."""
        groups, money = int(self._groups.max()) + 1, self._free.max()
        worth = self.most_benefit / groups
        mix = _linear_programme(np.ones(groups), self._free / money)

        def offer(sequences: Sequences) -> None:
            costs = np.array([np.bincount(self._groups, year) for year in self._costs(sequences)])
            benefits = np.bincount(self._groups, self._benefits(sequences))
            _add_options(mix, np.arange(groups), groups, benefits / worth, costs / money)

        for sequences in self.found:
            offer(sequences)
        kept = 0.0
        for _ in range(_MOST_ROUNDS):
            mix.run()
            solution = mix.getSolution()
            if mix.getObjectiveValue() * worth >= self._bound * (1 - _PRICING_GAP):
                break
            prices = np.abs(solution.row_dual[groups:]) * worth / money
            offer(self._priced(kept * self._prices + (1 - kept) * prices))
            kept = _KEPT_OF_BEST_PRICES
        return np.reshape(solution.col_value, (-1, groups))

    def main(self, shares: Floats) -> Sequences:
        """Each group's largest share."""
        return self._of_rounds(shares.argmax(axis=0)[self._groups], np.arange(self._network.size))

    def as_solution(self, sequences: Sequences) -> Solution:
        benefit = float(self._benefits(sequences).sum())
        return Solution(sequences.programme, benefit, max(self._bound, benefit))

    def settled(self, shares: Floats) -> Sequences:
        """Each section keeps its group's main sequence, but for those that the integer programme decides."""
        main, everyone = self.main(shares), np.arange(self._network.size)
        if np.count_nonzero(main.programme != NO_WORK) < _FEW_WORKS:
            for prices in list(self._shaken_prices()):
                self._priced(prices)
        rounds, rows = self._contenders(main, shares)
        contested, places = np.unique(rows, return_inverse=True)
        options = self._of_rounds(rounds, rows)
        is_fixed = ~np.isin(everyone, contested)
        room = self._free - self._costs(main)[:, is_fixed].sum(axis=1)

        money, worth = self._free.max() / 1e4, self._bound / 1e4
        choice = _linear_programme(np.ones(contested.size), np.maximum(room, 0) / money)
        benefits = self._base_loss[rows] - options.loss
        costs = self._network.spending(options.programme, rows) - self._base_spending[:, rows]
        _add_options(choice, places, contested.size, benefits / worth, costs / money)
        whole = np.full(rows.size, highspy.HighsVarType.kInteger.value, np.uint8)
        choice.changeColsIntegrality(rows.size, np.arange(rows.size), whole)
        # Limits of work, not of time, so that every run ends at the same programme.
        choice.setOptionValue("mip_abs_gap", _CHOOSING_GAP * self._bound / worth)
        choice.setOptionValue("mip_max_nodes", _MOST_BRANCHES)
        choice.run()
        taken = np.flatnonzero(np.array(choice.getSolution().col_value) > 0.5)
        main.programme[:, contested] = self.found[0].programme[:, contested]
        main.loss[contested] = self._base_loss[contested]
        main.programme[:, rows[taken]], main.loss[rows[taken]] = (
            options.programme[:, taken],
            options.loss[taken],
        )
        self._trim(main)
        return main

    def _contenders(self, main: Sequences, shares: Floats) -> tuple[Codes, Codes]:
        """The round and the row of each other sequence that is in the mix, or nearly as good."""
        main_worth, is_mixed = self._worth(main), shares > 1e-9
        keys = np.random.default_rng(0).integers(2**40, size=len(self._budgets))
        entries = []
        for number, sequences in enumerate(self.found):
            rows = np.flatnonzero((sequences.programme != main.programme).any(axis=0))
            regret = (main_worth - self._worth(sequences))[rows]
            if number < len(shares):
                regret[is_mixed[number, self._groups[rows]]] = -np.inf
            near = np.argsort(regret, kind="stable")[: _MOST_NEAR_THE_MARGIN + np.isinf(regret).sum()]
            rows = rows[near]
            entries.append(
                (np.full(rows.size, number), rows, keys @ sequences.programme[:, rows], regret[near])
            )
        rounds, rows, names, regrets = map(np.concatenate, zip(*entries, strict=True))
        order = np.argsort(regrets, kind="stable")
        order = order[np.sort(np.unique([rows[order], names[order]], axis=1, return_index=True)[1])]
        order = order[: _MOST_NEAR_THE_MARGIN + np.isinf(regrets[order]).sum()]
        contested = np.unique(rows[order])
        main_rounds = shares.argmax(axis=0)[self._groups[contested]]
        return np.append(rounds[order], main_rounds), np.append(rows[order], contested)

    def _shaken_prices(self) -> Iterator[Floats]:
        """Near the best prices and far from them, and with one year at a time made cheap."""
        draws = np.random.default_rng(0)
        for spread in np.geomspace(0.02, 0.5, _SHAKES):
            yield self._prices * np.exp(spread * draws.normal(size=self._prices.size))
        for year in range(1, self._prices.size):
            for factor in (0.9, 0.6, 0.0):
                yield self._prices * np.where(np.arange(self._prices.size) == year, factor, 1.0)

    def _trim(self, chosen: Sequences) -> None:
        """The solver's tolerance can overspend by a few cents. Then that year's least useful works go."""
        while not self.fits(chosen):
            costs = self._costs(chosen)
            rows = np.flatnonzero(costs[(costs.sum(axis=1) - self._free).argmax()] > 0)
            row = rows[self._benefits(chosen)[rows].argmin()]
            chosen.programme[:, row], chosen.loss[row] = self.found[0].programme[:, row], self._base_loss[row]

    def _priced(self, prices: Floats) -> Sequences:
        self.found.append(sequences := self._sequencer.best(prices, self._free))
        bound = self._benefits(sequences).sum() + prices @ (self._free - self._costs(sequences).sum(axis=1))
        if bound < self._bound:
            self._bound, self._prices = float(bound), prices
        return sequences

    def _of_rounds(self, rounds: Codes, rows: Codes) -> Sequences:
        picked = Sequences(self.found[0].programme[:, rows], self._base_loss[rows])
        for number in np.unique(rounds).tolist():
            own, sequences = rounds == number, self.found[number]
            picked.programme[:, own], picked.loss[own] = (
                sequences.programme[:, rows[own]],
                sequences.loss[rows[own]],
            )
        return picked

    def _benefits(self, sequences: Sequences) -> Floats:
        return self._base_loss - sequences.loss

    def _costs(self, sequences: Sequences) -> Floats:
        """[years, sections], beyond the committed works."""
        return self._network.spending(sequences.programme) - self._base_spending

    def _worth(self, sequences: Sequences) -> Floats:
        worth: Floats = self._benefits(sequences) - self._prices @ self._costs(sequences)
        return worth


def _linear_programme(most_shares: Floats, most_costs: Floats) -> Any:
    """A row for each owner of options, and then one for each year."""
    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("threads", 1)
    solver.changeObjectiveSense(highspy.ObjSense.kMaximize)
    limits, none = np.append(most_shares, most_costs), np.zeros(0, np.int32)
    solver.addRows(limits.size, np.full(limits.size, -np.inf), limits, 0, none, none, np.zeros(0))
    return solver


def _add_options(solver: Any, owners: Codes, owner_count: int, benefits: Floats, costs: Floats) -> None:
    """`costs` is [years, options]."""
    values = np.vstack([np.ones(owners.size), costs]).T
    rows = np.column_stack([owners, np.tile(owner_count + np.arange(len(costs)), (owners.size, 1))])
    used = values > 0
    starts = used.sum(axis=1).cumsum() - used.sum(axis=1)
    bounds = np.zeros(owners.size), np.full(owners.size, np.inf)
    solver.addCols(owners.size, benefits, *bounds, int(used.sum()), starts, rows[used], values[used])
