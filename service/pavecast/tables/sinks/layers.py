"""GeoPackages, through GDAL."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import orjson
import polars as pl
import shapely

from pavecast.errors import InputError, quoted
from pavecast.scratch import scratch_folder
from pavecast.tables.cells.text import as_text
from pavecast.tables.geometry import crs_of_geojson, gis_library
from pavecast.tables.headers.words import unique_names
from pavecast.tables.options import TableOptions
from pavecast.tables.sinks.records import split_geometry
from pavecast.tables.sources.source import Origin

_LINEAR_TYPES = ("Point", "LineString", "", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon")


def write_geopackage(
    frames: Iterable[pl.DataFrame], file: BinaryIO, origin: Origin, options: TableOptions
) -> None:
    """One layer, `results`. A layer's geometry type is declared first, so the rows are held until the end."""
    pyogrio, _ = gis_library("pyogrio"), gis_library("pyarrow")
    table = pl.concat([_fields_then_wkb(frame, origin, options) for frame in frames], how="vertical_relaxed")
    # SQLite takes names that differ only in case for the same.
    *names, key, geometry = unique_names([*(name.lower() for name in table.columns[:-1]), "fid", "geom"])
    spelt = (old if old.lower() == new else new for old, new in zip(table.columns, names, strict=False))
    table.columns = [*spelt, geometry]
    shapes = _shapes(table[geometry])
    with scratch_folder() as scratch:
        path = Path(scratch, "results.gpkg")
        try:
            pyogrio.write_arrow(
                table.to_arrow(compat_level=pl.CompatLevel.oldest()),
                path,
                geometry_name=geometry,
                geometry_type=_type_of(shapes),
                crs=origin.geometry.crs if origin.geometry else _crs_of(shapes, origin),
                layer_options={"FID": key, "GEOMETRY_NAME": geometry},
                # Older GIS programs warn of a newer version.
                dataset_options={"VERSION": "1.2"},
            )
        except RuntimeError as error:
            raise InputError(f"The table cannot be written as a GeoPackage: {quoted(error, 150)}") from None
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)


def _fields_then_wkb(frame: pl.DataFrame, origin: Origin, options: TableOptions) -> pl.DataFrame:
    if origin.geometry:
        fields, wkb = frame.drop(origin.geometry.column), frame[origin.geometry.column]
    else:
        fields, geometries = split_geometry(frame, origin, options)
        texts = np.array([one and orjson.dumps(one) for one in geometries], object)
        wkb = pl.Series(
            shapely.to_wkb(shapely.from_geojson(texts, on_invalid="ignore")).tolist(), dtype=pl.Binary
        )
    plain = (pl.Boolean, pl.Date, pl.Datetime, pl.Binary)
    columns = [x if x.dtype.is_numeric() or x.dtype in plain else as_text(x) for x in fields]
    return pl.DataFrame([*columns, wkb.alias("\0geometry")])


def _shapes(wkb: pl.Series) -> np.ndarray:
    return np.asarray(shapely.from_wkb(np.array(wkb.drop_nulls().to_list(), object), on_invalid="ignore"))


def _type_of(shapes: np.ndarray) -> str:
    kinds = np.unique(shapely.get_type_id(shapes))
    if len(kinds) != 1 or not 0 <= kinds[0] < len(_LINEAR_TYPES):
        return "Unknown"
    return str(_LINEAR_TYPES[kinds[0]] + " Z" * bool(shapely.has_z(shapes).any()))


def _crs_of(shapes: np.ndarray, origin: Origin) -> str | None:
    """WKT names no system, and numbers past those of longitude and latitude are not in it."""
    is_in_degrees = (np.abs(shapely.get_coordinates(shapes)) <= (180, 90)).all()
    return crs_of_geojson(origin.members) if is_in_degrees or "crs" in origin.members else None
