"""The sections of a lane model's report that are the adjacent-lanes paper's own tables."""

import numpy as np

from pavecast.bundles.card import ScoreRow
from pavecast.columns import Floats
from pavecast.words import column_title
from pavecast_training.lanes.pairing import PairedLanes, Target
from pavecast_training.lanes.paper import RESTARTS, Inputs, PaperFit
from pavecast_training.lanes.scores import cell, score
from pavecast_training.lanes.sensitivity import RETRAININGS, Sensitivity, ranks
from pavecast_training.lanes.statistics import input_correlations, lane_statistics, welch_tests
from pavecast_training.lanes.stepwise import Regression, stepwise
from pavecast_training.reports.document import Report
from pavecast_training.reports.lanes_charts import axis_label, coloured_table
from pavecast_training.reports.published import published


def target_cells(target: Target) -> ScoreRow:
    return {"Index": column_title(target.name), "Lane": target.lane}


def by_index(pairs: PairedLanes) -> list[tuple[int, Target]]:
    """The targets with their columns, in the order that tables show them."""
    return sorted(enumerate(pairs.targets), key=lambda item: pairs.indices.index(item[1].name))


def add_statistics(report: Report, pairs: PairedLanes) -> None:
    def labelled(rows: list[ScoreRow]) -> list[ScoreRow]:
        return [row | {"Index": axis_label(str(row["Index"]))} for row in rows]

    statistics = lane_statistics(pairs)
    if report.paper:
        statistics = [row | published("lanes statistics", row["Index"], row["Lane"]) for row in statistics]
    report.table(
        "Lane statistics",
        labelled(statistics),
        f"R is Pearson's correlation with lane {pairs.surveyed_lane}; DF and p belong to it.",
    )
    report.answers_to("Table 1, where lane 3 is the surveyed one")
    report.table(
        "Welch tests between lanes",
        labelled(welch_tests(pairs)),
        "A small p says that two lanes differ on average. Neighbouring sections are not independent, so "
        "every p-value in this report is smaller than it should be.",
    )
    report.answers_to("the last columns of Table 1")
    inputs = Inputs.of(pairs)
    if len(inputs.names) > 1:
        names = [column_title(name) for name in inputs.names]
        correlations = np.where(np.tri(len(names), k=-1), np.corrcoef(inputs.values.T), np.nan)
        caption = f"Pearson's R between the inputs from lane {pairs.surveyed_lane}."
        with report.figure(caption, 0.6 + 0.27 * len(names)) as figure:
            coloured_table(figure, correlations[1:, :-1], names[1:], names[:-1], "z.2f")
        report.answers_to("Table 2")
        report.csv_only("Correlations between inputs", input_correlations(inputs))


def add_networks(report: Report, pairs: PairedLanes, paper: PaperFit) -> None:
    report.section("The paper's networks")
    report.text(
        f"Each network was trained on a random 70% of sections, from {RESTARTS} starts a size. The "
        "one of greatest Bayesian evidence was kept, so the test rows took no part in the choice. R² is "
        "the share of variance explained; R is Pearson's correlation, which the paper prints as R²."
    )
    trainings: list[ScoreRow] = []
    errors: list[ScoreRow] = []
    searches: list[ScoreRow] = []
    for column, target in by_index(pairs):
        network, named = paper.networks[column], target_cells(target)
        trainings.append(
            named
            | {"Neurons": network.neurons, "Weights": network.fit.network.weights.size}
            | {"Effective parameters": network.fit.effective_parameters, "Epochs": network.fit.epochs}
            | {"Stopped because": network.fit.stop.value}
            | published("lanes training", target.name, target.lane)
        )
        errors.append(dict(named))
        for split, rows in (("Training", paper.training), ("Test", ~paper.training), ("All", slice(None))):
            found = score(pairs.measured[rows, column], paper.predicted[rows, column])
            errors[-1] |= {
                f"{split} RMSE": found.rmse,
                f"{split} R²": cell(found.r2),
                f"{split} R": cell(found.r),
            }
        errors[-1] |= published("lanes errors", target.name, target.lane)
        searches += [
            named | {"Neurons": one.neurons, "Log evidence": one.fit.log_evidence, "Chosen": one is network}
            for one in paper.searches[column]
        ]
    report.table("Network training", trainings)
    report.answers_to("Table 6")
    report.table("Network errors", errors)
    report.answers_to("Table 6, whose R² stands here as R")
    report.csv_only("Search over neurons", searches)
    _add_regressions(report, pairs, paper)


