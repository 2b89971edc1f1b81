import csv

import numpy as np
import pytest

from pavecast.errors import InputError
from pavecast.fields import FIELDS
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.table import read_sections
from tests.service.tables.samples import EVERYTHING, REPORT, read, table_of, values, workbook_of

AS_DELIVERED = TableOptions(column=("Start Chainage=chainage_m", "Area (% area)=ravelling_pct"))


@pytest.mark.parametrize(
    "content", [REPORT, workbook_of(list(csv.reader(REPORT.splitlines())))], ids=["csv", "xlsx"]
)
def test_a_report_becomes_a_row_for_each_measured_lane(content):
    assert values(content, "direction") == [1, 1, 1, 1, -1, -1, -1]
    assert values(content, "lane") == [1, 2, 1, 2, 1, 2, 2]
    assert values(content, "chainage_km") == [1, 1, 1.1, 1.1, 1, 1, 1.1]
    assert values(content, "length_km") == [0.1, 0.1, 0.05, 0.05, 0.1, 0.1, 0.05]
    assert values(content, "rut_mm") == [1, 2, 5, 6, 3, 4, 8]
    assert values(content, "iri_m_km") == pytest.approx([1, 2, 1, 1, 1, 1, 1], abs=1e-5)
    assert values(content, "lat") == [10.1, 10.2, 10.3, 10.4, None, None, None]


def test_what_was_left_out_is_counted():
    table = table_of(REPORT)
    table.surveyed()
    notes = "\n".join(table.notes())
    assert "Left out 1 lane-sections" in notes
    assert "text in 1 cell, taken as missing; the first is 'Under Maintenance' in row 5" in notes


def test_scoring_takes_one_lane_and_keeps_the_order_of_the_rows():
    batch = table_of(REPORT, wanted=EVERYTHING._replace(lane=1), with_chainage="right").whole(TableLimits())
    assert batch.kept.select("direction", "lane", "Rut Depth (in mm)").rows() == [
        (-1, 1, "1"),
        (1, 1, "3"),
        (-1, 1, "5"),
        (1, 1, None),
    ]
    assert batch.row_numbers.tolist() == [4, 4, 5, 5]
    with pytest.raises(InputError, match="no columns for lane 3"):
        table_of(REPORT, wanted=EVERYTHING._replace(lane=3))


@pytest.mark.parametrize(
    ("text", "mappings"),
    [
        ("chainage_km,iri_lane1,iri_lane2,IRI mean\n1,2,3,2.5\n", []),
        (",IRI (m/km),\nchainage_km,Lane 1,Lane 2\n1,2,3\n", []),
        ("chainage_km,Fast,Slow\n1,2,3\n", ["Fast=lane 1 iri_m_km", "Slow=lane 2 iri_m_km"]),
    ],
)
def test_other_ways_of_naming_lanes(text, mappings):
    numbers = read(text, column=mappings).sections.numbers
    assert (numbers["lane"].tolist(), numbers["iri_m_km"].tolist()) == ([1, 2], [2, 3])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_real_report_gives_the_clean_table(reference_data, suffix):
    clean = read_sections(reference_data / "nh148n.csv", list(FIELDS.values()))
    report = read_sections(
        reference_data / f"nh148n-as-delivered.{suffix}", list(FIELDS.values()), AS_DELIVERED
    )
    assert report.labels["road"].tolist() == clean.labels["road"].tolist()
    assert report.numbers.keys() == clean.numbers.keys()
    for name, expected in clean.numbers.items():
        np.testing.assert_allclose(
            report.numbers[name], expected, rtol=0, atol=1e-3 if name == "iri_m_km" else 1e-9
        )
