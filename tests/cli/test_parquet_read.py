"""Reading what pyarrow, DuckDB and Polars write."""

import struct
import uuid
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from parquet_support import (
    DECIMALS,
    INTEGERS,
    SMALL_PAGES,
    assert_same_values,
    encoded,
    flat_table,
    handmade,
    nested_table,
    picked,
    rewritten,
    saved,
    values_read,
)

TABLE = flat_table(3000, distinct=400)
PYARROW_OPTIONS = {
    **{codec: {"compression": codec} for codec in ("none", "gzip", "zstd", "lz4", "brotli")},
    "plain": {"use_dictionary": False},
    "fallback": {"dictionary_pagesize_limit": 600},
    "indexed": {"write_page_index": True, "write_page_checksum": True},
    "bare": {"write_statistics": False, "store_schema": False},
    "integer decimals": {"store_decimal_as_integer": True},
    "delta": encoded(
        DELTA_BINARY_PACKED=INTEGERS,
        DELTA_BYTE_ARRAY=["string", *DECIMALS],
        DELTA_LENGTH_BYTE_ARRAY=["binary"],
        RLE=["bool"],
    ),
    "split": encoded(BYTE_STREAM_SPLIT=["float32", "float64", *INTEGERS, *DECIMALS]),
}


def assert_reads_as(bitfilter, path, table):
    assert_same_values(values_read(bitfilter, path), table)
    for below in (1, 60):
        assert_same_values(
            values_read(bitfilter, path, "-p", f"pick < {below}"), picked(table, below)
        )


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("options", PYARROW_OPTIONS)
def test_pyarrows_files_are_read_equal(bitfilter, options, version):
    options = {**SMALL_PAGES, **PYARROW_OPTIONS[options], "data_page_version": version}
    assert_reads_as(bitfilter, saved(bitfilter, TABLE, **options), TABLE)


@pytest.mark.parametrize("nulls", [0, 0.002, 0.998, 1])
@pytest.mark.parametrize("dictionary", [False, True])
def test_any_share_of_nulls_is_read_equal(bitfilter, nulls, dictionary):
    table = flat_table(2500, nulls=nulls)
    path = saved(bitfilter, table, use_dictionary=dictionary, **SMALL_PAGES)
    assert_reads_as(bitfilter, path, table)
    assert values_read(bitfilter, path).schema.equals(table.schema)


@pytest.mark.parametrize(
    ("version", "codec", "distinct"),
    [
        (1, "snappy", None),
        (1, "gzip", 5),
        (1, "uncompressed", 300),
        (2, "zstd", None),
        (2, "lz4_raw", 300),
        (2, "brotli", 2),
    ],
)
def test_duckdbs_files_are_read_equal(bitfilter, version, codec, distinct):
    options = f"PARQUET_VERSION V{version}, COMPRESSION {codec}"
    duckdb = pytest.importorskip("duckdb")
    table, path = flat_table(5000, distinct), bitfilter.folder / "in.parquet"
    connection = duckdb.connect()
    connection.register("source", table)
    connection.execute(f"COPY source TO '{path}' (ROW_GROUP_SIZE 2048, {options})")
    assert_reads_as(bitfilter, path, table)


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "lz4", "zstd", "gzip", "brotli"])
def test_polars_files_are_read_equal(bitfilter, codec):
    polars = pytest.importorskip("polars")
    path = bitfilter.folder / "in.parquet"
    frame = polars.from_arrow(TABLE)
    frame.write_parquet(path, compression=codec, row_group_size=1100, data_page_size=700)
    assert_reads_as(bitfilter, path, TABLE)


@pytest.mark.parametrize("isa", ["scalar", "avx2", None])
def test_codes_of_every_width_are_read_equal(bitfilter, isa):
    sizes = [2**width - 1 for width in range(1, 18)] + [256, 65536]
    rows = np.random.default_rng(0).permutation(2**17)
    table = pa.table({str(size): (rows % size).astype(np.int32) for size in sizes})
    path = saved(bitfilter, table, compression="none")
    output = bitfilter(path, "--to", "parquet", "--compress", "snappy", env={"BITFILTER_ISA": isa})
    assert pq.read_table(pa.BufferReader(output.stdout)).equals(table)


def test_rows_that_a_first_condition_settles_do_not_disturb_the_rest(on_device):
    table = TABLE.append_column("order", pa.array(np.arange(len(TABLE))))
    path = saved(on_device, table, write_page_index=True, **SMALL_PAGES)
    actual = values_read(on_device, path, "-p", '"order" BETWEEN 900 AND 1900 AND int8 IS NULL')
    expected = table.slice(900, 1001)
    assert_same_values(actual, expected.filter(expected["int8"].is_null()))


# The forms that a loaded column takes.
VECTOR_FORMS = {
    "short codes": (flat_table(2500, distinct=40), {}),
    "long codes": (TABLE, {}),
    "plain": (TABLE, {"use_dictionary": False}),
    "fallback": (TABLE, {"dictionary_pagesize_limit": 600}),
    "no nulls": (flat_table(2500, distinct=300, nulls=0), {}),
}


