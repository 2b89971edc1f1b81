"""The report of a lane model."""

import numpy as np

from pavecast.bundles.card import Card, ScoreRow
from pavecast.columns import Floats
from pavecast.fields import FIELDS
from pavecast.jobs.lanes.scales import LOW_IS_BAD
from pavecast.words import column_title
from pavecast_training.lanes.card import index_scores, joined_with_and, stretches_of, target_scores
from pavecast_training.lanes.scores import cell, mean_of_defined, score
from pavecast_training.lanes.screening import screen
from pavecast_training.lanes.training import TrainedLanes
from pavecast_training.lanes.validation import LEAST_USEFUL_R2, RANDOM_ROWS, STRETCHES
from pavecast_training.reports import lanes_charts as charts
from pavecast_training.reports.document import Report
from pavecast_training.reports.lanes_charts import axis_label
from pavecast_training.reports.lanes_paper import (
    add_networks,
    add_sensitivity,
    add_statistics,
    by_index,
    target_cells,
)
from pavecast_training.reports.published import LANES_PAPER

_HEADERS = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "mean_rmse": "RMSE of the mean",
    "linear_rmse": "RMSE of a line",
    "coverage_percent": "Coverage (%)",
    "interval_width": "Interval width",
    "index": "Index",
    "lane": "Lane",
    "years_since": "Years since",
    "cases": "Cases",
    "prior_mae": "MAE of the prior",
    "carried_forward_mae": "MAE carried forward",
    "same_change_mae": "MAE of the same change",
    "networks_percent": "Networks (%)",
    "regression_percent": "Regression (%)",
    "networks_percent_of_change": "Networks, of the change (%)",
}
_MOST_STRETCHES_NAMED = 4
# Errors within this share of each other are called level.
_TIE = 0.01


def lanes_report(trained: TrainedLanes, card: Card) -> dict[str, bytes]:
    report = Report(card, _verdict(trained, card), LANES_PAPER if trained.paper else None)
    _add_accuracy(report, trained, card)
    _add_screening(report, trained)
    _add_along_the_road(report, trained)
    _add_comparison(report, trained)
    if trained.paper:
        add_networks(report, trained.pairs, trained.paper)
    if trained.sensitivity:
        add_sensitivity(report, trained.pairs, trained.sensitivity)
    report.section("The data")
    report.bullets(trained.pairs.notes)
    add_statistics(report, trained.pairs)
    return report.files()


def _verdict(trained: TrainedLanes, card: Card) -> dict[str, str]:
    scores = dict(zip(trained.pairs.indices, index_scores(trained, STRETCHES), strict=True))
    coverage = [row["coverage_percent"] for row in scores.values()]
    verdict = {
        "Typical error": f"On stretches that it had not seen, it was off on average by "
        f"{_errors(trained, STRETCHES)}. "
        f"Its 90% intervals held {min(coverage):.0f}% to {max(coverage):.0f}% of the measurements there. "
        f"Beside sections that it was trained on: {_errors(trained, RANDOM_ROWS)}.",
        "Against simple alternatives": f"On unseen stretches, {_against_alternatives(scores)}",
    }
    if trained.limits:
        found = screen(trained.pairs, trained.validation.settings[STRETCHES], trained.limits)
        verdict["Survey saved"] = (
            f"If a lane fails at {_limits_in_words(trained)}, then {found.saved_percent:.0f}% of the other "
            f"lanes' length on unseen stretches lay outside the survey plan's runs. "
            f"Of {found.failing_sections:,} failing sections, "
            f"{found.missed_sections:,} would have been passed unseen."
        )
    if previous := card.validation.get("previous_survey"):
        first = previous.rows[0]
        verdict["With a previous survey"] = (
            f"After {first['years_since']} year{'s' * (first['years_since'] != 1)}, the mean error in "
            f"{_in_a_sentence(str(first['index']))} was {first['mae']}, against "
            f"{first['carried_forward_mae']} for the last value carried forward."
        )
    return verdict | {"Where it holds": _where_it_holds(trained), "Data": card.data_credit}


def _errors(trained: TrainedLanes, setting: str) -> str:
    scores = zip(trained.pairs.indices, index_scores(trained, setting), strict=True)
    return joined_with_and(
        [f"{_amount(index, cell(row['mae'], 2))} in {_in_a_sentence(index)}" for index, row in scores]
    )


def _in_a_sentence(index: str) -> str:
    name = column_title(index)
    return name if name.isupper() else name.lower()


def _against_alternatives(scores: dict[str, dict[str, float]]) -> str:
    findings: dict[str, list[str]] = {}
    for index, row in scores.items():
        if not row["r2"] >= LEAST_USEFUL_R2:
            finding = "no better than the lane's mean"
        elif row["rmse"] < (1 - _TIE) * row["linear_rmse"]:
            finding = "better than both the lane's mean and a straight line"
        elif row["rmse"] <= (1 + _TIE) * row["linear_rmse"]:
            finding = "better than the lane's mean, and level with a straight line"
        else:
            finding = "better than the lane's mean, but behind a straight line"
        findings.setdefault(finding, []).append(_in_a_sentence(index))
    return (
        "; ".join(f"for {joined_with_and(names)} it is {finding}" for finding, names in findings.items())
        + "."
    )


def _amount(index: str, value: float | None) -> str:
    return f"{value or 0:g} {FIELDS[index].unit}".strip().replace(" %", "%")


def _limits_in_words(trained: TrainedLanes) -> str:
    return " or ".join(
        f"{_in_a_sentence(index)} {'below' if index in LOW_IS_BAD else 'above'} {_amount(index, limit)}"
        for index, limit in trained.limits.items()
    )


