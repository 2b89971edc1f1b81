"""Small tables, and short ways to read them."""

import io

import xlsxwriter

from pavecast.fields import FIELDS
from pavecast.tables.formats import CSV
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.table import Table

EVERYTHING = Wanted(tuple(FIELDS.values()))
SECTIONS = "id,surface,age_years,cumulative_esal\n007,ac,5.5,1250000\n1E5,dbst,3,120000\n"

# Laid out as survey firms do: merged groups, a column for each lane and index, and a limit between.
REPORT = """\
Condition survey,,,,,,,,,,,,,,,
,,,Lane L1,,Lane L2,,,,,,,,,,
Route,Start Chainage (m),End Chainage (m),Latitude,Longitude,Latitude,Longitude,Limit (mm/km),\
L1 Roughness BI (in mm/km),L2 Roughness BI (in mm/km),R1 Roughness BI (in mm/km),R2 Roughness BI (in mm/km),\
L1 Rut Depth (in mm),L2 Rut Depth (in mm),R1 Rut Depth (in mm),R2 Rut Depth (in mm)
A7,1000,1100,10.1,20.1,10.2,20.2,2400,630,1369.28,630,630,1,2,3,4
A7,1100,1150,10.3,20.3,10.4,20.4,2400,630,630,Under Maintenance,630,5,6,,8
"""


def table_of(content, form=CSV, wanted=EVERYTHING, **options):
    content = content.encode() if isinstance(content, str) else content
    file = io.BufferedReader(io.BytesIO(content))
    return Table.opened(file, form, wanted, TableOptions.of(options), TableLimits())


def read(content, form=CSV, **options):
    return table_of(content, form, **options).surveyed()


def values(content, name, **options):
    """One field's values, with None for a missing one."""
    sections = read(content, **options).sections
    if name in sections.labels:
        return sections.labels[name].tolist()
    return [None if value != value else value for value in sections.numbers[name].tolist()]


def errors(content, **options):
    return read(content, **options).sections.faults.messages().tolist()


def workbook(fill):
    """The bytes of a workbook, once `fill` has had its first sheet and the book."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        fill(book.add_worksheet("Roads"), book)
    return file.getvalue()


def workbook_of(rows, top=0, left=0):
    return workbook(lambda sheet, _: [sheet.write_row(top + at, left, row) for at, row in enumerate(rows)])
