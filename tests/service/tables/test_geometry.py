"""Geometry and its coordinate system survive each change of format. GDAL is the judge."""

import json
import shutil
import zipfile
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import pytest
import shapely

from pavecast.tables.formats import CSV, GEOJSON, GEOPACKAGE, PARQUET
from tests.commands import pavecast as run
from tests.service.tables.test_cases import CASES, case
from tests.service.tables.test_uploads import answer

UTM = "EPSG:32643"
LINES = [
    shapely.LineString([(640000.125, 2998000.5), (640100.25, 2998001.75)]),
    shapely.LineString([(640100.25, 2998001.75), (640200.0, 2998003.0)]),
]


def layer(path, name=None, **more):
    columns = {"id": ["a", "b"], "surface": ["ac", "ac"], "age_years": [4.0, 9.0], "iri_in_mi": [95.0, 170.0]}
    table = pa.table(columns | more | {"geom": shapely.to_wkb(LINES)})
    pyogrio.write_arrow(table, path, layer=name, geometry_name="geom", geometry_type="LineString", crs=UTM)
    return path


@pytest.fixture(params=["gpkg", "zip"])
def network(request, tmp_path):
    if request.param == "gpkg":
        return layer(tmp_path / "roads.gpkg")
    (tmp_path / "all/roads").mkdir(parents=True)
    layer(tmp_path / "all/roads/roads.shp")
    return shutil.make_archive(tmp_path / "roads", "zip", tmp_path / "all")


def by_gdal(path):
    facts, table = pyogrio.read_arrow(path)
    shapes = shapely.from_wkb(table[facts["geometry_name"] or "wkb_geometry"].to_pylist())
    return facts["crs"], list(shapes), table


@pytest.mark.parametrize("suffix", ["gpkg", "geojson"])
def test_a_forecast_keeps_the_lines_and_their_coordinate_system(network, tmp_path, suffix):
    out = tmp_path / f"out.{suffix}"
    run("forecast", network, "--model", "ltpp", "--years", "2", "--out", out)
    crs, shapes, table = by_gdal(out)
    assert (crs, shapes, table["id"].to_pylist()) == (UTM, LINES, ["a", "b"])
    if suffix == "gpkg":
        assert table["predicted_iri_m_km_y0"].to_pylist() == pytest.approx([95 / 63.36, 170 / 63.36])


def test_a_layer_goes_through_geoparquet_and_geojson_and_back(tmp_path):
    paths = [layer(tmp_path / "0.gpkg")]
    paths += [tmp_path / name for name in ("1.parquet", "2.geojson", "3.gpkg")]
    for source, out in pairwise(paths):
        run("convert", source, "--out", out)
    described = json.loads(pq.read_metadata(paths[1]).metadata[b"geo"])
    assert pyproj.CRS.from_json_dict(described["columns"]["geometry"]["crs"]) == pyproj.CRS(UTM)
    assert by_gdal(paths[3])[:2] == (UTM, LINES)
    assert LINES[0].wkt in run("convert", paths[1]).stdout


def test_two_layers_of_sections_are_a_question(tmp_path):
    path = layer(layer(tmp_path / "roads.gpkg", "north"), "south")
    assert "'north', 'south'; choose one with --sheet" in run("convert", path, status=2).stderr
    assert len(run("convert", path, "--sheet", "south").stdout.splitlines()) == 3


