"""Fits one surface's `Calibration`. The less the surveys show, the nearer it stays to the parent."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.history.state import Past
from pavecast.history.tracking import Variation
from pavecast.jobs.forecast.calibrated import from_the_start, with_calibration
from pavecast.jobs.forecast.distribution import Z_90
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.part import Calibration, SharedError
from pavecast.jobs.forecast.state import State
from pavecast.wear import INDEX_OF_INPUT
from pavecast_training.growth.series import Pairs, Series
from pavecast_training.growth.survey_years import without_year_errors
from pavecast_training.growth.variation import fit_variation

# Networks differ from each other by about this much in the logarithm of their rate, and sections in theirs.
_NETWORKS_SD, _SECTIONS_SD = 1.0, 0.5
_FACTORS = np.geomspace(0.05, 20, 601)
# The parent's noise and spread count as this many local sections.
_PARENT_SECTIONS = 4
_LEAST_SECTIONS_OF_A_BAND, _LEAST_SITES = 5, 3
_LONGEST_HORIZON_YEARS, _RATE_HORIZON_YEARS, _ROUNDS, _TAIL = 10, 5, 4, 0.05
_SPREAD_FACTORS = (0.4, 4.0)
# A new local surface differs from the parent's by about this share.
_NEW_SURFACES_SD = 0.3


class RateFactor(NamedTuple):
    factor: float
    sd: float


class SingleSurveys(NamedTuple):
    """Sections with one survey and an age: the reading, and the parent's curve from new to that age."""

    wear: Floats
    new_wear: Floats
    rise: Floats
    site: Codes

    def where(self, chosen: np.ndarray) -> SingleSurveys:
        return SingleSurveys(*(column[chosen] for column in self))

    def start_factor(self, rate_factor: float) -> float:
        """How much worse than the parent's a new local surface is, if that is the rate."""
        return float(np.mean(self.wear - rate_factor * self.rise) / self.new_wear.mean())


@dataclass(frozen=True)
class ParentCurves:
    """One surface and index of a model that has no calibration of its own."""

    job: ForecastJob
    series: Series
    surface_code: int

    @property
    def variation(self) -> Variation:
        return self.job.curves[self.series.index.name].variations[self.job.surfaces[self.surface_code]]

    @property
    def shared(self) -> SharedError:
        return self.job.curves[self.series.index.name].shared_errors[self.surface_code]

    def state(self, series: Series, variation: Variation) -> State:
        return self.job.surveyed(series.with_past(variation), series.index)

    def aged(self) -> SingleSurveys:
        series, curves = self.series, self.job.curves[self.series.index.name]
        state = self.state(series, self.variation)
        is_alone = ~np.isin(series.section, series.section[series.scored_pairs.earlier])
        state = state.take(rows := is_alone & (state.inputs["age_years"] > 0))
        ages, zeros = state.inputs["age_years"], np.zeros(state.surface_codes.size)
        inputs = state.inputs | {
            name: zeros for name in ("age_years", "cumulative_esal") if name in state.inputs
        }
        inputs = {name: values for name, values in inputs.items() if name not in INDEX_OF_INPUT}
        new = State(
            state.surface_codes,
            Past.of_single_surveys(curves.after_works(state.surface_codes), zeros),
            inputs,
        )
        first, last = from_the_start(curves.after, new, ages[:, None]).wear.T
        return SingleSurveys(series.wear[rows], first, last - first, series.site[rows]).where(~np.isnan(last))


def fit_calibration(
    parent: ParentCurves, series: Series, aged: SingleSurveys, known_factor: float | None
) -> Calibration:
    """From any repeat surveys in `series`, and the `aged` single ones."""
    variation = _local_variation(series, parent.variation)
    extra_variance = max(variation.noise_sd**2 - parent.variation.noise_sd**2, 0.0)
    of_singles = [_from_ages(aged)] if aged.wear.size >= _LEAST_SITES else []
    # Both the later survey and, in part, the level at the start have the added noise.
    fitted = Calibration(
        rate_factor=1.0,
        below_factor=1.0,
        above_factor=1.0,
        added_noise=Z_90 * (1.5 * extra_variance) ** 0.5,
        has_band=False,
        variation=variation,
        shared=parent.shared,
    )
    pairs = pairs_to_learn(series, variation)
    state, years = parent.state(series, variation).take(pairs.earlier), pairs.horizon_years[:, None]
    whole = from_the_start(parent.job.curves[series.index.name].after, state, years)
    answered = ~np.isnan(whole.wear[:, 1])
    pairs, state, years, whole = (
        pairs.where(answered),
        state.take(answered),
        years[answered],
        whole.take(np.flatnonzero(answered)),
    )
    later, rise = series.wear[pairs.later], np.diff(whole.wear)[:, 0]
    # Long horizons are left out, since only the roads that lasted have them (survivor bias).
    near = pairs.horizon_years <= max(_RATE_HORIZON_YEARS + 0.01, pairs.horizon_years.min(initial=np.inf))
    for _ in range(_ROUNDS):
        estimates = list(of_singles)
        if rise[near].sum() > 0:
            median = with_calibration(whole, state, years, fitted).wear[:, 0]
            errors, slopes = np.log(later / median)[near], (rise / median)[near]
            estimates.append(_from_repeats(series, pairs.where(near), errors, slopes, fitted))
        rate = RateFactor(known_factor, 0.0) if known_factor else _shrunk(estimates)
        doubt = min(float(np.hypot(parent.shared.rise_share, rate.sd / rate.factor)), 1.0)
        shared = parent.shared.model_copy(update={"rise_share": doubt})
        fitted = fitted.model_copy(update={"rate_factor": rate.factor, "shared": shared})
        if pairs.size:
            errors = np.log(later / with_calibration(whole, state, years, fitted).wear[:, 0])
            sections, sites = series.section_count(pairs), series.site_count(pairs)
            sides = {
                "below_factor": (-errors, whole.below[:, 1]),
                "above_factor": (errors, whole.above[:, 1]),
            }
            update = {
                name: _spread_factor(*side, fitted.added_noise, sections, sites)
                for name, side in sides.items()
            }
            fitted = fitted.model_copy(update=update | {"has_band": sections >= _LEAST_SECTIONS_OF_A_BAND})
    if not pairs.size:
        # A road that wears faster also strays further, and nothing here shows how much.
        wider = max(fitted.rate_factor, 1.0) ** 0.5
        usual_rate = parent.variation.usual_rate * fitted.rate_factor
        return fitted.model_copy(
            update={
                "above_factor": wider,
                "variation": variation.model_copy(update={"usual_rate": usual_rate}),
            }
        )
    return fitted


