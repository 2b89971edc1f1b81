import numpy as np
import polars as pl
import pytest

from pavecast_training.roughness.laos import FAMILIES
from pavecast_training.roughness.paper import split_rows
from pavecast_training.roughness.scores import scores
from pavecast_training.roughness.synthetic import laos_table
from tests.training.roughness.surveys import network, train


@pytest.mark.parametrize(("size", "counts"), [(269, [189, 40, 40]), (122, [86, 18, 18])])
def test_the_split_has_the_papers_sizes(size, counts):
    assert np.bincount(split_rows(size, 0)).tolist() == counts


def test_scores_follow_the_papers_equations():
    assert scores(np.array([2.0, 4.0]), np.array([3.0, 4.0])) == {
        "rows": 2,
        "rmse": 0.7071,
        "mae": 0.5,
        "r2": 0.5,
        "rmspe_percent": 35.36,
        "least_re_percent": -50,
        "greatest_re_percent": 0,
    }


def test_the_search_covers_table_3_and_chooses_on_checking_error():
    for fitted in train(laos_table(0).drop("survey_date", "id").to_dict(), paper=True).surfaces:
        assert len({row["structure"] for row in fitted.search}) == 6 * 8
        assert fitted.chosen == np.argmin([row["checking_rmse"] for row in fitted.search])
        assert fitted.descriptor.columns == ("age_years", FAMILIES[fitted.surveys.surface].load_column)


def test_the_testing_rows_have_no_part_in_the_model():
    columns = network()
    changed = columns | {"iri_m_km": columns["iri_m_km"] + 3 * (split_rows(160, 0) == 2)}
    assert train(columns, paper=True).bundle.files == train(changed, paper=True).bundle.files


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("surface", FAMILIES)
def test_the_synthetic_table_follows_table_2_and_the_regressions(surface, seed):
    family, rows = FAMILIES[surface], laos_table(seed).filter(pl.col("surface") == surface)
    age, iri = rows["age_years"].to_numpy(), rows["iri_m_km"].to_numpy()
    load = rows["cumulative_esal"].to_numpy() / 1e4 / (age if surface == "ac" else 1)
    assert (rows.height, rows["id"].n_unique()) == (family.surveys, family.sections)
    for values, wanted, tolerance in (
        (age, family.age, 0.01),
        (load, family.load, 0.01),
        (iri, family.iri, 0.2),
    ):
        assert (values.mean(), values.std()) == pytest.approx((wanted.mean, wanted.sd), rel=tolerance)
        assert 0.99 * wanted.low <= values.min() < values.max() <= 1.01 * wanted.high
    assert np.linalg.lstsq(np.c_[age, load, np.ones(age.size)], iri)[0] == pytest.approx(
        family.equation, rel=0.3
    )
