"""Public files, and what other tools write, read as those tools read them."""

import datetime
import io
import json

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

MOMENT = datetime.datetime(2024, 2, 29, 23, 59, 58, 123456)
TABLE = pa.table(
    {
        "signed": [-(2**63), 2**63 - 1, None, 0],
        "unsigned": pa.array([2**64 - 1, 0, None, 1], pa.uint64()),
        "real": [0.1, 1.2345678901234568e17, None, -5e-324],
        "truth": [True, False, None, True],
        "text": ['a "b", c\r\nd', "", None, " NA é"],
        "day": [MOMENT.date(), datetime.date(1, 1, 1), None, datetime.date(9999, 12, 31)],
        "clock": [MOMENT.time(), datetime.time(), None, datetime.time(1, 2, 3)],
        "moment": [MOMENT, datetime.datetime(1969, 12, 31), None, MOMENT],
        "zoned": pa.array([MOMENT, MOMENT, None, MOMENT], pa.timestamp("us", "UTC")),
        "row": [0, 1, 2, 3],
    }
)


def read(bitfilter, path, *flags):
    return pq.read_table(io.BytesIO(bitfilter(path, *flags, "--to", "parquet").stdout))


def write_with_pyarrow(path, delimiter):
    pyarrow.csv.write_csv(TABLE, path, pyarrow.csv.WriteOptions(delimiter=delimiter))


def write_with_duckdb(path, delimiter):
    pytest.importorskip("duckdb").from_arrow(TABLE).write_csv(str(path), sep=delimiter)


def write_with_polars(path, delimiter):
    pytest.importorskip("polars").from_arrow(TABLE).write_csv(path, separator=delimiter)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("write", [write_with_pyarrow, write_with_duckdb, write_with_polars])
def test_what_other_tools_write_is_read_equal(bitfilter, tmp_path, write, delimiter):
    write(tmp_path / "in.csv", delimiter)
    assert read(bitfilter, "in.csv") == TABLE


def test_public_edge_cases_give_their_expected_text(bitfilter, corpus):
    cases = sorted((corpus / "csv").glob("*.json"))
    assert cases
    for case in cases:
        expected = json.loads(case.read_text())
        flags = [flag for name in expected[0] for flag in ("--type", f"{name}=string")]
        result = bitfilter(case.with_suffix(".csv"), *flags, "--to", "jsonl")
        assert [json.loads(line) for line in io.BytesIO(result.stdout)] == expected, case.name


@pytest.mark.parametrize(
    "name",
    [
        "csv/aggregate_test_100.csv",
        "csv/aggregate_test_100.csv.gz",
        "csv/aggregate_test_100_with_dates.csv",
        "parquet/delta_binary_packed_expect.csv",
        "parquet/delta_byte_array_expect.csv",
        "parquet/delta_encoding_optional_column_expect.csv",
        "parquet/delta_encoding_required_column_expect.csv",
        "real/nycflights13_weather.csv",
    ],
)
def test_public_tables_give_the_values_that_pyarrow_reads(bitfilter, corpus, name):
    # pyarrow would round this column to floats.
    options = pyarrow.csv.ConvertOptions(
        column_types={"c10": pa.uint64()}, strings_can_be_null=True
    )
    expected = pyarrow.csv.read_csv(corpus / name, convert_options=options)
    assert read(bitfilter, corpus / name).to_pydict() == expected.to_pydict()
