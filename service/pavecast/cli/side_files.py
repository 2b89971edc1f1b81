"""The files that a command takes beside its surveys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.tables.side_tables import SideTable
from pavecast.tables.table import open_table


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RecordFiles:
    works: Annotated[Path | None, Parameter(help="Works, with id, works_date and any new surface.")] = None
    traffic: Annotated[Path | None, Parameter(help="Traffic, with id, year and its ESALs or AADT.")] = None

    def by_name(self) -> dict[str, list[Path]]:
        return {name: [path] for name, path in vars(self).items() if path}


NO_RECORDS = RecordFiles()


def side_tables_in(files: Mapping[str, Sequence[Path]]) -> list[SideTable]:
    return [SideTable(name, x.name, partial(open_table, x)) for name, paths in files.items() for x in paths]
