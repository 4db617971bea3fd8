"""Statistics, page indexes and Bloom filters save work and never change an answer."""

import math
import struct
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from parquet_support import BINARY, STRUCT, edited_footer, first_column, saved, work_done

NAN = math.nan
PITFALLS = [
    ({"x": [4.0, NAN, 4.0]}, "x != 4", 1),
    ({"x": [2.0, NAN, None]}, "x <= 2", 1),
    ({"x": [-0.0]}, "x IN (0.0, 8)", 1),
    ({"x": [0.0]}, "x = -0.0", 1),
    ({"x": pa.array([2**63, 0], pa.uint64())}, "x > -1", 2),
    ({"x": [2**53, 2**53 + 1]}, "x = 9007199254740993.0", 1),
    ({"x": pa.array([3], pa.int32())}, "x IN (3.4)", 0),
    ({"x": pa.array([3], pa.int32())}, "x < 3.5", 1),
    ({"x": pa.array([0.1], pa.float32())}, "x = 0.1", 1),
    ({"a": [1, None, 9], "b": [None, 2, None]}, "a > 5 OR b < 5", 2),
    ({"x": [6, None]}, "x IS NULL", 1),
]


def with_filters(*names):
    return {"bloom_filter_options": {name: {"ndv": 1000, "fpp": 1e-4} for name in names}}


@pytest.mark.parametrize(("columns", "predicate", "count"), PITFALLS)
def test_known_traps_with_page_indexes_and_bloom_filters(bitfilter, columns, predicate, count):
    path = saved(bitfilter, pa.table(columns), write_page_index=True, **with_filters(*columns))
    assert work_done(bitfilter, path, "-p", predicate)[0] == count


