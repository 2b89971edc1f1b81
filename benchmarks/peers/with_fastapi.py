"""A bare FastAPI handler that takes and gives rows. Arguments: an ONNX file or a bundle, the port."""

import sys

import numpy as np
import orjson
import pydantic
import uvicorn
from fastapi import FastAPI, Response
from graph import opened

graph = opened(sys.argv[1])
Section = pydantic.create_model("Section", **dict.fromkeys(graph.inputs, (float, ...)))
app = FastAPI()


class Body(pydantic.BaseModel):
    sections: list[Section]


@app.get("/readyz")
async def ready():
    return {}


@app.post("/predict")
async def predict(body: Body):
    results = graph.run(
        {name: np.array([getattr(row, name) for row in body.sections]) for name in graph.inputs}
    )
    columns = [values.tolist() for values in results.values()]
    rows = [dict(zip(results, row, strict=True)) for row in zip(*columns, strict=True)]
    return Response(orjson.dumps({"predictions": rows}), media_type="application/json")


uvicorn.run(app, port=int(sys.argv[2]), access_log=False, log_level="warning")
