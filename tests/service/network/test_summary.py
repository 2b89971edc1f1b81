"""Means, probabilities and totals, against outcomes drawn one by one."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import pavecast
from pavecast.columns import Sections
from pavecast.jobs.forecast.distribution import mean_wear, probability_from
from pavecast.jobs.forecast.state import Curve
from tests.commands import ROOT
from tests.histories import synthetic_network

ROAD = {"surface": "ac", "age_years": 6.0, "aadt": 5000, "truck_percent": 10, "iri_m_km": 2.1}
NETWORK = [
    ROAD | {"length_km": 3.0, "district": "North"},
    ROAD
    | {"iri_m_km": 4.0, "length_km": 1.0, "treatment_year": 2, "treated_iri_m_km": 1.0, "district": "South"},
    ROAD | {"iri_m_km": 6.0, "district": "North"},
    ROAD | {"age_years": -1, "length_km": 50.0, "district": None},
]


@pytest.fixture(scope="module")
def model():
    return pavecast.load("mndot")


def curve_of(iri, below, above):
    return Curve(*(np.array([[float(x)]]) for x in (iri, below, above, 0)), np.zeros((1, 1), np.uint16))


@pytest.fixture(scope="module")
def standard_draws():
    """Evenly spread outcomes, in half-widths of the band, found from the probabilities alone."""

    def share_past(z, wanted):
        return probability_from(curve_of(1, 1, 1), np.exp(z)).item() - wanted

    return np.array([brentq(share_past, -11, 11, (share,)) for share in (np.arange(2000) + 0.5) / 2000])


def outcomes(row, draws):
    """[draws, years] of an untreated row."""
    iri, low, high = (np.log(row[f"predicted_iri_m_km{end}"]) for end in ("", "_low", "_high"))
    return np.exp(iri + draws[:, None] * np.where(draws[:, None] > 0, high - iri, iri - low))


def test_the_probabilities_agree_with_the_band_and_the_mean_with_them(standard_draws):
    curve = curve_of(2, 0.2, 0.5)
    assert [probability_from(curve, 2 * np.exp(x)).item() for x in (-0.2, 0, 0.5)] == pytest.approx(
        [0.95, 0.5, 0.05]
    )
    drawn = np.sort(2 * np.exp(standard_draws * np.where(standard_draws > 0, 0.5, 0.2)))
    assert mean_wear(curve).item() == pytest.approx(drawn.mean(), rel=1e-3)
    assert mean_wear(curve, smoothest_share=np.array([[0.7]])).item() == pytest.approx(
        drawn[:1400].sum() / 2000, rel=1e-3
    )


@pytest.mark.parametrize(
    ("trigger", "planned", "growth"), [(2.7, None, None), (2.5, 7, 5), (3.2, None, None), (None, 4, 0)]
)
def test_totals_under_treatments_are_the_mean_over_outcomes(model, standard_draws, trigger, planned, growth):
    years, threshold, random = 15, 2.7, np.random.default_rng(0)
    options = {"years": years, "threshold": threshold, "traffic_growth_percent": growth}

    def life(start):
        new = {"age_years": 0, "iri_m_km": 1.8, "aadt": 5000 * (1 + (growth or 0) / 100) ** start}
        (row,) = model.forecast([ROAD | (new if start else {})], **options)
        return outcomes(row, random.permutation(np.tile(standard_draws, 10)))

    iri = life(0)
    treated, due, was_due = np.zeros(iri.shape, bool), iri >= threshold, iri[:, 0] >= threshold
    for year in range(1, years + 1):
        triggered = (iri[:, year] >= (trigger or np.inf)) & (year != planned)
        due[:, year] = (triggered | (iri[:, year] >= threshold)) & ~was_due & (year != planned)
        treated[:, year] = now = triggered | (year == planned)
        was_due = (was_due | due[:, year]) & ~now
        iri[now, year:] = life(year)[now, : years + 1 - year]

    options |= {"trigger_iri_m_km": trigger, "treatment_year": planned, "treated_iri_m_km": 1.8}
    summary = pl.DataFrame(model.network_summary([ROAD | {"length_km": 1}], **options))
    (row,) = model.forecast([ROAD], **options)
    for name, drawn in {"mean_iri_m_km": iri, "treated_km": treated, "due_km": due}.items():
        assert_allclose(summary[name], drawn.mean(axis=0), atol=0.012, err_msg=name)
    assert_allclose(row["probability_past_threshold"], (iri >= threshold).mean(axis=0), atol=0.012)
    assert_allclose(row["probability_past_threshold"], summary["past_threshold_km"], atol=1e-6)
    assert_allclose(row["expected_iri_m_km"], summary["mean_iri_m_km"])


def test_what_a_trigger_treats_falls_due(model):
    options = {"threshold": 2.7, "trigger_iri_m_km": 2.7, "treated_iri_m_km": 1.0}
    summary = pl.DataFrame(model.network_summary([ROAD | {"length_km": 10}], **options))
    assert summary["treated_km"].sum() > 7
    assert_allclose(summary["due_km"], summary["treated_km"], atol=2e-6)


def test_the_summary_weights_by_length_and_counts_what_it_left_out(model, caplog):
    summary = model.network_summary(NETWORK, years=4, threshold=3, bands="2.2,3.5")
    assert {name: value for name, value in summary[0].items() if not name.endswith(("_low", "_high"))} == {
        **{"year": 0, "sections": 3, "failed_sections": 1, "sections_without_length": 1, "length_km": 4},
        "repeated_rows": 0,
        **{"sections_with_borrowed_spread": 0, "basis": "sections", "treated_km": 0, "treated_sections": 0},
        **{"mean_iri_m_km": pytest.approx(2.575), "unweighted_mean_iri_m_km": pytest.approx(12.1 / 3)},
        **{"due_km": 1, "due_sections": 2, "past_threshold_km": 1, "past_threshold_sections": 2},
        **{
            "good_km": 3,
            "good_sections": 1,
            "fair_km": 0,
            "fair_sections": 0,
            "poor_km": 1,
            "poor_sections": 2,
        },
    }
    assert [row["treated_km"] for row in summary] == [0, 0, 1, 0, 0]
    assert "leave out 1 sections with no length" in caplog.text
    assert model.network_summary(NETWORK[:2])[0]["basis"] == "km"


def test_with_no_lengths_the_summary_gives_counts_and_no_kilometres(model):
    first = model.network_summary([ROAD | {"survey_date": "2020-01-01"}], threshold=2, start_year=2020)[0]
    assert (first["mean_iri_m_km"], first["due_km"], first["due_sections"]) == (None, None, 1)
    assert (first["calendar_year"], first["basis"]) == (2020, "sections")


def test_the_summary_adds_up_over_batches_and_units(model):
    job, rows = model.job("forecast"), pl.DataFrame(NETWORK).drop("district")

    def summarised(batches, **options):
        options = job.options(threshold=3, bands="2,4", **options)
        summary = job.summary(options)
        for sections in (Sections.of(batch.to_dict()) for batch in batches):
            summary.add(sections, job.run(sections, options))
        return summary.rows()

    for row, in_inches in zip(
        summarised([rows]), summarised(rows.iter_slices(1), iri_unit="in_mi"), strict=True
    ):
        metric = {
            name.replace("in_mi", "m_km"): x / 63.36 if "in_mi" in name else x
            for name, x in in_inches.items()
        }
        assert metric == pytest.approx(row)


def test_groups_add_up_to_the_network_and_each_is_its_own_summary(model):
    table = synthetic_network(90)
    whole, groups = (model.network_summary(table, threshold=2, by=by) for by in (None, "District"))
    assert_allclose(
        groups.group_by("year").agg(pl.sum("due_km")).sort("year")["due_km"], whole["due_km"], atol=1e-5
    )
    alone = model.network_summary(table.filter(district=10), threshold=2)
    assert groups.filter(District="10").drop("District").to_dicts() == [
        pytest.approx(x) for x in alone.to_dicts()
    ]


def test_any_column_groups_and_a_wrong_one_is_named(model):
    def firsts(by):
        return [row for row in model.network_summary(NETWORK, by=by) if row["year"] == 0]

    found = [(row["district"], row["sections"], row["failed_sections"]) for row in firsts("district")]
    assert found == [("North", 2, 0), ("South", 1, 0), (None, 0, 1)]
    assert [row["group"] for row in firsts("length_km")] == ["1", "3", "50", None]
    with pytest.raises(pavecast.InputError, match=r"^by: 'county' is no column .* 'district'"):
        firsts("county")
    with pytest.raises(pavecast.LimitError, match="coarser"):
        model.network_summary(synthetic_network(1000, 1), by="id", years=50)


def test_shared_error_keeps_a_large_networks_range_open(model):
    def relative_width(sections):
        last = model.network_summary(synthetic_network(sections, 1), years=5).row(5, named=True)
        assert last["mean_iri_m_km_low"] < last["mean_iri_m_km"] < last["mean_iri_m_km_high"]
        return (last["mean_iri_m_km_high"] - last["mean_iri_m_km_low"]) / last["mean_iri_m_km"]

    small, large, huge = map(relative_width, (10, 5000, 50_000))
    assert small > 2 * large
    assert 0.1 < huge < large < 1.1 * huge


@pytest.mark.parametrize(
    ("name", "borrows"), [("equations", 1), ("single-surveys", 1), ("repeat-surveys", 0)]
)
def test_a_format_1_bundle_counts_the_sections_that_fail_early(caplog, name, borrows):
    model = pavecast.load(ROOT / "tests/service/format1" / name)
    road = [{"surface": "ac", "age_years": 3, "annual_esal": 2e4, "iri_m_km": 2.5, "length_km": 100}]
    median = model.forecast(road, years=5)[0]["predicted_iri_m_km"][5]
    last = model.network_summary(road, years=5, threshold=1.05 * median)[5]
    assert 10 < last["past_threshold_km"] < 50
    assert last["sections_with_borrowed_spread"] == borrows == caplog.text.count("spread borrowed")
