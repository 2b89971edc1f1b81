"""GeoPackages and zipped shapefiles, through GDAL. A layer is what a sheet is to a workbook."""

import io
import zipfile
import zlib
from pathlib import Path

import polars as pl

from pavecast.errors import InputError, quoted
from pavecast.scratch import scratch_folder
from pavecast.tables.formats import SHAPEFILE_OPENING
from pavecast.tables.geometry import Geometry, gis_library
from pavecast.tables.headers.vocabulary import Vocabulary
from pavecast.tables.headers.words import unique_names
from pavecast.tables.options import TableOptions
from pavecast.tables.reading import SheetUse
from pavecast.tables.sources.source import Chunk, Origin, Source, sheet_called, which_sheet


def shapefiles_in(content: bytes) -> list[str]:
    """Found by their first bytes, since GDAL ignores suffixes and some formats open other files or hosts."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        names = [name for name in archive.namelist() if name.lower().endswith(".shp")]
        return [name for name in names if archive.open(name).read(4) == SHAPEFILE_OPENING]
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError:
        return []


def read_layers(content: bytes, options: TableOptions, vocabulary: Vocabulary) -> Source:
    pyogrio, _ = gis_library("pyogrio"), gis_library("pyarrow")
    is_zip, layer_name = content.startswith(b"PK"), options.sheet
    # Otherwise a shapefile's own word on its encoding holds, and with none it is UTF-8.
    encoding = options.encoding if is_zip and options.encoding != "utf-8" else None
    with scratch_folder() as scratch:
        # GDAL gives meanings to some file names, so it never sees the user's.
        path = Path(scratch, "layers.zip" if is_zip else "layers.gpkg")
        path.write_bytes(content)
        try:
            places = (
                {name[:-4]: (f"/vsizip/{path}/{name}", None) for name in shapefiles_in(content)}
                if is_zip
                else {name: (str(path), name) for name, _ in pyogrio.list_layers(path)}
            )
            fields = {name: pyogrio.read_info(at, layer)["fields"] for name, (at, layer) in places.items()}
            known = {name: sum(bool(vocabulary.meaning(x)) for x in found) for name, found in fields.items()}
            chosen = sheet_called(layer_name, list(places)) if layer_name else _the_layer(known)
            facts, table = pyogrio.read_arrow(*places[chosen], encoding=encoding)
        except RuntimeError as error:
            reason = quoted(str(error).replace(f"/vsizip/{path}/", "").replace(scratch, ""), 100)
            raise InputError(f"This is not a whole GeoPackage or zipped shapefile: {reason}") from None
    count = len(facts["fields"])
    try:
        # GDAL passes on text in an unknown encoding as it is.
        table.validate(full=True)
        names = table.column_names[:count]
    except ValueError:
        raise UnicodeError from None
    columns = [pl.Series(name, table[at]) for at, name in enumerate(names)]
    geometry = None
    if facts["geometry_type"]:
        (name,) = unique_names(["geometry"], taken=names)
        columns.append(pl.Series(name, table[count].to_pylist(), pl.Binary))
        geometry = Geometry(name, facts["crs"])
    uses: dict[str, SheetUse] = {name: "read" if name == chosen else "skipped" for name in places}
    skipped = [quoted(name) for name in places if name != chosen and not layer_name]
    notes = [f"Read the layer {quoted(chosen)}, and skipped {', '.join(skipped)}"] if skipped else []
    return Source(
        iter([Chunk.numbered(pl.DataFrame(columns))]), Origin(geometry=geometry), notes, sheets=uses
    )


def _the_layer(known_fields: dict[str, int]) -> str:
    if not known_fields:
        raise InputError("The file has no layer")
    rivals = [name for name, count in known_fields.items() if count >= min(2, max(known_fields.values()))]
    if len(rivals) > 1:
        raise which_sheet(rivals)
    return rivals[0]
