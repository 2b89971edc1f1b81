"""The Open Inference Protocol's tensors, as JSON or in its binary extension."""

import struct
from typing import Any, Literal

import numpy as np
import pydantic

from pavecast.columns import Labels
from pavecast.errors import InputError, Problem
from pavecast.http.encodings.json_results import joined_by_code
from pavecast.results import Column

NumberType = Literal[
    "FP64", "FP32", "FP16", "INT64", "INT32", "INT16", "INT8", "UINT64", "UINT32", "UINT16", "UINT8"
]
_LENGTH = struct.Struct("<I")
# Bytes that ASCII never holds.
_CODES = bytes(range(128, 136))
_DATATYPE_OF_KIND = {"f": "FP64", "b": "BOOL"}


class _Message(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True, defer_build=True)

    parameters: dict[str, Any] | None = None

    def parameter(self, name: str) -> Any:
        return (self.parameters or {}).get(name)


class InputTensor(_Message):
    name: str
    shape: list[int] = pydantic.Field(min_length=1, max_length=2, fail_fast=True)
    datatype: Literal[NumberType, "BYTES"]
    data: list[Any] | None = None

    def refusal(self, message: str) -> InputError:
        return InputError.of([Problem(None, self.name[:40], message)])


class RequestedOutput(_Message):
    name: str


class InferenceRequest(_Message):
    id: str | None = None
    inputs: list[InputTensor] = pydantic.Field(min_length=1, max_length=256, fail_fast=True)
    outputs: list[RequestedOutput] | None = pydantic.Field(None, max_length=256)


def binary_numbers(tensor: InputTensor, content: memoryview) -> Any:
    kind, bits = tensor.datatype.rstrip("0123456789"), int(tensor.datatype.lstrip("FPUINT"))
    dtype = np.dtype(f"<{kind[0].lower()}{bits // 8}")
    if len(content) != tensor.shape[0] * dtype.itemsize:
        raise tensor.refusal(f"has {len(content):,} bytes, which does not fit its shape and datatype")
    with np.errstate(invalid="ignore"):
        return np.frombuffer(content, dtype).astype(np.float64)


def binary_texts(tensor: InputTensor, content: bytes) -> Labels:
    if (few := _few_texts(content)) and few.codes.size == tensor.shape[0]:
        return few
    texts, end, length_at = [], 0, _LENGTH.unpack_from
    try:
        for _ in range(tensor.shape[0]):
            start = end + 4
            end = start + length_at(content, end)[0]
            texts.append(content[start:end].decode() or None)
    except (struct.error, UnicodeDecodeError):
        end = -1
    if end != len(content):
        raise tensor.refusal("must hold as many length-prefixed UTF-8 texts as its shape says")
    return Labels.of(texts)


def _few_texts(content: bytes) -> Labels | None:
    """A column such as `surface` repeats a few ASCII texts, so each is swapped for its code in one pass."""
    names: list[str] = []
    if not content.isascii():
        return None
    while rest := content.lstrip(_CODES):
        length = int.from_bytes(rest[:4], "little")
        item = rest[: 4 + length]
        if len(names) == len(_CODES) or not 0 < length == len(item) - 4 or not item.isascii():
            return None
        copies, spare = divmod(len(content), len(item))
        code = _CODES[len(names) : len(names) + 1]
        content = code * copies if not spare and content == item * copies else content.replace(item, code)
        names.append(item[4:].decode())
    return Labels((np.frombuffer(content, np.uint8) - _CODES[0]).astype(np.intp), names)


def output_tensor(name: str, column: Column, *, binary: bool) -> tuple[dict[str, Any], bytes]:
    """The tensor's JSON, and its bytes if it is binary. Missing text is empty."""
    if isinstance(column, Labels):
        datatype, shape, texts = "BYTES", column.codes.shape, [*column.names, ""]
        cells: list[Any] = (
            [_LENGTH.pack(len(raw)) + raw for raw in map(str.encode, texts)] if binary else texts
        )
        codes = column.codes.ravel()
        data = joined_by_code(cells, codes) if binary else np.array(cells, object)[codes].tolist()
    else:
        datatype, shape = _DATATYPE_OF_KIND[column.dtype.kind], column.shape
        data = column.tobytes() if binary else column.ravel()
    tensor = {"name": name, "datatype": datatype, "shape": shape}
    if binary:
        return tensor | {"parameters": {"binary_data_size": len(data)}}, data
    return tensor | {"data": data}, b""
