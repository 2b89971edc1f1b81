"""JSON Lines and GeoJSON."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import orjson
import polars as pl

from pavecast.errors import InputError
from pavecast.fields import FIELDS
from pavecast.tables.cells.text import to_json
from pavecast.tables.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.reader import Reader, plan_of
from pavecast.tables.sources.records import FEATURE_COLUMNS
from pavecast.tables.sources.source import Chunk

_POSITION = Wanted((FIELDS["lon"], FIELDS["lat"]))


def write_json_lines(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for frame in frames:
        file.writelines(to_json(row) + b"\n" for row in frame.iter_rows(named=True))


def write_geojson(
    frames: Iterable[pl.DataFrame], file: BinaryIO, members: Mapping[str, Any], options: TableOptions
) -> None:
    """Geometry that came in goes out as it was. A table with only coordinates gets points."""
    file.write(to_json({"type": "FeatureCollection", **members})[:-1] + b',"features":[')
    separator = b"\n"
    for frame in frames:
        own = {
            member: frame[name].to_list()
            for member, name in FEATURE_COLUMNS.items()
            if frame.schema.get(name) == pl.Object
        }
        properties = frame.drop(FEATURE_COLUMNS[member] for member in own)
        geometries = own.pop("geometry", None) or _geometries(properties, options)
        for at, (row, geometry) in enumerate(zip(properties.iter_rows(named=True), geometries, strict=True)):
            given = {member: values[at] for member, values in own.items() if values[at] is not None}
            file.write(
                separator + to_json({"type": "Feature", **given, "properties": row, "geometry": geometry})
            )
            separator = b",\n"
    file.write(b"\n]}\n")


def _geometries(frame: pl.DataFrame, options: TableOptions) -> Iterator[Any]:
    if frame.schema.get("geometry") == pl.String:
        return map(_geometry_in, frame["geometry"])
    lon = lat = np.full(frame.height, np.nan)
    # The coordinates are a courtesy here: they stay among the properties even if they cannot be read.
    with suppress(InputError):
        mapped = tuple(mapping for mapping in options.column if mapping.endswith(("=lat", "=lon")))
        options, chunk = options.model_copy(update={"column": mapped}), Chunk.numbered(frame)
        plan = plan_of(tuple(frame.columns), _POSITION, options)
        sections = Reader(chunk, plan, _POSITION, options).read(chunk).sections
        lon, lat = sections.number("lon"), sections.number("lat")
    return (
        {"type": "Point", "coordinates": [x, y]} if abs(x) <= 180 and abs(y) <= 90 else None
        for x, y in zip(lon.tolist(), lat.tolist(), strict=True)
    )


def _geometry_in(text: str | None) -> Any:
    """Text is how a flat format holds a geometry."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(geometry := orjson.loads(text or ""), dict):
            return geometry
    return None
