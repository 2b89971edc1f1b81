"""Short columns are searched in Python and long ones in polars. A cell must read the same in both."""

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from pavecast.tables.cells.text import is_among, is_blank, lengths_in_bytes, matches
from pavecast.tables.sources.source import Chunk

PIECES = ["", " ", "\t", "\n", "\r", "\0", ":", ".", "1", "234", "é", "Total", "SUB", "-", "mean", "\u017f"]
CELLS = st.lists(st.none() | st.lists(st.sampled_from(PIECES), max_size=3).map("".join), max_size=8)
SEARCHES = [
    is_blank,
    lengths_in_bytes,
    lambda text: is_among(text, {"Total", "1", ""}),
    lambda text: matches(text, r"^[1-9]\.[0-9]{3}$"),
    lambda text: Chunk.numbered(text.to_frame()).with_totals_marked().is_damaged,
]


@given(cells=CELLS)
def test_a_cell_reads_the_same_in_a_short_column_and_a_long_one(cells):
    cells = [*cells, "Total", "Total\n", "1.234", "1.234\n", " "]
    short, long = (pl.Series("road", cells * times, pl.String) for times in (1, 50))
    for search in SEARCHES:
        assert search(short).any()
        assert search(short).tolist() * 50 == search(long).tolist()
