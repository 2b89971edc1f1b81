"""The paper's Tables 1 and 2, from the paired sections."""

from itertools import combinations

import numpy as np
from scipy import stats

from pavecast.bundles.card import ScoreRow
from pavecast.columns import Floats
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.paper import Inputs
from pavecast_training.lanes.scores import cell, varies


def by_lane(pairs: PairedLanes, index: str) -> dict[int, Floats]:
    """One index in every lane, the surveyed one first."""
    number = pairs.indices.index(index)
    others = pairs.measured[:, number :: len(pairs.indices)].T
    return {pairs.surveyed_lane: pairs.surveyed[:, number], **dict(zip(pairs.lanes, others, strict=True))}


def pearson(first: Floats, second: Floats) -> ScoreRow:
    both = ~np.isnan(first + second)
    if not (varies(first[both]) and varies(second[both])):
        return {"R": None, "DF": None, "p": None}
    found = stats.pearsonr(first[both], second[both])
    return {"R": cell(float(found.statistic)), "DF": int(both.sum()) - 2, "p": cell(float(found.pvalue))}


def welch(first: Floats, second: Floats) -> ScoreRow:
    """Whether two means differ, with no assumption of equal variances."""
    samples = [values[~np.isnan(values)] for values in (first, second)]
    if not any(map(varies, samples)):
        return {"t": None, "DF": None, "p": None}
    variances = np.array([values.var(ddof=1) / values.size for values in samples])
    t = (samples[0].mean() - samples[1].mean()) / np.sqrt(variances.sum())
    freedom = variances.sum() ** 2 / np.sum(variances**2 / [values.size - 1 for values in samples])
    return {"t": cell(t), "DF": int(freedom), "p": cell(2 * stats.t.sf(abs(t), freedom))}


def lane_statistics(pairs: PairedLanes) -> list[ScoreRow]:
    rows = []
    for index in pairs.indices:
        lanes = by_lane(pairs, index)
        for lane, values in lanes.items():
            known = values[~np.isnan(values)]
            row: ScoreRow = {"Index": index, "Lane": lane, "Sections": known.size, "Mean": known.mean()}
            row |= {"SD": known.std(ddof=1), "Least": known.min(), "Greatest": known.max()}
            rows.append(
                row if lane == pairs.surveyed_lane else row | pearson(lanes[pairs.surveyed_lane], values)
            )
    return rows


def welch_tests(pairs: PairedLanes) -> list[ScoreRow]:
    return [
        {"Index": index, "Lanes": f"{first} and {second}", **welch(one, other)}
        for index in pairs.indices
        for (first, one), (second, other) in combinations(sorted(by_lane(pairs, index).items()), 2)
    ]


def input_correlations(inputs: Inputs) -> list[ScoreRow]:
    return [
        {"Input": first, "With": second, **pearson(one, other)}
        for (first, one), (second, other) in combinations(zip(inputs.names, inputs.values.T, strict=True), 2)
    ]
