"""Rewrites that remove few rows, and so keep the input's plain pages."""

import math

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from parquet_support import edited_footer, saved, stored_pages

ROWS = 40_000
WORDS = np.array(["", "a ", "slow ", "ironic ", "deposits ", "über ", "x" * 70, "requests "])


def losses(pattern, rows, rng):
    row = np.arange(rows)
    return {
        "scattered": rng.random(rows) < 0.002,
        "dense": (rng.random(rows) < 0.11) & (row < rows // 5),
        "dense throughout": rng.random(rows) < 0.11,
        "clustered": row // 700 % 13 == 5,
        "ends": (row < 1500) | (row >= rows - 1),
        "one": row == rng.integers(rows),
    }[pattern]


def sample(pattern, rng):
    """The rows to be lost have each column's extremes, and text that is nowhere else."""
    gone = losses(pattern, ROWS, rng)
    words = ["".join(row) for row in rng.choice(WORDS, (7001, 6)).tolist()]
    text = [f"SECRET{n}" if gone[n] else f"{words[n % 7001]}{n % 9000}" for n in range(ROWS)]
    real = np.where(rng.random(ROWS) < 0.01, np.nan, rng.integers(0, 10**5, ROWS) / 4)
    columns = {
        "gone": gone,
        "sorted": np.where(gone, -1, np.arange(ROWS)),
        "skewed": np.where(gone, 2**31 - 1, rng.zipf(1.1, ROWS) % 10**9).astype(np.int32),
        "tied": np.where(gone, 2**63, 7).astype(np.uint64),
        "real": pa.array(np.where(gone, np.inf, real), mask=rng.random(ROWS) < 0.3),
        "text": text,
        "sparse": pa.array(text, mask=(rng.random(ROWS) < 0.2) | (np.arange(ROWS) // 5000 == 3)),
        "fixed": pa.array([t.encode()[:6].ljust(6) for t in text], pa.binary(6)),
    }
    table = pa.table(columns)
    required = [field.with_nullable(table[field.name].null_count > 0) for field in table.schema]
    return table.cast(pa.schema(required)), gone


def comparable(table):
    table = pa.table(table)
    real = pc.if_else(pc.is_nan(table["real"]), -1.0, table["real"])
    return table.set_column(table.column_names.index("real"), "real", real)


@pytest.mark.parametrize(
    ("pattern", "codec", "version", "dictionary"),
    [
        ("scattered", "snappy", "1.0", True),
        ("scattered", "snappy", "2.0", False),
        ("dense", "snappy", "1.0", False),
        ("dense throughout", "snappy", "1.0", False),
        ("dense throughout", "snappy", "1.0", True),
        ("clustered", "snappy", "2.0", True),
        ("clustered", "zstd", "1.0", True),
        ("ends", "none", "2.0", True),
        ("one", "snappy", "1.0", False),
    ],
)
def test_the_other_rows_stay_and_nothing_else(bitfilter, pattern, codec, version, dictionary):
    table, gone = sample(pattern, np.random.default_rng([len(pattern), dictionary]))
    source = saved(
        bitfilter,
        table,
        compression=codec,
        data_page_version=version,
        use_dictionary=dictionary,
        dictionary_pagesize_limit=20_000,
        data_page_size=100_000,
    )
    bitfilter(source, "-p", "NOT gone", "-o", "out.parquet")
    output = bitfilter.folder / "out.parquet"
    expected = table.filter(~gone)
    for read in (
        pq.read_table(output, page_checksum_verification=True),
        duckdb.sql(f"FROM '{output}'"),
        pl.read_parquet(output).to_arrow(),
    ):
        assert comparable(read).cast(expected.schema).equals(comparable(expected))
    assert output.stat().st_size < source.stat().st_size * 1.03
    assert b"SECRET" not in output.read_bytes()
    group = pq.read_metadata(output).row_group(0)
    for index, column in enumerate(expected.columns):
        statistics, bounds = group.column(index).statistics, pc.min_max(column).as_py()
        assert (statistics.min, statistics.max) == (bounds["min"], bounds["max"])
        assert statistics.null_count == column.null_count
        for header, body in stored_pages(output, index):
            plain = body if codec == "none" else pa.decompress(body, header[2][1], codec, True)
            assert b"SECRET" not in plain
    nans = sum(math.isnan(value) for value in expected["real"].drop_null().to_pylist())
    with edited_footer(output) as footer:
        real = footer[4][1][1][0][1][1][1][expected.column_names.index("real")]
        assert real[3][1][12][1][9][1] == nans


@pytest.mark.parametrize(("version", "column"), [("1.0", 6), ("2.0", 5)])
def test_a_page_that_loses_no_row_is_not_compressed_again(bitfilter, version, column):
    table, _ = sample("one", np.random.default_rng(1))
    options = {"compression": "zstd", "use_dictionary": False, "data_page_size": 100_000}
    source = saved(bitfilter, table, data_page_version=version, **options)
    bitfilter(source, "-p", "NOT gone", "-o", "out.parquet")
    before, after = (
        stored_pages(source, column),
        stored_pages(bitfilter.folder / "out.parquet", column),
    )
    same = [old == new for (_, old), (_, new) in zip(before, after, strict=True)]
    assert len(same) > 10
    assert same.count(False) == 1


@pytest.mark.parametrize("page_index", [False, True])
def test_pages_that_span_parts_are_divided_between_them(bitfilter, page_index):
    rows, rng = 1_200_000, np.random.default_rng(2)
    table = pa.table(
        {"n": pa.array(rng.integers(0, 2**20, rows), mask=rng.random(rows) < 0.01)},
    )
    options = {"use_dictionary": False, "max_rows_per_page": 50_001}
    source = saved(bitfilter, table, row_group_size=rows, write_page_index=page_index, **options)
    for threads in 1, 3:
        bitfilter(source, "-j", threads, "-p", "n > 999 OR n IS NULL", "-o", f"{threads}.parquet")
    alone, together = (bitfilter.folder / f"{threads}.parquet" for threads in (1, 3))
    assert alone.read_bytes() == together.read_bytes()
    assert pq.read_metadata(alone).num_row_groups > 1
    assert pq.read_table(alone).equals(
        table.filter((pc.field("n") > 999) | pc.field("n").is_null())
    )


def test_values_that_repeat_get_the_dictionary_that_their_writer_gave_up(bitfilter):
    rng = np.random.default_rng(3)
    names = pa.array([f"{n:x}" * 4 for n in rng.integers(0, 2**62, 3000)])
    table = pa.table({"n": np.arange(ROWS), "name": names.take(rng.integers(0, 3000, ROWS))})
    source = saved(bitfilter, table, dictionary_pagesize_limit=100_000)
    bitfilter(source, "-p", "n != 5", "-o", "out.parquet")
    output = bitfilter.folder / "out.parquet"
    assert pq.read_table(output).equals(table.filter(pc.field("n") != 5))
    assert output.stat().st_size < source.stat().st_size / 2


@pytest.mark.parametrize(("order", "pages"), [("first use", 5), ("another", 1)])
def test_a_dictionary_of_distinct_values_is_spliced_into_short_pages(bitfilter, order, pages):
    rng, rows = np.random.default_rng(4), 40_000
    names = pa.array([f"name number {n:08}" for n in rng.permutation(rows)])
    codes = np.arange(rows) if order == "first use" else rng.permutation(rows)
    real = np.where(np.arange(rows) % 400 == 7, np.nan, np.arange(rows) / 4)
    table = pa.table({"name": pa.DictionaryArray.from_arrays(codes, names), "real": real})
    source = saved(bitfilter, table, store_schema=False)
    bitfilter(source, "-v", "-p", "real = 0 OR real = 5000", "-o", "out.parquet")
    output = bitfilter.folder / "out.parquet"
    kept = np.delete(codes, [0, 20_000])
    assert pq.read_table(output)["name"].combine_chunks().equals(names.take(kept))
    assert len(list(stored_pages(output, 0))) == pages
    with edited_footer(output) as footer:
        assert footer[4][1][1][0][1][1][1][1][3][1][12][1][9][1] == rows // 400  # its NaNs
