"""`pavecast convert`."""

from pavecast.cli.flags import USUAL_TABLE, OutFile, OutFormat, TableFile, TableFlags
from pavecast.cli.output import Destination, finish, progress, refuse_overwriting
from pavecast.tables.reading import open_table
from pavecast.tables.scoring import Tally, refuse_if_too_long
from pavecast.tables.standard import EVERY_FIELD, standard_frames


def convert(
    file: TableFile, /, *, out: OutFile = None, format: OutFormat = None, table: TableFlags = USUAL_TABLE
) -> None:
    """Rewrite a file as a long table in standard names and units, to see how it is read."""
    destination, tally = Destination.of(out, format), Tally()
    refuse_overwriting(file, out)
    with open_table(file, EVERY_FIELD, table) as opened, progress(destination) as show_progress:
        refuse_if_too_long(opened, destination.form)
        destination.write(standard_frames(opened, tally, show_progress), opened, table, brief=False)
    finish("Converted", opened, tally)