def pairs_to_learn(series: Series, variation: Variation) -> Pairs:
    pairs = series.pairs_between_works(variation)
    return pairs.where(
        pairs.horizon_years <= max(_LONGEST_HORIZON_YEARS + 0.01, pairs.horizon_years.min(initial=np.inf))
    )


def _local_variation(series: Series, of_parent: Variation) -> Variation:
    """Fitted twice, since noisy readings are mistaken for works until the noise is known."""
    if not (sections := series.section_count(series.scored_pairs)):
        return of_parent
    corrected = without_year_errors(series)
    local = fit_variation(corrected, fit_variation(corrected, Variation(noise_sd=0.15)))
    share = sections / (sections + _PARENT_SECTIONS)
    mixed = {
        name: getattr(of_parent, name) ** (1 - share) * getattr(local, name) ** share
        for name in ("noise_sd", "wander_sd", "trend_sd")
    }
    return Variation(usual_rate=(1 - share) * of_parent.usual_rate + share * local.usual_rate, **mixed)


def _from_repeats(
    series: Series, pairs: Pairs, errors: Floats, slopes: Floats, fitted: Calibration
) -> RateFactor:
    """One Newton step towards no mean error in logarithms, where noise cancels however large it is."""
    step = errors.sum() / slopes.sum()
    factor, sites = fitted.rate_factor + step, series.site_count(pairs)
    by_site = np.bincount(series.site[pairs.earlier], errors - step * slopes)
    sampling = np.sqrt(by_site @ by_site * sites / max(sites - 1, 1)) / slopes.sum()
    least = _SECTIONS_SD * max(factor, 1.0) / series.section_count(pairs) ** 0.5
    # With few survey years, one that read high passes for fast growth.
    years = max(np.unique(np.rint(series.clock_years)).size - 1, 1)
    of_years = fitted.shared.survey_sd * pairs.size / slopes.sum() / years**0.5
    return RateFactor(float(factor), float(np.hypot(max(sampling, least), of_years)))


def _from_ages(aged: SingleSurveys) -> RateFactor:
    """A line from the parent's rise to the readings, whose intercept is a new local surface."""
    design, sites = np.array([aged.new_wear, aged.rise]), np.unique(aged.site).size
    residuals = aged.wear - np.linalg.lstsq(design.T, aged.wear, rcond=None)[0] @ design
    # Neighbours repeat each other in part.
    variance = max(float(residuals.var()), (0.15 * aged.wear.mean()) ** 2) * (aged.wear.size / sites) ** 0.5
    covariance = np.linalg.inv(design @ design.T / variance + np.diag([_NEW_SURFACES_SD**-2, 1e-6]))
    _, factor = covariance @ (design @ aged.wear / variance + [_NEW_SURFACES_SD**-2, 0])
    # Old roads that are still there are the ones that lasted.
    return RateFactor(float(factor), float(np.hypot(covariance[1, 1] ** 0.5, 0.15 * factor)))


def _shrunk(estimates: list[RateFactor]) -> RateFactor:
    """The posterior's geometric mean, and its spread about that."""
    logs = np.square(np.log(_FACTORS) / _NETWORKS_SD) + sum(
        np.square((_FACTORS - x.factor) / x.sd) for x in estimates
    )
    weights = np.exp((logs.min() - logs) / 2)
    middle = float(np.exp(np.average(np.log(_FACTORS), weights=weights)))
    return RateFactor(middle, float(np.average(np.square(_FACTORS - middle), weights=weights) ** 0.5))


def _spread_factor(distances: Floats, widths: Floats, added_noise: float, sections: int, sites: int) -> float:
    needed = np.sqrt(np.maximum(np.square(distances.clip(0)) - added_noise**2, 0)) / np.maximum(widths, 1e-6)
    # Quantiles from a few sites come out too narrow for the next site.
    local = float(np.clip(np.quantile(needed, 1 - _TAIL * sites / (sites + 3)), *_SPREAD_FACTORS))
    return float(local ** (sections / (sections + _PARENT_SECTIONS)))
