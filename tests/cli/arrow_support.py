"""Tables, comparisons and a FlatBuffer editor for the Arrow tests."""

import struct
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from parquet_support import assert_same_values, values_read

KINDS = ["file", "stream"]


def encoded(batches, kind="file", **options):
    """The bytes that pyarrow writes for a table, or for a list of batches."""
    batches = batches if isinstance(batches, list) else [batches]
    sink = pa.BufferOutputStream()
    opened = pa.ipc.new_file if kind == "file" else pa.ipc.new_stream
    rows = options.pop("batch_rows", None)
    with opened(sink, batches[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in batches:
            writer.write_table(pa.table(batch), rows)
    return sink.getvalue().to_pybytes()


def saved(bitfilter, batches, kind="file", name="in.arrow", **options):
    (bitfilter.folder / name).write_bytes(encoded(batches, kind, **options))
    return bitfilter.folder / name


def decoded(data):
    opened = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    table = opened(data).read_all()
    table.validate(full=True)
    return table


def rewritten(bitfilter, *args, kind="file", **options):
    """The output of a job, as pyarrow reads it."""
    if kind == "stream":
        return decoded(bitfilter(*args, "--to", "arrow", **options).stdout)
    bitfilter(*args, "-o", "out.arrow", **options)
    return decoded((bitfilter.folder / "out.arrow").read_bytes())


def rows_of(column):
    """Comparable values. Python has none for some times and intervals, or for repeated names."""
    kind = column.type
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        chunks = [chunk.view(f"int{kind.bit_width}") for chunk in column.chunks]
        return [value for chunk in chunks for value in chunk.to_pylist()]
    if pa.types.is_struct(kind) and len({field.name for field in kind}) < len(kind):
        return list(zip(*map(rows_of, column.flatten()), strict=True))
    return [repr(value) for value in column.to_pylist()]


def assert_kept(actual, source, rows=None):
    """That `actual` has the schema and metadata of `source`, and these of its rows."""
    assert actual.schema.equals(source.schema, check_metadata=True)
    for index, name in enumerate(source.column_names):
        ours, theirs = actual.column(index), source.column(index)
        if "interval" in str(theirs.type) and "nano" not in str(theirs.type):
            # pyarrow can do nothing with these but compare them.
            wanted = pa.table([theirs], ["x"])
            wanted = wanted if rows is None else wanted.take(pa.array(rows, "int64"))
            assert pa.table([ours], ["x"]).equals(wanted), name
        elif rows is not None or not ours.equals(theirs):
            values = rows_of(theirs)
            assert rows_of(ours) == (values if rows is None else [values[i] for i in rows]), name


def picked_rows(table, below):
    return np.flatnonzero(table["pick"].to_numpy() < below).tolist()


def as_computed(column):
    """The values that bitfilter sees in a column, without its encoding."""
    kind = column.type
    if kind == pa.uuid():
        return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if pa.types.is_run_end_encoded(kind):
        return pc.run_end_decode(column)
    return column.cast(kind.value_type) if pa.types.is_dictionary(kind) else column


def assert_read(bitfilter, table, *args):
    """That a job gives the values of `table`, by a way that has no Arrow writer in it."""
    expected = pa.table([as_computed(column) for column in table.columns], table.column_names)
    assert_same_values(values_read(bitfilter, *args), expected)


def other_flat_table(rows, seed=0):
    """The ways of storing flat values that bitfilter would not choose itself, beside `pick`."""
    random = np.random.default_rng(seed)
    numbers = [None if n % 7 == 0 else int(n) for n in random.integers(-300, 300, rows)]
    steady = [numbers[row // 5] for row in range(rows)]

    def column(make, kind, source=numbers):
        return pa.array([None if n is None else make(n) for n in source], kind)

    def word(n):
        return f"é{n}" * (n % 7)

    def cents(n):
        return Decimal(n * 3333).scaleb(-2)

    words = column(word, pa.string())
    few = column(lambda n: word(n % 50), pa.string())
    indices = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    columns = {
        "pick": random.integers(0, 100, rows, np.int32),
        "nothing": pa.nulls(rows),
        "half": column(lambda n: n / 8, pa.float32()).cast(pa.float16()),
        "date64": column(lambda n: n * 86400000, pa.date64()),
        "seconds": column(abs, pa.time32("s")),
        "millis": column(abs, pa.time32("ms")),
        "nanos": column(lambda n: abs(n) * 1000, pa.time64("ns")),
        "zoned": column(int, pa.timestamp("s", "Asia/Tokyo")),
        "fixed": column(lambda n: n.to_bytes(3, signed=True), pa.binary(3)),
        "decimal32": column(cents, pa.decimal32(9, 2)),
        "decimal64": column(cents, pa.decimal64(18, 2)),
        "decimal256": column(cents, pa.decimal256(30, 2)),
        "narrow256": column(cents, pa.decimal256(10, 2)),
        "large": words.cast(pa.large_string()),
        "large_bytes": words.cast(pa.large_binary()),
        "view": words.cast(pa.string_view()),
        "view_bytes": words.cast(pa.binary_view()),
        "uuid": column(lambda n: uuid.UUID(int=abs(n) ** 14).bytes, pa.uuid()),
        "json": column(lambda n: f'{{"n":{n}}}', pa.string()).cast(pa.json_()),
        "null_entry": few.dictionary_encode("encode"),
        "coded_decimal": column(cents, pa.decimal128(12, 2)).dictionary_encode(),
        "coded_bool": column(lambda n: n > 0, pa.bool_()).dictionary_encode(),
        "runs": pc.run_end_encode(column(int, pa.int16(), steady), run_end_type="int16"),
        "word_runs": pc.run_end_encode(column(word, pa.string(), steady), run_end_type="int64"),
    }
    for index in indices:
        columns[f"by_{index}"] = few.dictionary_encode().cast(pa.dictionary(index, pa.string()))
    return pa.table(columns)


def coded(indices, entries, index_type="int8", ordered=False):
    values = pa.array(entries, pa.string())
    column = pa.DictionaryArray.from_arrays(pa.array(indices, index_type), values, ordered=ordered)
    return pa.record_batch({"c": column})


class Flat:
    """A table within a bytearray that holds FlatBuffers."""

    def __init__(self, data, link):
        self.data, self.position = data, link + struct.unpack_from("<I", data, link)[0]

    def field(self, slot):
        vtable = self.position - struct.unpack_from("<i", self.data, self.position)[0]
        offset = struct.unpack_from("<H", self.data, vtable + 4 + 2 * slot)[0]
        assert offset, "the field is absent"
        return self.position + offset

    def table(self, slot):
        return Flat(self.data, self.field(slot))

    def items(self, slot):
        """Where a vector's items start."""
        return self.table(slot).position + 4


def messages(data):
    """The Message table and the body's position of each message in a stream."""
    position = 0
    while size := struct.unpack_from("<I", data, position + 4)[0]:
        body = position + 8 + size
        yield Flat(data, position + 8), body
        position = body + pa.ipc.read_message(bytes(data[position:])).body.size
