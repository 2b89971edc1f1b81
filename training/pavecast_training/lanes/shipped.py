"""Builds the two lane models that ship with Pavecast."""

from dataclasses import replace
from pathlib import Path

from pavecast.columns import Sections
from pavecast.tables.table import read_sections
from pavecast_training.export.folder import write_bundle
from pavecast_training.lanes.card import lanes_bundle
from pavecast_training.lanes.pairing import LANE_SURVEY_FIELDS, PairedLanes, Target, pair_lanes
from pavecast_training.lanes.synthetic import highway40_table
from pavecast_training.lanes.training import LaneSettings, train
from pavecast_training.reports.lanes import lanes_report
from pavecast_training.reports.published import LANES_PAPER

_NH148N_CREDIT = (
    "National Highways Authority of India (inferred from the content; its terms are not known): one survey "
    "of NH148N, the Delhi-Vadodara Expressway. Copies: github.com/Vijay-1289/NSV-NHAI at 5c6eac15 and "
    "github.com/Alok-2003/NHAI at 1b2547c4."
)
_HIGHWAY40_CREDIT = (
    f'Synthetic data that follows Tables 1 and 2 of "{LANES_PAPER}", from `pavecast example highway40`.'
)
# Table 6 of the paper: the neurons for lane 1 and for lane 2.
_PUBLISHED_NEURONS = {
    "iri_m_km": (8, 7),
    "rut_mm": (8, 10),
    "crack_index": (8, 9),
    "texture_mm": (8, 8),
    "psi": (10, 7),
    "pcr": (8, 10),
}


def build_nh148n(data_dir: Path, out: Path) -> None:
    pairs = pair_lanes(read_sections(data_dir / "nh148n.csv", LANE_SURVEY_FIELDS), surveyed_lane=4)
    _build(
        pairs,
        LaneSettings("nh148n", _NH148N_CREDIT, sensitivity=True, about="An Indian expressway, NH148N"),
        out,
    )


def build_demo_highway40(out: Path) -> None:
    pairs = pair_lanes(Sections.of(highway40_table(seed=0).to_dict(as_series=False)), surveyed_lane=3)
    neurons = {
        Target(lane, index): (count,)
        for index, counts in _PUBLISHED_NEURONS.items()
        for lane, count in enumerate(counts, start=1)
    }
    settings = LaneSettings(
        "demo-highway40", _HIGHWAY40_CREDIT, synthetic=True, paper=True, sensitivity=True, neurons=neurons
    )
    _build(pairs, settings, out)


def _build(pairs: PairedLanes, settings: LaneSettings, out: Path) -> None:
    trained = train(pairs, replace(settings, keep_survey=False))
    bundle = lanes_bundle(trained)
    write_bundle(bundle, out, lanes_report(trained, bundle.card), overwrite=True)
