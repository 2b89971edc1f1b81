"""The `iri` job and the rule viewer."""

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pavecast
from pavecast.bundles.bundle import Bundle
from pavecast.columns import Sections
from pavecast.fuzzy.descriptor import Descriptor, Feed
from pavecast.fuzzy.system import Consequent, Membership, Rule, SugenoSystem, Variable
from pavecast.jobs.rules import explain
from pavecast.results import Flag
from pavecast_training.export.fuzzy_graph import fuzzy_files

MODELS = {name: pavecast.load(name) for name in ("laos", "demo-laos", "ltpp")}


def run(model, **columns):
    job = model.job("iri")
    return job.run(Sections.of(columns), job.options())


@given(age=st.floats(0, 40), load=st.floats(0, 1e5))
def test_laos_is_the_papers_equations(age, load):
    results = run(MODELS["laos"], surface=["dbst", "ac"], age_years=[age] * 2, annual_esal=[load] * 2)
    expected = [3.006 + 0.259 * age + 0.038 * load * age / 1e4, 1.782 + 0.203 * age + 0.123 * load / 1e4]
    iri, low, high = results.columns.values()
    assert iri == pytest.approx(expected, rel=1e-14)
    assert np.isnan([low, high]).all()


def test_rows_outside_each_surfaces_own_data_are_flagged():
    results = run(
        MODELS["laos"], surface=["dbst", "ac", "dbst"], age_years=[14, 14, 5], annual_esal=[1e4, 1e4, 1e6]
    )
    assert results.flags.tolist() == [0, Flag.EXTRAPOLATED, Flag.EXTRAPOLATED]


@pytest.mark.parametrize("name", MODELS)
@given(st.lists(st.tuples(st.integers(0, 2), st.floats(-1, 100), st.floats(0, 1e10)), min_size=1, max_size=9))
def test_a_rows_result_does_not_depend_on_the_others(name, rows):
    surfaces = [*MODELS[name].job("iri").surfaces, "gravel"]

    def answers(some):
        codes, ages, loads = zip(*some, strict=True)
        results = run(
            MODELS[name], surface=[surfaces[n] for n in codes], age_years=ages, cumulative_esal=loads
        )
        return np.array([*results.columns.values(), results.flags, results.faults.failed])

    together = answers(rows)
    assert together == pytest.approx(np.hstack([answers([row]) for row in rows]), rel=1e-13, nan_ok=True)
    assert together[-1].tolist() == [code == 2 or age < 0 for code, age, _ in rows]


@pytest.mark.parametrize("name", MODELS)
def test_no_rows_give_no_results(name):
    assert run(MODELS[name]).columns["predicted_iri_m_km"].size == 0


@pytest.mark.parametrize("name", MODELS)
def test_the_rules_add_up_to_the_example_sections_result(name):
    example = {key: [value] for key, value in MODELS[name].job("iri").example.items()}
    results = run(MODELS[name], **example)
    assert not results.flags[0] & Flag.EXTRAPOLATED

    (shown,) = orjson.loads(orjson.dumps(explain(MODELS[name].job("iri"), Sections.of(example))))
    blended = sum(rule["strength"] * rule["output"] for rule in shown["rules"])
    assert [blended, shown["predicted_iri_m_km"]] == pytest.approx(
        [*results.columns["predicted_iri_m_km"]] * 2
    )
    for one in shown["inputs"]:
        for membership in one["memberships"]:
            on_curve = np.interp(one["value"], one["x"], membership["curve"])
            assert membership["degree"] == pytest.approx(on_curve, abs=0.01)


def test_the_rule_viewer_refuses_bad_rows_and_long_tables():
    with pytest.raises(pavecast.InputError, match="row 0, age_years"):
        explain(
            MODELS["laos"].job("iri"), Sections.of({"surface": ["ac"], "age_years": [-1], "annual_esal": [1]})
        )
    with pytest.raises(pavecast.LimitError):
        explain(MODELS["laos"].job("iri"), Sections.of({"surface": ["ac"] * 21}))


def test_a_system_on_other_inputs_asks_for_those_and_fails_rows_that_it_cannot_answer():
    deep = Membership(name="deep", shape="trimf", parameters=(0, 1, 9))
    system = SugenoSystem(
        name="ruts",
        inputs=[Variable(name="rut_cm", low=0, high=9, memberships=[deep])],
        output_name="iri",
        output_low=0,
        output_high=9,
        consequents=[Consequent(name="line", coefficients=(2, -1))],
        rules=[Rule(terms=(1,), consequent=1)],
    )
    files = fuzzy_files("ac", Descriptor(system=system, feeds=[Feed(column="rut_mm", scale=0.1)]))
    card = MODELS["laos"].card.model_copy(update={"parts": {"iri": {"surfaces": ["ac"]}}})
    model = pavecast.Model(Bundle.sealed(card, files))
    assert [field.name for field in model.job("iri").fields] == ["surface", "rut_mm"]

    results = run(model, surface=["ac"] * 3, rut_mm=[20, 95, 1])
    assert results.columns["predicted_iri_m_km"] == pytest.approx([3, np.nan, np.nan], nan_ok=True)
    good, uncovered, negative = results.errors().tolist()
    assert (good, "no rule" in uncovered, "impossible" in negative) == (None, True, True)
