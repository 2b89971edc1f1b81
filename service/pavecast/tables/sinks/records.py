"""JSON Lines and GeoJSON."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from pavecast.errors import InputError
from pavecast.fields import FIELDS
from pavecast.tables.cells.text import to_json
from pavecast.tables.geometry import geojson_of_shapes, geojson_of_texts, text_geometry_column
from pavecast.tables.headers.interpretation import interpret
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.section_reader import SectionReader
from pavecast.tables.sources.records import FEATURE_COLUMNS
from pavecast.tables.sources.source import Chunk, Origin

_POSITION = Wanted((FIELDS["lon"], FIELDS["lat"]))


def write_json_lines(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for frame in frames:
        file.writelines(to_json(row) + b"\n" for row in frame.iter_rows(named=True))


def write_geojson(
    frames: Iterable[pl.DataFrame], file: BinaryIO, origin: Origin, options: TableOptions
) -> None:
    members = origin.geometry.geojson_members() if origin.geometry else origin.members
    file.write(to_json({"type": "FeatureCollection", **members})[:-1] + b',"features":[')
    separator = b"\n"
    for frame in frames:
        frame, geometries = split_geometry(frame, origin, options)
        own = {
            member: frame[name].to_list()
            for member, name in FEATURE_COLUMNS.items()
            if frame.schema.get(name) == pl.Object
        }
        properties = frame.drop(FEATURE_COLUMNS[member] for member in own)
        for at, (row, geometry) in enumerate(zip(properties.iter_rows(named=True), geometries, strict=True)):
            given = {member: values[at] for member, values in own.items() if values[at] is not None}
            file.write(
                separator + to_json({"type": "Feature", **given, "properties": row, "geometry": geometry})
            )
            separator = b",\n"
    file.write(b"\n]}\n")


def split_geometry(
    frame: pl.DataFrame, origin: Origin, options: TableOptions
) -> tuple[pl.DataFrame, Iterable[Any]]:
    """The other columns, and each row's GeoJSON geometry. A table with only coordinates gets points."""
    if origin.geometry:
        return frame.drop(origin.geometry.column), geojson_of_shapes(origin.geometry.shapes(frame))
    if frame.schema.get("geometry") == pl.Object:
        return frame.drop("geometry"), frame["geometry"].to_list()
    points = _points(frame, options)
    if name := text_geometry_column(frame):
        return frame, (
            given or point for given, point in zip(geojson_of_texts(frame[name]), points, strict=True)
        )
    return frame, points


def _points(frame: pl.DataFrame, options: TableOptions) -> Iterator[Any]:
    lon = lat = np.full(frame.height, np.nan)
    # The coordinates are a courtesy here: they stay among the properties even if they cannot be read.
    with suppress(InputError):
        mapped = tuple(mapping for mapping in options.column if mapping.endswith(("=lat", "=lon")))
        options, chunk = TableOptions(column=mapped, decimal=options.decimal), Chunk.numbered(frame)
        options = options.sharing(mapped)
        interpretation = interpret(tuple(frame.columns), _POSITION, options)
        sections = SectionReader(chunk, interpretation, _POSITION).read(chunk).sections
        lon, lat = sections.number("lon"), sections.number("lat")
    return (
        {"type": "Point", "coordinates": [x, y]} if abs(x) <= 180 and abs(y) <= 90 else None
        for x, y in zip(lon.tolist(), lat.tolist(), strict=True)
    )
