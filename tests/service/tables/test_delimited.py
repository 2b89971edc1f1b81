import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavecast.errors import InputError, PavecastError
from pavecast.tables.sources import delimited
from tests.service.tables.samples import SECTIONS, errors, read, values

LINES = SECTIONS.splitlines()


@pytest.fixture(autouse=True, params=[0, 2000], ids=["by polars", "by Python"])
def _short_blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "_SHORT_CHARACTERS", request.param)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SECTIONS,
        SECTIONS.replace("\n", "\r\n"),
        SECTIONS.replace("\n", "\r"),
        SECTIONS.rstrip(),
        SECTIONS.replace("\n", "\n\n  \n,,,\n"),
        SECTIONS.replace(",", ";").replace(".", ","),
        SECTIONS.replace(",", "\t"),
        SECTIONS.replace(",", ", "),
        SECTIONS.replace("\n", ",\n"),
        "\n".join([LINES[0], *(line + "," for line in LINES[1:])]),
        "sep=;\n" + SECTIONS.replace(",", ";"),
        "Roads, 2024\nRoad,A7\n\n" + SECTIONS,
        "\n\n" + "\n".join("," + line for line in LINES),
        "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
        "\n".join(",".join(reversed(line.split(","))) for line in LINES),
        "Section,,Traffic,\n" + SECTIONS,
        "\n".join(
            ["ID,Surface,Age,Cumulative ESAL", ",-,years,millions", "007,ac,5.5,1.25", "1E5,dbst,3,0.12"]
        ),
    ],
)
def test_every_way_of_saving_gives_the_same_sections(text):
    batch = read(text)
    assert batch.ids() == ["007", "1E5"]
    assert batch.kept.width == 4
    assert batch.sections.labels["surface"].tolist() == ["ac", "dbst"]
    assert batch.sections.numbers["age_years"].tolist() == [5.5, 3]
    assert batch.sections.numbers["cumulative_esal"].tolist() == [1_250_000, 120_000]
    assert batch.sections.faults.count == 0


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert read('Title\n\nid,age_years,note\na,1,"two\nlines"\n\nb,2,\n').row_numbers.tolist() == [4, 6]


def test_an_unknown_unit_under_a_header_is_asked_about():
    with pytest.raises(InputError, match="--column 'Age \\(weeks\\)=age_years'"):
        read("id,Age,IRI\n,weeks,m/km\na,30,2\n")


@pytest.mark.parametrize(("line", "last"), [("b,2,1,234", "1,234"), ("b,2", None), ("b,2,1,", "1,")])
def test_a_ragged_row_fails_in_place_and_loses_nothing(line, last):
    text = f"id,age_years,cumulative_esal\na,1,5000\n{line}\nc,3,7000\n"
    assert read(text).kept.rows() == [("a", "1", "5000"), ("b", "2", last), ("c", "3", "7000")]
    assert [error and "cells than the header" in error for error in errors(text)] == [None, True, None]


@pytest.mark.parametrize("notes", [['5" deep', "x", '8" wide'], ['"open', "x", "y"]])
def test_stray_quotes_swallow_no_row(notes):
    text = "\n".join(["id,note,age_years", *(f"a,{note},{age}" for age, note in enumerate(notes))])
    assert read(text).kept["note"].to_list() == notes
    assert values(text, "age_years") == [0, 1, 2]


def test_a_row_of_totals_is_no_section():
    assert (
        errors(SECTIONS + "Average,ac,4.25,685000\n")[2]
        == "this row: is a total or an average, not a section"
    )


@given(st.lists(st.text('ab ,;"\n\u00e9', max_size=6), max_size=90), st.integers(1, 200))
def test_cells_come_back_as_written_wherever_the_blocks_fall(notes, block):
    file = io.StringIO()
    rows = [(f"s{at}", str(at), "ac", note) for at, note in enumerate(notes)]
    csv.writer(file).writerows([("id", "age_years", "surface", "note"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        kept = read(file.getvalue()).kept
    assert kept.rows() == [(*row[:3], row[3] or None) for row in rows]


@given(st.lists(st.text('a1 ,"', max_size=9), max_size=30), st.integers(1, 40))
def test_a_damaged_file_reads_the_same_wherever_the_blocks_fall(lines, block):
    text = "\n".join(["id,site,road", *["a,b,c"] * 60, *lines])
    whole = read(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        pieces = read(text)
    assert pieces.kept.rows() == whole.kept.rows()
    assert pieces.sections.faults.failed.tolist() == whole.sections.faults.failed.tolist()


@given(
    st.lists(st.sampled_from([*',;"\n\n\t 1.-+%(', "id", "Age", "IRI", "L1 ", "lane", "Chainage", "\0", "m"]))
)
def test_any_text_gives_a_table_or_a_refusal(pieces):
    try:
        batch = read("".join(pieces))
    except PavecastError:
        return
    assert batch.kept.height == batch.sections.size == len(batch.row_numbers)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    content = "id,road\na,S\u00e3o Paulo\n".encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert values(content, "road", encoding=encoding) == ["S\u00e3o Paulo"]