def _where_it_holds(trained: TrainedLanes) -> str:
    directions: dict[str, list[int | None]] = {}
    for one in stretches_of(trained.pairs):
        name = f"{one.road or 'the unnamed road'}, km {one.from_km:.1f} to {one.to_km:.1f}"
        directions.setdefault(name, []).append(one.direction)
    places = [
        name + (", both directions" if len(ways) > 1 else f", direction {ways[0]}" if ways[0] else "")
        for name, ways in directions.items()
    ]
    more = len(places) - _MOST_STRETCHES_NAMED
    named = "; ".join(places[:_MOST_STRETCHES_NAMED]) + (f"; and {more:,} more stretches" if more > 0 else "")
    return (
        f"On {named}. Elsewhere it flags its answer and widens the interval. It was not tested on another "
        "network, so train it on your own roads."
    )


def _add_accuracy(report: Report, trained: TrainedLanes, card: Card) -> None:
    report.section("Accuracy")
    report.text(f"Method: {card.method}. No score in this section comes from a row that was trained on.")
    pairs = trained.pairs
    for setting in trained.validation.settings:
        table = card.validation[setting.replace(" ", "_")]
        means: list[ScoreRow] = [
            {"Index": axis_label(index), **_headed(row)}
            for index, row in zip(pairs.indices, index_scores(trained, setting), strict=True)
        ]
        report.table(table.title, means, table.protocol)
        scores = target_scores(trained, setting)
        lanes = [target_cells(target) | _headed(scores[column]) for column, target in by_index(pairs)]
        report.csv_only(f"{table.title} by lane", lanes)
    for name in ("previous_survey", "shares"):
        if other := card.validation.get(name):
            headed = [{_HEADERS[key]: value for key, value in row.items()} for row in other.rows]
            report.table(other.title, headed, other.protocol)
    report.heading("Cautions")
    report.bullets([note for note in card.notes if note not in pairs.notes] or ["None."])


def _headed(scores: dict[str, float]) -> ScoreRow:
    return {_HEADERS[key]: cell(value) for key, value in scores.items()}


def _add_screening(report: Report, trained: TrainedLanes) -> None:
    report.section("Survey saved against failures missed")
    report.text(
        "A lane needs a survey where its interval straddles the limit, and those sections are merged into "
        "runs. Outside the runs it is passed or failed unseen, and a section that is passed but would have "
        "measured as failing is missed."
    )
    if trained.limits:
        headers = ("Lane-km", "Saved (%)", "Runs", "Failing sections", "Missed", "Wrongly failed")
        rows: list[ScoreRow] = [
            {"Held out": setting.capitalize()}
            | dict(zip(headers, screen(trained.pairs, held_out, trained.limits), strict=True))
            for setting, held_out in trained.validation.settings.items()
        ]
        report.table(f"Failing at {_limits_in_words(trained)}", rows)
    caption = (
        "On unseen stretches, at each limit. A limit that few sections fail saves the most, but then "
        "a larger share of those few is missed."
    )
    with report.figure(caption, 0.4 + 2.0 * charts.panel_rows(len(trained.pairs.indices))) as figure:
        charts.saved_against_missed(
            figure, trained.pairs, trained.validation.settings[STRETCHES], trained.limits
        )


def _add_along_the_road(report: Report, trained: TrainedLanes) -> None:
    report.section("Along the road")
    pairs, held_out = trained.pairs, trained.validation.settings[STRETCHES]
    drawn = charts.drawn_rows(pairs)
    report.text("Each stretch is predicted by a model that never saw it.")
    if drawn.size < pairs.size:
        road = pairs.roads[pairs.road[drawn[0]]] or "the road"
        report.text(f"The charts show the first {drawn.size:,} sections of {road}.")
    for index in pairs.indices:
        caption = f"{column_title(index)}, measured and predicted from lane {pairs.surveyed_lane}."
        with report.figure(caption, 0.7 + 1.3 * len(pairs.lanes)) as figure:
            charts.along_the_road(figure, pairs, held_out, index, trained.limits.get(index))


def _add_comparison(report: Report, trained: TrainedLanes) -> None:
    report.section("Methods compared")
    report.text(
        "All methods are scored on the same held-out rows. Random rows reward a method for memorising the "
        "road; unseen stretches show what it has learned about lanes."
    )
    pairs = trained.pairs

    def r2_by_index(predicted: Floats, tested: Floats) -> list[float]:
        measured = np.where(np.isnan(tested), np.nan, pairs.measured)
        r2 = [score(*columns).r2 for columns in zip(measured.T, predicted.T, strict=True)]
        return [mean_of_defined(r2[number :: len(pairs.indices)]) for number in range(len(pairs.indices))]

    r2 = {}
    for setting, methods in trained.alternatives.items():
        ours = trained.validation.settings[setting].predicted
        r2[setting.capitalize()] = {
            method: r2_by_index(predicted, ours)
            for method, predicted in ({"This model": ours} | methods).items()
        }
    with report.figure(
        "Means over the lanes. Bars are cut off at -0.5.", 0.5 + 2.2 * charts.panel_rows(len(pairs.indices))
    ) as figure:
        charts.methods_compared(figure, r2, pairs.indices)
    report.csv_only(
        "R2 of the methods compared",
        [
            {
                "Held out": setting,
                "Method": method,
                **dict(zip(pairs.indices, map(cell, values), strict=True)),
            }
            for setting, methods in r2.items()
            for method, values in methods.items()
        ],
    )
