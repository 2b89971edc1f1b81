"""The indices that can be forecast, each put on one scale: wear.

Wear is positive, rises as a road gets worse, and is about as large as IRI in m/km. IRI is its own wear.
Histories, growth and totals work on wear alone, so each is written once for every index.
"""

from dataclasses import dataclass

from pavecast.columns import Floats
from pavecast.fields import FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM, Field

LEAST_WEAR, MOST_WEAR = IRI_MIN_M_KM, IRI_MAX_M_KM


@dataclass(frozen=True, slots=True)
class Index:
    """wear = (value - origin) / step, where `step` is negative for an index that falls.

    Errors are in proportion to the distance from `origin`, so a far origin makes them nearly constant.
    An index that `spreads` is a damaged area: it stays at none for years, then runs until little is left.
    """

    name: str
    title: str
    # How the names of its scores end, as in `mae_mm`.
    unit_suffix: str
    origin: float
    step: float
    usual_limits: tuple[float, ...]
    spreads: bool = False

    @property
    def field(self) -> Field:
        return FIELDS[self.name]

    @property
    def unit(self) -> str:
        return self.field.unit or "points"

    @property
    def as_input(self) -> str:
        """Its name where its latest reading drives another index."""
        return f"latest_{self.name}"

    def wear[ValuesT: (float, Floats)](self, values: ValuesT) -> ValuesT:
        return values if self is IRI else (values - self.origin) / self.step

    def unbounded[ValuesT: (float, Floats)](self, wear: ValuesT) -> ValuesT:
        return wear if self is IRI else self.origin + wear * self.step

    def value(self, wear: Floats) -> Floats:
        """Within the index's range, and rounded so that a reading comes back as it was given."""
        return (
            wear
            if self is IRI
            else self.unbounded(wear).clip(self.field.low, self.field.high).round(10) + 0.0
        )

    def interval(self, least_wear: Floats, most_wear: Floats) -> tuple[Floats, Floats]:
        ends = self.value(least_wear), self.value(most_wear)
        return ends if self.step > 0 else ends[::-1]

    def bounded(self, wear: Floats) -> Floats:
        least, most = sorted((self.wear(float(self.field.low)), self.wear(float(self.field.high))))
        return wear.clip(least, most)


# The last limit is 170 in/mi, the US limit of poor.
IRI = Index("iri_m_km", "IRI", "m_km", 0.0, 1.0, (1.5, 2.0, 2.683))
INDICES = {
    index.name: index
    for index in (
        IRI,
        Index("rut_mm", "rut depth", "mm", -15.0, 15.0, (10.0,)),
        Index("crack_pct", "cracking", "pct", -1.0, 6.0, (20.0,), spreads=True),
        Index("crack_index", "crack index", "points", 10.1, -0.6, (6.0,), spreads=True),
        Index("ravelling_pct", "ravelling", "pct", -1.0, 6.0, (10.0,), spreads=True),
        Index("psi", "PSI", "points", 5.5, -1.0, (2.5,)),
        Index("pcr", "PCR", "points", 120.0, -20.0, (60.0,)),
    )
}
INDEX_OF_INPUT = {index.as_input: index for index in INDICES.values()}
