"""Lane 2 from lane 1 and a previous survey, on unseen roads, as the job answers.

`python -m tests.training.lanes.repeat_surveys mndot-carriageways.csv`. The two lanes are the opposite
carriageways of divided roads, not adjacent lanes.
"""

import sys

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor

from tests.lane_surveys import answers, model_of, plan_of, trained_on, with_previous

LIMIT_M_KM = 2.7
LANE, YEAR, MEASURED = pl.col("lane"), pl.col("year"), pl.col("measured")
_PLACE = ["road", "chainage_km"]


def read_carriageways(path):
    """With each road's fold, and a year as its 1 July in days."""
    return (
        pl.read_csv(path)
        .rename({"survey_date": "year"})
        .with_columns(survey_date=pl.date(YEAR, 7, 1).cast(int), fold=(pl.col("road").rank("dense") - 1) % 5)
    )


def scored(model, table):
    """Each survey, from each single survey of one to three years before."""
    wide = table.pivot("lane", index=[*_PLACE, "year"], values="iri_m_km").rename(
        {"1": "now", "2": "measured"}
    )
    parts = []
    for year in table["year"].unique().sort():
        job = with_previous(model, table.filter(year=year))
        then = wide.filter(year=year).select(*_PLACE, then="now", last="measured")
        for years in (1, 2, 3):
            rows = (
                table.filter(lane=1, year=year + years).join(then, on=_PLACE).join(wide, on=[*_PLACE, "year"])
            )
            if rows.height:
                runs = pl.DataFrame(plan_of(job, rows, limit_iri_m_km=LIMIT_M_KM).rows())
                driven = pl.lit(False)
                for road, start_km, end_km in (
                    runs.select("road", "start_km", "end_km").rows() if runs.height else ()
                ):
                    driven |= (pl.col("road") == road) & pl.col("chainage_km").is_between(
                        start_km, end_km - 0.01
                    )
                found = answers(job, rows, limit_iri_m_km=LIMIT_M_KM)
                parts.append(rows.hstack(found).with_columns(years=years, driven=driven))
    return pl.concat(parts, how="vertical_relaxed")


def with_trees(results):
    """Adds boosted trees with absolute loss, fitted for each gap to the other folds' roads."""
    last, then, now, measured, years, fold = (
        results["last", "then", "now", "measured", "years", "fold"].to_numpy().T
    )
    inputs = np.column_stack([last, then, now, now / then, last / then, last / now])
    predicted = last.copy()
    for gap, unseen in results["years", "fold"].unique().rows():
        seen, rows = (years == gap) & (fold != unseen), (years == gap) & (fold == unseen)
        trees = HistGradientBoostingRegressor(loss="absolute_error", max_iter=300, random_state=0)
        predicted[rows] += trees.fit(inputs[seen], (measured - last)[seen]).predict(inputs[rows])
    return results.with_columns(trees=predicted)


def scores(results):
    def mae(predicted):
        return (predicted - MEASURED).abs().mean()

    failing, length_km = MEASURED > LIMIT_M_KM, pl.col("length_km")
    missed = failing & (pl.col("verdict") == "pass") & ~pl.col("driven")
    return (
        results.group_by("years")
        .agg(
            *([mae(pl.col("trees"))] if "trees" in results else []),
            mae=mae(pl.col("predicted_iri_m_km")),
            carried=mae(pl.col("last")),
            same_change=mae(pl.col("last") * pl.col("now") / pl.col("then")),
            coverage=MEASURED.is_between("predicted_iri_m_km_low", "predicted_iri_m_km_high").mean(),
            width=(pl.col("predicted_iri_m_km_high") - pl.col("predicted_iri_m_km_low")).mean(),
            saved=length_km.filter(~pl.col("driven")).sum() / length_km.sum(),
            failing=failing.sum(),
            missed=missed.sum(),
            known_passed=((pl.col("last") > LIMIT_M_KM) & (pl.col("verdict") == "pass")).sum(),
        )
        .sort("years")
    )


def on_unseen_roads(table, trained_years):
    return pl.concat(
        scored(
            model_of(trained_on(table.filter(pl.col("fold") != fold, trained_years), 1)),
            table.filter(fold=fold),
        )
        for fold in range(5)
    )


if __name__ == "__main__":
    carriageways = read_carriageways(sys.argv[1])
    with pl.Config(tbl_cols=-1, tbl_width_chars=200, float_precision=4):
        print("Trained on one survey", scores(on_unseen_roads(carriageways, YEAR == 2003)), flush=True)
        for first in (2003, 2007, 2011):
            results = on_unseen_roads(carriageways, YEAR.is_between(first, first + 1))
            print(f"Trained on {first} and the next year", scores(results), flush=True)
        print("Trained on all years", scores(with_trees(on_unseen_roads(carriageways, YEAR > 0))))
