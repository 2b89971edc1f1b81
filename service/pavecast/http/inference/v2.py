"""The Open Inference Protocol: each column is a tensor, and so is each result."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pydantic

from pavecast.columns import Labels, Sections
from pavecast.errors import InputError, Problem, quoted
from pavecast.http.encodings.json_results import Ids, dump, ids_as_text
from pavecast.http.encodings.json_size import check_json_size, too_many_rows
from pavecast.http.encodings.tensors import (
    InferenceRequest,
    InputTensor,
    binary_numbers,
    binary_texts,
    output_tensor,
)
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Call, Request
from pavecast.http.replies import HttpError, Reply
from pavecast.model import Model
from pavecast.results import FLAG_TEXTS, Column, Results

JSON_LENGTH_HEADER = b"inference-header-content-length"
_PROTOCOL_PARAMETERS = {"job", "binary_data_output", "content_type", "headers", "priority", "timeout"}
_DATATYPES = {"number": "FP64", "integer": "FP64", "boolean": "BOOL", "text": "BYTES", "date": "BYTES"}


def metadata(model: Model) -> dict[str, Any]:
    """The tensors of the model's first job, which is the one that runs unless `job` names another."""
    job = model.job(model.job_names[0])

    def tensor(name: str, kind: str, yearly: bool = False) -> dict[str, Any]:
        return {"name": name, "datatype": _DATATYPES[kind], "shape": [-1, -1] if yearly else [-1]}

    inputs = {"id": "text"} | {field.name: field.kind for field in job.fields}
    return {
        "name": model.card.name,
        "versions": [model.card.version],
        "platform": "onnx_onnxv1",
        "inputs": [tensor(name, kind) for name, kind in inputs.items()],
        "outputs": [
            *(tensor(output.name, output.kind, output.yearly) for output in job.outputs),
            tensor("flags", "text"),
        ],
    }


class TensorRequest(Request):
    open_inference = True

    def __init__(self, endpoints: Endpoints, call: Call) -> None:
        limits = endpoints.settings
        head, self._binary = call.body[: call.json_bytes], memoryview(call.body)[call.json_bytes :]
        check_json_size(head, limits.max_nesting, limits.max_rows)
        self._message = message = _parsed(head)
        job_name = message.parameter("job") or endpoints.model(call.model).job_names[0]
        self.endpoint = endpoints.get(call.model, str(job_name)[:40])
        given = message.parameters or {}
        options = {name: value for name, value in given.items() if name not in _PROTOCOL_PARAMETERS}
        self.choices = self.endpoint.choices(call.query, options)
        if self.choices.delivery.shapes_json:
            raise InputError("layout, summary, yearly and echo are options of /v1 only")
        self.size = message.inputs[0].shape[0]
        if self.size > limits.max_rows:
            raise too_many_rows(limits.max_rows)
        by_default = message.parameter("binary_data_output") is True
        self._is_binary = {
            output.name: (output.parameters or {}).get("binary_data", by_default) is True
            for output in message.outputs or ()
        }
        self.wants_only_binary = all(self._is_binary.values()) if self._is_binary else by_default

    def given_fields(self) -> Collection[str]:
        return [tensor.name for tensor in self._message.inputs]

    def sections(self) -> tuple[Sections, Ids]:
        reader = self.endpoint.reader
        reader.refuse_unknown(tensor.name for tensor in self._message.inputs)
        columns: dict[str, Any] = {}
        for tensor in self._message.inputs:
            is_text = reader.fields[tensor.name].kind in ("text", "date")
            if tensor.name in columns:
                raise tensor.refusal("is given twice")
            if tensor.shape not in ([self.size], [self.size, 1]) or self.size < 0:
                raise tensor.refusal("must have the shape [n], with the same n for every input")
            if is_text != (tensor.datatype == "BYTES"):
                raise tensor.refusal(f"must have the datatype {'BYTES' if is_text else 'FP64'}")
            columns[tensor.name] = self._cells(tensor, is_text)
        return reader.sections(columns, self.size)

    def _cells(self, tensor: InputTensor, is_text: bool) -> Any:
        """A tensor has no null, so NaN and empty text are the missing values."""
        byte_count = tensor.parameter("binary_data_size")
        if isinstance(byte_count, int):
            content, self._binary = self._binary[:byte_count], self._binary[byte_count:]
            return binary_texts(tensor, bytes(content)) if is_text else binary_numbers(tensor, content)
        cells = tensor.data
        if cells is None or len(cells) != self.size:
            raise tensor.refusal("must have as many values in `data` as its shape says")
        if len(tensor.shape) == 2:
            cells = [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in cells]
        return [None if cell != cell or (is_text and cell == "") else cell for cell in cells]

    def encode(self, sections: Sections, ids: Ids, results: Results) -> Reply:
        columns = self._result_columns(ids, results)
        is_binary = self._is_binary or dict.fromkeys(columns, self.wants_only_binary)
        if unknown := is_binary.keys() - columns.keys():
            raise InputError(
                f"{quoted(min(unknown))} is no output of this request; it has {', '.join(columns)}"
            )
        tensors = [output_tensor(name, columns[name], binary=binary) for name, binary in is_binary.items()]
        stamp, request_id = self.endpoint.stamp, self._message.id
        head = dump(
            {"model_name": stamp["name"], "model_version": stamp["version"], "id": request_id or ""}
            | {"outputs": [tensor for tensor, _ in tensors]}
        )
        if not any(is_binary.values()):
            return Reply(head)
        body = b"".join([head, *(content for _, content in tensors)])
        return Reply(body, "application/octet-stream", headers=((JSON_LENGTH_HEADER, b"%d" % len(head)),))

    def _result_columns(self, ids: Ids, results: Results) -> dict[str, Column]:
        columns: dict[str, Column] = {}
        if (texts := ids_as_text(ids)) is not None:
            columns["id"] = Labels.of(texts)[np.arange(len(texts)).repeat(results.rows_each)]
        for name, column in results.columns.items():
            is_whole = isinstance(column, np.ndarray) and column.dtype.kind == "i"
            columns[name] = np.asarray(column, np.float64) if is_whole else column
        columns["flags"] = Labels(results.flags.astype(np.intp), FLAG_TEXTS)
        return columns | ({"error": results.errors()} if self.choices.delivery.on_error == "row" else {})


def _parsed(head: bytes) -> InferenceRequest:
    try:
        return InferenceRequest.model_validate_json(head)
    except pydantic.ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"][:3]))
        raise HttpError(400, str(Problem(None, place or None, first["msg"]))) from None
