"""Checks a Parquet file's page indexes against its pages, and the values that pyarrow reads."""

import struct
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from parquet_support import LIST, STRUCT, read_thrift

UNORDERED, ASCENDING, DESCENDING = range(3)
SHORT_BOUND = 64


@dataclass
class Index:
    first_rows: list
    bounds: list | None = None  # a pair for each page, or None where all is NULL
    order: int | None = None


def struct_at(data, offset, size=None):
    """Its fields' values, and where it ends."""
    stream = pa.BufferReader(data)
    stream.seek(offset)
    fields = read_thrift(stream, STRUCT)
    assert size in (None, stream.tell() - offset)
    return values_of(fields), stream.tell()


def values_of(fields):
    return {field: value[1] if kind == LIST else value for field, (kind, value) in fields.items()}


def data_pages(data, column):
    """Each one's offset, size and entries, by the headers."""
    offset = column.get(11, column[9])
    end = offset + column[7]
    while offset < end:
        header, body = struct_at(data, offset)
        if details := header.get(5, header.get(8)):
            yield offset, body + header[3] - offset, details[1][1]
        offset = body + header[3]


def as_stored(values):
    """The values as numbers or bytes that order as they do, and what reads a bound as one."""
    kind = values.type
    if pa.types.is_decimal(kind):
        return values, lambda b, physical: unscaled(b, "big" if physical > 5 else "little", kind)
    if pa.types.is_floating(kind):
        return values, lambda b, _: struct.unpack("<d" if len(b) == 8 else "<f", b)[0]
    if pa.types.is_temporal(kind):
        values = values.view(pa.int32() if kind.bit_width == 32 else pa.int64())
    elif not (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        return values.cast(pa.binary()), lambda b, _: b
    signed = not pa.types.is_unsigned_integer(kind)
    return values, lambda b, _: int.from_bytes(b, "little", signed=signed)


def unscaled(stored, byte_order, kind):
    number = int.from_bytes(stored, byte_order, signed=True)
    return pa.scalar(f"{number}e-{kind.scale}").cast(kind).as_py()


def check_page(values, bounds, nan_count):
    if pa.types.is_floating(values.type):
        numbers = values.filter(pc.invert(pc.is_nan(values)))
        assert nan_count in (None, len(values) - values.null_count - len(numbers))
        assert "0.0" not in (str(bounds[0]), str(-bounds[1]))
        values = numbers
    for bound, exact in zip(bounds, pc.min_max(values).as_py().values(), strict=True):
        assert bound == exact or (isinstance(exact, bytes) and len(exact) > SHORT_BOUND)
    assert bounds[0] <= pc.min(values).as_py() <= pc.max(values).as_py() <= bounds[1]


def check_bounds(index, stored, physical, values):
    values, read = as_stored(values)
    index.bounds, index.order = [], stored[4]
    ends = [*index.first_rows[1:], len(values)]
    nans = stored.get(8, [None] * len(ends))
    pages = zip(index.first_rows, ends, *(stored[f] for f in (1, 2, 3, 5)), nans, strict=True)
    for first, end, is_null, least, greatest, nulls, nan_count in pages:
        page = values[first:end]
        assert (nulls, is_null) == (page.null_count, page.null_count == len(page))
        if is_null:
            assert least == greatest == b""
            index.bounds.append(None)
        else:
            index.bounds.append((read(least, physical), read(greatest, physical)))
            check_page(page, index.bounds[-1], nan_count)
    sides = list(zip(*filter(None, index.bounds), strict=True))
    ascend = all(list(side) == sorted(side) for side in sides)
    descend = all(list(side) == sorted(side, reverse=True) for side in sides)
    assert index.order == (ASCENDING if ascend else DESCENDING if descend else UNORDERED)


def check_chunk(data, chunk, values):
    if 4 not in chunk:
        assert 6 not in chunk
        return None
    column = values_of(chunk[3])
    locations = [values_of(page) for page in struct_at(data, chunk[4], chunk[5])[0][1]]
    pages = list(data_pages(data, column))
    assert [(page[1], page[2]) for page in locations] == [page[:2] for page in pages]
    index = Index([page[3] for page in locations])
    assert index.first_rows == sorted({0, *index.first_rows})
    if values is not None:
        ends = [*index.first_rows[1:], len(values)]
        assert [b - a for a, b in zip(index.first_rows, ends, strict=True)] == [p[2] for p in pages]
    if 6 in chunk:
        stored = struct_at(data, chunk[6], chunk[7])[0]
        assert len(stored[1]) == len(pages)
        if values is not None:
            check_bounds(index, stored, column[1], values)
    return index


def checked_indexes(path):
    """For each row group and leaf's path, its Index or None. Nested leaves' bounds go unchecked."""
    data, file = path.read_bytes(), pq.ParquetFile(path)
    footer = struct_at(data, len(data) - 8 - int.from_bytes(data[-8:-4], "little"))[0]
    found = {}
    for number, group in enumerate(map(values_of, footer[4])):
        table = file.read_row_group(number)
        for leaf, chunk in enumerate(group[1]):
            name = file.schema.column(leaf).path
            values = table[name].combine_chunks() if name in table.column_names else None
            found[number, name] = check_chunk(data, values_of(chunk), values)
    return found
