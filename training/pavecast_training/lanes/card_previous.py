"""What a lane model's card says of previous surveys."""

from dataclasses import replace

import numpy as np

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.columns import Floats
from pavecast.jobs.lanes.scales import levels_of, values_of, worse_signs
from pavecast_training.lanes.change import ChangeModel
from pavecast_training.lanes.folds import FOLDS
from pavecast_training.lanes.scores import cell, score
from pavecast_training.lanes.screening import NO_MERGING, screen
from pavecast_training.lanes.training import TrainedLanes
from pavecast_training.lanes.validation import HeldOut, served

_MOST_AGES_SHOWN, _FEWEST_CASES_SHOWN = 5, 30


def previous_survey_table(change: ChangeModel, indices: tuple[str, ...]) -> ScoreTable | None:
    if not (repeats := change.repeats):
        return None
    last, then, now = (levels_of(values, indices) for values in (repeats.last, repeats.then, repeats.now))
    others = {
        "prior_mae": change.by_prior[0],
        "carried_forward_mae": repeats.last,
        "same_change_mae": values_of(last + now - then, indices),
    }
    rows: list[ScoreRow] = []
    for column, index in enumerate(indices):
        measured, years = repeats.measured[:, column], np.rint(repeats.years[:, column])
        is_scored = ~np.isnan(measured + last[:, column] + then[:, column])
        ages, counts = np.unique(years[is_scored], return_counts=True)
        for age in ages[counts >= _FEWEST_CASES_SHOWN][:_MOST_AGES_SHOWN]:
            own = is_scored & (years == age)
            predicted, low, high = change.held_out[:, own, column]
            scores = {
                name: score(measured[own], values).mae
                for name, values in (
                    {"mae": predicted} | {k: v[own, column] for k, v in others.items()}
                ).items()
            }
            scores["coverage_percent"] = 100 * np.mean((low <= measured[own]) & (measured[own] <= high))
            scores["interval_width"] = np.mean(high - low)
            counted: ScoreRow = {"index": index, "years_since": int(age), "cases": int(own.sum())}
            rows.append(counted | {name: cell(value, 3) for name, value in scores.items()})
    protocol = (
        f"From one earlier survey, in {FOLDS} folds of {'roads' if change.by_road else 'stretches'}. "
        "Beside the model's error: the stated prior's, the last value's, and that of the last value changed "
        "as the surveyed lane did."
    )
    return ScoreTable(title="From a previous survey", protocol=protocol, rows=rows) if rows else None


def previous_survey_notes(trained: TrainedLanes) -> list[str]:
    pairs, learned = trained.pairs, trained.change.graphs
    notes = [_kept_note(trained) if trained.settings.keep_survey else _cost_note(trained)]
    if stated := [index for index in pairs.indices if index not in learned]:
        notes.append(
            f"The table has too few repeat surveys to learn how {', '.join(stated)} change"
            f"{'s' * (len(stated) == 1)}, so after a previous survey a stated prior answers, and no network. "
            "It was set on Minnesota's opposite carriageways for IRI, not on adjacent lanes."
        )
    return notes


def _kept_note(trained: TrainedLanes) -> str:
    survey = trained.pairs.last_survey
    undated = " They are not all dated, so give assumed_years_since." * (None in survey["survey_date"])
    return (
        f"The model holds {len(survey['lane']):,} rows of its table, the last survey of each lane, and "
        f"predicts from them. Whoever has the model can read them.{undated}"
    )


def _cost_note(trained: TrainedLanes) -> str:
    note = "The model holds no rows of its survey, so without `previous` it can pass a lane known to fail."
    if not trained.limits:
        return note
    pairs = trained.pairs
    signs = worse_signs(pairs.indices)
    overlaid = np.broadcast_to(signs * (signs * pairs.surveyed).min(axis=0), pairs.surveyed.shape)

    def passed(surveyed: Floats) -> tuple[int, int]:
        rows = replace(pairs, surveyed=surveyed)
        ends = served(pairs, trained.model, trained.validation.intervals, trained.paper, rows)
        found = screen(pairs, HeldOut(pairs.survey, *ends), trained.limits, NO_MERGING)
        return found.missed_sections, found.failing_sections

    unchanged, failing = passed(pairs.surveyed)
    return (
        f"{note} Of that survey's {failing:,} failing lane sections it passes {unchanged:,}, and "
        f"{passed(overlaid)[0]:,} if lane {pairs.surveyed_lane} alone is made as good as its best section. "
        "With that survey as `previous` it passes none."
    )
