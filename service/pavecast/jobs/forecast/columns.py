"""The result columns of a forecast."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from pavecast.columns import Floats, Labels
from pavecast.jobs.forecast.conditions import CONDITIONS
from pavecast.jobs.forecast.state import Curve
from pavecast.jobs.forecast.thresholds import THRESHOLD_OUTPUTS, first_year
from pavecast.results import Column, Output
from pavecast.wear import IRI, Index

PROBABILITY = "probability_past_threshold"
_FIRST_LIMIT_OUTPUTS = (
    Output("first_limit", "text", "With several limits: the index whose median reaches its own first"),
    Output(
        "years_to_first_limit", "integer", "The year in which it does; empty if none does within the horizon"
    ),
)


def outputs_of(indices: Iterable[Index]) -> tuple[Output, ...]:
    """IRI's stand where they were released, and the other indices' follow."""
    indices = list(indices)
    others = [output for index in indices if index is not IRI for output in _outputs_of(index)]
    *curve, expected, _, _ = _outputs_of(IRI)
    of_iri = IRI in indices
    return (
        *(*curve, *THRESHOLD_OUTPUTS) * of_iri,
        *[Output("condition", "text", f"With bands: one of {', '.join(CONDITIONS)}", yearly=True)] * of_iri,
        Output("treatment_years", "text", "The years with a treatment, separated by spaces"),
        Output("extrapolated_from_year", "integer", "The first year that the model's data does not cover"),
        *(
            expected,
            Output(PROBABILITY, "number", "With a threshold: the chance of being at or over it", True),
        )
        * of_iri,
        Output("surveys_used", "integer", "The section's measurements since its last works"),
        Output("detected_works_year", "integer", "The year of the survey that showed unrecorded works"),
        *others,
        *_FIRST_LIMIT_OUTPUTS * (len(indices) > 1),
    )


def _outputs_of(index: Index) -> Iterator[Output]:
    name, title = index.name, index.title
    yield Output(f"predicted_{name}", "number", f"Median {title} in each year from 0, {index.unit}", True)
    for end in ("low", "high"):
        yield Output(
            f"predicted_{name}_{end}",
            "number",
            f"{end.title()} edge of the 90% band; empty if there is none",
            True,
        )
    yield Output(f"expected_{name}", "number", f"Mean {title} over all outcomes, {index.unit}", True)
    yield Output(
        f"probability_past_limit_{name}", "number", "With a limit: the chance of being at or past it", True
    )
    yield Output(f"years_to_limit_{name}", "integer", "The first year in which the median is at or past it")


def index_columns(
    index: Index, typical: Curve, mean_wear: Floats, limit_wear: float | None, probability: Floats | None
) -> dict[str, Column]:
    name = index.name
    low, high = index.interval(*typical.band())
    columns: dict[str, Column] = {
        f"predicted_{name}": index.value(typical.wear),
        f"predicted_{name}_low": low,
        f"predicted_{name}_high": high,
        f"expected_{name}": index.value(mean_wear),
    }
    if limit_wear is not None and probability is not None:
        columns[PROBABILITY if index is IRI else f"probability_past_limit_{name}"] = probability
        columns[f"years_to_limit_{name}"] = first_year(typical.wear >= limit_wear)
    return columns


def first_limit_columns(years_by_index: Mapping[str, Column]) -> dict[str, Column]:
    """Limits that are reached in the same year are all named."""
    years, names = np.array(list(years_by_index.values())), list(years_by_index)
    first = np.fmin.reduce(years)
    bits = (1 << np.arange(len(names))) @ (years == first)
    texts = [
        " ".join(x for at, x in enumerate(names) if each >> at & 1) for each in range(1, 1 << len(names))
    ]
    return {"first_limit": Labels(bits - 1, texts), "years_to_first_limit": first}
