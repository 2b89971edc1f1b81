"""The Open Inference Protocol: each column is a tensor, and so is each result."""

from collections.abc import Collection, Iterator
from typing import Any, BinaryIO

import numpy as np
import pydantic

from pavecast.columns import Labels, Sections
from pavecast.errors import InputError, Problem, quoted
from pavecast.http.encodings.json_nesting import check_nesting
from pavecast.http.encodings.json_results import Ids, Part, dump, ids_as_text
from pavecast.http.encodings.json_sections import checked_size
from pavecast.http.encodings.tensors import (
    InferenceRequest,
    InputTensor,
    binary_numbers,
    binary_texts,
    write_tensor,
)
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Call, Request
from pavecast.http.replies import HttpError, Reply
from pavecast.jobs.contract import Job
from pavecast.model import Model
from pavecast.results import FLAG_TEXTS, Column

JSON_LENGTH_HEADER = b"inference-header-content-length"
_PROTOCOL_PARAMETERS = {"job", "binary_data_output", "content_type", "headers", "priority", "timeout"}
_BLANKS = {"FP64": np.nan, "BOOL": False, "BYTES": -1}
_DATATYPES = {"number": "FP64", "integer": "FP64", "boolean": "BOOL", "text": "BYTES", "date": "BYTES"}


def metadata(model: Model, job_name: str | None) -> dict[str, Any]:
    """The tensors of each job, and at the top those of one: by default the first, which runs unasked."""
    top = model.job(job_name or model.job_names[0])
    facts = {"name": model.card.name, "versions": [model.card.version], "platform": "onnx_onnxv1"}
    return (
        facts | _tensors_of(top) | {"jobs": {name: _tensors_of(model.job(name)) for name in model.job_names}}
    )


def _tensors_of(job: Job[Any]) -> dict[str, Any]:
    def tensor(name: str, kind: str, yearly: bool = False) -> dict[str, Any]:
        return {"name": name, "datatype": _DATATYPES[kind], "shape": [-1, -1] if yearly else [-1]}

    inputs = {"id": "text"} | {field.name: field.kind for field in job.fields}
    return {
        "inputs": [tensor(name, kind) for name, kind in inputs.items()],
        "outputs": [*(tensor(x.name, x.kind, x.yearly) for x in job.outputs), tensor("flags", "text")],
    }


class TensorRequest(Request):
    open_inference = True

    def __init__(self, endpoints: Endpoints, call: Call) -> None:
        limits = endpoints.settings
        length = len(call.body) if call.json_length is None else call.json_length
        head, self._binary, call.body = (
            call.body[:length],
            memoryview(call.body)[length:] or memoryview(b""),
            b"",
        )
        check_nesting(head, limits.max_nesting)
        self._message = message = _parsed(head)
        job_name = message.parameter("job") or endpoints.model(call.model).job_names[0]
        self.endpoint = endpoints.get(call.model, str(job_name)[:40])
        self.job = self.endpoint.job
        given = message.parameters or {}
        options = {name: value for name, value in given.items() if name not in _PROTOCOL_PARAMETERS}
        self.choices = self.endpoint.choices(call.query, options)
        if self.choices.delivery.shapes_json or self.choices.delivery.plan:
            raise InputError("layout, summary, plan, yearly and echo are options of /v1 only")
        self.size = checked_size(message.inputs[0].shape[0], limits.max_rows)
        self._by_default = by_default = message.parameter("binary_data_output") is True
        self._is_binary = {
            output.name: (output.parameters or {}).get("binary_data", by_default) is True
            for output in message.outputs or ()
        }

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
        self._message.inputs.clear()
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

    def encode(self, sections: Sections, parts: Iterator[Part], out: BinaryIO) -> Reply:
        batches = list(map(self._columns, parts))
        is_binary = self._is_binary or dict.fromkeys(batches[0], self._by_default)
        if unknown := is_binary.keys() - batches[0].keys():
            raise InputError(
                f"{quoted(min(unknown))} is no output of this request; it has {', '.join(batches[0])}"
            )
        stamp, contents = self.endpoint.stamp, []
        head = {"model_name": stamp["name"], "model_version": stamp["version"], "id": self._message.id or ""}
        out.write(dump(head)[:-1] + b',"outputs":[')
        for number, (name, binary) in enumerate(is_binary.items()):
            out.write(b"," * (number > 0))
            contents += write_tensor(out, name, [columns[name] for columns in batches], binary=binary)
        out.write(b"]}")
        if not contents:
            return Reply()
        headers = ((JSON_LENGTH_HEADER, b"%d" % out.tell()),)
        out.writelines(contents)
        return Reply(media_type="application/octet-stream", headers=headers)

    def _columns(self, part: Part) -> dict[str, Column]:
        results, texts = part.results, ids_as_text(part.row_ids())
        columns: dict[str, Column] = {} if texts is None else {"id": Labels.of(texts)}
        columns |= results.columns | {"flags": Labels(results.flags.astype(np.intp), FLAG_TEXTS)}
        # A listed output that needs an option, such as a limit, is blank without it.
        for output in self.job.outputs:
            if (name := self.choices.job.result_name(output.name)) in self._is_binary and name not in columns:
                shape = (results.size, *[self.job.years_each(self.choices.job)] * output.yearly)
                blank = np.full(shape, _BLANKS[_DATATYPES[output.kind]])
                columns[name] = Labels(blank, ()) if output.kind == "text" else blank
        return columns | ({"error": results.errors()} if self.choices.delivery.on_error == "row" else {})


def _parsed(head: bytes) -> InferenceRequest:
    try:
        return InferenceRequest.model_validate_json(head)
    except pydantic.ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"][:3]))
        raise HttpError(400, str(Problem(None, place or None, first["msg"]))) from None
