"""How large Parquet or Arrow bytes are once unpacked, from their metadata alone. Polars does not say.

Damaged metadata raises ValueError.
"""

import struct
from typing import Any, NamedTuple

_BYTES_A_VALUE = 8
_ARROW_FILE_MAGIC = b"ARROW1"
_ARROW_DICTIONARY, _ARROW_RECORDS = 2, 3


class Size(NamedTuple):
    rows: int
    unpacked_bytes: int
    shares_text: bool


def parquet_size(content: bytes) -> Size:
    """The numbers are field ids in parquet.thrift: FileMetaData, RowGroup, ColumnChunk, ColumnMetaData."""
    try:
        footer = _Thrift(content, len(content) - 8 - int.from_bytes(content[-8:-4], "little")).struct()
        chunks = [column[3] for group in footer[4] for column in group[1]]
        unpacked = sum(max(chunk[6], chunk[5] * _BYTES_A_VALUE) for chunk in chunks)
        return Size(max(footer[3], sum(group[3] for group in footer[4])), unpacked, shares_text=True)
    except (IndexError, KeyError, TypeError, RecursionError):
        raise ValueError("its footer is damaged") from None


class _Thrift:
    """Reads Thrift's compact protocol, keeping only integers, lists and structs."""

    def __init__(self, content: bytes, at: int) -> None:
        self._content, self._at = content, at

    def _byte(self) -> int:
        self._at += 1
        return self._content[self._at - 1]

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self._byte()) & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    def struct(self) -> dict[int, Any]:
        fields, field_id = {}, 0
        while head := self._byte():
            field_id = field_id + (head >> 4) if head >> 4 else self._value(4)
            # A boolean field has its value in its type.
            fields[field_id] = None if head & 15 in (1, 2) else self._value(head & 15)
        return fields

    def _value(self, kind: int) -> Any:
        match kind:
            case 1 | 2 | 3:
                return self._byte()
            case 4 | 5 | 6:
                zigzag = self._varint()
                return (zigzag >> 1) ^ -(zigzag & 1)
            case 7 | 8:
                length = 8 if kind == 7 else self._varint()
                self._at += length
                return self._content[self._at - 1]
            case 9 | 10:
                head = self._byte()
                return [self._value(head & 15) for _ in range(head >> 4 if head < 0xF0 else self._varint())]
            case 12:
                return self.struct()
        raise KeyError(kind)


def arrow_size(content: bytes) -> Size:
    """The numbers are slots in Arrow's Message.fbs and File.fbs."""
    rows, unpacked, shares_text = 0, 0, False
    try:
        for message, body in _arrow_messages(content):
            kind = message.number(1, "B")
            if kind not in (_ARROW_DICTIONARY, _ARROW_RECORDS):
                continue
            batch = message.table(2) if kind == _ARROW_RECORDS else message.table(2).table(1)
            rows += batch.number(0, "Q") if kind == _ARROW_RECORDS else 0
            shares_text |= kind == _ARROW_DICTIONARY or bool(batch.structs(4, "Q"))
            # A compressed buffer starts with its full length.
            full = [
                max(length, struct.unpack_from("<q", content, body + start)[0])
                if batch.has(3) and length
                else length
                for start, length in batch.structs(2, "QQ")
            ]
            values = sum(length for length, _ in batch.structs(1, "QQ"))
            unpacked += max(sum(full), values * _BYTES_A_VALUE)
    except (struct.error, OverflowError):
        raise ValueError("it is cut short or damaged") from None
    return Size(rows, unpacked, shares_text)


def _arrow_messages(content: bytes) -> list[tuple["_Flatbuffer", int]]:
    """Each message, and where its body starts."""
    if content.startswith(_ARROW_FILE_MAGIC):
        footer = _Flatbuffer.at(content, len(content) - 10 - int.from_bytes(content[-10:-6], "little"))
        blocks = [*footer.structs(2, "QI4xQ"), *footer.structs(3, "QI4xQ")]
        return [(_Flatbuffer.at(content, start + 8), start + length) for start, length, _ in blocks]
    messages, start = [], 0
    while start != len(content) and (length := struct.unpack_from("<4xI", content, start)[0]):
        message, body = _Flatbuffer.at(content, start + 8), start + 8 + length
        messages.append((message, body))
        start = body + message.number(3, "Q")
    return messages


class _Flatbuffer(NamedTuple):
    """One table in a FlatBuffers message."""

    content: bytes
    start: int

    @classmethod
    def at(cls, content: bytes, pointer: int) -> "_Flatbuffer":
        return cls(content, pointer + struct.unpack_from("<I", content, pointer)[0])

    def _read(self, layout: str, at: int) -> int:
        return int(struct.unpack_from(f"<{layout}", self.content, at)[0])

    def _offset(self, slot: int) -> int:
        slots = self.start - self._read("i", self.start)
        return self._read("H", slots + 4 + 2 * slot) if 4 + 2 * slot < self._read("H", slots) else 0

    def has(self, slot: int) -> bool:
        return self._offset(slot) > 0

    def number(self, slot: int, layout: str) -> int:
        return self._read(layout, self.start + self._offset(slot)) if self.has(slot) else 0

    def table(self, slot: int) -> "_Flatbuffer":
        return self.at(self.content, self.start + self._offset(slot))

    def structs(self, slot: int, layout: str) -> list[tuple[int, ...]]:
        if not self.has(slot):
            return []
        first = self.table(slot).start + 4
        length = self._read("I", first - 4) * struct.calcsize(f"<{layout}")
        return list(struct.iter_unpack(f"<{layout}", self.content[first : first + length]))
