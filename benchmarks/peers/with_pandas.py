"""Scores a CSV file with pandas and ONNX Runtime. Arguments: the bundle's folder, the input, the output."""

import sys

import pandas as pd
from graph import Graph

table = pd.read_csv(sys.argv[2])
parts = []
for surface, rows in table.groupby("surface"):
    graph = Graph(f"{sys.argv[1]}/{surface}.onnx")
    results = graph.run({name: rows[name].to_numpy(float) for name in graph.inputs})
    parts.append(pd.DataFrame(results, rows.index))
table.join(pd.concat(parts)).to_csv(sys.argv[3], index=False)
