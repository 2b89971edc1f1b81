"""How much of each prediction comes from networks, and how much from the regression or the prior."""

import numpy as np

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.columns import Floats
from pavecast.jobs.lanes.scales import levels_of
from pavecast_training.lanes.training import TrainedLanes


def shares_table(trained: TrainedLanes) -> ScoreTable:
    pairs, model, change = trained.pairs, trained.model, trained.change
    levels, inputs = (
        model.levels(pairs, model.basis(pairs)),
        model.scaling(levels_of(pairs.surveyed, pairs.indices)),
    )
    rows: list[ScoreRow] = []
    for target, ((lane, index), fit) in enumerate(zip(pairs.targets, model.fits, strict=True)):
        assert fit is not None
        networks = 100.0 if trained.paper else _percent(fit.network.predict(inputs), levels[:, target])
        rows.append(
            {
                "lane": lane,
                "index": index,
                "networks_percent": networks,
                "regression_percent": round(100 - networks, 1),
            }
        )
        if change.repeats and change.graphs:
            own = change.repeats.lane == pairs.lanes.index(lane)
            last, stated, learned = (
                levels_of(values[own], pairs.indices)[:, fit.own]
                for values in (change.repeats.last, change.by_prior[0], change.held_out[0])
            )
            rows[-1]["networks_percent_of_change"] = _percent(learned - stated, learned - last)
    protocol = (
        "With no previous survey: each part's share in how the prediction varies over the trained sections."
        + " Off the trained places the regression gives all of it." * bool(trained.paper)
        + " With one: the networks' share in the predicted change, where the rest is the stated prior's."
        * bool(change.graphs)
    )
    return ScoreTable(title="Where each prediction comes from", protocol=protocol, rows=rows)


def _percent(part: Floats, whole: Floats) -> float:
    """The part's standard deviation, as a share of the sum of its own and the remainder's."""
    known = ~np.isnan(part + whole)
    own, rest = (float(values[known].std()) if known.any() else 0.0 for values in (part, whole - part))
    return round(100 * own / (own + rest), 1) if own > 1e-12 else 0.0
