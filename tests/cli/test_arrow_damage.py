"""Arrow inputs that are truncated, damaged or of a kind that bitfilter does not read."""

import random
import struct
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pytest
from arrow_support import KINDS, coded, encoded, messages, other_flat_table
from parquet_support import nested_table

HEADER, ARRAYS, BUFFERS = 2, 1, 2


def refuse(bitfilter, data, *args, says):
    (bitfilter.folder / "bad.arrow").write_bytes(data)
    bitfilter.fails("bad.arrow", *args, "-o", "out.arrow", says=["bad.arrow", *says])
    bitfilter.fails(*args, "-o", "out.arrow", stdin=bytes(data), says=["standard input", *says])
    assert not (bitfilter.folder / "out.arrow").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_a_truncated_input_is_refused(bitfilter, kind):
    data = encoded(pa.table({"x": np.arange(100)}), kind, batch_rows=50)
    for size in (6, 8, 11, 100, 201, len(data) // 2 | 1, len(data) - 9, len(data) - 1):
        refuse(bitfilter, data[:size], says=["truncated"])


def test_streams_that_were_joined_are_refused(bitfilter):
    data = encoded(pa.table({"x": [1]}), "stream")
    for joined in (data + data, data[:-8] + data):
        refuse(bitfilter, joined, says=["separate arguments"])


def test_feather_version_1_is_refused_by_name(bitfilter):
    sink = pa.BufferOutputStream()
    with warnings.catch_warnings(action="ignore"):
        pyarrow.feather.write_feather(pa.table({"x": [1]}), sink, version=1)
    refuse(bitfilter, sink.getvalue().to_pybytes(), says=["Feather version 1"])


def test_text_and_tensors_are_not_tables(bitfilter):
    refuse(bitfilter, b"x,y\n1,2\n", "--from", "arrow", says=["not Arrow data"])
    sink = pa.BufferOutputStream()
    pa.ipc.write_tensor(pa.Tensor.from_numpy(np.zeros((2, 2))), sink)
    refuse(bitfilter, sink.getvalue().to_pybytes(), says=["tensor"])


def test_big_endian_data_is_refused_by_name(bitfilter):
    # A Message whose header is a Schema with nothing but endianness = 1.
    message = struct.pack("<I5H2xiIHBx3H2xiH6x", 16, 10, 12, 8, 10, 4, 12, 16, 4, 1, 6, 6, 4, 8, 1)
    refuse(bitfilter, struct.pack("<iI", -1, len(message)) + message, says=["big-endian"])


def test_a_schema_of_an_unknown_version_or_type_is_refused(bitfilter):
    for says in ("version 3", "type number 99"):
        data = bytearray(encoded(pa.table({"x": [1]}), "stream"))
        message, _ = next(messages(data))
        field = type(message)(data, message.table(HEADER).items(1))
        position, value = (message.field(0), 2) if "version" in says else (field.field(2), 99)
        data[position] = value
        refuse(bitfilter, data, says=[says])


def test_nesting_has_a_limit(bitfilter):
    kind = pa.int8()
    for _ in range(70):
        kind = pa.list_(kind)
    refuse(bitfilter, pa.schema({"x": kind}).serialize().to_pybytes(), says=["nested"])


def edited(column, where, offset, value, **options):
    """A stream of one column with a number of its last batch changed, in a vector or a buffer."""
    data = bytearray(encoded(pa.table({"c": column}), "stream", **options))
    *_, (message, body) = messages(data)
    record = message.table(HEADER)
    if where in ("arrays", "buffers"):
        struct.pack_into(
            "<q", data, record.items(ARRAYS if where == "arrays" else BUFFERS) + offset, value
        )
    else:
        start = struct.unpack_from("<q", data, record.items(BUFFERS) + 16 * where)[0]
        struct.pack_into("<i", data, body + start + offset, value)
    return data


LONG = ["a string that is not inline"]
RUNS = pa.RunEndEncodedArray.from_arrays([2, 4], ["a", "b"])
UNION = pa.UnionArray.from_dense(pa.array([0], "int8"), pa.array([0], "int32"), [pa.array([1])])


@pytest.mark.parametrize(
    ("column", "where", "offset", "value", "says"),
    [
        ([1, 2], "arrays", 0, 3, "number of rows"),
        ([1, None, 3], "arrays", 8, 2, "count of NULLs"),
        ([1, 2], "buffers", 16, 1 << 40, "do not fit"),
        ([1, 2], "buffers", 24, 15, "too short"),
        (["a", "b"], 1, 4, 3, "offsets do not ascend"),
        (["a", "b"], 1, 8, 99, "too short"),
        ([[1], [2]], 1, 4, 3, "outside its array"),
        ([[1], [2]], 1, 8, 3, "shorter than its parent"),
        (pa.array(LONG, pa.string_view()), 1, 8, 1, "buffer that does not exist"),
        (pa.array(LONG, pa.string_view()), 1, 12, 1, "too short"),
        (coded([0, 1], ["a", "b"], "int32")["c"], 1, 4, 2, "past the 2 entries"),
        (coded([0], [str(n) for n in range(300)])["c"], 1, 0, -1, "past the 300 entries"),
        (pa.array([1], pa.decimal128(3, 0)), 1, 0, 1000, "decimal(3,0)"),
        (pa.array([1], pa.decimal128(3, 0)), 1, 8, 1, "decimal(3,0)"),
        (pa.array([1], pa.decimal256(30, 0)), 1, 16, 1, "decimal(30,0)"),
        (RUNS, 1, 8, 2, "runs do not ascend"),
        (UNION, 0, 0, 1, "type that the schema lacks"),
        (UNION, 1, 0, 1, "outside its array"),
    ],
)
def test_an_impossible_array_is_refused(bitfilter, column, where, offset, value, says):
    refuse(bitfilter, edited(column, where, offset, value), says=["damaged", "batch 1", says])


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
@pytest.mark.parametrize(
    ("offset", "says"), [(0, "stated 808"), (4, "length"), (8, "do not expand")]
)
def test_a_damaged_compressed_buffer_is_refused(bitfilter, codec, offset, says):
    refuse(bitfilter, edited(np.arange(100), 1, offset, 808, compression=codec), says=[says])


def test_what_a_null_row_holds_does_not_matter(bitfilter):
    for column, offset in (
        (coded([0, None], ["1"], "int32")["c"], 4),
        (pa.array([1, None], pa.decimal128(3, 0)), 16),
        (pa.array(["1", None], pa.string_view()), 16),
    ):
        data = bytes(edited(column, 1, offset, 1 << 30))
        assert bitfilter("-n", stdin=data).lines[1:] == ["0,1", "1,"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("codec", [None, "lz4"])
def test_random_damage_gives_an_answer_or_one_error(bitfilter, kind, codec):
    chance = random.Random(f"{kind}{codec}")
    errors = 0
    for table in (other_flat_table(12), nested_table(12)):
        sound = encoded(table, kind, compression=codec)
        for _ in range(60):
            data = bytearray(sound)
            for _ in range(3):
                data[chance.randrange(8, len(data))] = chance.choice(
                    [0, 1, 127, 255, chance.randrange(256)]
                )
            (bitfilter.folder / "bad").write_bytes(data)
            result = bitfilter("bad", "--to", "arrow", "--memory", "64M", status=None)
            assert result.status in (0, 2), result.stderr
            assert result.stderr.count("bitfilter: ") == result.status // 2
            assert "--memory" not in result.stderr
            errors += result.status == 2
    assert errors > 20
