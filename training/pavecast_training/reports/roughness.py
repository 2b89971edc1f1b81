"""The report of a roughness model: its words and tables."""

from collections.abc import Callable, Sequence

import numpy as np

from pavecast.bundles.card import ScoreRow
from pavecast.fuzzy.descriptor import Descriptor, Feed
from pavecast.fuzzy.runner import rule_lines
from pavecast.fuzzy.words import condition_in_words
from pavecast.words import column_in_words
from pavecast_training.reports import roughness_charts as charts
from pavecast_training.reports.document import Report
from pavecast_training.reports.growth import add_growth_section, forecast_verdicts
from pavecast_training.reports.published import published
from pavecast_training.roughness.feeds import runner_of
from pavecast_training.roughness.fitted import FittedSurface
from pavecast_training.roughness.laos import TITLE
from pavecast_training.roughness.surveys import NO_LOAD
from pavecast_training.roughness.training import Trained

_HEADERS = {
    "rmse": "RMSE (m/km)",
    "mae": "MAE (m/km)",
    "all_rmse": "Overall RMSE",
    "r2": "R²",
    "rmspe_percent": "RMSPE (%)",
    "least_re_percent": "Least RE (%)",
    "greatest_re_percent": "Greatest RE (%)",
    "coverage_percent": "In interval (%)",
}
_METHODS = {"anfis": "ANFIS", "line": "Line", "mean": "Mean"}
# Smaller differences in RMSE come and go with the choice of folds.
_CLEAR_DIFFERENCE = 0.02


def roughness_report(trained: Trained) -> dict[str, bytes]:
    card = trained.bundle.card
    report = Report(card, _verdict(trained), TITLE if trained.paper else None)
    if cautions := [note for note in card.notes if note not in trained.growth.notes]:
        report.section("Before you use it")
        report.bullets(cautions)
    add_growth_section(report, trained.growth)
    if trained.surfaces:
        _add_accuracy(report, trained)
        _add_data(report, trained)
    for fitted in trained.surfaces:
        _add_model(report, fitted, trained.paper)
    return report.files()


def _score_rows(trained: Trained) -> list[ScoreRow]:
    """The card's scores, under headers for people."""
    rows = trained.bundle.card.validation["iri"].rows
    return [_headed(row | {"method": _METHODS[str(row["method"])]}) for row in rows]


def _headed(row: ScoreRow) -> ScoreRow:
    return {
        _HEADERS.get(key) or key.replace("_", " ").capitalize().replace("rmse", "RMSE"): value
        for key, value in row.items()
    }


def _verdict(trained: Trained) -> dict[str, str]:
    def for_each(words: Callable[[FittedSurface], str]) -> str:
        return " ".join(f"For {one.surveys.surface}, {words(one)}." for one in trained.surfaces)

    def error(one: FittedSurface) -> str:
        mae, coverage = (one.unseen_score("anfis", measure) for measure in ("mae", "coverage_percent"))
        return (
            f"it is off by {mae:.2f} m/km on average, and its 90% interval holds {coverage:.0f}% of surveys"
        )

    def comparison(one: FittedSurface) -> str:
        return f"it is {_compared(one, 'line')} a straight line, and {_compared(one, 'mean')} taking the mean"

    systems = {one.surface: one.descriptor for one in trained.growth.surfaces[::-1]}
    systems |= {one.surveys.surface: one.descriptor for one in trained.surfaces}
    ranges = " ".join(
        f"For {surface}, {', '.join(_range_in_words(feed) for feed in system.feeds if feed.trained)}."
        for surface, system in systems.items()
    )
    on_roads = not trained.paper and all(one.surveys.groups.kind != "row" for one in trained.surfaces)
    of_the_family = {
        f"From age and traffic alone, on {'unseen roads' if on_roads else 'held-out rows'}": for_each(error),
        "That against simple alternatives": for_each(comparison),
    }
    return {
        **forecast_verdicts(trained.growth),
        **(of_the_family if trained.surfaces else {}),
        "Where it holds": f"On the network that it was fitted to. {ranges} Other rows are flagged.",
        "Data": trained.bundle.card.data_credit,
    }


def _compared(fitted: FittedSurface, method: str) -> str:
    ours, theirs = fitted.unseen_score("anfis"), fitted.unseen_score(method)
    if abs(ours - theirs) <= max(_CLEAR_DIFFERENCE * theirs, 0.005):
        return "level with"
    return f"{100 * (1 - ours / theirs):.0f}% better than" if ours < theirs else "worse than"


def _range_in_words(feed: Feed) -> str:
    low, high = (
        f"{end:,.0f}" if abs(end) >= 100 else f"{round(end, 2 if abs(end) < 10 else 1):g}"
        for end in feed.trained or (0, 0)
    )
    return f"{column_in_words(feed.column)} {low} to {high} {feed.unit}".rstrip()


def _add_accuracy(report: Report, trained: Trained) -> None:
    report.section("Accuracy from age and traffic")
    scores = trained.bundle.card.validation["iri"]
    rows = _score_rows(trained)
    ours = [
        n
        for n, row in enumerate(rows)
        if row["Method"] == "ANFIS" and row.get("Split", "testing") == "testing"
    ]
    note = f"{scores.protocol} RE is the relative error, positive where the model is too low."
    if trained.paper:
        rows = [row | published("laos scores", row["Surface"], row["Method"], row["Split"]) for row in rows]
    report.table(scores.title, rows, note, chosen=ours)
    report.answers_to("Table 4 for RMSE, Table 5 for the other scores, and Table 6 for the line")
    where = "" if trained.paper else " Each survey is predicted by a model that did not see its fold."
    for fitted in trained.surfaces:
        caption = f"{fitted.surveys.surface}: measured against predicted, and the relative errors.{where}"
        with report.figure(caption, 3.4) as figure:
            charts.draw_errors(figure, fitted)
        report.answers_to("Figures 14 to 16")


