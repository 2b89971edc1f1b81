// The service's table formats, as `[suffixes, media type, title]`.

export const FORMATS = [
  [[".csv"], "text/csv", "CSV"],
  [[".xlsx"], "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "Excel workbook"],
  [[".tsv", ".tab"], "text/tab-separated-values", "TSV"],
  [[".parquet", ".pq"], "application/vnd.apache.parquet", "Parquet"],
  [[".arrow", ".feather"], "application/vnd.apache.arrow.file", "Arrow file"],
  [[".arrows"], "application/vnd.apache.arrow.stream", "Arrow stream"],
  [[".jsonl", ".ndjson"], "application/jsonl", "JSON Lines"],
  [[".geojson"], "application/geo+json", "GeoJSON"],
  [[".gpkg"], "application/geopackage+sqlite3", "GeoPackage"],
];

/** By its name, since Windows gives CSV a workbook's type. Any other file goes as CSV, for the service to judge. */
export const formatOf = (fileName) =>
  FORMATS.find(([suffixes]) => suffixes.some((suffix) => fileName.toLowerCase().endsWith(suffix))) ??
  FORMATS[0];
