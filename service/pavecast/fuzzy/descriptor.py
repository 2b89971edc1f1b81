"""The content of a .fis.json file: a fuzzy system, and all else that its ONNX graph does."""

from typing import Self

import pydantic

from pavecast.bundles.card import Record, TrainedRange
from pavecast.fuzzy.system import SugenoSystem

Span = tuple[float, float]


class Feed(Record):
    """How a raw column becomes an input of the system: held, then `scale * value + offset`, then logged."""

    column: str
    unit: str = ""
    # Raw values outside this span are flagged as extrapolated.
    trained: Span | None = None
    # The system sees the raw value clipped to this span.
    held: Span | None = None
    scale: float = 1.0
    offset: float = 0.0
    log: bool = False
    # Added to the result for each raw unit above the held span, so that a road goes on ageing there.
    slope_above: float = 0.0

    @pydantic.model_validator(mode="after")
    def _slope_has_a_start(self) -> Self:
        if self.slope_above and self.held is None:
            raise ValueError("slope_above needs a held span")
        return self


class Limit(Record):
    """One end of an interval: `factor * result + offset`."""

    factor: float = 1.0
    offset: float = 0.0


class Interval(Record):
    low: Limit
    high: Limit


class Outcome(Record):
    """How the system's output becomes the result.

    In order: the exponential if `exp`, times `scale`, clipped to `held`, plus each feed's `slope_above`,
    clipped to `bounds`. The ends of the interval are clipped to `bounds` too.
    """

    name: str = "predicted_iri_m_km"
    unit: str = "m/km"
    exp: bool = False
    scale: float = 1.0
    held: Span | None = None
    bounds: Span | None = None
    interval: Interval | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The graph's results."""
        return (self.name, f"{self.name}_low", f"{self.name}_high") if self.interval else (self.name,)


class Descriptor(Record):
    """`feeds` has one entry for each of the system's inputs, in their order."""

    system: SugenoSystem
    feeds: tuple[Feed, ...]
    outcome: Outcome = Outcome()

    @pydantic.model_validator(mode="after")
    def _feeds_every_input(self) -> Self:
        if len(self.feeds) != len(self.system.inputs):
            raise ValueError(f"{len(self.feeds)} feeds for {len(self.system.inputs)} inputs")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The graph's inputs."""
        return tuple(dict.fromkeys(feed.column for feed in self.feeds))

    def trained_ranges(self, surface: str | None) -> list[TrainedRange]:
        """For the card."""
        return [
            TrainedRange(name=x.column, unit=x.unit, low=x.trained[0], high=x.trained[1], surface=surface)
            for x in self.feeds
            if x.trained
        ]


# Steps on the way to the result, which every graph offers as further outputs. Inputs count from 1.
RULE_STRENGTHS = "rule_strengths"


def system_input_name(number: int) -> str:
    return f"system_input_{number}"


def degrees_name(number: int) -> str:
    return f"degrees_{number}"


def graph_file(stem: str) -> str:
    return f"{stem}.onnx"


def descriptor_file(stem: str) -> str:
    return f"{stem}.fis.json"
