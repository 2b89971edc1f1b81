"""Turns a training run into a bundle: the graph, and the card that says where and how well it holds."""

from typing import Any

import numpy as np
import orjson

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import Card, ScoreRow, ScoreTable, TrainedRange
from pavecast.fields import FIELDS
from pavecast.jobs.lanes.part import GRAPH_FILE, SURVEY_FILE, LanesPart, Stretch, change_file
from pavecast_training.export.lanes_graph import coordinates_of, lanes_graph
from pavecast_training.lanes.alternatives import LINEAR, MEAN
from pavecast_training.lanes.card_previous import previous_survey_notes, previous_survey_table
from pavecast_training.lanes.folds import FOLDS
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.places import Known, places_of, step_km
from pavecast_training.lanes.scores import cell, mean_of_defined, score
from pavecast_training.lanes.screening import USUAL_RULES, screen
from pavecast_training.lanes.shares import shares_table
from pavecast_training.lanes.training import TrainedLanes
from pavecast_training.lanes.validation import CONDITION_ALONE, PAST_THE_ENDS, RANDOM_ROWS, STRETCHES

# About a kilometre: room for the other lanes and for a poor fix.
_AREA_MARGIN_DEGREES = 0.01
_METHODS = {
    False: "A regression whose level and slope drift along the road, with Bayesian networks where they help",
    True: "The adjacent-lanes paper's Bayesian-regularised networks, and a regression for unknown places",
}
_BASIS_WORDS = {
    "condition": "from condition alone",
    "direction": "past a trained stretch",
    "trend": "between trained places",
    "nearby": "on trained places",
}
_COVERAGE = "Figures are means over the lanes. Each fold's intervals were calibrated on the other folds."


def lanes_bundle(trained: TrainedLanes) -> Bundle:
    pairs, settings = trained.pairs, trained.settings
    part = LanesPart(
        surveyed_lane=pairs.surveyed_lane,
        predicted_lanes=list(pairs.lanes),
        indices=list(pairs.indices),
        roads=list(pairs.roads),
        stretches=stretches_of(pairs),
        unnamed_road_area=_unnamed_road_area(pairs),
        coordinates=coordinates_of(trained.paper),
        no_better_than_mean=trained.validation.no_better_than_mean,
        example=_example(pairs, coordinates_of(trained.paper)),
        section_km=pairs.section_km,
    )
    ranges = {"chainage_km": pairs.chainage_km, **dict(zip(pairs.indices, pairs.surveyed.T, strict=True))}
    lead = f"{settings.about.rstrip('.')}. " if settings.about else ""
    card = Card(
        name=settings.name,
        kind="lanes",
        description=f"{lead}Predicts {lanes_in_words(pairs.lanes)} from lane {pairs.surveyed_lane}. "
        f"Fitted to {pairs.size:,} {'synthetic ' * settings.synthetic}sections "
        f"of {1000 * pairs.section_km:,.0f} m.",
        method=_METHODS[settings.paper],
        synthetic=settings.synthetic,
        data_credit=settings.credit,
        seed=settings.seed,
        survey_dates=settings.survey_dates,
        inputs=[
            TrainedRange(name=name, unit=FIELDS[name].unit, low=values.min(), high=values.max())
            for name, values in ranges.items()
        ],
        validation=_score_tables(trained),
        notes=[
            *previous_survey_notes(trained),
            *_weakness_notes(trained),
            *_place_notes(pairs),
            *pairs.notes,
        ],
        parts={"lanes": part.model_dump(mode="json")},
    )
    files = {change_file(index): graph for index, graph in trained.change.graphs.items()}
    files[GRAPH_FILE] = lanes_graph(pairs, trained.model, trained.validation.intervals, trained.paper)
    if settings.keep_survey:
        files[SURVEY_FILE] = orjson.dumps(pairs.last_survey)
    return Bundle.sealed(card, files)


