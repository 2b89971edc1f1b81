"""Lays a survey's lanes side by side: one row for each section of the surveyed lane."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from pavecast.checks import check
from pavecast.columns import Codes, Floats, Mask, Sections
from pavecast.errors import InputError, quoted
from pavecast.fields import FIELDS, LANE_INDICES
from pavecast.history.lane_record import SAME_SURVEY_DAYS
from pavecast.history.places import checked_direction, road_key

FEWEST_SECTIONS = 30
_OPTIONAL = ("road", "direction", "survey_date", "length_km", "lat", "lon", *LANE_INDICES)
LANE_SURVEY_FIELDS = (
    *(FIELDS[name].as_required() for name in ("lane", "chainage_km")),
    *(FIELDS[name] for name in _OPTIONAL),
)
_PAIRING_SHARE_OF_SECTION = 0.3
# Rows of one lane that lie closer than this are repeat runs over one section.
_SHORTEST_SECTION_KM = 0.005
_RUN = ("road", "direction", "survey")


class Target(NamedTuple):
    """One thing to predict."""

    lane: int
    name: str


@dataclass(frozen=True)
class PairedLanes:
    """`surveyed` has a column for each index, and `measured` one for each target, with NaN in its gaps.

    `road` is a position in `roads`. `direction` is 0 where the table has none. `survey` counts a road's
    surveys from 0, and `day` is NaN with no date. `last_survey` has the table's latest rows, paired or not.
    """

    surveyed_lane: int
    lanes: tuple[int, ...]
    indices: tuple[str, ...]
    roads: tuple[str | None, ...]
    section_km: float
    notes: tuple[str, ...]
    last_survey: dict[str, list[Any]]
    survey: Codes
    day: Floats
    road: Codes
    direction: Floats
    chainage_km: Floats
    length_km: Floats
    lat: Floats
    lon: Floats
    surveyed: Floats
    measured: Floats

    @property
    def size(self) -> int:
        return len(self.road)

    @property
    def targets(self) -> list[Target]:
        return [Target(lane, index) for lane in self.lanes for index in self.indices]

    def take(self, rows: Mask | Codes) -> Self:
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]


def pair_lanes(sections: Sections, surveyed_lane: int, indices: Sequence[str] = ()) -> PairedLanes:
    """Pair each section of the surveyed lane with the nearest of each other lane, in the same survey.

    `indices` narrows the indices used. The notes account for every row that was left out.
    """
    notes: list[str] = []
    runs, roads = _placed_rows(sections, notes)
    rows = _averaged(runs.filter(~pl.col("failed")).drop("failed"), notes)
    is_surveyed = pl.col("lane") == surveyed_lane
    found = rows["lane"].unique().sort().to_list()
    if surveyed_lane not in found or len(found) < 2:
        raise InputError(
            f"Training needs the surveyed lane, {surveyed_lane}, and at least one other; "
            f"the table's lanes are: {', '.join(map(str, found))}"
        )
    names = _surveyed_indices(rows.filter(is_surveyed), indices, notes)
    section_km = _section_km(rows.filter(is_surveyed))
    base = rows.filter(is_surveyed).with_row_index("section")
    matched = (
        rows.filter(~is_surveyed)
        .join_asof(
            base.select(*_RUN, "section", "chainage_km", start_km="chainage_km"),
            on="chainage_km",
            by=_RUN,
            strategy="nearest",
            tolerance=_PAIRING_SHARE_OF_SECTION * section_km,
            check_sortedness=False,
        )
        .drop_nulls("section")
        .sort((pl.col("chainage_km") - pl.col("start_km")).abs(), maintain_order=True)
        .unique(["section", "lane"], keep="first")
    )
    lanes = [lane for lane in found if lane != surveyed_lane]
    measured: Floats = np.full((base.height, len(lanes), len(names)), np.nan)
    measured[matched["section"], np.searchsorted(lanes, matched["lane"])] = matched.select(names).to_numpy()
    unpaired = rows.height - matched.height - matched["section"].n_unique()
    within_m = 1000 * _PAIRING_SHARE_OF_SECTION * section_km
    notes.append(f"Rows that did not pair with another lane's within {within_m:.3g} m: {unpaired:,}.")

    surveyed = base.select(names).to_numpy()
    kept_lanes, kept = _predictable(measured, surveyed, lanes, names, notes)
    surveyed, measured = surveyed[:, kept], measured[:, kept_lanes][:, :, kept].reshape(base.height, -1)
    complete = ~np.isnan(surveyed).any(axis=1)
    if not complete.all():
        notes.append(f"Sections left out as lane {surveyed_lane} lacks an index: {np.sum(~complete):,}.")
    if not np.ptp(surveyed[complete], axis=0).any():
        raise InputError(
            f"Lane {surveyed_lane} is the same in every section, so nothing can be learned from it"
        )
    lanes, names = np.array(lanes)[kept_lanes].tolist(), np.array(names)[kept].tolist()
    pairs = PairedLanes(
        surveyed_lane,
        tuple(lanes),
        tuple(names),
        roads,
        section_km,
        tuple(notes),
        _last_survey(runs, roads, surveyed_lane, lanes, names, section_km),
        base["survey"].to_numpy().astype(np.intp),
        base["survey_date"].to_numpy(),
        base["road"].to_numpy(),
        base["direction"].to_numpy(),
        base["chainage_km"].to_numpy(),
        base["length_km"].fill_null(section_km).to_numpy(),
        base["lat"].to_numpy(),
        base["lon"].to_numpy(),
        surveyed,
        measured,
    )
    return pairs.take(complete & ~np.isnan(measured).all(axis=1))


def _placed_rows(sections: Sections, notes: list[str]) -> tuple[pl.DataFrame, tuple[str | None, ...]]:
    """The rows that have a lane and a chainage, and the roads' names.

    A `failed` row is not trained on, but its other cells may still record a lane past its limit.
    """
    check(sections, LANE_SURVEY_FIELDS)
    direction = checked_direction(sections)
    faults = pl.Series("reason", sections.faults.messages().tolist(), pl.String).drop_nulls()
    for reason, count in faults.value_counts().sort("reason").rows():
        notes.append(f"Rows left out ({reason}): {count:,}.")
    if sections.faults.count == sections.size:
        raise InputError(" ".join(["The table has no usable row.", *notes]))

    road = sections.label("road")
    spellings = [*road.names, None]
    names = {road_key(spellings[code]): spellings[code] for code in np.unique(road.codes)[::-1]}
    numbers = {key: number for number, key in enumerate(sorted(names, key=lambda key: key or ""))}
    columns = {field.name: sections.number(field.name) for field in LANE_SURVEY_FIELDS} | {
        "road": np.array([numbers.get(road_key(name), -1) for name in spellings], np.intp)[road.codes],
        "direction": direction,
        "failed": sections.faults.failed,
    }
    new_survey = (pl.col("survey_date").diff() > SAME_SURVEY_DAYS).fill_null(False)
    rows = (
        pl.DataFrame(columns, nan_to_null=True)
        .drop_nulls(["lane", "chainage_km"])
        .sort("survey_date")
        .with_columns(pl.col("lane").cast(int), pl.col("chainage_km").round(6))
        .with_columns(survey=new_survey.cum_sum().over("road"))
    )
    return rows, tuple(names[key] for key in numbers)


def _averaged(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """By chainage, with repeat runs as one row."""
    single = rows.group_by("chainage_km", *_RUN, "lane").mean().sort("chainage_km", *_RUN, "lane")
    if single.height < rows.height:
        notes.append(
            f"Rows averaged with another of the same place and lane: {rows.height - single.height:,}. "
            "If they are not repeat runs, tell them apart with a road, direction or survey_date column."
        )
    return single


def _last_survey(
    rows: pl.DataFrame,
    roads: Sequence[str | None],
    surveyed_lane: int,
    lanes: list[int],
    indices: list[str],
    section_km: float,
) -> dict[str, list[Any]]:
    """Each lane's last measurement of each index at each place, and the surveyed lane's in those surveys."""
    survey, place = pl.col("survey"), ("road", "direction", "chainage_km")
    is_last = [
        survey == survey.filter(pl.col(index).is_not_null()).max().over(*place, "lane") for index in indices
    ]
    is_undated = pl.col("survey_date").is_null()
    last = rows.filter(pl.col("lane").is_in(lanes)).filter(pl.any_horizontal(*is_last, is_undated))
    # Lanes need not start on the same metre, so the surveyed one is kept for a few sections around.
    block = (pl.col("chainage_km") // (4 * section_km)).cast(int).alias("block")
    blocks = pl.concat(last.select(*_RUN, block + step) for step in (-1, 0, 1))
    beside = rows.filter(pl.col("lane") == surveyed_lane).with_columns(block)
    kept = (
        pl.concat([last, beside.join(blocks, on=blocks.columns, how="semi").drop("block")])
        .select(*place, "lane", "survey_date", "length_km", *indices)
        .sort(pl.all())
    )
    columns = kept.with_columns(pl.col("direction").replace(0, None)).to_dict(as_series=False)
    return columns | {"road": [roads[number] for number in columns["road"]]}


def _surveyed_indices(base: pl.DataFrame, wanted: Sequence[str], notes: list[str]) -> list[str]:
    counts = {index: base[index].count() for index in LANE_INDICES}
    for index in wanted:
        if not counts.get(index):
            held = ", ".join(name for name, count in counts.items() if count) or "none"
            raise InputError(f"The surveyed lane has no index {quoted(index)}; it has {held}")
    if not (most := max(counts.values())):
        raise InputError(f"The surveyed lane needs at least one of {', '.join(LANE_INDICES)}")
    if wanted:
        return [index for index in LANE_INDICES if index in wanted]
    for index, count in counts.items():
        if 0 < count < most / 2:
            notes.append(f"{index} is left out: the surveyed lane has it in only {count:,} sections.")
    return [index for index, count in counts.items() if count >= most / 2]


def _section_km(base: pl.DataFrame) -> float:
    """The usual step from one section to the next."""
    steps = base.select(pl.col("chainage_km").diff().over(_RUN)).to_series().to_numpy()
    steps = steps[steps > _SHORTEST_SECTION_KM]
    return float(f"{np.median(steps):.2g}") if steps.size else _SHORTEST_SECTION_KM


def _predictable(
    measured: Floats, surveyed: Floats, lanes: list[int], names: list[str], notes: list[str]
) -> tuple[Mask, Mask]:
    """Which lanes, and then which indices, have enough paired sections."""
    complete = ~np.isnan(surveyed).any(axis=1)
    enough = np.sum(~np.isnan(measured[complete]), axis=0) >= FEWEST_SECTIONS
    kept_lanes = enough.any(axis=1)
    kept = enough[kept_lanes].all(axis=0)
    if not (kept_lanes.any() and kept.any()):
        raise InputError(
            f"Training needs at least {FEWEST_SECTIONS} sections with an index measured in the surveyed lane "
            f"and in the lanes beside it. {' '.join(notes)}"
        )
    too_few = f"fewer than {FEWEST_SECTIONS} paired sections"
    notes += [f"Lane {lane} is left out: it has {too_few}." for lane in np.array(lanes)[~kept_lanes]]
    notes += [f"{name} is left out: a lane has it in {too_few}." for name in np.array(names)[~kept]]
    return kept_lanes, kept
