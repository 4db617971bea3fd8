"""Typed values as CSV, TSV and JSON Lines, checked by other readers."""

import csv
import datetime as dt
import io
import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

AWKWARD = [
    "",
    " lead",
    "trail\t",
    'a "b"',
    "a,b",
    "a;b",
    "x\ny",
    "x\r",
    "NA",
    "\\N",
    "é漢🙂",
    "\x01\\",
]
AWKWARD += ["\ufeffmark", "long " * 20 + '"', "x" * 16, "y" * 31 + ",", None]


def parquet(columns, **options):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out, **options)
    return out.getvalue()


def rows_of(result, **dialect):
    return list(csv.reader(io.StringIO(result.text, newline=""), **dialect))


def objects_of(result):
    return [json.loads(line) for line in result.stdout.split(b"\n")[:-1]]


@pytest.fixture(scope="module")
def mixed():
    """Enough rows for many batches, with NULLs in every column but the first."""
    rng = np.random.default_rng(1)
    rows = 5000

    def column(values, kind=None):
        return pa.array(values, kind, mask=rng.random(rows) < 0.1)

    return pa.table(
        {
            "id": np.arange(rows),
            "int": column(rng.integers(-(2**63), 2**63, rows) >> rng.integers(0, 64, rows)),
            "real": column(rng.normal(size=rows) * 10.0 ** rng.integers(-20, 20, rows)),
            "flag": column(rng.random(rows) < 0.5),
            "day": column(rng.integers(-50000, 50000, rows, dtype="i4"), pa.date32()),
            "at": column(rng.integers(-(2**50), 2**50, rows), pa.timestamp("us")),
            "text": pa.array(AWKWARD).take(rng.integers(0, len(AWKWARD), rows)),
        }
    )


SPELLINGS = [
    (pa.int8(), -128, "-128", False),
    (pa.int16(), -32768, "-32768", False),
    (pa.int32(), -(2**31), "-2147483648", False),
    (pa.uint8(), 255, "255", False),
    (pa.uint16(), 65535, "65535", False),
    (pa.uint32(), 2**32 - 1, "4294967295", False),
    (pa.uint64(), 2**64 - 1, "18446744073709551615", False),
    (pa.bool_(), True, "true", False),
    (pa.float32(), 0.1, "0.1", False),
    (pa.float64(), 10, "10.0", False),
    (pa.float64(), float("nan"), "NaN", True),
    (pa.float32(), float("-inf"), "-inf", True),
    (pa.decimal128(5, 2), Decimal("-0.50"), "-0.50", False),
    (pa.decimal128(38, 1), Decimal("9" * 37 + ".9"), "9" * 37 + ".9", False),
    (pa.date32(), -719529, "-0001-12-31", True),
    (pa.time64("us"), dt.time(9, 5, 0, 250000), "09:05:00.25", True),
    (pa.timestamp("ms"), 2**63 - 1, "+292278994-08-17T07:12:55.807", True),
    (pa.timestamp("ns", "Asia/Tokyo"), -1, "1969-12-31T23:59:59.999999999Z", True),
    (pa.binary(), b"\x00\xffa", "00ff61", True),
]


def test_every_type_has_its_standard_spelling(bitfilter):
    data = parquet({f"c{i}": pa.array([s[1], None], s[0]) for i, s in enumerate(SPELLINGS)})
    texts = [text for _, _, text, _ in SPELLINGS]
    assert bitfilter("--no-output-header", stdin=data).lines == [
        ",".join(texts),
        '""' + "," * (len(texts) - 1),
    ]
    values = [f'"{text}"' if is_quoted else text for _, _, text, is_quoted in SPELLINGS]
    assert bitfilter("--to", "jsonl", stdin=data).lines == [
        "{" + ",".join(f'"c{i}":{value}' for i, value in enumerate(row)) + "}"
        for row in (values, ["null"] * len(values))
    ]


def test_floats_print_as_python_does(bitfilter):
    rng = np.random.default_rng(2)
    values = rng.integers(0, 2**64, 20000, dtype="u8").view("f8")
    ordinary = rng.normal(size=20000) * 10.0 ** rng.integers(-6, 18, 20000)
    values = np.concatenate([values[np.isfinite(values)], ordinary, ordinary.round(3)])
    assert bitfilter(stdin=parquet({"x": values})).lines[1:] == [repr(v) for v in values.tolist()]


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_pyarrow_reads_delimited_text_back_equal(bitfilter, tmp_path, mixed, name, delimiter):
    bitfilter("-o", name, stdin=parquet(mixed))
    assert mixed == pa.csv.read_csv(
        tmp_path / name,
        parse_options=pa.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        convert_options=pa.csv.ConvertOptions(
            column_types=mixed.schema, strings_can_be_null=True, quoted_strings_can_be_null=False
        ),
    )


def test_bitfilter_reads_its_csv_back_equal(bitfilter, mixed):
    text = bitfilter(stdin=parquet(mixed)).stdout
    back = pq.read_table(io.BytesIO(bitfilter("--to", "parquet", stdin=text).stdout))
    assert back.to_pydict() == mixed.to_pydict()