def test_columns_that_sqlite_would_confuse_are_all_kept(tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.gpkg"
    source.write_text("id,fid,Note,note,geom,lat,lon\na,7,x,y,z,27.1,76.4\nb,7,x,y,z,,\n")
    run("convert", source, "--out", out)
    crs, shapes, table = by_gdal(out)
    assert (pyproj.CRS(crs).is_geographic, shapes) == (True, [shapely.Point(76.4, 27.1), None])
    assert {"7", "x", "y", "z"} <= set(map(str, table.to_pylist()[0].values()))


@pytest.mark.parametrize(("name", "point"), [("wkt.csv", (76.4, 27.1)), ("geo.parquet", (102.6, 17.9))])
@pytest.mark.parametrize("suffix", ["geojson", "gpkg"])
def test_wkt_and_wkb_become_geometry(tmp_path, name, point, suffix):
    run("convert", CASES / name, "--out", out := tmp_path / f"out.{suffix}")
    assert by_gdal(out)[1][0] == shapely.Point(point)


def test_geoparquet_keeps_its_description(tmp_path):
    run("forecast", CASES / "geo.parquet", "--model", "ltpp", "--out", out := tmp_path / "out.parquet")
    uploaded = pa.BufferReader(answer(case("geo.parquet"), PARQUET, PARQUET))
    for result in map(pq.ParquetFile, (out, uploaded)):
        assert result.metadata.metadata[b"geo"] == pq.read_metadata(CASES / "geo.parquet").metadata[b"geo"]
        assert (
            result.read()["geometry"].to_pylist()
            == pq.read_table(CASES / "geo.parquet")["geometry"].to_pylist()
        )


def test_text_nested_too_deep_is_no_geometry():
    nest = "GEOMETRYCOLLECTION(" * 200_000 + "POINT(1 2)" + ")" * 200_000
    text = f"surface,age_years,annual_esal,wkt\nac,3,1000,{nest}\nac,3,1000,POINT (1 2)\n"
    features = json.loads(answer(text.encode(), CSV, GEOJSON))["features"]
    assert [one["geometry"] for one in features] == [None, {"type": "Point", "coordinates": [1, 2]}]


def uploaded(service, content, sent, accept):
    headers = {"content-type": sent, "accept": accept.media_type}
    return service.client.post("/v1/models/ltpp/iri?on_error=row", content=content, headers=headers)


def test_the_service_takes_layers_and_older_workbooks(service, tmp_path):
    content = layer(tmp_path / "roads.gpkg", annual_esal=[1e5, 2e5]).read_bytes()
    (tmp_path / "back.gpkg").write_bytes(
        uploaded(service, content, GEOPACKAGE.media_type, GEOPACKAGE).content
    )
    given, back = (pyogrio.read_arrow(tmp_path / name) for name in ("roads.gpkg", "back.gpkg"))
    assert back[0]["crs"] == given[0]["crs"]
    assert back[1].columns[-1].to_pylist() == given[1].columns[-1].to_pylist()
    assert back[1]["predicted_iri_m_km"].null_count == 0
    assert uploaded(service, case("geo.parquet"), PARQUET.media_type, GEOJSON).json()["features"][0][
        "geometry"
    ]
    as_ods = uploaded(service, case("sections.ods"), "application/vnd.oasis.opendocument.spreadsheet", CSV)
    assert as_ods.text == run("iri", CASES / "sections.ods", "--model", "ltpp").stdout


def test_a_geometry_that_ends_the_library_is_refused_and_the_service_goes_on(service):
    nest = bytes.fromhex("010700000001000000") * 500_000 + shapely.Point(1, 2).wkb
    table = pq.read_table(CASES / "geo.parquet")[:1]
    table = table.set_column(table.column_names.index("geometry"), "geometry", pa.array([nest]))
    pq.write_table(table, sink := pa.BufferOutputStream())
    assert uploaded(service, sink.getvalue().to_pybytes(), PARQUET.media_type, GEOJSON).status_code == 422
    assert uploaded(service, case("geo.parquet"), PARQUET.media_type, GEOJSON).status_code == 200


def test_another_format_named_as_a_shapefile_is_not_opened(tmp_path):
    (tmp_path / "own.csv").write_text("surface,age_years,annual_esal\nac,3,1000\n")
    pointer = f'<OGRVRTLayer name="own"><SrcDataSource>{tmp_path / "own.csv"}</SrcDataSource></OGRVRTLayer>'
    with zipfile.ZipFile(tmp_path / "roads.zip", "w") as archive:
        archive.writestr("roads.shp", f"<OGRVRTDataSource>{pointer}</OGRVRTDataSource>")
    assert "a zip archive" in run("convert", tmp_path / "roads.zip", status=2).stderr


@pytest.mark.parametrize("suffix", ["arrow", "arrows"])
def test_arrow_keeps_the_coordinate_system(tmp_path, suffix):
    run("convert", layer(tmp_path / "roads.gpkg"), "--out", tmp_path / f"between.{suffix}")
    run("convert", tmp_path / f"between.{suffix}", "--out", tmp_path / "back.gpkg")
    given, back = (pyogrio.read_arrow(tmp_path / name) for name in ("roads.gpkg", "back.gpkg"))
    assert back[0]["crs"] == given[0]["crs"]
    assert back[1].columns[-1].to_pylist() == given[1].columns[-1].to_pylist()


def test_a_damaged_geopackage_is_named(tmp_path):
    (cut := tmp_path / "cut.gpkg").write_bytes(layer(tmp_path / "roads.gpkg").read_bytes()[:5000])
    assert "not a whole GeoPackage" in run("convert", cut, status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("header", ["name", "durée"])
def test_a_shapefile_that_names_no_encoding_is_read_like_csv(tmp_path, encoding, header):
    (folder := tmp_path / "all").mkdir()
    table = pa.table({header: ["Évry", "Créteil"], "geom": shapely.to_wkb(LINES)})
    options = {"geometry_name": "geom", "geometry_type": "LineString", "crs": UTM, "encoding": encoding}
    pyogrio.write_arrow(table, folder / "roads.shp", **options)
    (folder / "roads.cpg").unlink()
    path = shutil.make_archive(tmp_path / "roads", "zip", folder)
    flags = [] if encoding == "utf-8" else ["--encoding", encoding]
    if flags:
        assert "--encoding cp1252" in run("convert", path, status=2).stderr
    lines = run("convert", path, *flags).stdout.splitlines()
    assert [line.split(",")[0] for line in lines] == [header, "Évry", "Créteil"]
