"""`pavecast convert`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.cli.flags import USUAL_TABLE, OutFile, OutFormat, TableFile, TableFlags
from pavecast.cli.output import Destination, finish, progress, refuse_overwriting
from pavecast.cli.reading import print_in_full, save
from pavecast.tables.scoring import RunCounts, refuse_if_too_long
from pavecast.tables.standard import EVERY_FIELD, standard_frames
from pavecast.tables.table import open_table


def convert(
    file: TableFile,
    /,
    *,
    out: OutFile = None,
    format: OutFormat = None,
    save_reading: Annotated[
        Path | None, Parameter(help="A file to save the reading in, for --reading.")
    ] = None,
    table: TableFlags = USUAL_TABLE,
) -> None:
    """Rewrite a file as a long table in standard names and units, and show how it was read."""
    destination, counts = Destination.of(out, format), RunCounts()
    refuse_overwriting(file, out, *([save_reading] if save_reading else []))
    with open_table(file, EVERY_FIELD, table) as opened, progress(destination) as show_progress:
        refuse_if_too_long(opened, destination.form)
        frames = standard_frames(opened, counts, show_progress)
        destination.write(
            frames, opened.origin, table, None, lambda: save(opened.reader.reading(), save_reading)
        )
    print_in_full(opened.reader.reading())
    finish("Converted", opened, counts)