def middle_value(column):
    values = column.drop_null().sort()
    return values[len(values) // 2]


def literal(value):
    """Of any type but binary."""
    if pa.types.is_floating(value.type) or pa.types.is_decimal(value.type):
        return str(value.as_py())
    text = value.cast(pa.string()).as_py()
    return f"'{text}'" if pa.types.is_temporal(value.type) or value.type == pa.string() else text


@pytest.mark.parametrize("form", VECTOR_FORMS)
@pytest.mark.parametrize("below", [2, 100], ids=["few rows", "all rows"])
def test_every_type_is_compared_in_each_form(on_device, form, below):
    table, options = VECTOR_FORMS[form]
    path = saved(on_device, table, **SMALL_PAGES, **options)
    kept, rules, expected = picked(table, below), [], []
    for name in table.drop_columns("binary").column_names:
        bound = middle_value(table[name])
        passed, nulls = pc.sum(pc.less_equal(kept[name], bound)).as_py(), kept[name].null_count
        rules.append(f'--rule={name}="{name}" <= {literal(bound)}')
        expected.append(f"{name},{passed},{len(kept) - passed - nulls},{nulls}")
    assert on_device(path, "-p", f"pick < {below}", *rules).lines[1:] == expected


@pytest.mark.parametrize("form", ["short codes", "plain", "fallback"])
@pytest.mark.parametrize("below", [2, 60], ids=["few rows", "many rows"])
def test_groups_are_counted_in_each_form(on_device, form, below):
    table, options = VECTOR_FORMS[form]
    path = saved(on_device, table, **SMALL_PAGES, **options)
    counters = ["--count-by=string,bool", "--sum=int32", "--min=decimal38", "--max=float64"]
    actual = rewritten(on_device, path, "-p", f"pick < {below}", *counters).read()
    groups = picked(table, below).group_by(["string", "bool"])
    measures = [([], "count_all"), ("int32", "sum"), ("decimal38", "min"), ("float64", "max")]
    expected = groups.aggregate(measures).sort_by([("string", "ascending"), ("bool", "ascending")])
    assert_same_values(actual, expected.rename_columns(actual.column_names))


@pytest.mark.parametrize("form", ["long codes", "plain"])
def test_keys_are_found_and_rows_kept_in_each_form(on_device, form):
    table, options = VECTOR_FORMS[form]
    path = saved(on_device, table, **SMALL_PAGES, **options)
    keys = table.slice(0, 300)
    saved(on_device, keys, "keys.parquet")
    sets = ["--in", "int64=keys.parquet", "--not-in", "string=keys.parquet"]
    found = {name: pc.is_in(table[name], keys[name].drop_null()) for name in ("int64", "string")}
    expected = table.filter(pc.and_not(found["int64"], found["string"]))
    assert len(expected)
    assert_same_values(rewritten(on_device, path, *sets).read(), expected)


def test_dictionaries_of_every_size_are_tested_by_code(on_device):
    rows = np.random.default_rng(0).permutation(70_000)
    sizes = [2, 255, 256, 511, 512, 513, 1025, 4000, 8192, 8193, 66_000]
    table = pa.table({f"c{size}": (rows % size).astype(np.int32) for size in sizes})
    rules = [f"--rule=c{size}=c{size} < {size // 2}" for size in sizes]
    passed = [line.split(",")[1] for line in on_device(saved(on_device, table), *rules).lines[1:]]
    assert passed == [str(np.sum(rows % size < size // 2)) for size in sizes]


def test_uuids_are_canonical_text(bitfilter):
    ids = [uuid.UUID(int=n * 0x0123456789ABCDEF0FEDCBA987654321) for n in range(5)]
    path = saved(bitfilter, pa.table({"id": pa.array([i.bytes for i in ids], pa.uuid())}))
    assert bitfilter(path).lines[1:] == [str(i) for i in ids]
    output = rewritten(bitfilter, path, "-p", f"id != '{ids[3]}'")
    assert output.read()["id"].to_pylist() == ids[:3] + ids[4:]


def test_every_float16_is_exact_both_ways(bitfilter):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    path = saved(bitfilter, pa.table({"x": halves}))
    np.testing.assert_array_equal(values_read(bitfilter, path)["x"], halves.astype(np.float32))
    again = rewritten(bitfilter, path, "--compress", "none").read()["x"].to_numpy()
    assert again.tobytes() == halves.tobytes()


def test_an_int96_beyond_nanoseconds_names_the_type_that_holds_it(bitfilter):
    table = pa.table({"at": [datetime(9999, 12, 31), datetime(1500, 1, 1, 2, 3, 4, 5)]})
    path = saved(bitfilter, table, use_deprecated_int96_timestamps=True)
    bitfilter.fails(path, says=["in.parquet", "--type 'at=timestamp(us)'"])
    assert values_read(bitfilter, path, "--type", "at=timestamp(us)").equals(table)


def test_a_structs_leaves_are_columns_and_its_nulls_are_theirs(bitfilter):
    table = nested_table(500)
    path = saved(bitfilter, table, **SMALL_PAGES)
    inner = [(row or {}).get("inner") or {} for row in table["record"].to_pylist()]
    actual = values_read(bitfilter, path, "-p", "record.inner.x > 9", "-s", "record.inner.name")
    assert actual[0].to_pylist() == [row["name"] for row in inner if (row.get("x") or 0) > 9]


def test_needing_a_nested_column_names_it(bitfilter):
    table = nested_table(20).select(["pick", "prices"])
    path = saved(bitfilter, table)
    bitfilter.fails(path, "--to=col", says=["'prices'", "--select"])
    bitfilter.fails(path, "-c", "-p", "prices = 1", says=["'prices'", "map<"])
    assert_same_values(values_read(bitfilter, path, "--select", "pick"), table.select(["pick"]))


def test_deprecated_bit_packed_levels_are_read(bitfilter):
    body = bytes([0b10110000, 0b10000000]) + struct.pack("<4i", 1, 2, 3, 4)
    path = handmade(bitfilter.folder / "in.parquet", [(9, 0, 4, body)], rows=9)
    assert values_read(bitfilter, path)["x"].to_pylist() == [1, None, 2, 3, *[None] * 4, 4]


def test_a_list_may_continue_in_the_next_page(bitfilter):
    def page(repetition_bits, *values):
        levels = struct.pack("<IBBIBB", 2, 3, repetition_bits, 2, 2 * len(values), 1)
        return len(values), 0, 3, levels + struct.pack(f"<{len(values)}i", *values)

    pages = [page(0b010, 1, 2, 3), page(0b11, 4, 5), page(0b01, 6, 7), page(0b1, 8)]
    path = handmade(bitfilter.folder / "in.parquet", pages, rows=3, repetition=2)
    lists = rewritten(bitfilter, path, "--compress", "zstd").read()["x"].to_pylist()
    assert lists == [[1, 2], [3, 4, 5, 6], [7, 8]]


def test_a_pipe_is_read_like_a_file(bitfilter):
    path = saved(bitfilter, TABLE)
    assert (
        bitfilter("-p", "pick < 5", stdin=path.read_bytes()).text
        == bitfilter(path, "-p", "pick < 5").text
    )


@pytest.mark.parametrize("header", ["PARENT,CHILD", "PAR1,PAR2"])
def test_text_that_starts_like_parquet_is_text(bitfilter, header):
    assert bitfilter(stdin=f"{header}\n1,2\n").lines == [header, "1,2"]


@pytest.fixture(scope="module")
def long_table():
    rows = np.arange(1_300_000)
    offsets = np.concatenate([[0], np.cumsum(rows % 3)]).astype(np.int32)
    return pa.table(
        {
            "pick": (rows * 7919 % 100).astype(np.int32),
            "number": pa.array(rows, mask=rows % 11 == 0),
            "word": pa.array(["a", "bb", None, ""]).take(rows // 5 % 4),
            "list": pa.ListArray.from_arrays(offsets, np.arange(offsets[-1], dtype=np.int32) % 999),
        }
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"write_page_index": True}, {"data_page_size": 2**30, "max_rows_per_page": 2**30}],
    ids=["walked", "indexed", "one page"],
)
def test_a_huge_row_group_is_read_in_parts(bitfilter, long_table, options):
    path = saved(bitfilter, long_table, row_group_size=len(long_table), **options)
    assert "groups:  5 in all" in bitfilter(path, "-c", "--stats").stderr
    assert rewritten(bitfilter, path, "-j", 3).read().equals(long_table)
    assert rewritten(bitfilter, path, "-p", "pick < 2").read().equals(picked(long_table, 2))


def test_a_row_group_need_not_fit_in_memory(bitfilter):
    rows = 12_000_000
    path = saved(
        bitfilter, pa.table({"x": np.arange(rows)}), row_group_size=rows, use_dictionary=False
    )
    assert (
        int(bitfilter(path, "-c", "-p", "x & 3 = 1", "--memory", "64M", "-j", 2).text) == rows // 4
    )


@pytest.mark.parametrize("item", [0, "a long word " * 9])
def test_lists_that_take_no_room_in_the_file_need_not_fit_in_memory(bitfilter, item):
    rows, length = 2000, 2000 if item == 0 else 200
    items = pa.repeat(item, rows * length)
    table = pa.table({"list": pa.ListArray.from_arrays(np.arange(rows + 1) * length, items)})
    path = saved(bitfilter, table)
    bitfilter(path, "-o", "out.parquet", "--compress", "zstd", "--memory", "128M", "-j", 1)
    assert "groups:  1 in all" not in bitfilter(path, "-c", "--stats").stderr
    assert pq.read_table(bitfilter.folder / "out.parquet").equals(table)
