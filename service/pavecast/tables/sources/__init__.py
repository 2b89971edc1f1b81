"""The formats, each read as chunks of cells under one row of headers."""
