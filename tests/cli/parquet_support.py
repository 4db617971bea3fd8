"""Tables, comparisons and a footer editor for the Parquet tests."""

import struct
from contextlib import contextmanager
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TRUE, FALSE, I8, I16, I32, I64, DOUBLE, BINARY, LIST, STRUCT = 1, 2, 3, 4, 5, 6, 7, 8, 9, 12


def flat_table(rows, distinct=None, nulls=0.2, seed=0):
    """Every type, and `pick`, which is random below 100 and never NULL."""
    random = np.random.default_rng(seed)

    def column(values, kind=None):
        if distinct:
            values = values[random.integers(0, min(distinct, rows), rows)]
        return pa.array(values, kind, mask=random.random(rows) < nulls)

    def integers(kind):
        limits = np.iinfo(kind)
        values = random.integers(limits.min, limits.max, rows, kind, endpoint=True)
        values[:2] = limits.min, limits.max
        return values

    def objects(make):
        return np.array([make(int(n)) for n in integers(np.int64)], object)

    def decimals(digits, scale):
        return column(
            objects(lambda n: Decimal(f"{n**3 % (2 * 10**digits - 1) - 10**digits + 1}e-{scale}")),
            pa.decimal128(digits, scale),
        )

    names = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    return pa.table(
        {
            "pick": random.integers(0, 100, rows, np.int32),
            "bool": column(random.random(rows) < 0.3),
            **{name: column(integers(np.dtype(name))) for name in names},
            "float32": column(random.normal(size=rows).astype(np.float32)),
            "float64": column(random.normal(size=rows)),
            "decimal9": decimals(9, 2),
            "decimal18": decimals(18, 0),
            "decimal38": decimals(38, 10),
            "date": column(random.integers(-30000, 30000, rows, np.int32), pa.date32()),
            "time": column(random.integers(0, 86400 * 10**6, rows), pa.time64("us")),
            "local": column(integers(np.int64) // 10, pa.timestamp("ns")),
            "utc": column(integers(np.int64) // 10**4, pa.timestamp("us", "UTC")),
            "string": column(objects(lambda n: f"é{n}"[: n % 23] * (n % 4)), pa.string()),
            "binary": column(objects(lambda n: struct.pack("q", n)[: n % 9]), pa.binary()),
        }
    )


def nested_table(rows, seed=0):
    """Lists, maps and structs, with NULLs and empty ones at every level, beside `pick`."""
    random = np.random.default_rng(seed)

    def value(kind):
        if random.random() < 0.15:
            return None
        number = int(random.integers(0, 50))
        if pa.types.is_map(kind):
            return [(f"k{i}", value(kind.item_type)) for i in range(number % 4)]
        if pa.types.is_list(kind):
            return [value(kind.value_type) for _ in range(number % 5)]
        if pa.types.is_struct(kind):
            return {field.name: value(field.type) for field in kind}
        return {pa.string(): "w" * number, pa.bool_(): number % 3 == 0}.get(kind, number)

    point = pa.struct([("x", pa.int8()), ("name", pa.string())])
    kinds = {
        "numbers": pa.list_(pa.int64()),
        "grid": pa.list_(pa.list_(pa.bool_())),
        "prices": pa.map_(pa.string(), pa.decimal128(20, 0)),
        "points": pa.list_(point),
        "record": pa.struct([("inner", point), ("tags", pa.list_(pa.string()))]),
    }
    columns = {name: pa.array([value(k) for _ in range(rows)], k) for name, k in kinds.items()}
    return pa.table({"pick": random.integers(0, 100, rows, np.int32), **columns})


def saved(bitfilter, table, name="in.parquet", **options):
    pq.write_table(table, bitfilter.folder / name, **options)
    return bitfilter.folder / name


def rewritten(bitfilter, *args):
    """The output of a job, as a Parquet file."""
    return pq.ParquetFile(pa.BufferReader(bitfilter(*args, "--to", "parquet").stdout))


def values_read(bitfilter, *args):
    """The values that a job reads. Going through .col keeps stored bytes from passing unread."""
    columns = bitfilter(*args, "--to", "col").stdout
    return pq.read_table(pa.BufferReader(bitfilter("--to", "parquet", stdin=columns).stdout))


def picked(table, below):
    return table.filter(table["pick"].to_numpy() < below)


def assert_same_values(actual, expected):
    assert actual.column_names == expected.column_names
    for name, ours, theirs in zip(
        expected.column_names, actual.columns, expected.columns, strict=True
    ):
        theirs = theirs.cast(ours.type)
        # Only their text tells a NaN to be equal to itself.
        assert ours.equals(theirs) or str(ours.to_pylist()) == str(theirs.to_pylist()), name


def assert_same_schema_and_metadata(output, source):
    assert output.schema.equals(source.schema)
    assert output.schema_arrow.equals(source.schema_arrow, check_metadata=True)
    assert output.metadata.metadata == source.metadata.metadata


def work_done(bitfilter, *args):
    """The count, the row groups skipped and the bytes read."""
    result = bitfilter(*args, "-c", "--stats")
    lines = {line.split(":")[0]: line.split() for line in result.stderr.splitlines()}
    return int(result.text), int(lines["groups"][4]), int(lines["bytes"][1])


SMALL_PAGES = {"data_page_size": 500, "write_batch_size": 97, "row_group_size": 1700}
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
INTEGERS += ["date", "time", "local"]
DECIMALS = ["decimal9", "decimal18", "decimal38"]


def encoded(**names_by_encoding):
    chosen = {name: encoding for encoding, names in names_by_encoding.items() for name in names}
    return {"use_dictionary": False, "column_encoding": chosen}


# A Thrift struct is {field: [type, value]}, and a list is (type, items).


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def read_varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte & 127 | read_varint(stream) << 7


def read_thrift(stream, kind):
    if kind in (I16, I32, I64):
        number = read_varint(stream)
        return number >> 1 ^ -(number & 1)
    if kind == BINARY:
        return stream.read(read_varint(stream))
    if kind == LIST:
        count, items = divmod(stream.read(1)[0], 16)
        count = read_varint(stream) if count == 15 else count
        if items in (TRUE, FALSE):
            return items, [byte == TRUE for byte in stream.read(count)]
        return items, [read_thrift(stream, items) for _ in range(count)]
    if kind != STRUCT:
        return stream.read({I8: 1, DOUBLE: 8, TRUE: 0, FALSE: 0}[kind])
    fields, field = {}, 0
    while byte := stream.read(1)[0]:
        field = field + (byte >> 4) if byte >> 4 else read_thrift(stream, I16)
        fields[field] = [byte & 15, read_thrift(stream, byte & 15)]
    return fields


def thrift(value, kind=STRUCT):
    if kind in (I16, I32, I64):
        return varint(value << 1 ^ value >> 63)
    if kind == BINARY:
        return varint(len(value)) + value
    if kind == LIST:
        items = b"".join(thrift(item, value[0]) for item in value[1])
        return bytes([0xF0 | value[0]]) + varint(len(value[1])) + items
    if kind != STRUCT:
        return value
    fields = (
        bytes([k]) + thrift(field, I16) + thrift(v, k) for field, (k, v) in sorted(value.items())
    )
    return b"".join(fields) + b"\0"


def with_footer(data, footer):
    encoded = thrift(footer)
    return data + encoded + struct.pack("<I", len(encoded)) + b"PAR1"


@contextmanager
def edited_footer(path):
    """The file's FileMetaData, which is written back afterwards."""
    data = path.read_bytes()
    start = len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]
    footer = read_thrift(pa.BufferReader(data[start:]), STRUCT)
    yield footer
    path.write_bytes(with_footer(data[:start], footer))


def first_chunk(footer):
    """The ColumnChunk of the first column in the first row group."""
    return footer[4][1][1][0][1][1][1][0]


def first_column(footer):
    """Its ColumnMetaData."""
    return first_chunk(footer)[3][1]


def handmade(path, pages, rows, repetition=1, expanded=None, codec=0):
    """A file of one int32 column `x`, from pages of (entries, encoding, level encoding, bytes)."""
    data = b""
    for entries, encoding, levels, body in pages:
        details = {1: [I32, entries], 2: [I32, encoding], 3: [I32, levels], 4: [I32, levels]}
        size = [I32, len(body)]
        data += (
            thrift({1: [I32, 0], 2: [I32, expanded or len(body)], 3: size, 5: [STRUCT, details]})
            + body
        )
    size = [I64, len(data)]
    whole = [I64, expanded] if codec else size
    column = {1: [I32, 1], 4: [I32, codec], 5: [I64, sum(page[0] for page in pages)]}
    chunk = {2: [I64, 0], 3: [STRUCT, {**column, 6: whole, 7: size, 9: [I64, 4]}]}
    group = {1: [LIST, (STRUCT, [chunk])], 2: size, 3: [I64, rows]}
    schema = [
        {4: [BINARY, b"root"], 5: [I32, 1]},
        {1: [I32, 1], 3: [I32, repetition], 4: [BINARY, b"x"]},
    ]
    footer = {
        1: [I32, 1],
        2: [LIST, (STRUCT, schema)],
        3: [I64, rows],
        4: [LIST, (STRUCT, [group])],
    }
    path.write_bytes(with_footer(b"PAR1" + data, footer))
    return path


def stored_pages(path, column):
    """The first row group's pages of a column: each one's header and compressed body."""
    chunk = pq.read_metadata(path).row_group(0).column(column)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    with open(path, "rb") as stream:
        stream.seek(start)
        while stream.tell() < start + chunk.total_compressed_size:
            header = read_thrift(stream, STRUCT)
            yield header, stream.read(header[3][1])
