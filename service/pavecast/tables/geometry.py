"""Moves a table's geometry between WKB, WKT and GeoJSON, with its coordinate system."""

import importlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeGuard

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import object_in

LONGITUDE_LATITUDE = "OGC:CRS84"
_GEOARROW = "geoarrow.wkb"
_TEXT_COLUMNS = ("geometry", "geom", "the_geom", "wkt", "shape")
_WKT_OPENING = r"(?i)^\s*(?:(?:multi)?(?:point|linestring|polygon)|geometrycollection)\b"
# The library recurses on each word, and a deep enough nest of them would end the process.
_MOST_WKT_WORDS = 200


@dataclass(frozen=True, slots=True)
class Geometry:
    """A column of WKB. `crs` is a code such as EPSG:32633, WKT or PROJJSON, and None if unknown."""

    column: str
    crs: str | None
    # GeoParquet's own description, where the table had one.
    described: str | None = None

    @classmethod
    def of_geoparquet(cls, described: str | None, schema: pl.Schema) -> Geometry | None:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            name = (facts := orjson.loads(described or ""))["primary_column"]
            crs = _crs_text(facts["columns"][name].get("crs", LONGITUDE_LATITUDE))
            return cls(name, crs, described) if name in schema else None
        return None

    @classmethod
    def of_geoarrow(cls, schema: pl.Schema) -> Geometry | None:
        for name, dtype in schema.items():
            if cls.is_geoarrow(dtype):
                return cls(name, _crs_text((object_in(dtype.ext_metadata() or "") or {}).get("crs")))
        return None

    @staticmethod
    def is_geoarrow(dtype: pl.DataType) -> TypeGuard[pl.BaseExtension]:
        return isinstance(dtype, pl.BaseExtension) and dtype.ext_name() == _GEOARROW

    def with_geoarrow(self, frame: pl.DataFrame) -> pl.DataFrame:
        if frame.schema[self.column] != pl.Binary:
            return frame
        facts = orjson.dumps({"crs": object_in(self.crs) or self.crs} if self.crs else {}).decode()
        return frame.with_columns(frame[self.column].ext.to(pl.Extension(_GEOARROW, pl.Binary, facts)))

    def as_geoparquet(self) -> str:
        if self.described:
            return self.described
        crs = self.crs and gis_library("pyproj").CRS(self.crs).to_json_dict()
        columns: dict[str, Any] = {self.column: {"encoding": "WKB", "geometry_types": [], "crs": crs}}
        return orjson.dumps({"version": "1.1.0", "primary_column": self.column, "columns": columns}).decode()

    def geojson_members(self) -> dict[str, Any]:
        """GeoJSON needs no word on longitude and latitude."""
        if self.crs in (None, LONGITUDE_LATITUDE, "EPSG:4326"):
            return {}
        is_code = self.crs.startswith("EPSG:")
        name = f"urn:ogc:def:crs:{self.crs.replace(':', '::')}" if is_code else self.crs
        return {"crs": {"type": "name", "properties": {"name": name}}}

    def shapes(self, frame: pl.DataFrame) -> NDArray[Any]:
        import shapely

        if frame.schema[self.column] != pl.Binary:
            raise InputError(f"The geometry in {quoted(self.column)} is not WKB; write it as Parquet")
        try:
            return np.asarray(shapely.from_wkb(np.array(frame[self.column].to_list(), object)))
        except (shapely.errors.ShapelyError, NotImplementedError) as error:
            raise InputError(f"The geometry cannot be read: {quoted(error, 100)}") from None

    def with_wkt(self, frame: pl.DataFrame) -> pl.DataFrame:
        import shapely

        if frame.schema[self.column] != pl.Binary:
            return frame
        texts = shapely.to_wkt(self.shapes(frame), rounding_precision=-1)
        return frame.with_columns(pl.Series(self.column, texts.tolist(), pl.String))


def _crs_text(crs: Any) -> str | None:
    if not isinstance(crs, dict):
        return str(crs) if crs else None
    with suppress(LookupError, TypeError):
        return f"{crs['id']['authority']}:{crs['id']['code']}"
    return orjson.dumps(crs).decode()


def crs_of_geojson(members: Mapping[str, Any]) -> str:
    with suppress(LookupError, TypeError):
        return str(members["crs"]["properties"]["name"])
    return LONGITUDE_LATITUDE


def text_geometry_column(frame: pl.DataFrame) -> str | None:
    texts = (name for name, dtype in frame.schema.items() if dtype == pl.String)
    return next((name for name in texts if name.strip().lower() in _TEXT_COLUMNS), None)


def geojson_of_shapes(shapes: NDArray[Any]) -> list[Any]:
    import shapely

    return [text and orjson.loads(text) for text in shapely.to_geojson(shapes).tolist()]


def geojson_of_texts(texts: pl.Series) -> list[Any]:
    """A flat format holds a geometry as WKT or as GeoJSON. Any other text is none."""
    found = [object_in(text or "") for text in texts]
    is_wkt = texts.str.contains(_WKT_OPENING) & (texts.str.count_matches("[A-Za-z]{4,}") <= _MOST_WKT_WORDS)
    if (places := is_wkt.arg_true()).len():
        import shapely

        with suppress(NotImplementedError):
            shapes = shapely.from_wkt(np.array(texts[places].to_list(), object), on_invalid="ignore")
            for at, shape in zip(places, geojson_of_shapes(np.asarray(shapes)), strict=True):
                found[at] = shape
    return found


def gis_library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            'GeoPackages and shapefiles need the `gis` extra. In the project\'s folder: pip install ".[gis]"'
        ) from None
