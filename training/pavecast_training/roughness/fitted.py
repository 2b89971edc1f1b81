"""What either method gives for one surface, and how its system becomes a servable one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pavecast.bundles.card import ScoreRow
from pavecast.columns import Floats, Labels
from pavecast.fields import IRI_MAX_M_KM, IRI_MIN_M_KM, field_named
from pavecast.fuzzy.descriptor import Descriptor, Feed, Interval, Outcome, Span
from pavecast.fuzzy.system import SugenoSystem
from pavecast_training.anfis.grid import Grid
from pavecast_training.roughness.feeds import fed_ends
from pavecast_training.roughness.scores import slope_on_age_alone
from pavecast_training.roughness.surveys import NO_LOAD, Surveys

# Takes the fraction of the work that is done.
Progress = Callable[[float], None]

# Past the oldest survey, IRI rises each year by at least this share of the surveys' mean.
_LEAST_LATE_GROWTH = 0.01


@dataclass(frozen=True)
class FittedSurface:
    """`predicted` and `split` have an entry for each survey. `untrained` has the first memberships."""

    surveys: Surveys
    descriptor: Descriptor
    untrained: Descriptor
    structure: str
    search: list[ScoreRow]
    chosen: int
    training_rmse: Floats
    checking_rmse: Floats
    best_epoch: int
    predicted: Floats
    split: Labels
    scores: list[ScoreRow]
    notes: list[str]

    def unseen_score(self, method: str, measure: str = "rmse") -> float:
        """On the rows that had no part in any choice. `method` is "anfis", "line" or "mean"."""
        row = next(x for x in self.scores if x["method"] == method and x.get("split", "testing") == "testing")
        return float(row[measure] or 0)


def held_feed(column: str, span: Span, scale: float = 1.0) -> Feed:
    return Feed(column=column, unit=field_named(column).unit, trained=span, held=span, scale=scale)


def servable(
    training: Surveys,
    feeds: Sequence[Feed],
    grid: Grid,
    premises: Floats,
    consequents: Floats,
    interval: Interval | None,
) -> Descriptor:
    """Keep the result near the measured range, and let it rise steadily past the oldest survey."""
    least, greatest = float(training.iri.min()), float(training.iri.max())
    ends = fed_ends(feeds)
    ranges = [(_input_name(feed), low, high) for feed, (low, high) in zip(feeds, ends.tolist(), strict=True)]
    late_slope = max(slope_on_age_alone(training), _LEAST_LATE_GROWTH * float(training.iri.mean()))
    system = grid.system(premises, consequents, training.surface, [*ranges, ("iri_m_km", least, greatest)])
    if training.yearly_load == NO_LOAD:
        system, feeds = _without_second_input(system), [feeds[0], *feeds[2:]]
    return Descriptor(
        system=system,
        feeds=(feeds[0].model_copy(update={"slope_above": late_slope}), *feeds[1:]),
        outcome=Outcome(
            held=(max(least / 2, IRI_MIN_M_KM), min(greatest * 2, IRI_MAX_M_KM)),
            bounds=(IRI_MIN_M_KM, IRI_MAX_M_KM),
            interval=interval,
        ),
    )


def _without_second_input(system: SugenoSystem) -> SugenoSystem:
    """That input is always 0, and has no memberships."""

    def less(values: tuple[object, ...]) -> tuple[object, ...]:
        return values[:1] + values[2:]

    rules = tuple(rule.model_copy(update={"terms": less(rule.terms)}) for rule in system.rules)
    lines = tuple(x.model_copy(update={"coefficients": less(x.coefficients)}) for x in system.consequents)
    return system.model_copy(update={"inputs": less(system.inputs), "rules": rules, "consequents": lines})


def _input_name(feed: Feed) -> str:
    if feed.log:
        return f"log_{feed.column}"
    return feed.column if feed.scale == 1 else f"{feed.column}_1e4"
