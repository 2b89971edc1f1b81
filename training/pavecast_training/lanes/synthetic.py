"""A synthetic highway that follows Tables 1 and 2 of the adjacent-lanes paper. It describes no real road."""

import numpy as np
import polars as pl
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from pavecast.columns import Floats

_KILOMETRES = 284
_INDICES = ("iri_m_km", "rut_mm", "crack_index", "texture_mm", "psi", "pcr")
# Table 1: for each lane and index, the mean, standard deviation, least and greatest value.
LANE_STATISTICS = {
    3: [
        (2.05, 0.74, 0.91, 7.44),
        (5.48, 2.55, 1.75, 20.73),
        (7.04, 2.63, 0.08, 10.0),
        (0.71, 0.20, 0.36, 1.73),
        (3.53, 0.39, 1.42, 4.24),
        (78.43, 21.64, 12.5, 100.0),
    ],
    2: [
        (1.36, 0.36, 0.65, 3.05),
        (4.15, 1.18, 1.76, 8.86),
        (8.08, 1.90, 1.15, 10.0),
        (0.51, 0.20, 0.26, 1.40),
        (3.93, 0.24, 2.99, 4.45),
        (93.79, 10.60, 45.0, 100.0),
    ],
    1: [
        (1.56, 0.54, 0.72, 3.39),
        (4.33, 1.81, 1.35, 15.04),
        (7.67, 1.93, 1.18, 10.0),
        (0.58, 0.14, 0.27, 1.16),
        (3.81, 0.34, 2.78, 4.40),
        (88.81, 14.64, 32.5, 100.0),
    ],
}
# Table 1: each index's correlation with the same index in lane 3.
CORRELATIONS_WITH_LANE_3 = {
    2: (0.253, 0.299, 0.406, -0.029, 0.281, 0.221),
    1: (0.324, 0.196, 0.382, 0.191, 0.357, 0.304),
}
# And with direction: the coefficient in Table 3 over the deviation in Table 1.
_CORRELATIONS_WITH_DIRECTION = {
    2: (-0.28, 0.12, 0.20, 0.0, 0.29, 0.10),
    1: (-0.42, 0.0, 0.0, 0.0, 0.42, 0.34),
}
# Table 2: the correlations of each index in lane 3 with direction, section number and the indices before it.
LANE_3_CORRELATIONS: tuple[tuple[float, ...], ...] = (
    (0.034, -0.082),
    (0.005, 0.205, 0.528),
    (-0.177, 0.394, -0.619, -0.191),
    (0.457, -0.074, 0.459, 0.136, -0.633),
    (-0.036, 0.129, -0.986, -0.555, 0.646, -0.450),
    (-0.076, 0.079, -0.869, -0.605, 0.727, -0.522, 0.884),
)
_ROUNDS = 60


def highway40_table(seed: int) -> pl.DataFrame:
    """568 sections of 1 km, half in each direction, with a row for each of three lanes."""
    random = np.random.default_rng(seed)
    direction, chainage_km = np.repeat([1, -1], _KILOMETRES), np.tile(np.arange(_KILOMETRES) + 1.0, 2)
    along = chainage_km / _KILOMETRES
    place = {
        "road": "Synthetic 40",
        "direction": direction,
        "chainage_km": chainage_km,
        "length_km": 1.0,
        "lat": (25.0 + 1.3 * along + 0.008 * np.sin(9 * along)).round(5),
        "lon": (47.2 + 2.4 * along + 0.06 * np.sin(7 * along + 1)).round(5),
    }
    lanes: dict[int, list[Floats]] = {lane: [] for lane in LANE_STATISTICS}
    for summary, correlations in zip(LANE_STATISTICS[3], LANE_3_CORRELATIONS, strict=True):
        lanes[3].append(_column(summary, [direction, chainage_km, *lanes[3]], correlations, random))
    for lane, with_lane_3 in CORRELATIONS_WITH_LANE_3.items():
        for number, summary in enumerate(LANE_STATISTICS[lane]):
            # The paper relates a lane's own indices only for lane 3; PSI and PCR follow IRI as they do there.
            related = [
                (lanes[3][number], with_lane_3[number]),
                (direction, _CORRELATIONS_WITH_DIRECTION[lane][number]),
            ]
            if _INDICES[number] in ("psi", "pcr"):
                related.append((lanes[lane][0], LANE_3_CORRELATIONS[number][2]))
            others, correlations = zip(*related, strict=True)
            lanes[lane].append(_column(summary, list(others), correlations, random))
    tables = [
        pl.DataFrame({**place, "lane": lane, **dict(zip(_INDICES, np.round(columns, 2), strict=True))})
        for lane, columns in lanes.items()
    ]
    return pl.concat(tables).sort("direction", "chainage_km", "lane", descending=[True, False, False])


def _column(
    summary: tuple[float, ...],
    others: list[Floats],
    correlations: tuple[float, ...],
    random: np.random.Generator,
) -> Floats:
    """Values with the `summary`, ordered by a hidden variable that is steered to the `correlations`."""
    values = _values_with(*summary)
    given = stats.zscore(np.array(others, np.float64), axis=1)
    between = given @ given.T / len(values)
    noise = _wandering(random)
    noise = stats.zscore(noise - np.linalg.solve(between, given @ noise / len(values)) @ given).astype(float)
    aim, best, least_miss = np.array(correlations), values, np.inf
    for _ in range(_ROUNDS):
        weights = np.linalg.solve(between, aim)
        hidden = weights @ given + np.sqrt(max(1 - weights @ aim, 0.002)) * noise
        column = values[hidden.argsort().argsort()]
        miss = correlations - given @ stats.zscore(column) / len(values)
        if np.abs(miss).max() < least_miss:
            best, least_miss = column, np.abs(miss).max()
        aim += miss / 3
    return best


def _wandering(random: np.random.Generator) -> Floats:
    """Mostly long waves along each carriageway, as the paper's networks learn much from position."""
    white = random.normal(size=(3, 2, _KILOMETRES))
    long, short = (stats.zscore(gaussian_filter1d(white[k], km).ravel()) for k, km in enumerate((15, 3)))
    return np.asarray(0.75 * long + 0.4 * short + 0.5 * white[2].ravel())


def _values_with(mean: float, deviation: float, least: float, greatest: float) -> Floats:
    """Rising quantiles of the beta distribution with those moments, running from `least` to `greatest`."""
    share, variance = (mean - least) / (greatest - least), (deviation / (greatest - least)) ** 2
    weight = share * (1 - share) / variance - 1
    ranks = np.linspace(0, 1, 2 * _KILOMETRES)
    return np.asarray(
        least + (greatest - least) * stats.beta.ppf(ranks, share * weight, (1 - share) * weight)
    )
