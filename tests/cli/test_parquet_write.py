"""Writing Parquet that others read, and rewriting it intact."""

import math
import uuid
from datetime import datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from parquet_support import (
    assert_same_schema_and_metadata,
    assert_same_values,
    flat_table,
    nested_table,
    picked,
    rewritten,
    saved,
)

CODECS = ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]
NESTED = nested_table(1200)


def as_col(bitfilter, table):
    """The table in a format that says nothing about how Parquet stored it."""
    bitfilter(saved(bitfilter, table), "-o", "in.col")
    return "in.col"


def chunks(file):
    groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    return [group.column(i) for group in groups for i in range(group.num_columns)]


def read_with(reader, path):
    if reader == "pyarrow":
        return pq.read_table(path, page_checksum_verification=True)
    module = pytest.importorskip(reader)
    if reader == "polars":
        return module.read_parquet(path).to_arrow()
    return pa.table(module.sql(f"FROM '{path}'"))


@pytest.mark.parametrize("reader", ["pyarrow", "duckdb", "polars"])
def test_others_read_every_type_and_codec(bitfilter, reader):
    for codec, distinct in zip(CODECS, [None, 1, 2, 40, 700, None], strict=True):
        table = flat_table(2000, distinct)
        bitfilter(as_col(bitfilter, table), "-o", "out.parquet", "--compress", codec)
        path = bitfilter.folder / "out.parquet"
        assert_same_values(read_with(reader, path), table)
        written = {chunk.compression for chunk in chunks(pq.ParquetFile(path))}
        assert written == {"UNCOMPRESSED" if codec == "none" else codec.upper()}


