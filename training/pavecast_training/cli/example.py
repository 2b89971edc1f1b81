"""`pavecast example`."""

from pathlib import Path
from typing import Literal

import polars as pl

from pavecast.errors import InputError
from pavecast.tables.sinks.writing import write_table
from pavecast_training.cli.flags import Seed, Switch
from pavecast_training.lanes.synthetic import highway40_table
from pavecast_training.roughness.synthetic import laos_table
from pavecast_training.synthetic import SYNTHETIC_FIELD, SYNTHETIC_MARK

Name = Literal["laos", "highway40"]
_TABLES = {"laos": laos_table, "highway40": highway40_table}


def example(
    name: Name,
    /,
    *,
    out: Path | None = None,
    seed: Seed = 0,
    overwrite: Switch = False,
) -> None:
    """Write a synthetic table that follows one of the papers. A model trained on it is flagged synthetic.

    Parameters
    ----------
    name
        laos has surveys for `train iri`; highway40 has three lanes for `train lanes`.
    out
        The file to write. Without it, the table goes to standard output.
    seed
        The same seed gives the same table.
    overwrite
        Replace the file if it exists.
    """
    if out is not None and out.is_file() and out.stat().st_size and not overwrite:
        raise InputError(f"{out} exists; add --overwrite to replace it with synthetic data")
    marker = pl.lit(SYNTHETIC_MARK).alias(SYNTHETIC_FIELD.name)
    write_table(_TABLES[name](seed).with_columns(marker), out)
