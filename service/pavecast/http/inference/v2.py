"""The Open Inference Protocol: each column is a tensor, and so is each result."""

from collections.abc import Collection
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from pavecast.columns import Labels
from pavecast.errors import InputError, quoted
from pavecast.http.inference.calls import JSON_LENGTH_HEADER, Call
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Request
from pavecast.http.inference.tensors import InferenceRequest, write_tensor
from pavecast.http.replies import Reply
from pavecast.jobs.contract import Job
from pavecast.json_tables.parsing import check_nesting
from pavecast.json_tables.results import Part, dump
from pavecast.json_tables.sections import checked_size
from pavecast.model import Model
from pavecast.results import FLAG_TEXTS, Column

MODEL_PATHS = ["/v2/models/{name:str}", "/v2/models/{name:str}/versions/{version:str}"]
_PROTOCOL_PARAMETERS = {"job", "binary_data_output", "content_type", "headers", "priority", "timeout"}
_BLANKS = {"FP64": np.nan, "BOOL": False, "BYTES": -1}
_DATATYPES = {"number": "FP64", "integer": "FP64", "boolean": "BOOL", "text": "BYTES", "date": "BYTES"}


def metadata(model: Model, job_name: str | None) -> dict[str, Any]:
    """The tensors of each job, and at the top those of one: by default the first, which runs unasked."""
    jobs = {name: _tensors_of(model.job(name)) for name in model.job_names}
    facts = {"name": model.card.name, "versions": [model.card.version], "platform": "onnx_onnxv1"}
    return facts | jobs[model.job(job_name or model.job_names[0]).name] | {"jobs": jobs}


def _tensors_of(job: Job[Any]) -> dict[str, Any]:
    def tensor(name: str, kind: str, yearly: bool = False) -> dict[str, Any]:
        return {"name": name, "datatype": _DATATYPES[kind], "shape": [-1, -1] if yearly else [-1]}

    inputs = {"id": "text"} | {field.name: field.kind for field in job.fields}
    return {
        "inputs": [tensor(name, kind) for name, kind in inputs.items()],
        "outputs": [*(tensor(x.name, x.kind, x.yearly) for x in job.outputs), tensor("flags", "text")],
    }


def decode(endpoints: Endpoints, call: Call, body: bytes) -> Request:
    head = body[: call.json_length]
    check_nesting(head, endpoints.settings.max_nesting)
    message = InferenceRequest.parsed(head)
    job_name = message.parameter("job") or endpoints.model(call.model).job_names[0]
    endpoint = endpoints.get(call.model, endpoints.model(call.model).job(str(job_name)[:40]).name)
    options = {name: x for name, x in (message.parameters or {}).items() if name not in _PROTOCOL_PARAMETERS}
    choices = endpoint.choices(call.query, options)
    if choices.delivery.shapes_json or choices.delivery.plan or choices.table.written_units != "metric":
        raise InputError("layout, summary, plan, yearly, echo and written_units are options of /v1 only")
    size = checked_size(message.inputs[0].shape[0], endpoints.settings.max_rows)
    endpoint.reader.refuse_unknown(tensor.name for tensor in message.inputs)
    columns = message.take_columns(endpoint.reader.fields, size, memoryview(body)[len(head) :])
    sections, ids = endpoint.reader.sections(columns, size)
    return Request(call, endpoint, endpoint.job, choices, sections, ids, partial(_write, message))


def _write(message: InferenceRequest, request: Request, out: BinaryIO) -> Reply:
    by_default = message.parameter("binary_data_output") is True
    asked = {x.name: x.parameter("binary_data", by_default) is True for x in message.outputs or ()}
    batches = [_columns(request, part, asked) for part in request.parts()]
    if unknown := asked.keys() - batches[0].keys():
        known = ", ".join(batches[0])
        raise InputError(f"{quoted(min(unknown))} is no output of this request; it has {known}")
    stamp, contents = request.endpoint.stamp, []
    head = {"model_name": stamp["name"], "model_version": stamp["version"], "id": message.id or ""}
    out.write(dump(head)[:-1] + b',"outputs":[')
    for number, (name, binary) in enumerate((asked or dict.fromkeys(batches[0], by_default)).items()):
        out.write(b"," * (number > 0))
        contents += write_tensor(out, name, [columns[name] for columns in batches], binary=binary)
    out.write(b"]}")
    if not contents:
        return Reply()
    headers = {JSON_LENGTH_HEADER: str(out.tell())}
    out.writelines(contents)
    return Reply(media_type="application/octet-stream", headers=headers)


def _columns(request: Request, part: Part, asked: Collection[str]) -> dict[str, Column]:
    results, ids, options = part.results, part.row_ids(), request.choices.job
    columns: dict[str, Column] = {}
    if ids is not None:
        columns["id"] = Labels.of([x if x is None else str(x) for x in ids])
    columns |= results.columns | {"flags": Labels(results.flags.astype(np.intp), FLAG_TEXTS)}
    # A listed output that needs an option, such as a limit, is blank without it.
    for output in request.job.outputs:
        if (name := options.result_name(output.name)) in asked and name not in columns:
            shape = (results.size, *[request.job.years_each(options)] * output.yearly)
            blank = np.full(shape, _BLANKS[_DATATYPES[output.kind]])
            columns[name] = Labels(blank, ()) if output.kind == "text" else blank
    return columns | ({"error": results.errors()} if request.choices.delivery.on_error == "row" else {})