@pytest.mark.parametrize("reader", ["pyarrow", "duckdb", "polars"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_deletion_keeps_lists_maps_and_structs(bitfilter, reader, version):
    options = {"data_page_size": 300, "write_batch_size": 50, "row_group_size": 500}
    path = saved(
        bitfilter, NESTED, data_page_version=version, dictionary_pagesize_limit=200, **options
    )
    expected = read_with(reader, saved(bitfilter, picked(NESTED, 70), "expected.parquet"))
    bitfilter(path, "-p", "pick < 70", "-o", path)
    assert read_with(reader, path).to_pylist() == expected.to_pylist()


@pytest.mark.parametrize("writer", ["duckdb", "polars"])
def test_a_deletion_keeps_the_files_of_other_writers(bitfilter, writer):
    module, path = pytest.importorskip(writer), bitfilter.folder / "in.parquet"
    if writer == "polars":
        kinds = module.col("pick").cast(module.String).cast(module.Categorical)
        module.from_arrow(NESTED).with_columns(kind=kinds).write_parquet(path)
    else:
        own_types = "to_days(pick) AS span, uuid() AS id, TIMETZ '01:02:03+04' AS clock"
        module.from_arrow(NESTED).select(f"*, {own_types}").write_parquet(str(path))
    source, expected = pq.ParquetFile(path), read_with(writer, path).to_pylist()
    bitfilter(path, "-p", "pick < 70", "-o", "out.parquet")
    output = bitfilter.folder / "out.parquet"
    assert_same_schema_and_metadata(pq.ParquetFile(output), source)
    assert read_with(writer, output).to_pylist() == [row for row in expected if row["pick"] < 70]


def test_nested_columns_survive_being_loaded_for_few_rows(bitfilter):
    bitfilter(
        saved(bitfilter, NESTED), "-p", "pick < 2", "--rule=all=pick >= 0", "--passed=a.parquet"
    )
    assert pq.read_table(bitfilter.folder / "a.parquet").equals(picked(NESTED, 2))


def test_nested_columns_reach_the_rest_and_partitions(bitfilter):
    path = saved(bitfilter, NESTED)
    bitfilter(path, "-p", "pick < 30", "-o", "out.parquet", "--rest", "rest.parquet")
    rest = NESTED.filter(NESTED["pick"].to_numpy() >= 30)
    assert pq.read_table(bitfilter.folder / "rest.parquet").equals(rest)
    bitfilter(path, "-p", "pick < 3", "--partition-by", "pick", "-o", "parts")
    expected = picked(NESTED, 1).drop_columns("pick")
    assert pq.read_table(bitfilter.folder / "parts" / "pick=0").equals(expected)


def test_lists_longer_than_a_page_are_kept(bitfilter):
    lists = [np.random.default_rng(n).integers(0, 2**62, n) for n in (200_000, 0, 3, 150_000, 1)]
    table = pa.table({"list": lists})
    assert rewritten(bitfilter, saved(bitfilter, table), "--compress", "lz4").read().equals(table)


def annotated_table():
    columns = [
        (pa.field("pick", pa.int32(), nullable=False), [1, 2, 99]),
        (pa.field("zoned", pa.timestamp("ms", "Asia/Tokyo")), [1, None, 3]),
        (pa.field("clock", pa.time32("ms")), [1, 86399999, None]),
        (pa.field("span", pa.duration("s")), [-1, None, 3]),
        (pa.field("uuid", pa.uuid()), [uuid.UUID(int=7).bytes, None, bytes(16)]),
        (pa.field("json", pa.json_()), ["{}", "[1]", None]),
        (pa.field("fixed", pa.binary(3)), [b"abc", None, b"\0\0\0"]),
        (pa.field("large", pa.large_string()), ["a", "", None]),
        (pa.field("category", pa.dictionary(pa.int8(), pa.string())), ["a", "b", "a"]),
        (pa.field("huge", pa.decimal256(60, 2)), [Decimal(10) ** 50, None, Decimal(-1)]),
        (pa.field("nothing", pa.null()), [None] * 3),
        (pa.field("pair", pa.list_(pa.int16(), 2), nullable=False), [[1, 2], [3, None], [5, 6]]),
    ]
    fields = [
        field.with_metadata({"PARQUET:field_id": str(10 + i), "note": field.name})
        for i, (field, _) in enumerate(columns)
    ]
    return pa.table([values for _, values in columns], pa.schema(fields, {"owner": "sales"}))


@pytest.mark.parametrize("below", [0, 50, 100])
def test_a_rewrite_keeps_the_schema_and_metadata(bitfilter, below):
    source = pq.ParquetFile(saved(bitfilter, annotated_table()))
    output = rewritten(bitfilter, "in.parquet", "-p", f"pick < {below}")
    assert_same_schema_and_metadata(output, source)
    assert output.read().to_pylist() == picked(source.read(), below).to_pylist()


@pytest.mark.parametrize("reader", ["pyarrow", "polars"])
def test_changed_columns_leave_no_stale_schema(bitfilter, reader):
    path = saved(bitfilter, annotated_table())
    bitfilter(path, "-n", "--add", "twice=pick*2", "-s", "large,twice,pair", "-o", "out.parquet")
    output = read_with(reader, bitfilter.folder / "out.parquet")
    assert output.to_pylist()[1] == {"row": 1, "large": "", "twice": 4, "pair": [3, None]}
    assert pq.read_metadata(bitfilter.folder / "out.parquet").metadata[b"owner"] == b"sales"


def test_each_column_keeps_its_codec(bitfilter):
    table = pa.table({"a": [1, 2], "b": [3, 4]})
    path = saved(bitfilter, table, compression={"a": "zstd", "b": "none"})
    output = rewritten(bitfilter, path, "-p", "a = 1", "--add", "c=a+b")
    assert [chunk.compression for chunk in chunks(output)] == ["ZSTD", "UNCOMPRESSED", "ZSTD"]


def test_a_wholly_selected_row_group_is_copied(bitfilter):
    table = pa.table({"x": np.arange(3000)})
    options = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}
    path = saved(bitfilter, table, row_group_size=1000, **options)
    output = rewritten(bitfilter, path, "-p", "x != 1500", "-n")
    copied = ["DELTA_BINARY_PACKED" in chunk.encodings for chunk in chunks(output)[1::2]]
    assert copied == [True, False, True]
    assert chunks(output)[5].statistics.min == 2000
    kept = np.delete(np.arange(3000), 1500)
    assert output.read().to_pydict() == {"row": list(kept), "x": list(kept)}


@pytest.mark.parametrize("rows", [300_000, 1_100_000], ids=["one part", "several"])
def test_most_of_a_long_row_group_is_rewritten_intact(bitfilter, rows):
    rng = np.random.default_rng(5)
    nested = NESTED.take(np.arange(rows) % len(NESTED)).columns[-1]
    sparse = pa.array(rng.integers(0, 2**62, rows), mask=rng.random(rows) < 0.1)
    table = pa.table({"x": rng.integers(0, 10, rows), "sparse": sparse, "nested": nested})
    pq.write_table(table, bitfilter.folder / "in.parquet", row_group_size=rows)
    bitfilter("-p", "x > 0", "--add", "y=x*2", "in.parquet", "-o", "out.parquet")
    expected = pq.read_table(bitfilter.folder / "in.parquet").filter(pc.field("x") > 0)
    expected = expected.append_column("y", pc.multiply(expected["x"], 2))
    result = pq.read_table(bitfilter.folder / "out.parquet")
    assert result.cast(expected.schema).equals(expected)


def test_a_group_with_a_long_dictionary_is_read_whole_and_written_in_several(bitfilter):
    rows, rng = 900_000, np.random.default_rng(6)
    words = pa.array([None, *(f"{n * 2654435761:x}" for n in range(9000))])
    table = pa.table({"n": np.arange(rows), "word": words.take(rng.integers(0, 9001, rows))})
    path = saved(bitfilter, table)
    assert "groups:  1 in all" in bitfilter(path, "-c", "--stats").stderr
    output = rewritten(bitfilter, path, "-p", "n % 7 != 0")
    assert [chunk.num_values for chunk in chunks(output)[::2]] == [257_142, 257_143, 257_143]
    assert output.read().equals(table.filter(np.arange(rows) % 7 != 0))


def test_columns_encoded_side_by_side_give_the_same_bytes(bitfilter):
    rng = np.random.default_rng(7)
    table = pa.table({f"c{k}": rng.integers(0, 3 + k**3, 9000) for k in range(50)})
    table = table.add_column(20, "nested", NESTED.take(np.arange(9000) % len(NESTED)).columns[-1])
    pq.write_table(table, bitfilter.folder / "in.parquet", row_group_size=3000)
    for threads in 1, 5:
        bitfilter("-j", threads, "-p", "c0 > 0", "in.parquet", "-o", f"{threads}.parquet")
    alone, together = (bitfilter.folder / f"{threads}.parquet" for threads in (1, 5))
    assert alone.read_bytes() == together.read_bytes()
    expected = pq.read_table(bitfilter.folder / "in.parquet").filter(pc.field("c0") > 0)
    assert pq.read_table(together).equals(expected)


def test_a_required_column_that_another_file_lacks_becomes_optional(bitfilter):
    fields = [pa.field("n", pa.int64(), False), pa.field("list", pa.list_(pa.int8()), False)]
    saved(bitfilter, pa.table([[1], [[2, None]]], pa.schema(fields)), "a.parquet")
    saved(bitfilter, pa.table({"n": [None, 3]}), "b.parquet")
    saved(bitfilter, pa.table({"list": pa.array([None, []], fields[1].type)}), "c.parquet")
    assert rewritten(bitfilter, "a.parquet", "b.parquet", "c.parquet").read().to_pydict() == {
        "n": [1, None, 3, None, None],
        "list": [[2, None], None, None, None, []],
    }


def test_a_required_column_of_a_lookup_may_be_null(bitfilter):
    fields = [pa.field("key", pa.int64(), False), pa.field("name", pa.string(), False)]
    saved(bitfilter, pa.table([[1], ["one"]], pa.schema(fields)), "names.parquet")
    path = saved(bitfilter, pa.table({"key": [2, 1]}))
    output = rewritten(bitfilter, path, "--lookup", "key=names.parquet")
    assert output.read()["name"].to_pylist() == [None, "one"]


@pytest.mark.parametrize(
    ("narrow", "wide", "values"),
    [
        (pa.array([bytes(16)], pa.uuid()), pa.array(["x"]), [str(uuid.UUID(int=0)), "x"]),
        (pa.array([b"ab"], pa.binary(2)), pa.array([b"c"]), [b"ab", b"c"]),
        (pa.array(np.float16([0.5])), pa.array(np.float32([1e10])), [0.5, 1e10]),
    ],
)
def test_a_stored_form_is_kept_only_if_it_holds_every_input(bitfilter, narrow, wide, values):
    saved(bitfilter, pa.table({"x": narrow}), "a.parquet")
    saved(bitfilter, pa.table({"x": wide}), "b.parquet")
    assert rewritten(bitfilter, "a.parquet", "b.parquet").read()["x"].to_pylist() == values


def test_lists_of_different_structure_are_not_mixed(bitfilter):
    saved(bitfilter, pa.table({"x": [[1]]}), "a.parquet")
    saved(bitfilter, pa.table({"x": [["a"]]}), "b.parquet")
    bitfilter.fails(
        "a.parquet", "b.parquet", "-o", "out.parquet", says=["list<int64>", "list<string>"]
    )


def test_types_that_parquet_lacks_lose_nothing(bitfilter):
    (bitfilter.folder / "in.csv").write_text(
        "at,clock,ip,none\n2024-01-02T03:04:05,06:07:08,1.0.0.2,\n"
    )
    types = ["--type", "at=timestamp(s)", "--type", "clock=time(s)", "--type", "ip=ipv4"]
    assert rewritten(bitfilter, "in.csv", *types).read().to_pylist() == [
        {"at": datetime(2024, 1, 2, 3, 4, 5), "clock": time(6, 7, 8), "ip": 2**24 + 2, "none": None}
    ]


@pytest.mark.parametrize("distinct", [None, 30])
def test_statistics_are_exact(bitfilter, distinct):
    table = flat_table(1000, distinct).drop_columns("local")
    for chunk in chunks(rewritten(bitfilter, as_col(bitfilter, table))):
        column, statistics = table[chunk.path_in_schema], chunk.statistics
        assert {"min": statistics.min, "max": statistics.max} == pc.min_max(column).as_py()
        assert statistics.null_count == column.null_count
        assert chunk.has_dictionary_page or not distinct or column.type == pa.bool_()


def test_float_bounds_leave_out_nan_and_cover_both_zeros(bitfilter):
    table = pa.table({"zero": [0.0, math.nan], "minus": [-0.0, None], "nan": [math.nan, None]})
    zero, minus, nan = (
        c.statistics for c in chunks(rewritten(bitfilter, as_col(bitfilter, table)))
    )
    assert str([zero.min, zero.max, minus.min, minus.max]) == "[-0.0, 0.0, -0.0, 0.0]"
    assert not nan.has_min_max


def test_a_long_chunk_gets_a_dictionary_if_half_its_values_repeat(bitfilter):
    rows = np.arange(100_000)
    shuffled = np.random.default_rng(0).permutation(rows)
    columns = {"runs": rows // 2, "cycle": rows % 50_000, "mixed": shuffled // 2, "none": shuffled}
    output = rewritten(bitfilter, as_col(bitfilter, pa.table(columns)))
    assert [chunk.has_dictionary_page for chunk in chunks(output)] == [True, True, True, False]


def test_files_are_no_larger_than_pyarrows(bitfilter):
    random, rows = np.random.default_rng(0), 300_000
    table = pa.table(
        {
            "id": np.arange(rows) // 4,
            "user": random.integers(0, 2**63, rows),
            "few": pa.array(random.integers(0, 50, rows), mask=random.random(rows) < 0.1),
            "mode": pa.array(["AIR", "SHIP", "RAIL"]).take(random.integers(0, 3, rows)),
            "text": pc.cast(pa.array(random.random(rows)), pa.string()),
        }
    )
    bitfilter(as_col(bitfilter, table), "-o", "out.parquet")
    ours, theirs = bitfilter.folder / "out.parquet", bitfilter.folder / "in.parquet"
    assert pq.read_table(ours).equals(table)
    assert ours.stat().st_size < 1.05 * theirs.stat().st_size


def test_bytes_do_not_depend_on_the_inputs_encoding_or_the_threads(on_device):
    table = flat_table(3000, distinct=90)
    outputs = set()
    for dictionary, threads in [(True, 1), (False, 4)]:
        path = saved(on_device, table, use_dictionary=dictionary, row_group_size=700)
        outputs.add(on_device(path, "-p", "pick < 50", "--to", "parquet", "-j", threads).stdout)
    assert len(outputs) == 1


@pytest.mark.parametrize("reader", ["pyarrow", "polars"])
def test_changed_columns_keep_the_types_that_only_arrow_has(bitfilter, reader):
    table = annotated_table()
    table = table.append_column("at", pa.array([0, 1, None], pa.timestamp("ms", "Asia/Tokyo")))
    table = table.append_column("took", pa.array([5, None, 7], pa.duration("ms")))
    kept = ["took", "category", "at", "pair", "large"]
    path = saved(bitfilter, table.select(["pick", *kept[::-1]]))
    bitfilter(path, "--add", "next=pick+1", "-s", ",".join(["next", *kept]), "-o", "out.parquet")
    source, output = (read_with(reader, bitfilter.folder / name) for name in (path, "out.parquet"))
    assert output.column_names == ["next", *kept]
    assert output.select(kept).schema.types == source.select(kept).schema.types
    assert output.select(kept).to_pylist() == source.select(kept).to_pylist()
    assert output["at"].type.tz == "Asia/Tokyo"


@pytest.mark.parametrize("stale", [b"", b"/////w==", b"not base64", b"/////xAAAAAAAAAAAAAAAAAA"])
def test_an_arrow_schema_that_cannot_be_read_is_not_passed_on(bitfilter, stale):
    table = pa.table({"a": [1], "b": ["x"]})
    with pq.ParquetWriter(bitfilter.folder / "in.parquet", table.schema, store_schema=False) as out:
        out.write_table(table)
        out.add_key_value_metadata({"ARROW:schema": stale})
    assert rewritten(bitfilter, "in.parquet", "-s", "b").read().to_pydict() == {"b": ["x"]}


def as_arrow_stream(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return sink.getvalue().to_pybytes()


def test_a_zone_from_arrow_keeps_its_name(bitfilter):
    table = pa.table({"at": pa.array([1, None], pa.timestamp("s", "Europe/Oslo")), "n": [1, 2]})
    (bitfilter.folder / "in.arrows").write_bytes(as_arrow_stream(table))
    output = rewritten(bitfilter, "in.arrows").read()
    assert output["at"].type == pa.timestamp("ms", "Europe/Oslo")
    assert output.to_pylist() == table.to_pylist()


def test_nulls_that_arrow_declared_impossible_are_written(bitfilter):
    schema = pa.schema([pa.field(name, pa.int64(), False) for name in ("lies", "true")])
    stream = as_arrow_stream(pa.table([[1, 2, None], [4, 5, 6]], schema))
    (bitfilter.folder / "in.arrows").write_bytes(stream)
    output = rewritten(bitfilter, "in.arrows").read()
    assert output.to_pydict() == {"lies": [1, 2, None], "true": [4, 5, 6]}
    assert [field.nullable for field in output.schema] == [True, False]
    bitfilter.fails("-o", "piped.parquet", stdin=stream, says=["'lies'", "--type"])
    bitfilter("--type", "lies=int64", "-o", "piped.parquet", stdin=stream)
    assert pq.read_table(bitfilter.folder / "piped.parquet").equals(output)


def test_files_that_differ_in_an_enum_lose_no_member(bitfilter):
    polars = pytest.importorskip("polars")
    for name in "ab":
        members = polars.Series("e", [name], polars.Enum([name]))
        members.to_frame().write_parquet(bitfilter.folder / f"{name}.parquet")
    for second, kind in ("b", polars.String), ("a", polars.Enum(["a"])):
        bitfilter("a.parquet", f"{second}.parquet", "-o", "out.parquet")
        output = polars.read_parquet(bitfilter.folder / "out.parquet")["e"]
        assert (output.to_list(), output.dtype) == (["a", second], kind)
