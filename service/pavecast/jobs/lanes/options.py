"""The options of the `lanes` job, and how an interval is judged against a limit."""

from typing import Any

import pydantic

from pavecast.columns import Floats, Mask
from pavecast.errors import InputError, Problem
from pavecast.fields import FIELDS, LANE_INDICES
from pavecast.jobs.contract import Options
from pavecast.jobs.lanes.scales import LOW_IS_BAD
from pavecast.jobs.measures import IriOption, RutOption, TextureOption
from pavecast.network.runs import RunRules

VERDICTS = ("pass", "fail", "needs_survey")
_LIMIT_NAMES = tuple((index, f"limit_{index}") for index in LANE_INDICES)


def _limit(index: str) -> Any:
    field = FIELDS[index]
    side, unit = "below" if index in LOW_IS_BAD else "above", f", in {field.unit}" if field.unit else ""
    description = f"A lane fails with {index} {side} this{unit}."
    return pydantic.Field(None, ge=field.low, le=field.high, description=description)


def _limit_with_unit(index: str, example: str) -> Any:
    description = f"A lane fails with {index} above this, in {FIELDS[index].unit} or as `{example}`."
    return pydantic.Field(None, description=description)


class LaneLimits(pydantic.BaseModel):
    """Where a lane counts as failing."""

    model_config = Options.model_config

    limit_iri_m_km: IriOption = _limit_with_unit("iri_m_km", "170 in/mi")
    limit_rut_mm: RutOption = _limit_with_unit("rut_mm", "0.4 in")
    limit_crack_index: float | None = _limit("crack_index")
    limit_crack_pct: float | None = _limit("crack_pct")
    limit_ravelling_pct: float | None = _limit("ravelling_pct")
    limit_texture_mm: TextureOption = _limit_with_unit("texture_mm", "0.05 in")
    limit_psi: float | None = _limit("psi")
    limit_pcr: float | None = _limit("pcr")

    def limits_on(self, indices: tuple[str, ...]) -> dict[str, float]:
        """By index. A limit that the model cannot judge is refused, since ignoring it would pass lanes."""
        given = {index: limit for index, name in _LIMIT_NAMES if (limit := getattr(self, name)) is not None}
        for index in given:
            if index not in indices:
                message = f"the model has no such index; it has {', '.join(indices)}"
                raise InputError.of([Problem(None, f"limit_{index}", message)])
        return given


class LanesOptions(Options, LaneLimits):
    assumed_years_since: float = pydantic.Field(
        2.0, ge=0, le=50, description="The age of a previous survey where it, or the section, has no date."
    )
    least_run_km: float = pydantic.Field(
        0.5, ge=0, le=1000, description="In the survey plan, a shorter run is lengthened to this."
    )
    least_gap_km: float = pydantic.Field(
        1.0, ge=0, le=1000, description="In the survey plan, a shorter gap between runs is surveyed too."
    )

    @property
    def run_rules(self) -> RunRules:
        return RunRules(self.least_run_km, self.least_gap_km)


def fails(index: str, values: Floats, limit: float) -> Mask:
    return values < limit if index in LOW_IS_BAD else values > limit


def judge(index: str, low: Floats, high: Floats, limit: float) -> tuple[Mask, Mask]:
    """Which intervals straddle the limit, and which lie wholly on its bad side."""
    low_fails, high_fails = fails(index, low, limit), fails(index, high, limit)
    return low_fails ^ high_fails, low_fails & high_fails
