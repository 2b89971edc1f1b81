import io

import polars as pl

from tests.commands import pavecast
from tests.service.tables.samples import REPORT


def test_a_table_comes_out_in_standard_names_and_units():
    given = "Note;Section;Surface;IRI (in/mi);Survey date\nx;007;Chip Seal;126,72;31.01.2024\ny;8;AC;1;\n"
    done = pavecast("convert", "-", input=given, status=1)
    header, good, bad = done.stdout.splitlines()
    assert (header, good) == ("id,surface,iri_m_km,survey_date,Note,error", "007,chip_seal,2.0,2024-01-31,x,")
    assert "iri_m_km: must be" in bad


def test_a_wide_report_comes_out_long():
    table = pl.read_csv(io.StringIO(pavecast("convert", "-", input=REPORT).stdout))
    assert table.select("road", "direction", "chainage_km", "lane", "rut_mm").row(-1) == (
        "A7",
        -1,
        1.1,
        2,
        8.0,
    )
    assert table.height == 7