def test_statistics_skip_row_groups(bitfilter):
    numbers = np.arange(1000)
    table = pa.table(
        {
            "n": numbers,
            "word": [f"{n:04}" for n in numbers],
            "price": [Decimal(int(n) - 500).scaleb(-2) for n in numbers],
            "gap": pa.array(numbers, mask=numbers // 100 == 3),
        }
    )
    path = saved(bitfilter, table, row_group_size=100)
    for predicate in ["n >= 950", "word < '0050'", "price < -4.5", "gap IS NULL AND n >= 350"]:
        assert work_done(bitfilter, path, "-p", predicate)[:2] == (50, 9)


@pytest.mark.unserved
def test_only_needed_columns_and_pages_are_read(bitfilter):
    rows = 400_000
    table = pa.table({"n": np.arange(rows), "other": np.random.default_rng(0).random(rows)})
    options = {"compression": "none", "use_dictionary": False, "data_page_size": 50_000}
    path = saved(bitfilter, table, write_statistics=False, **options)
    count, _, read = work_done(bitfilter, path, "-p", "n BETWEEN 200000 AND 200009")
    assert count == 10
    assert 8 * rows < read < 9 * rows
    output = bitfilter(path, "-p", "n = 200000", "--stats")
    assert int(output.stderr.split("bytes:")[1].split()[0]) < 9 * rows
    (bitfilter.folder / "keys.csv").write_text("7\n399000\n")
    for has_index in False, True:
        path = saved(bitfilter, table, write_page_index=has_index, **options)
        count, _, read = work_done(bitfilter, path, "-p", "n BETWEEN 200000 AND 200009")
        assert (count, read < rows) == (10, True)
        count, _, read = work_done(bitfilter, path, "--in", "n=keys.csv")
        assert (count, read < rows) == (2, True)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_bounds_in_page_headers_change_no_answer(bitfilter, version):
    rows = np.arange(600_000)
    values = np.where(rows % 50_000 == 7, NAN, rows - 300_000.0)
    absent = (rows % 11 == 0) | (rows // 30_000 == 15)
    table = pa.table({"x": pa.array(values, mask=absent)})
    path = saved(bitfilter, table, data_page_version=version)
    for predicate, expected in [
        ("x BETWEEN -100010 AND -99000", (values >= -100_010) & (values <= -99_000) & ~absent),
        ("x < -280000 OR x IS NULL", (values < -280_000) | absent),
        ("NOT (x < 250000)", ~(values < 250_000) & ~absent),
        ("x = -0.0", values == 0),
    ]:
        assert work_done(bitfilter, path, "-p", predicate)[0] == expected.sum()


@pytest.mark.parametrize(
    "kind", [pa.int16(), pa.uint32(), pa.int64(), pa.float32(), pa.decimal128(22, 1), pa.string()]
)
@pytest.mark.unserved
def test_bloom_filters_skip_only_absent_values(bitfilter, kind):
    table = pa.table({"x": pa.array([10, 14, 90, 10, 16, 90], pa.int16()).cast(kind)})
    path = saved(bitfilter, table, row_group_size=3, **with_filters("x"))
    quote = "'" if kind == pa.string() else ""
    for value, expected in [(10, (2, 0)), (16, (1, 1)), (15, (0, 2))]:
        assert work_done(bitfilter, path, "-p", f"x = {quote}{value}{quote}")[:2] == expected
        (bitfilter.folder / "keys.csv").write_text(f"11\n{value}\n89\n")
        assert work_done(bitfilter, path, "--in", "x=keys.csv")[:2] == expected


@pytest.mark.unserved
def test_bloom_filters_serve_each_kind_of_search(bitfilter):
    table = pa.table(
        {
            "n": [-9, -3, 9, -9, 3, 9],
            "real": [-9.0, -0.0, 9.0, -9.0, -1.5, 9.0],
            "large": pa.array([0, 2**63 + 1, 2**64 - 1, 0, 5, 2**64 - 1], pa.uint64()),
            "word": ["a", "m", "z", "a", "n", "z"],
        }
    )
    path = saved(bitfilter, table, row_group_size=3, **with_filters(*table.column_names))
    for flag, columns, keys, expected in [
        ("--in", "n", "n\n-3\n4", (1, 1)),
        ("--not-in", "n", "n\n-3\n4", (5, 1)),
        ("--in", "real", "real\n0.0", (1, 1)),
        ("--in", "real", "real\n-1.5", (1, 1)),
        ("--in", "large", f"large\n{2**63 + 1}", (1, 1)),
        ("--in", "n,word", "n,word\n9,\n3,n\n9,b", (1, 1)),
        ("--lookup", "n", "n,label\n3,1\n4,2", (1, 1)),
        ("--asof", "n", "n,label\n4,1", (2, 0)),
    ]:
        (bitfilter.folder / "keys.csv").write_text(keys + "\n")
        labelled = ["-p", "label IS NOT NULL"] if "label" in keys else []
        assert work_done(bitfilter, path, flag, f"{columns}=keys.csv", *labelled)[:2] == expected


@pytest.mark.parametrize(
    ("values", "least", "greatest", "predicate"),
    [
        (pa.array(["a", "b", "é"]), "é".encode(), b"b", "x = 'a'"),
        (pa.array(["aa", "aé", "b"]), "aé".encode(), b"b", "x = 'aa'"),
        (pa.array([0, 2**31], pa.uint32()), struct.pack("<I", 2**31), bytes(4), "x = 0"),
        (pa.array([1, 127, 128], pa.decimal128(4, 0)), b"\0\x01", b"\0\x7f", "x = 128"),
        (pa.array([1.0, NAN]), struct.pack("<d", NAN), struct.pack("<d", NAN), "x = 1"),
        (pa.array([1, None]), struct.pack("<q", 1), struct.pack("<q", 1), "x IS NULL"),
    ],
)
def test_unsound_legacy_statistics_are_ignored(bitfilter, values, least, greatest, predicate):
    path = saved(bitfilter, pa.table({"x": values}))
    with edited_footer(path) as footer:
        first_column(footer)[12] = [STRUCT, {1: [BINARY, greatest], 2: [BINARY, least]}]
    assert work_done(bitfilter, path, "-p", predicate)[0] == 1


def test_bounds_in_an_unknown_order_are_ignored(bitfilter):
    path = saved(bitfilter, pa.table({"x": ["a", "B", "c"]}))
    with edited_footer(path) as footer:
        first_column(footer)[12] = [STRUCT, {5: [BINARY, b"c"], 6: [BINARY, b"a"]}]
        footer[7][1][1][0] = {9: [STRUCT, {}]}
    assert work_done(bitfilter, path, "-p", "x = 'B'")[0] == 1


@pytest.mark.unserved
def test_duckdbs_bloom_filters_skip(bitfilter):
    duckdb, path = pytest.importorskip("duckdb"), bitfilter.folder / "in.parquet"
    duckdb.sql(f"COPY (SELECT range % 9 * 2 AS n, 'w' || n AS word FROM range(900)) TO '{path}'")
    for predicate, expected in [("n = 4", (100, 0)), ("n = 5", (0, 1)), ("word = 'w5'", (0, 1))]:
        assert work_done(bitfilter, path, "-p", predicate)[:2] == expected