def _add_regressions(report: Report, pairs: PairedLanes, paper: PaperFit) -> None:
    report.section("The paper's regressions")
    inputs = paper.inputs
    compared: list[ScoreRow] = []
    coefficients: list[ScoreRow] = []
    p_values: list[ScoreRow] = []
    terms: dict[str, list[ScoreRow]] = {"Linear": [], "Quadratic": []}
    for column, target in by_index(pairs):
        measured, named = pairs.measured[:, column], target_cells(target)
        rows, predicted = ~np.isnan(measured), {}
        for kind, table in terms.items():
            regression = stepwise(inputs.values[rows], measured[rows], quadratic=kind == "Quadratic")
            table += [named | term for term in _terms(regression, inputs.names)]
            predicted[kind] = regression.predict(inputs.values)
            if kind == "Linear":
                coefficients.append(named | _by_input(regression, regression.coefficients, inputs.names))
                p_values.append(named | _by_input(regression, regression.p_values.round(3), inputs.names))
        compared.append(dict(named))
        for method, values in (predicted | {"Network": paper.predicted[:, column]}).items():
            found = score(measured, values)
            compared[-1] |= {f"{method} RMSE": found.rmse, f"{method} R²": cell(found.r2)}
        compared[-1] |= published("lanes methods", target.name, target.lane)
    report.table(
        "The three methods on all rows",
        compared,
        "As in the paper, these figures include the rows that were fitted, so they flatter. "
        '"Methods compared" above holds rows out.',
    )
    report.answers_to("Table 9 and Figure 9")
    report.table("Linear coefficients", coefficients, "Stepwise: terms enter and leave at p = 0.15.")
    report.answers_to(
        "Table 3. Its coefficients are for its own road's positions, and so are not set beside these"
    )
    report.table(
        "Linear p-values",
        p_values,
        "Both regressions are written out in the folder report-tables, with each input less its mean.",
    )
    report.answers_to("Table 3, and Tables 4 and 5 for the quadratic regressions")
    for kind, table in terms.items():
        report.csv_only(f"Stepwise {kind.lower()} regressions", table)


def _by_input(regression: Regression, values: Floats, names: list[str]) -> ScoreRow:
    chosen = dict(zip(regression.terms, values.tolist(), strict=True))
    return {column_title(name): chosen.get((number,)) for number, name in enumerate(names)}


def _terms(regression: Regression, names: list[str]) -> list[ScoreRow]:
    factors = [
        f"({name} {'-' if mean >= 0 else '+'} {abs(mean):.8g})"
        for name, mean in zip(names, regression.means, strict=True)
    ]
    return [
        {
            "Term": " * ".join(factors[number] for number in term) or "intercept",
            "Coefficient": value,
            "p": cell(p),
        }
        for term, value, p in zip(regression.terms, regression.coefficients, regression.p_values, strict=True)
    ]


def add_sensitivity(report: Report, pairs: PairedLanes, sensitivity: Sensitivity) -> None:
    report.section("Sensitivity")
    report.text(
        f"Each of the paper's networks was retrained {RETRAININGS} times without each input. As "
        "in the paper, the error takes in the training rows, so it credits an input that only helps to "
        "memorise the road. An input that another can stand in for scores low."
    )
    names, ordered = [column_title(name) for name in sensitivity.inputs], by_index(pairs)
    labels = [f"{column_title(target.name)}, lane {target.lane}" for _, target in ordered]
    with report.figure("Change in RMSE, in percent, without each input.", 0.5 + 0.26 * len(labels)) as figure:
        changes = sensitivity.rmse_change_percent[[column for column, _ in ordered]]
        coloured_table(figure, changes, labels, names, "+z.1f")
    report.answers_to("Table 7")

    def table(values: list[list[float | None]]) -> list[ScoreRow]:
        return [target_cells(one) | dict(zip(names, values[column], strict=True)) for column, one in ordered]

    for measure, change in (("RMSE", sensitivity.rmse_change_percent), ("R2", sensitivity.r2_change_percent)):
        report.csv_only(f"Percent change in {measure}", table([list(map(cell, row)) for row in change]))
    by_lane = sensitivity.influence.reshape(len(pairs.lanes), len(pairs.indices), -1).sum(axis=1)
    overall: list[ScoreRow] = [
        {"Index": "All", "Lane": lane, **dict(zip(names, lane_ranks, strict=True))}
        for lane, lane_ranks in zip(pairs.lanes, ranks(by_lane).tolist(), strict=True)
    ]
    ranked = table(ranks(sensitivity.influence).tolist())
    for row, (_, target) in zip(ranked, ordered if report.paper else (), strict=False):
        row |= published("lanes ranks", target.name, target.lane)
    report.table(
        "Ranking of the inputs",
        overall + ranked,
        "1 is the most influential, by the sum of the sizes of the changes in RMSE and R².",
        chosen=range(len(overall)),
    )
    report.answers_to("Table 8")
