"""Importing a system as a model, and exporting ours."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pavecast.bundles.catalog import SHIPPED, read_bundles
from pavecast.columns import Sections
from pavecast.errors import InputError
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.model import Model, load
from pavecast.results import Flag
from pavecast_training.matlab.importing import described, imported_bundle
from pavecast_training.matlab.reading import read_fis
from pavecast_training.matlab.writing import surrounding_steps, write_fis
from tests.commands import pavecast
from tests.histories import growth_bundle

PAPER_UNITS = ("age_years", "cumulative_esal:1e4")


def imported(content, inputs=PAPER_UNITS, output_unit="in/mi"):
    return Model(imported_bundle("mine", {"ac": described(read_fis(content), inputs, output_unit)}, "Mine"))


def run(model, job_name, options=(), **columns):
    job = model.job(job_name)
    sections = Sections.of({"surface": ["ac"] * len(next(iter(columns.values())))} | columns)
    results = job.run(sections, job.options.of(dict(options)))
    return results.columns["predicted_iri_m_km"], results.errors().tolist(), results.flags.tolist()


@pytest.mark.parametrize(
    "inputs", [PAPER_UNITS, ("Age:years", "cesal_1e4"), ("cesal=cumulative_esal:10000", "Age=age_years")]
)
def test_an_imported_system_is_served_in_standard_units(fis_text, inputs):
    model = imported(fis_text.encode(), inputs)
    iri, errors, flags = run(model, "iri", age_years=[5, 16, 25], cumulative_esal=[3e5, 3e5, 3e5])
    assert_allclose(iri * 63.36, [(100 + 230) / 2, 340, np.nan])
    assert flags == [0, Flag.EXTRAPOLATED, 0]
    assert "no rule" in errors[2]


def test_a_forecast_fails_only_if_it_reaches_where_no_rule_fires(fis_text):
    section = {"age_years": [12, 12], "annual_esal": [1e4, 1e4], "iri_m_km": [2, 2]}
    plans = {"treatment_year": [None, 3], "treated_iri_m_km": [1, 1]}
    iri, errors, _ = run(imported(fis_text.encode()), "forecast", **section, **plans)
    assert "no rule" in errors[0]
    assert_allclose(iri[1, :4], [2, 2 + 12 / 63.36, 2 + 24 / 63.36, 1])


def test_growing_traffic_never_smooths_a_road_even_if_its_family_is_smoother_under_load(fis_text):
    model = imported(fis_text.replace("[10 2 120]", "[30 -1 120]").encode())
    section = {"age_years": [10] * 3, "annual_esal": [1e4] * 3, "iri_m_km": [2] * 3}
    iri, _, _ = run(model, "forecast", {"years": 5}, **section, traffic_growth_percent=[-20, 0, 20])
    # The family gains 30 in/mi a year with no traffic, and 29 with this. A busier road is never the smoother.
    assert_allclose(iri[:, 5], 2 + 5 * 30 / 63.36)


def test_traffic_growth_reaches_a_system_that_takes_aadt(fis_text):
    model = imported(fis_text.encode(), ("age_years", "aadt:100"))
    options = {"years": 1, "traffic_growth_percent": 10}
    iri, _, _ = run(model, "forecast", options, age_years=[12], aadt=[5000], iri_m_km=[2])
    assert iri[0, 1] == pytest.approx(2 + (10 + 2 * 5) / 63.36)


@pytest.mark.parametrize(
    ("name", "point", "cause"),
    [("trimf_min_gate", (151, 0), "no rule"), ("trimf_linear_gate", (150, 108.28), "impossible")],
)
def test_a_gap_or_an_impossible_value_is_an_error_and_is_on_the_card(reference_data, name, point, cause):
    model = imported((reference_data / f"matlab/fis/{name}.fis").read_bytes(), ("level", "flow"), "m/km")
    iri, errors, _ = run(model, "iri", level=[point[0], 50], flow=[point[1], 0.5])
    assert np.isnan(iri).tolist() == [True, False]
    assert cause in errors[0]
    assert "Rows there get an error" in model.card.notes[-1]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (("age_years",), "once for each"),
        (("age_years", "cumulative_esal"), "Say its unit"),
        (("age_years", "CESAL"), "cumulative_esal or annual_esal"),
        (("age_years:weeks", "cesal_1e4"), "years, months"),
        (("age_years", "cumulative_esal:0"), "a multiple"),
        (("surface", "cesal_1e4"), "numeric column"),
        (("rule_strengths", "cesal_1e4"), "numeric column"),
        (("Age=age_years", "cesal_1e4"), "name each"),
    ],
)
def test_an_unclear_input_is_refused(fis_text, inputs, cause):
    with pytest.raises(InputError, match=cause):
        imported(fis_text.encode(), inputs)


def test_each_of_our_systems_is_its_fis_file_and_the_printed_steps(evalfis):
    bundles = [*read_bundles(SHIPPED).values(), growth_bundle()]
    stems = [(one, name[:-9]) for one in bundles for name in one.files if name.endswith(".fis.json")]
    assert "ac.growth" in [stem for _, stem in stems]
    for bundle, stem in stems:
        runner, random = FuzzyRunner(bundle.files, stem), np.random.default_rng(0)
        descriptor = runner.descriptor
        values = {
            feed.column: random.uniform(0, 1.5 * (feed.trained or feed.held)[1], 200)
            for feed in descriptor.feeds
        }
        expected = runner.run(values)
        values |= {"min": np.minimum, "max": np.maximum, "log": np.log, "exp": np.exp}
        values["fis"] = read_fis(write_fis(descriptor.system))
        values["evalfis"] = lambda fis, inputs: evalfis(fis, np.column_stack(inputs))
        # Without their comments, these MATLAB statements are also Python.
        exec("\n".join(step.partition("%")[0] for step in surrounding_steps(descriptor)), values)
        assert_allclose([values[name] for name in descriptor.outcome.names], expected, rtol=1e-10)


def test_the_laos_equations_come_back_from_matlab_unchanged(tmp_path):
    command = partial(pavecast, cwd=tmp_path)
    for surface, load_column, more in (("dbst", "cesal_1e4", ()), ("ac", "yesal_1e4", ("--add",))):
        file = f"{surface}.fis"
        assert "evalfis" in command("export-fis", "laos", "--surface", surface, "--out", file).stderr
        inputs = ("--input", "age_years", "--input", load_column)
        command("import-fis", file, "--out", "mine", "--surface", surface, *inputs, *more)
    sections = {"surface": ["ac", "dbst"], "age_years": [3, 9], "annual_esal": [2e4, 5e4]}
    assert_allclose(
        run(load(tmp_path / "mine"), "iri", **sections)[0], run(load("laos"), "iri", **sections)[0]
    )

    for arguments, cause in (
        (("import-fis", file, "--out", "mine", "--surface", "ac", *inputs), "--overwrite"),
        (("import-fis", "mine/model.json", "--out", "other", "--surface", "ac"), "no [System]"),
        (("export-fis", "laos", "--surface", "ac", "--out", file), "--overwrite"),
        (("export-fis", "laos"), "one of ac, dbst"),
        (("export-fis", "ltpp"), "one of ac, chip_seal\n"),
        (("export-fis", "ltpp", "--surface", "ac", "--index", "psi"), "no repeat surveys of psi"),
        (("export-fis", "laos", "--surface", "ac", "--growth"), "no growth system"),
    ):
        assert cause in command(*arguments, status=2).stderr


def test_the_commands_need_no_training_library():
    code = "import sys, pavecast_training.cli.matlab; print({'scipy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
