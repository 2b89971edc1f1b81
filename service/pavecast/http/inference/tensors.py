"""The Open Inference Protocol's tensors, as JSON or in its binary extension."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO, Literal, Self

import numpy as np
import pydantic
from litestar.exceptions import ClientException

from pavecast.columns import Labels
from pavecast.errors import InputError, Problem
from pavecast.fields import Field
from pavecast.json_tables.results import dump, write_list
from pavecast.results import Column

NumberType = Literal[
    "FP64", "FP32", "FP16", "INT64", "INT32", "INT16", "INT8", "UINT64", "UINT32", "UINT16", "UINT8"
]
_LENGTH = struct.Struct("<I")
_FEW_TEXTS, _LONGEST_SHORT_TEXT = 8, 255


class _Message(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True, defer_build=True)

    parameters: dict[str, Any] | None = None

    def parameter(self, name: str, default: Any = None) -> Any:
        return (self.parameters or {}).get(name, default)


class InputTensor(_Message):
    name: str
    shape: list[int] = pydantic.Field(min_length=1, max_length=2, fail_fast=True)
    datatype: Literal[NumberType, "BYTES"]
    data: list[Any] | None = None

    def refusal(self, message: str) -> InputError:
        return InputError.of([Problem(None, self.name[:40], message)])

    def listed(self) -> list[Any]:
        """Its `data`. A tensor has no null, so NaN and empty text are the missing values."""
        if (cells := self.data) is None or len(cells) != self.shape[0]:
            raise self.refusal("must have as many values in `data` as its shape says")
        if len(self.shape) == 2:
            cells = [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in cells]
        return [None if cell != cell or (cell == "" and self.datatype == "BYTES") else cell for cell in cells]


class RequestedOutput(_Message):
    name: str


class InferenceRequest(_Message):
    id: str | None = None
    inputs: list[InputTensor] = pydantic.Field(min_length=1, max_length=256, fail_fast=True)
    outputs: list[RequestedOutput] | None = pydantic.Field(None, max_length=256)

    @classmethod
    def parsed(cls, head: bytes) -> Self:
        try:
            return cls.model_validate_json(head)
        except pydantic.ValidationError as error:
            first = error.errors(include_input=False)[0]
            problem = Problem(None, ".".join(map(str, first["loc"][:3])), first["msg"])
            raise ClientException(str(problem)) from None

    def take_columns(self, fields: Mapping[str, Field], size: int, binary: memoryview) -> dict[str, Any]:
        """The inputs are then cleared, as their parsed data is large."""
        columns: dict[str, Any] = {}
        for tensor in self.inputs:
            is_text = fields[tensor.name].kind in ("text", "date")
            if tensor.name in columns:
                raise tensor.refusal("is given twice")
            if tensor.shape not in ([size], [size, 1]) or size < 0:
                raise tensor.refusal("must have the shape [n], with the same n for every input")
            if is_text != (tensor.datatype == "BYTES"):
                raise tensor.refusal(f"must have the datatype {'BYTES' if is_text else 'FP64'}")
            if isinstance(byte_count := tensor.parameter("binary_data_size"), int):
                own, binary = binary[:byte_count], binary[byte_count:]
                columns[tensor.name] = binary_texts(tensor, bytes(own)) if is_text else _numbers(tensor, own)
            else:
                columns[tensor.name] = tensor.listed()
        self.inputs.clear()
        return columns


def _numbers(tensor: InputTensor, content: memoryview) -> Any:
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
    except struct.error, UnicodeDecodeError:
        end = -1
    if end != len(content):
        raise tensor.refusal("must hold as many length-prefixed UTF-8 texts as its shape says")
    return Labels.of(texts)


def _few_texts(content: bytes) -> Labels | None:
    """A column such as `surface` repeats a few short texts, which are found without a loop over the rows."""
    octets = np.frombuffer(content + bytes(_LONGEST_SHORT_TEXT), np.uint8)
    is_zero = octets[: len(content)] == 0
    starts = np.flatnonzero(is_zero[1:-2] & is_zero[2:-1] & is_zero[3:] & ~is_zero[:-3])
    lengths = octets[starts].astype(np.intp)
    ends = np.append(0, starts + 4 + lengths)
    if not starts.size or not np.array_equal(ends, np.append(starts, len(content))):
        return None
    codes, names = np.full(starts.size, -1, np.intp), list[str]()
    while codes[first := int(codes.argmin())] < 0:
        text = content[starts[first] + 4 :][: lengths[first]]
        if len(names) == _FEW_TEXTS or not text.isascii():
            return None
        rows = np.flatnonzero(lengths == len(text))
        found = np.ndarray(len(content), f"S{len(text)}", octets, strides=1)[starts[rows] + 4]
        codes[rows[found == text]] = len(names)
        names.append(text.decode())
    return Labels(codes, names)


def write_tensor(out: BinaryIO, name: str, parts: Sequence[Column], *, binary: bool) -> list[Any]:
    """Write the JSON of the tensor that has these parts. If it is binary, give the bytes that must follow."""
    arrays = [part.codes if isinstance(part, Labels) else part for part in parts]
    datatype = "BYTES" if isinstance(parts[0], Labels) else "BOOL" if arrays[0].dtype == bool else "FP64"
    tensor = {"name": name, "datatype": datatype, "shape": [sum(map(len, arrays)), *arrays[0].shape[1:]]}
    if binary:
        contents = [_data(part, binary=True) for part in parts]
        out.write(dump(tensor | {"parameters": {"binary_data_size": sum(map(len, contents))}}))
        return contents
    out.write(dump(tensor)[:-1] + b',"data":')
    write_list(out, (_data(part, binary=False) for part in parts))
    out.write(b"}")
    return []


def _data(column: Column, *, binary: bool) -> Any:
    """Missing text is empty."""
    if not isinstance(column, Labels):
        values = np.ascontiguousarray(column, None if column.dtype == bool else np.float64).ravel()
        return values.view(np.uint8).data if binary else values
    codes, texts = column.codes.ravel(), np.array([*column.names, ""], object)
    if not binary:
        return texts[codes].tolist()
    used = np.bincount(codes % len(texts)).nonzero()[0]
    texts[used] = [_LENGTH.pack(len(raw)) + raw for raw in map(str.encode, texts[used])]
    return texts[used[0]] * codes.size if used.size == 1 else b"".join(texts[codes].tolist())