def joined_with_and(words: list[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def lanes_in_words(lanes: tuple[int, ...]) -> str:
    return f"lane{'s' * (len(lanes) > 1)} {joined_with_and(list(map(str, lanes)))}"


def stretches_of(pairs: PairedLanes) -> list[Stretch]:
    places, rows = np.unique(places_of(pairs), return_index=True)
    breaks = np.flatnonzero(np.diff(places) > Known(places, step_km(pairs)).longest_bridged_steps) + 1
    return [
        Stretch(
            road=pairs.roads[pairs.road[run[0]]],
            direction=int(pairs.direction[run[0]]) or None,
            from_km=pairs.chainage_km[run[0]],
            to_km=pairs.chainage_km[run[-1]],
        )
        for run in np.split(rows, breaks)
    ]


def target_scores(trained: TrainedLanes, setting: str) -> list[dict[str, float]]:
    """For each target: the model's errors, its coverage and width, and the simple alternatives' errors."""
    held_out, others = trained.validation.settings[setting], trained.alternatives.get(setting)
    rows = []
    for column, measured in enumerate(trained.pairs.measured.T):
        predicted, low, high = (ends[:, column] for ends in (held_out.predicted, held_out.low, held_out.high))
        found, tested = score(measured, predicted), ~np.isnan(measured + low)
        covered = ((low <= measured) & (measured <= high))[tested]
        row = {"r2": round(found.r2, 3), "rmse": found.rmse, "mae": found.mae}
        for key, method in (("mean_rmse", MEAN), ("linear_rmse", LINEAR)) if others else ():
            row[key] = score(measured + 0 * predicted, trained.alternatives[setting][method][:, column]).rmse
        row["coverage_percent"] = 100 * mean_of_defined(covered.tolist())
        row["interval_width"] = mean_of_defined((high - low)[tested].tolist())
        rows.append(row)
    return rows


def index_scores(trained: TrainedLanes, setting: str) -> list[dict[str, float]]:
    """For each index, the means of its lanes' scores."""
    scores, count = target_scores(trained, setting), len(trained.pairs.indices)
    return [
        {key: mean_of_defined([lane[key] for lane in scores[number::count]]) for key in scores[0]}
        for number in range(count)
    ]


def _score_tables(trained: TrainedLanes) -> dict[str, ScoreTable]:
    pairs = trained.pairs
    protocols = {
        STRETCHES: f"Each road was cut into {FOLDS} stretches. Each was predicted, both directions "
        "together, as the service would answer with a model fitted to the rest."
        + " There the regression answers, not the networks."
        * bool(trained.paper),
        PAST_THE_ENDS: "Each half of each road was predicted by a model fitted to the other half.",
        RANDOM_ROWS: "The 30% of sections that the networks were not trained on."
        if trained.paper
        else f"{FOLDS} folds of random sections, whose neighbours were trained on.",
        CONDITION_ALONE: "Whole roads were held out."
        if np.ptp(pairs.road)
        else "The unseen stretches again, without their road, direction or chainage. The table holds one "
        "road, so another may do worse.",
    }
    tables = {}
    for setting, protocol in protocols.items():
        rows: list[ScoreRow] = [
            {"index": index, **{key: cell(value, 3) for key, value in scores.items()}}
            for index, scores in zip(pairs.indices, index_scores(trained, setting), strict=True)
        ]
        tables[setting.replace(" ", "_")] = ScoreTable(
            title=setting.capitalize(), protocol=f"{protocol} {_COVERAGE}", rows=rows
        )
    if trained.limits:
        limits = ", ".join(f"{index} {limit:g}" for index, limit in trained.limits.items())
        rows = []
        for setting, held_out in trained.validation.settings.items():
            found = screen(pairs, held_out, trained.limits)
            rounded = found._replace(
                lane_km=round(found.lane_km, 1), saved_percent=round(found.saved_percent, 1)
            )
            rows.append({"setting": setting, **rounded._asdict()})
        tables["screening"] = ScoreTable(
            title=f"Survey saved against failures missed, at {limits}",
            protocol="With no previous survey. Sections whose held-out interval straddles a limit are merged "
            f"into runs of at least {USUAL_RULES.least_run_km:g} km, with gaps of at least "
            f"{USUAL_RULES.least_gap_km:g} km, and the rest is saved. A section is missed if it was passed, "
            "lies in no run, and its measurement fails.",
            rows=rows,
        )
    if previous := previous_survey_table(trained.change, pairs.indices):
        tables["previous_survey"] = previous
    return tables | {"shares": shares_table(trained)}


def _weakness_notes(trained: TrainedLanes) -> list[str]:
    pairs, notes = trained.pairs, []
    for index in pairs.indices:
        where = []
        for basis, weak in trained.validation.no_better_than_mean.items():
            if lanes := tuple(lane for lane, names in zip(pairs.lanes, weak, strict=True) if index in names):
                where.append(_BASIS_WORDS[basis] + f" ({lanes_in_words(lanes)})" * (lanes != pairs.lanes))
        if where:
            notes.append(f"{index} is predicted no better than by its mean: {'; '.join(where)}.")
    return notes


def _place_notes(pairs: PairedLanes) -> list[str]:
    if None not in pairs.roads:
        return []
    return [
        "The training rows named no road, so a row that names none is taken to lie on theirs, unless its "
        "coordinates are elsewhere. Give rows of any other road a `road`."
    ]


def _unnamed_road_area(pairs: PairedLanes) -> dict[str, tuple[float, float]]:
    unnamed = np.array([road is None for road in pairs.roads])[pairs.road]
    return {
        name: (round(known.min() - _AREA_MARGIN_DEGREES, 3), round(known.max() + _AREA_MARGIN_DEGREES, 3))
        for name, degrees in (("lat", pairs.lat), ("lon", pairs.lon))
        if (known := degrees[unnamed & ~np.isnan(degrees)]).size
    }


def _example(pairs: PairedLanes, coordinates: list[str]) -> dict[str, Any]:
    """A trained place with the median condition, so that no row of the survey is given away."""
    row = pairs.size // 2
    example = {
        "road": pairs.roads[pairs.road[row]],
        "direction": int(pairs.direction[row]) or None,
        "chainage_km": float(pairs.chainage_km[row]),
        "lane": pairs.surveyed_lane,
        **{name: round(float(getattr(pairs, name)[row]), 4) for name in coordinates},
        **dict(zip(pairs.indices, np.median(pairs.surveyed, axis=0).round(3).tolist(), strict=True)),
    }
    return {name: value for name, value in example.items() if value is not None}
