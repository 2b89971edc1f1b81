"""Shows how a model's rules arrive at a section's IRI or its growth, as the Laos paper's rule viewer does."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pavecast.checks import check
from pavecast.columns import Codes, Floats, Sections
from pavecast.errors import LimitError
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.fuzzy.words import condition_in_words
from pavecast.jobs.contract import Job
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.jobs.iri import RESULT, IriJob, fail_impossible
from pavecast.words import column_in_words

MOST_SECTIONS_EXPLAINED = 20


def explain(job: Job[Any], sections: Sections) -> list[dict[str, Any]]:
    """JSON-ready data for each section. A bad row is an InputError.

    An input's `x` holds the raw values at which its memberships' `curve`s are sampled. A rule's `strength`
    is its share of all the firing, and its `output` is the result that it would give alone.
    """
    rows, sections = job.gather(sections)
    if sections.size > MOST_SECTIONS_EXPLAINED:
        raise LimitError(f"Rules are shown for at most {MOST_SECTIONS_EXPLAINED} sections at a time")
    check(sections, job.fields)
    if isinstance(job, ForecastJob):
        return _of_forecasts(job, sections, rows)
    assert isinstance(job, IriJob)
    columns, codes = job.inputs(sections), sections.label("surface").codes
    iri = job.family(codes, columns).iri
    fail_impossible(iri, sections.faults)
    sections.faults.raise_if_any()
    return [
        {"surface": job.surfaces[code], RESULT: float(iri[row])}
        | _explained(job.systems[code], {name: values[row : row + 1] for name, values in columns.items()})
        for row, code in enumerate(codes)
    ]


def _of_forecasts(job: ForecastJob, sections: Sections, row_numbers: Codes | None) -> list[dict[str, Any]]:
    """The system that each forecast follows, in its first year: the growth rate, or else the family curve."""
    results = job.predict(sections, ForecastOptions(years=1))
    results.faults.raise_if_any(row_numbers)
    assert results.outlook is not None
    explanations = []
    for row in range(sections.size):
        state = results.outlook.surveyed.take(slice(row, row + 1))
        surface, kind = job.surfaces[state.surface_codes[0]], results.outlook.curves.kind_of(state)
        inputs = kind.first_inputs(state)
        result = {kind.system.descriptor.outcome.name: float(kind.system.run(inputs)[0][0])}
        if calibration := job.part.calibration_of(results.outlook.curves.index.name, surface):
            result["rate_factor"] = calibration.rate_factor
        explanations.append({"surface": surface} | result | _explained(kind.system, inputs))
    return explanations


def _explained(runner: FuzzyRunner, section: Mapping[str, Floats]) -> dict[str, Any]:
    descriptor, inputs = runner.descriptor, []
    for place, (feed, variable) in enumerate(zip(descriptor.feeds, descriptor.system.inputs, strict=True)):
        value = section[feed.column]
        x = runner.sweep(place)
        degrees = runner.degrees(place, np.append(value, x))
        inputs.append(
            {
                "name": feed.column,
                "label": column_in_words(feed.column),
                "unit": feed.unit,
                "value": float(value[0]),
                "x": x.tolist(),
                "memberships": [
                    {"name": membership.name, "degree": degree, "curve": curve}
                    for membership, (degree, *curve) in zip(
                        variable.memberships, degrees.tolist(), strict=True
                    )
                ],
            }
        )
    strengths, outputs = runner.rules(section)
    rules = [
        {"text": condition_in_words(descriptor, rule), "strength": strength, "output": output}
        for rule, strength, output in zip(
            descriptor.system.rules, strengths[:, 0].tolist(), outputs[:, 0].tolist(), strict=True
        )
    ]
    return {"inputs": inputs, "rules": rules}
