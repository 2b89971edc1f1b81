"""Scores a CSV file with polars and ONNX Runtime. Arguments: the bundle's folder, the input, the output."""

import sys

import numpy as np
import polars as pl
from graph import Graph

table = pl.read_csv(sys.argv[2])
results = {}
for surface in table["surface"].unique():
    graph = Graph(f"{sys.argv[1]}/{surface}.onnx")
    rows = (table["surface"] == surface).arg_true().to_numpy()
    inputs = {name: table[name].cast(pl.Float64).to_numpy()[rows] for name in graph.inputs}
    for name, values in graph.run(inputs).items():
        results.setdefault(name, np.empty(table.height))[rows] = values
table.with_columns(**results).write_csv(sys.argv[3])
