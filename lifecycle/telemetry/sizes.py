"""Counting a protobuf's fields before it is parsed, since two bytes can become a whole span."""

from google.protobuf.descriptor import Descriptor

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def has_more_fields(data: bytes, shape: Descriptor, most: int) -> bool:
    """What isn't protobuf with only OTLP's wire types is a ValueError."""
    if len(data) <= 2 * most:
        return False
    waiting, count = [(0, len(data), shape)], 0
    while waiting:
        at, end, shape = waiting.pop()
        while at < end:
            if (count := count + 1) > most:
                return True
            tag, at = _varint(data, at)
            if tag & 7 == _DELIMITED:
                size, at = _varint(data, at)
                field = shape.fields_by_number.get(tag >> 3 & 0xFFFF) if size else None
                if field and field.message_type:
                    waiting.append((at, min(at + size, end), field.message_type))
                at += size
            elif tag & 7 == _VARINT:
                _, at = _varint(data, at)
            elif tag & 7 in _FIXED_SIZES:
                at += _FIXED_SIZES[tag & 7]
            else:
                raise ValueError
    return False


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError
