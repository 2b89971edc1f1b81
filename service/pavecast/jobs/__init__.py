"""The jobs, each written once on columns, with no knowledge of HTTP or files."""
