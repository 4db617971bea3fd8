"""The public Parquet test files."""

import csv
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_support import (
    assert_same_schema_and_metadata,
    assert_same_values,
    rewritten,
    values_read,
    work_done,
)


@pytest.fixture(scope="module")
def files(corpus):
    """Without the one whose timestamps pyarrow wraps."""
    paths = [path for path in corpus.glob("*/*.parquet") if path.stem != "int96_from_spark"]
    assert paths
    return {path: pq.ParquetFile(path).read() for path in sorted(paths)}


def is_computable(field):
    return not pa.types.is_nested(field.type) and field.name != "column with unknown type"


def leaves(table):
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def test_columns_and_struct_leaves_have_pyarrows_values(bitfilter, files):
    for path, table in files.items():
        names = [field.name for field in leaves(table).schema if is_computable(field)]
        if names:
            actual = values_read(bitfilter, path, "-s", ",".join(f'"{name}"' for name in names))
            assert_same_values(actual, leaves(table).select(names))


def test_other_columns_are_refused_by_name(bitfilter, files):
    for path, table in files.items():
        for field in [field for field in table.schema if not is_computable(field)]:
            bitfilter.fails(
                path, "-s", f'"{field.name}"', "--to=col", says=[field.name, "--select"]
            )


def test_values_are_those_of_the_expected_files(bitfilter, corpus):
    paths = list(corpus.glob("parquet/*_expect.csv"))
    assert paths
    for path in paths:
        actual = bitfilter(str(path).replace("_expect.csv", ".parquet")).lines
        assert list(csv.reader(actual[1:])) == list(csv.reader(path.read_text().splitlines()[1:]))


@pytest.mark.parametrize("step", [1, 3])
def test_a_rewrite_keeps_rows_schema_and_metadata(bitfilter, files, step):
    for path, table in files.items():
        kept = np.arange(len(table)) % step != 1
        np.packbits(kept, bitorder="little").tofile(bitfilter.folder / "kept.bitmap")
        source = pq.ParquetFile(path)
        if kept.all():
            output = rewritten(bitfilter, path)
            assert_same_schema_and_metadata(output, source)
        else:
            output = rewritten(bitfilter, path, "--mask", "kept.bitmap")
            assert output.schema.equals(source.schema), path
            assert output.schema_arrow.equals(source.schema_arrow), path
            assert set(output.metadata.metadata or {}) == set(source.metadata.metadata or {}), path
        assert_same_values(output.read(), table.filter(pa.array(kept, pa.bool_())))


def test_sparks_far_timestamps_do_not_wrap(bitfilter, corpus):
    path = corpus / "parquet" / "int96_from_spark.parquet"
    far = values_read(bitfilter, path)["a"]
    assert far.type == pa.timestamp("us")
    assert far[2].as_py() == datetime(9999, 12, 31, 3)
    assert bitfilter(path).lines[-1].startswith("+290000-12-30T23:00:00")
    bitfilter(path, "-p", "a IS NOT NULL", "-o", "again.parquet")
    assert pq.ParquetFile(bitfilter.folder / "again.parquet").schema[0].physical_type == "INT96"
    assert values_read(bitfilter, "again.parquet")["a"].equals(far.drop_null())


def test_statistics_never_change_a_count(bitfilter, files):
    """Every number and string column of files with odd statistics, at its ends and for NULL."""
    odd = ("nan", "zeros", "truncated", "decimal", "null_pages", "bloom", "checksum", "tiny_pages.")
    for path, table in files.items():
        if not any(word in path.name for word in odd):
            continue
        for name, column in list(zip(table.column_names, table.columns, strict=True))[:6]:
            if pa.types.is_float16(column.type):
                column = column.cast(pa.float32())
            values = column.to_pylist()
            assert work_done(bitfilter, path, "-p", f'"{name}" IS NULL')[0] == column.null_count
            known = [v for v in values if v == v and v is not None and not isinstance(v, bytes)]
            for value in {min(known), max(known)} if known else ():
                literal = f"'{value}'" if isinstance(value, str) else value
                count = work_done(bitfilter, path, "-p", f'"{name}" = {literal}')[0]
                assert count == known.count(value), (path, name, value)


@pytest.mark.parametrize("name", ["stats", "with_length"])
@pytest.mark.unserved
def test_other_writers_bloom_filters_skip(bitfilter, corpus, name):
    path = corpus / "parquet" / f"data_index_bloom_encoding_{name}.parquet"
    assert work_done(bitfilter, path, "-p", "String = 'dog'")[:2] == (1, 0)
    assert work_done(bitfilter, path, "-p", "String = 'cat'")[:2] == (0, 1)
