"""JSON Lines and GeoJSON. A column of mixed or nested values holds them as they came."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import polars as pl

from pavecast.errors import InputError
from pavecast.tables.cells.text import object_in
from pavecast.tables.headers.words import unique_names
from pavecast.tables.sources.source import Chunk, Damage, Origin, Source

# The columns that carry a feature's own members through the table.
FEATURE_COLUMNS = {"id": "feature_id", "bbox": "feature_bbox", "geometry": "geometry"}
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_TYPES: dict[frozenset[type], type[pl.DataType]] = {
    frozenset(): pl.String,
    frozenset({str}): pl.String,
    frozenset({bool}): pl.Boolean,
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
}


def read_json_lines(content: bytes) -> Source:
    """A line that is no JSON object keeps its place, with its text in `unread_line`."""
    lines = content.removeprefix(_BYTE_ORDER_MARK).splitlines()
    rows = [number for number, line in enumerate(lines, 1) if line.strip()]
    parsed = [object_in(lines[row - 1]) for row in rows]
    if not any(parsed):
        raise InputError("No line of the file is a JSON object; JSON Lines has one on each line")
    records = [
        {"unread_line": lines[row - 1].decode(errors="replace")} if record is None else record
        for row, record in zip(rows, parsed, strict=True)
    ]
    damage = np.where([record is None for record in parsed], Damage.NOT_JSON, Damage.NONE)
    cells = pl.DataFrame(_columns(records))
    return Source(iter([Chunk(cells, np.array(rows), damage)]))


def read_geojson(content: bytes) -> Source:
    try:
        collection = orjson.loads(content.removeprefix(_BYTE_ORDER_MARK))
    except orjson.JSONDecodeError as error:
        raise InputError(f"The file is not valid JSON: {error}") from None
    features = collection.get("features") if isinstance(collection, dict) else None
    if not isinstance(features, list) or not all(map(_is_feature, features)):
        raise InputError("The file is not a GeoJSON FeatureCollection, with an object for each feature")
    own = [
        pl.Series(name, [feature.get(member) for feature in features], pl.Object)
        for member, name in FEATURE_COLUMNS.items()
        if member == "geometry" or any(member in feature for feature in features)
    ]
    columns = _columns([feature.get("properties") or {} for feature in features])
    names = unique_names((column.name for column in columns), taken=(column.name for column in own))
    cells = pl.DataFrame([*map(pl.Series.alias, columns, names, strict=True), *own])
    members = {key: value for key, value in collection.items() if key not in ("type", "features")}
    return Source(iter([Chunk.numbered(cells)]), Origin(members=members))


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    dtype = _TYPES.get(frozenset(map(type, values)) - {type(None)}, pl.Object)
    try:
        return pl.Series(name, values, dtype())
    except OverflowError, TypeError:
        return pl.Series(name, values, pl.Object)


def _columns(records: Sequence[dict[str, Any]]) -> list[pl.Series]:
    names = dict.fromkeys(name for record in records for name in record)
    return [column_of(name, [record.get(name) for record in records]) for name in names]


def _is_feature(feature: Any) -> bool:
    return isinstance(feature, dict) and isinstance(feature.get("properties") or {}, dict)
