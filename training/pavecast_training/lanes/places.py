"""Places on the network as whole numbers along one axis, and how much a model knows of each."""

from dataclasses import dataclass

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.jobs.lanes.part import Basis
from pavecast_training.lanes.pairing import PairedLanes

# Carriageways lie so far apart on the axis that nothing reaches from one to the next.
CARRIAGEWAY_STEPS = 2**40
STEPS_A_SECTION = 2
_NEARBY_STEPS = 2 * STEPS_A_SECTION
_LONGEST_BRIDGED_GAP_KM = 8.0


def step_km(pairs: PairedLanes) -> float:
    return pairs.section_km / STEPS_A_SECTION


def places_of(pairs: PairedLanes) -> Codes:
    """Carriageway 3 * road + direction, then the chainage in steps."""
    carriageway: Codes = 3 * pairs.road + pairs.direction.astype(np.intp)
    steps: Codes = np.rint(pairs.chainage_km / step_km(pairs)).astype(np.intp)
    return carriageway * CARRIAGEWAY_STEPS + steps


def carriageway_of(places: Codes) -> Codes:
    return (places + CARRIAGEWAY_STEPS // 2) // CARRIAGEWAY_STEPS


@dataclass(frozen=True)
class Known:
    """The places that were trained on, in order and once each."""

    places: Codes
    step_km: float

    def neighbours(self, places: Codes) -> tuple[Codes, Codes, Floats, Floats]:
        """The known place at or before each place and the one after it, with the steps to each."""
        after = np.searchsorted(self.places, places, "right")
        padded = np.concatenate([[-np.inf], self.places, [np.inf]])
        last = len(self.places) - 1
        return (after - 1).clip(0), after.clip(max=last), places - padded[after], padded[after + 1] - places

    @property
    def longest_bridged_steps(self) -> float:
        return max(_LONGEST_BRIDGED_GAP_KM / self.step_km, 2 * _NEARBY_STEPS)

    def coarsened(self, places: Codes) -> Codes:
        """Past an end, distances go up in half powers of two, which keeps the graph's table short."""
        _, _, behind, ahead = self.neighbours(places)
        nearest = np.minimum(behind, ahead)
        further = np.rint(np.exp2(np.rint(2 * np.log2(nearest + 1)) / 2) - 1 - nearest).astype(np.intp)
        is_past = behind + ahead > self.longest_bridged_steps
        return np.asarray(places + is_past * np.where(behind <= ahead, further, -further))

    def reach_steps(self) -> Floats:
        """For each known place, how far from it the carriageway's level is trusted.

        Validation predicts half a road from the other half, so no more than the trained length is claimed.
        """
        _, carriageway, counts = np.unique(
            carriageway_of(self.places), return_inverse=True, return_counts=True
        )
        trained_steps = STEPS_A_SECTION * counts[carriageway]
        return np.asarray(np.maximum(trained_steps, self.longest_bridged_steps))

    def basis(self, places: Codes) -> Codes:
        before, after, behind, ahead = self.neighbours(places)
        nearest, reach = np.minimum(behind, ahead), self.reach_steps()
        # One step of slack, as a later survey's sections seldom start on the same metre.
        inside = (behind + ahead <= self.longest_bridged_steps) | (nearest <= 1)
        return np.select(
            [
                inside & (nearest <= _NEARBY_STEPS),
                inside,
                (behind <= reach[before]) | (ahead <= reach[after]),
            ],
            [Basis.NEARBY, Basis.TREND, Basis.DIRECTION],
            Basis.CONDITION,
        )