def _add_data(report: Report, trained: Trained) -> None:
    report.section("The data")
    report.table("Surveys by surface", [_counts(one) for one in trained.surfaces])
    report.table(
        "Descriptive statistics", [row for one in trained.surfaces for row in _statistics(one, trained.paper)]
    )
    report.answers_to("Table 2")


def _counts(fitted: FittedSurface) -> ScoreRow:
    surveys = fitted.surveys
    groups = None if surveys.groups.kind == "row" else f"{surveys.group_count:,} {surveys.groups.kind}s"
    return {
        "Surface": surveys.surface,
        "Surveys": surveys.iri.size,
        "From": groups,
        "Model": fitted.structure,
    }


def _statistics(fitted: FittedSurface, paper: bool) -> list[ScoreRow]:
    surveys, split = fitted.surveys, fitted.split
    variables = {
        (feed.column, charts.axis_label(feed)): surveys.columns[feed.column]
        for feed in fitted.descriptor.feeds
    }
    parts = {name: split.codes == code for code, name in enumerate(split.names) if len(split.names) > 1}
    return [
        {"Surface": surveys.surface, "Variable": label}
        | ({"Split": part} if parts else {})
        | {
            header: float(statistic(values[rows]))
            for header, statistic in (
                ("Least", np.min),
                ("Greatest", np.max),
                ("Mean", np.mean),
                ("SD", np.std),
            )
        }
        | (published("laos statistics", surveys.surface, column, part) if paper else {})
        for (column, label), values in (variables | {("iri_m_km", "IRI (m/km)"): surveys.iri}).items()
        for part, rows in (parts | {"all": split.codes >= 0}).items()
    ]


def _add_model(report: Report, fitted: FittedSurface, paper: bool) -> None:
    surface, runner = fitted.surveys.surface, runner_of(fitted.descriptor)
    report.section(f"The model for {surface}")
    others = " Other inputs are at their medians." * bool(fitted.surveys.extras)
    caption = (
        "Left: roughness under steady traffic, at the 10th, 50th and 90th percentile of the yearly load, "
        f"with the surveys in grey. Right: the response surface.{others}"
    )
    if fitted.surveys.yearly_load == NO_LOAD:
        caption = f"Roughness by age, with the surveys in grey.{others}"
    with report.figure(caption, 3.9) as figure:
        charts.draw_response(figure, fitted, runner)
    report.answers_to("Figure 17")

    report.heading("Rules")
    report.table(
        f"Rules for {surface}",
        _rules(fitted.descriptor, runner.rules(fitted.surveys.columns)[0].mean(axis=1).tolist()),
        "The result is the mean of the rules' outputs, each weighted by how strongly its rule fires.",
    )
    report.answers_to("Figures 11 to 13")
    if any(variable.memberships for variable in fitted.descriptor.system.inputs):
        with report.figure(*charts.membership_caption_and_height(fitted.descriptor)) as figure:
            charts.draw_memberships(figure, runner_of(fitted.untrained), runner)
        report.answers_to("Figures 7 to 10")

    report.heading("How it was chosen")
    rule = (
        "The least checking error wins; the testing and overall errors take no part."
        if paper
        else "Checking error is on held-out folds. The lines and 2x2 trimf on yearly load are the plain "
        "choices; the best of them wins unless another structure beats it by clearly more than chance. "
        "A line is not tried if it slopes down with load, as it could then fall with age."
    )
    report.table(
        f"Structures tried for {surface}",
        [
            _headed(row) | (published("laos structures", surface, row["structure"]) if paper else {})
            for row in fitted.search
        ],
        f"The chosen one is marked. Errors are in m/km. {rule}",
        chosen=[fitted.chosen],
    )
    report.answers_to("Table 3. It chose 3x2 gbellmf for DBST and 3x3 gauss2mf for AC")
    if fitted.training_rmse.size == 1:
        report.text("It was fitted in one step, so there is no error by epoch to show.")
    else:
        with report.figure(f"Error by epoch for {fitted.structure}.", 2.5) as figure:
            charts.draw_epochs(figure, fitted)
        report.answers_to("Figure 6")
    errors = zip(fitted.training_rmse.tolist(), fitted.checking_rmse.tolist(), strict=True)
    report.csv_only(
        f"Error by epoch for {surface}",
        [{"Epoch": n, "Training RMSE": a, "Checking RMSE": b} for n, (a, b) in enumerate(errors, 1)],
    )


def _rules(descriptor: Descriptor, shares: Sequence[float]) -> list[ScoreRow]:
    system = descriptor.system
    return [
        {
            "Rule": number,
            "Condition": condition_in_words(descriptor, rule),
            "Then IRI in m/km is": _line_in_words(descriptor.feeds, line),
            "Share of surveys (%)": round(100 * share),
        }
        for number, (rule, line, share) in enumerate(
            zip(system.rules, rule_lines(system).tolist(), shares, strict=True), 1
        )
    ]


def _line_in_words(feeds: Sequence[Feed], line: Sequence[float]) -> str:
    words = [f"{line[-1]:.3f}"]
    for feed, slope in zip(feeds, line, strict=False):
        name = column_in_words(feed.column)
        term = f"ln({name} + {feed.offset:,.0f})" if feed.log else name
        if slope:
            words.append(
                f"{'-' if slope < 0 else '+'} {abs(slope) * feed.scale:.3g} \N{MULTIPLICATION SIGN} {term}"
            )
    return " ".join(words).replace("-", "\N{MINUS SIGN}")
