"""The files that a command takes beside its surveys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.fields import Field
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.side_tables import SideTable, errors_named, for_a_side_table
from pavecast.tables.table import open_table


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RecordFiles:
    works: Annotated[Path | None, Parameter(help="Works, with id, works_date and any new surface.")] = None
    traffic: Annotated[Path | None, Parameter(help="Traffic, with id, year and its ESALs or AADT.")] = None

    def by_name(self) -> dict[str, list[Path]]:
        return {name: [path] for name, path in vars(self).items() if path}


NO_RECORDS = RecordFiles()


def read_side_files(
    files: Mapping[str, Sequence[Path]], fields: Mapping[str, tuple[Field, ...]], options: TableOptions
) -> dict[str, list[SideTable]]:
    def read(path: Path, name: str) -> SideTable:
        with (
            errors_named(path.name),
            open_table(path, Wanted(fields[name]), for_a_side_table(options, fields[name])) as table,
        ):
            return SideTable.read(table, path.name)

    return {name: [read(path, name) for path in paths] for name, paths in files.items() if paths}
