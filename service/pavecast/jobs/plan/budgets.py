"""Budgets as people write them."""

import re
import unicodedata

HOLD = "hold"
ACCEPTED = (
    f"an amount a year such as 5000000 or 5M, one for each year with spaces between, or {HOLD} to find the "
    "amount that holds today's condition"
)
_SCALES = {"": 1.0, "k": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9, "lakh": 1e5, "crore": 1e7}
_SCALE_WORDS = "|".join(filter(None, _SCALES))
# The Unicode category.
_CURRENCY_SIGN = "Sc"
_AMOUNT = re.compile(rf"(\d+(?:\.\d+)?(?:e\+?\d\d?)?)({_SCALE_WORDS}|)", re.ASCII)
_WITH_COMMAS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?|[1-9]\d?(,\d\d)+,\d{3}", re.ASCII)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}", re.ASCII)
_MOST_MONEY, _LONGEST_TEXT = 1e15, 1000


def budget_text(given: object) -> object:
    """A number, or a list with one for each year, as the text that says the same."""
    amounts = given if isinstance(given, list | tuple) else [given]
    if all(isinstance(x, int | float) and not isinstance(x, bool) and abs(x) <= _MOST_MONEY for x in amounts):
        return " ".join(f"{amount:.2f}".removesuffix(".00") for amount in amounts)
    return given


def yearly_amounts(text: str, years: int) -> tuple[float, ...] | None:
    """For years 1 to `years`. None is the budget that holds today's condition."""
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"must be {ACCEPTED}")
    text = "".join(sign for sign in text if unicodedata.category(sign) != _CURRENCY_SIGN).strip().casefold()
    if text == HOLD:
        return None
    text = re.sub(rf" (?=(?:{_SCALE_WORDS})\b)", "", text)
    words = re.split(r"\s*;\s*|,?\s+", text)
    if len(words) == 1 and not _WITH_COMMAS.fullmatch(text):
        words = text.split(",")
    elif len(words) == 1 and years > 1 and text.count(",") == years - 1 and ",0" not in text:
        raise ValueError("could be one amount or one for each year; leave the commas out, or use spaces")
    amounts = tuple(map(_amount, words))
    if len(amounts) not in (1, years):
        raise ValueError(f"has {len(amounts)} amounts for {years} years; it must be {ACCEPTED}")
    return amounts * (years // len(amounts))


def _amount(word: str) -> float:
    if _THOUSANDS_OR_DECIMALS.fullmatch(word) or re.fullmatch(r"0\d+", word):
        raise ValueError("has a point or a space that could mark thousands; write the digits alone")
    found = _AMOUNT.fullmatch(word.replace(",", "") if _WITH_COMMAS.fullmatch(word) else word)
    if not found or (amount := round(float(found[1]) * _SCALES[found[2]], 2)) > _MOST_MONEY:
        raise ValueError(f"must be {ACCEPTED}")
    return amount