@pytest.mark.parametrize("name", ["out.csv", "out.ndjson"])
def test_duckdb_reads_text_back_equal(bitfilter, tmp_path, mixed, name):
    duckdb = pytest.importorskip("duckdb")
    bitfilter("-o", name, stdin=parquet(mixed))
    read = "read_csv(?, allow_quoted_nulls=false)" if name == "out.csv" else "read_json(?)"
    query = f'SELECT * REPLACE ("at"::TIMESTAMP AS "at") FROM {read}'
    rows = duckdb.connect().execute(query, [str(tmp_path / name)]).fetchall()
    assert rows == [tuple(row.values()) for row in mixed.to_pylist()]


def test_polars_reads_csv_back_equal(bitfilter, mixed):
    polars = pytest.importorskip("polars")
    back = polars.read_csv(bitfilter(stdin=parquet(mixed)).stdout, try_parse_dates=True)
    assert back.to_dict(as_series=False) == mixed.to_pydict()


def test_pyarrow_reads_json_lines_back_equal(bitfilter, tmp_path, mixed):
    table = mixed.drop_columns("day")  # its JSON reader has no dates
    bitfilter("-o", "out.jsonl", stdin=parquet(table))
    options = pa.json.ParseOptions(explicit_schema=table.schema)
    assert pa.json.read_json(tmp_path / "out.jsonl", parse_options=options) == table


@pytest.mark.parametrize("to", ["csv", "jsonl", "table"])
def test_the_encoding_does_not_change_the_text(bitfilter, mixed, to):
    plain = bitfilter("--to", to, stdin=parquet(mixed, use_dictionary=False)).stdout
    coded = parquet(mixed, use_dictionary=True)
    assert bitfilter("--to", to, stdin=coded).stdout == plain
    packed = bitfilter("--to", "col", stdin=parquet(mixed)).stdout
    assert bitfilter("--to", to, stdin=packed).stdout == plain


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=40), min_size=1))
def test_any_strings_survive(bitfilter, texts):
    data = parquet({"s": texts, 'a "name",\n': texts})
    assert rows_of(bitfilter(stdin=data)) == [["s", 'a "name",\n']] + [[t, t] for t in texts]
    assert objects_of(bitfilter("--to", "jsonl", stdin=data)) == [
        {"s": text, 'a "name",\n': text} for text in texts
    ]


def test_only_fields_that_would_change_are_quoted(bitfilter):
    texts = ["a b", "a;b", "NAB", "", " a", "NA", "NULL", None]
    lines = bitfilter(stdin=parquet({"s": texts, "n": [1] * len(texts)})).lines
    assert [line[:-2] for line in lines] == ["s", *texts[:3], '""', '" a"', '"NA"', '"NULL"', ""]


def test_a_lone_column_does_not_suggest_another_delimiter(bitfilter):
    text = bitfilter(stdin=parquet({"s": ["a;b", "c;d", "e;f"]})).stdout
    assert objects_of(bitfilter("--to", "jsonl", stdin=text)) == [
        {"s": s} for s in ("a;b", "c;d", "e;f")
    ]


def test_a_row_of_nulls_is_not_an_empty_line(bitfilter):
    data = parquet({"s": ["a", None, "b"], "n": [1, None, 2]})
    assert bitfilter(stdin=data).lines == ["s,n", "a,1", ',""', "b,2"]
    assert bitfilter("-s", "n", stdin=data).lines == ["n", "1", '""', "2"]
    back = bitfilter("--to", "jsonl", stdin=bitfilter(stdin=data).stdout)
    assert objects_of(back)[1] == {"s": None, "n": None}


def test_a_spreadsheet_gets_no_formula(bitfilter):
    formulas = ["=1+1", "+1", "-a", "@SUM(A1)", "\t=1", ' ="a"']
    data = parquet({"=s": [*formulas, "a=b"], "n": [-1.5] * 7})
    result = bitfilter("--spreadsheet", stdin=data)
    assert result.stdout.startswith(b"\xef\xbb\xbf")
    result.stdout = result.stdout[3:]
    guarded = [["'" + formula, "-1.5"] for formula in formulas]
    assert rows_of(result) == [["'=s", "n"], *guarded, ["a=b", "-1.5"]]


def test_json_replaces_each_byte_that_is_not_utf8(bitfilter):
    texts = [b"a\xffb", b"\xed\xa0\x80", b"\xc0\xaf", "é".encode() + b"\xe2\x82"]
    array = io.BytesIO()
    np.save(array, np.array(texts))
    result = bitfilter("--type", "s=string", "--to", "jsonl", stdin=array.getvalue())
    bad = "\ufffd"
    assert [row["s"] for row in objects_of(result)] == [f"a{bad}b", bad * 3, bad * 2, "é" + bad * 2]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "i8", "u8"])
def test_columns_of_few_values_print_right_at_both_ends_of_their_type(bitfilter, dtype):
    limits = np.iinfo(dtype)
    steps = np.arange(3000) % 200
    columns = {"low": limits.min + steps.astype(object), "high": limits.max - steps.astype(object)}
    table = pa.table({k: pa.array(v, dtype, mask=steps == 7) for k, v in columns.items()})
    assert (
        objects_of(bitfilter("--to", "jsonl", stdin=parquet(table, use_dictionary=False)))
        == table.to_pylist()
    )
