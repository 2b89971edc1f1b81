"""Finds the yearly budget that holds today's condition."""

from collections.abc import Callable

from pavecast.errors import InputError

# The search ends when the amounts that do and do not hold are this close, as a share.
_CLOSE_ENOUGH, _MOST_TRIES = 0.01, 14


def least_that_holds(
    worsening_at: Callable[[float], float], least: float, first_guess: float, most: float
) -> float:
    """`worsening_at` gives the last year's mean IRI less today's. No larger budget than `most` buys more."""
    low, low_worsening = least, worsening_at(least)
    if low_worsening <= 0:
        return least
    high = _rounded(min(max(first_guess, 2 * least), most))
    while (high_worsening := worsening_at(high)) > 0:
        if high >= most:
            raise InputError(
                "No budget holds today's condition with these treatments: with all the works that suit, the "
                f"mean IRI still ends {high_worsening:.2f} m/km higher"
            )
        low, low_worsening, high = high, high_worsening, _rounded(min(3 * high, 1.01 * most))
    for _ in range(_MOST_TRIES):
        if high - low <= _CLOSE_ENOUGH * high:
            break
        crossing = low + (high - low) * low_worsening / (low_worsening - high_worsening)
        # A step just past the crossing, towards the farther end, brings that end in too.
        crossing *= 1 + _CLOSE_ENOUGH / 3 * (1 if high - crossing > crossing - low else -1)
        if not low < (amount := _rounded(crossing)) < high:
            amount = _rounded((low + high) / 2)
        if (worsening := worsening_at(amount)) > 0:
            low, low_worsening = amount, worsening
        else:
            high, high_worsening = amount, worsening
    return high


def _rounded(amount: float) -> float:
    return round(float(f"{amount:.4g}"), 2)
