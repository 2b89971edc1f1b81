"""The three ways of stating traffic."""

import numpy as np
import pytest

from pavecast.columns import Sections
from pavecast.jobs.traffic import lane_traffic, require_traffic

AADT = {"aadt": 10_000, "truck_percent": 12, "esal_per_truck": 1.5}


@pytest.mark.parametrize(
    ("row", "cumulative_esal", "annual_esal"),
    [
        ({"age_years": 4, "cumulative_esal": 200_000}, 200_000, 50_000),
        ({"age_years": 4, "annual_esal": 50_000}, 200_000, 50_000),
        ({"age_years": 0, "annual_esal": 50_000}, 0, 50_000),
        ({"age_years": 0, "cumulative_esal": 0}, 0, 0),
        ({"age_years": 2} | AADT, 657_000, 328_500),
        ({"age_years": 1, "direction_percent": 100, "lane_percent": 80} | AADT, 525_600, 525_600),
    ],
)
def test_each_form_gives_the_lanes_load(row, cumulative_esal, annual_esal):
    for absent in ({}, dict.fromkeys(("cumulative_esal", "annual_esal", "aadt"))):
        sections = Sections.of({name: [value] for name, value in (absent | row).items()})
        assert [column.item() for column in lane_traffic(sections)] == pytest.approx(
            [cumulative_esal, annual_esal]
        )
        assert sections.faults.count == 0


@pytest.mark.parametrize("lacking", ["truck_percent", "esal_per_truck"])
def test_truck_figures_are_never_guessed(lacking):
    sections = Sections.of({"age_years": [1]} | {name: [AADT[name]] for name in AADT if name != lacking})
    require_traffic(sections, np.isnan(lane_traffic(sections).annual_esal))
    assert sections.faults.messages().tolist()[0].startswith(f"{lacking}: is needed with aadt")
