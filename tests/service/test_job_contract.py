"""What every job of every shipped model must do."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pavecast
from pavecast.bundles.catalog import served_bundles
from pavecast.columns import Labels, Sections
from pavecast.fields import FIELDS

load = cache(pavecast.load)
JOBS = [(name, job) for name in served_bundles(None) for job in load(name).job_names]


def cells(field, usual):
    """Mostly what the example has; sometimes any accepted value, a missing one, or one out of bounds."""
    if field.kind == "text":
        return st.sampled_from([usual] * 6 + [*field.choices, None, "unheard of"])
    accepted = st.floats(field.low, field.high) | st.sampled_from([field.low, field.high])
    odd = st.sampled_from([None, field.low - 1, np.inf])
    return st.integers(0, 19).flatmap(
        lambda chance: (
            odd if chance == 19 else accepted if chance > (17 if usual is None else 9) else st.just(usual)
        )
    )


def sections_of(job, rows):
    sections = Sections(len(rows), {}, {})
    for field in job.fields:
        column = [row[field.name] for row in rows]
        if field.kind == "text":
            sections.labels[field.name] = Labels.of(column)
        else:
            sections.numbers[field.name] = np.array(column, np.float64)
            sections.numbers[field.name].flags.writeable = False
    return sections


def run(job, rows):
    return job.run(sections_of(job, rows), job.options())


def assert_same(results, expected):
    assert results.errors().tolist() == expected.errors().tolist()
    assert results.flags.tolist() == expected.flags.tolist()
    assert results.columns.keys() == expected.columns.keys()
    for name, column in results.columns.items():
        if isinstance(column, Labels):
            assert column.tolist() == expected.columns[name].tolist()
        else:
            np.testing.assert_allclose(column, expected.columns[name], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(("model", "job_name"), JOBS)
@settings(max_examples=25)
@given(data=st.data())
def test_each_row_is_answered_alone_with_a_possible_value_or_an_error(model, job_name, data):
    job = load(model).job(job_name)
    row = st.fixed_dictionaries(
        {field.name: cells(field, job.example.get(field.name)) for field in job.fields}
    )
    rows = data.draw(st.lists(row, min_size=1, max_size=5))
    together, backwards = run(job, rows), run(job, rows[::-1])
    for number, one in enumerate(rows):
        alone = run(job, [one])
        assert_same(together.of_sections(number, number + 1), alone)
        assert_same(backwards.of_sections(len(rows) - number - 1, len(rows) - number), alone)

    assert together.columns.keys() <= {output.name for output in job.outputs}
    failed = together.faults.failed.repeat(job.rows_each)
    for name, column in together.columns.items():
        if name != "predicted_lane" and (field := FIELDS.get(name.removeprefix("predicted_"))):
            assert np.isnan(column[failed]).all()
            assert ((column[~failed] >= field.low) & (column[~failed] <= field.high)).all()
            assert not (together.columns[f"{name}_low"] > column).any()
            assert not (together.columns[f"{name}_high"] < column).any()


@pytest.mark.parametrize(("model", "job_name"), JOBS)
def test_the_example_is_answered_in_either_unit(model, job_name):
    job = load(model).job(job_name)
    metric, imperial = (
        job.run(
            Sections.of({name: [value] for name, value in job.example.items()}), job.options(iri_unit=unit)
        )
        for unit in ("m_km", "in_mi")
    )
    assert metric.faults.count == 0
    np.testing.assert_allclose(
        imperial.columns["predicted_iri_in_mi"], metric.columns["predicted_iri_m_km"] * 63.36
    )


@pytest.mark.parametrize(("model", "job_name"), JOBS)
def test_a_batch_too_long_for_one_call_keeps_its_order(model, job_name):
    job = load(model).job(job_name)
    varied = "rut_mm" if job_name == "lanes" else "age_years"
    usual = {field.name: job.example.get(field.name) for field in job.fields}
    rows = [usual | {varied: 1 + number / 2000} for number in range(20_000)]
    together = run(job, rows)
    for number in (0, 8191, 8192, 19_999):
        assert_same(together.of_sections(number, number + 1), run(job, [rows[number]]))
