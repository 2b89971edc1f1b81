"""Shows how a model's rules arrive at a section's IRI, as the Laos paper's rule viewer does."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from pavecast.checks import check
from pavecast.columns import Floats, Sections
from pavecast.errors import LimitError
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.fuzzy.words import column_in_words, condition_in_words
from pavecast.jobs.iri import RESULT, IriJob, fail_impossible
from pavecast.model import Model

MOST_SECTIONS_EXPLAINED = 20


def explain(model: Model, sections: Sections) -> list[dict[str, Any]]:
    """JSON-ready data for each section. A bad row is an InputError.

    An input's `x` holds the raw values at which its memberships' `curve`s are sampled. A rule's `strength`
    is its share of all the firing, and its `output` is the IRI that it would give alone.
    """
    if sections.size > MOST_SECTIONS_EXPLAINED:
        raise LimitError(f"Rules are shown for at most {MOST_SECTIONS_EXPLAINED} sections at a time")
    job = cast(IriJob, model.job("iri"))
    check(sections, job.fields)
    columns, codes = job.inputs(sections), sections.label("surface").codes
    iri = job.family(codes, columns).iri
    fail_impossible(iri, sections.faults)
    sections.faults.raise_if_any()
    return [
        {"surface": job.surfaces[code], RESULT: float(iri[row])}
        | _explained(job.systems[code], {name: values[row : row + 1] for name, values in columns.items()})
        for row, code in enumerate(codes)
    ]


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
