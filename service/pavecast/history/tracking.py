"""Follows a section from survey to survey: a robust Kalman filter on the logarithm of its wear.

Its state is a level and a trend: how much faster than its surface's usual rate the section is growing. The
trend starts at 0, moves as far as the surveys bear out, and fades. What is known at a survey never depends
on a later one, so one pass gives training every start that a forecast could have had.
"""

from typing import NamedTuple

import numpy as np

from pavecast.bundles.card import Record
from pavecast.columns import Floats, Mask

TREND_MEMORY_YEARS = 4.0
# Older surveys are left out: the filter has forgotten them, and its time grows with the longest history.
MOST_SURVEYS_TRACKED = 64
# A fall shows works if it is over both of these, and more than the surveys' noise explains.
WORKS_FALL_SHARE, WORKS_FALL_M_KM = 0.2, 0.25
_WORKS_SDS = 2.5
# A reading this far from what was expected is a jump, which the next survey confirms or not.
_JUMP_SDS, _LEAST_JUMP = 3.0, 0.15
# The share of a jump that later surveys usually confirm. It halves for a rise by a factor of e^0.8.
_LASTING_SHARE, _DOUBTFUL_RISE = 0.6, 0.8


class Variation(Record):
    """How one surface's readings vary, in logarithms, so that 0.05 is about 5%.

    `noise_sd` is the error of a reading, `wander_sd` a year's random change in the true level, and
    `trend_sd` the spread of the sections' yearly rates about `usual_rate`.
    """

    usual_rate: float = 0.03
    noise_sd: float = 0.05
    wander_sd: float = 0.05
    trend_sd: float = 0.03

    def as_array(self) -> Floats:
        return np.array([self.usual_rate, self.noise_sd**2, self.wander_sd**2, self.trend_sd**2])


class Track(NamedTuple):
    """What was known at each survey.

    `trend_known` is the share of the trend's variance that the past has removed. `works_row` is the survey
    that showed the period's latest works, or -1. `is_jump` marks a rise that no survey has confirmed yet, and
    `undoes_last` a survey that shows the one before to be a bad reading.
    """

    level_wear: Floats
    trend: Floats
    trend_known: Floats
    works_row: Floats
    is_jump: Mask
    undoes_last: Mask

    @property
    def confirmed_works(self) -> Mask:
        """In hindsight: the surveys that showed works, and that the next survey did not contradict."""
        works: Mask = (self.works_row == np.arange(self.works_row.size)) & ~np.append(
            self.undoes_last[1:], False
        )
        return works


def is_steep_fall(before_wear: Floats, after_wear: Floats) -> Mask:
    fall_wear = before_wear - after_wear
    steep: Mask = (fall_wear > WORKS_FALL_SHARE * before_wear) & (fall_wear > WORKS_FALL_M_KM)
    return steep


def track(starts: Mask, clock_years: Floats, wear: Floats, variation: Floats) -> Track:
    """Each period's surveys lie together in order of time, and `starts` marks its first.

    `variation` is `Variation.as_array`, as [4, surveys] or [4, 1]. All periods advance together.
    """
    size = starts.size
    readings, variation = np.log(wear), np.broadcast_to(variation, (4, size))
    states = _fresh(readings, variation, np.full(size, -1.0))
    # What was expected at each survey, which is where a section returns to if that reading was bad.
    expected = states.copy()
    in_doubt, is_jump, undoes_last = np.zeros((3, size), np.bool_)
    rows, ends = np.flatnonzero(starts), np.append(starts[1:], True)
    while (rows := rows[~ends[rows]] + 1).size:
        own, reading = variation[:, rows], readings[rows]
        years = clock_years[rows] - clock_years[rows - 1]
        prior = _aged(states[:, rows - 1], years, own)
        if (doubted := np.flatnonzero(in_doubt[rows - 1])).size:
            at = rows[doubted]
            without = _aged(expected[:, at - 1], years[doubted], own[:, doubted])
            from_last = readings[at] - readings[at - 1] - own[0, doubted] * years[doubted]
            reach = np.minimum(np.abs(from_last), _JUMP_SDS * np.sqrt(without[2] + own[1, doubted]))
            undone = undoes_last[at] = np.abs(readings[at] - without[0]) < reach
            prior[:, doubted[undone]] = without[:, undone]
        expected[:, rows] = prior

        surprise = reading - prior[0]
        sds = surprise / np.sqrt(prior[2] + own[1])
        works = is_steep_fall(wear[rows - 1], wear[rows]) & (sds < -_WORKS_SDS)
        jumps = (np.abs(sds) > _JUMP_SDS) & (np.abs(surprise) > _LEAST_JUMP)
        in_doubt[rows], is_jump[rows] = works | jumps, jumps & (surprise > 0)
        states[:, rows] = np.where(works, _fresh(reading, own, rows), _updated(prior, surprise, sds, own))

    level, trend, _, _, trend_variance, works_row = states
    level_wear = np.where(level == readings, wear, np.exp(level))
    return Track(level_wear, trend, 1 - trend_variance / variation[3], works_row, is_jump, undoes_last)


# A state's rows are the level, the trend, the three entries of their covariance, and `works_row`.


def _fresh(reading: Floats, variation: Floats, works_row: np.typing.ArrayLike) -> Floats:
    zeros = np.zeros(reading.size)
    return np.array([reading, zeros, variation[1], zeros, variation[3], works_row])


def _aged(state: Floats, years: Floats, variation: Floats) -> Floats:
    level, trend, level_variance, covariance, trend_variance, works_row = state
    usual_rate, _, wander_variance, usual_trend_variance = variation
    kept = np.exp(-years / TREND_MEMORY_YEARS)
    reach = TREND_MEMORY_YEARS * (1 - kept)
    return np.array(
        [
            level + usual_rate * years + reach * trend,
            kept * trend,
            level_variance + reach * (2 * covariance + reach * trend_variance) + wander_variance * years,
            kept * (covariance + reach * trend_variance),
            kept**2 * (trend_variance - usual_trend_variance) + usual_trend_variance,
            works_row,
        ]
    )


def _updated(prior: Floats, surprise: Floats, sds: Floats, variation: Floats) -> Floats:
    """The usual update for an ordinary reading. A jump moves the level in part, and not the trend."""
    level, trend, level_variance, covariance, trend_variance, works_row = prior
    total_variance = level_variance + variation[1]
    gain = level_variance / total_variance
    ordinary = 1 / (1 + np.square(np.square(sds / _JUMP_SDS)))
    doubt = np.square(np.square(np.maximum(surprise, 0) / _DOUBTFUL_RISE))
    level_gain = ordinary * gain + (1 - ordinary) * np.maximum(gain, _LASTING_SHARE) / (1 + doubt)
    trend_gain = ordinary * covariance / total_variance
    return np.array(
        [
            level + level_gain * surprise,
            trend + trend_gain * surprise,
            # The part of a jump that was not believed stays as doubt, so the next survey can confirm it.
            level_variance * (1 - gain) + (1 - ordinary) * ((1 - level_gain) * surprise) ** 2,
            covariance * (1 - gain),
            trend_variance - trend_gain * covariance,
            works_row,
        ]
    )
