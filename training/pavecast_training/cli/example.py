"""`pavecast example`."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Literal

import polars as pl
from cyclopts import Parameter, validators

from pavecast.errors import InputError
from pavecast.tables.writing import write_table
from pavecast_training.synthetic import SYNTHETIC_FIELD, SYNTHETIC_MARK

Name = Literal["laos", "highway40"]
_TABLES = {
    "laos": "pavecast_training.roughness.synthetic:laos_table",
    "highway40": "pavecast_training.lanes.synthetic:highway40_table",
}


def example(
    name: Name,
    /,
    *,
    out: Path | None = None,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
    overwrite: Annotated[bool, Parameter(negative=(), show_default=False)] = False,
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
    write_table(example_table(name, seed), out)


def example_table(name: Name, seed: int) -> pl.DataFrame:
    table: pl.DataFrame = resolve_name(_TABLES[name])(seed)
    return table.with_columns(pl.lit(SYNTHETIC_MARK).alias(SYNTHETIC_FIELD.name))
