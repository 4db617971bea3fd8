"""--describe."""

import csv
import io
import math
from collections import Counter

import exact_statistics as exact
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command_on
from groups import NUMBERS, key_place, write_mixed_table
from test_terminal import terminal  # noqa: F401

HEADER = "column,type,count,nulls,distinct,min,max,mean"


@pytest.fixture(scope="module")
def mixed(pytestconfig, tmp_path_factory):
    return write_mixed_table(command_on("cpu", pytestconfig, tmp_path_factory.mktemp("mixed")))


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.text.replace("\0", "<0>"))))


@pytest.mark.parametrize("flags", [["--threads=1"], ["--threads=1000"]], ids=["own", "shared"])
def test_each_column_of_the_selected_rows(on_device, mixed, flags):
    paths, columns = mixed
    selection = ["-p", "n % 5 > 0", "--add", "twice=lot * 2", "--to=csv", *paths]
    columns = {**columns, "twice": [2 * lot for lot in columns["lot"]]}
    rows = rows_of(on_device("--describe", *flags, *selection))
    assert [row["column"] for row in rows] == list(columns)
    ends = [f'--{end}="{name}" AS {end}_{name}' for name in columns for end in ("min", "max")]
    [extremes] = rows_of(on_device(*ends, *selection))
    for row, (name, values) in zip(rows, columns.items(), strict=True):
        selected = [value for n, value in enumerate(values) if n % 5]
        present = [value for value in selected if value is not None]
        counts = len(present), len(selected) - len(present), len(set(map(key_place, present)))
        assert (int(row["count"]), int(row["nulls"]), int(row["distinct"])) == counts
        assert (row["min"], row["max"]) == (extremes[f"min_{name}"], extremes[f"max_{name}"])
        if name in (*NUMBERS, "n", "lot", "twice"):
            assert repr(float(row["mean"])) == repr(exact.mean(list(Counter(present).items())))
        else:
            assert row["mean"] == ""


@pytest.mark.parametrize("extension", ["col", "csv"])
def test_shards_merge_to_the_whole(bitfilter, mixed, extension):
    paths, _ = mixed
    spill = {"BITFILTER_SPILL": "always"}
    for k in (1, 2, 3):
        bitfilter("--describe", *paths, "--shard", f"{k}/3", "-o", f"{k}.{extension}", env=spill)
    shards = [f"{k}.{extension}" for k in (1, 2, 3)]
    whole = bitfilter("--describe", *paths, "--to=csv").stdout
    assert bitfilter("--describe", "--merge", *shards, "--to=csv").stdout == whole


def test_a_merge_refuses_other_columns(bitfilter):
    header = "position,column,type,read_as,value,count\n0,x,int8,int8,,0\n"
    for row, says in [
        ("0,x,date,date,,0", "same columns"),
        ("1,,,,5,1", "same columns"),
        ("-1,,,,5,1", "same columns"),
        ("0,,,,500,1", "is no int8"),
        ("0,,,,5,-1", "negative"),
    ]:
        bitfilter.fails("--describe", "--merge", stdin=f"{header}{row}\n", says=says)


def test_the_mean_of_floats_is_exact(bitfilter):
    text = "x,y\n1e300,inf\n1.5,1\n-1e300,2\n1e-300,3\n"
    assert [row["mean"] for row in rows_of(bitfilter("--describe", stdin=text))] == ["0.375", "inf"]


def test_nested_and_empty_columns(on_device):
    table = {"tags": [[1], None, [], [1]], "point": [{"x": 1}, {"x": None}, None, {"x": 4}]}
    pq.write_table(pa.table({**table, "none": [None] * 4}), on_device.folder / "in.parquet")
    whole = on_device("--describe", "in.parquet", "--to=csv")
    facts = {row["column"]: list(row.values())[2:] for row in rows_of(whole)}
    assert facts == {
        "tags": ["3", "1", "", "", "", ""],
        "point": ["3", "1", "", "", "", ""],
        "point.x": ["2", "2", "2", "1", "4", "2.5"],
        "none": ["0", "4", "0", "", "", ""],
    }
    on_device("--describe", "in.parquet", "--shard=1/1", "-o", "1.col")
    assert on_device("--describe", "--merge", "1.col", "--to=csv").text == whole.text


def test_no_rows(on_device):
    result = on_device("--describe", "-p", "x > 9", stdin="x,name\n1,a\n")
    assert result.lines == [HEADER, "x,int64,0,0,0,,,", "name,string,0,0,0,,,"]


def test_thousands_of_columns(bitfilter):
    kinds = [["1", "2", ""], ["a", "a", "b"], ["0.5", "", ""]] * 1000
    lines = [[f"c{n}" for n in range(len(kinds))], *zip(*kinds, strict=True)]
    result = bitfilter("--describe", "--memory=200M", stdin="\n".join(map(",".join, lines)))
    facts = ["int64,2,1,2,1,2,1.5", "string,3,0,2,a,b,", "float64,1,2,1,0.5,0.5,0.5"]
    assert result.lines[1:] == [f"c{n},{facts[n % 3]}" for n in range(len(kinds))]


def test_text_stays_text(bitfilter):
    text = "zip,=sum,when\n007,=1+1,03/04/2024\n010,=2,04/05/2024\n"
    rows = rows_of(bitfilter("--describe", stdin=text))
    assert [(row["min"], row["max"]) for row in rows] == [
        ("007", "010"),
        ("=1+1", "=2"),
        ("03/04/2024", "04/05/2024"),
    ]
    assert ",=" not in bitfilter("--describe", "--spreadsheet", stdin=text).text
    bitfilter.fails("--describe", "-p", '"when" IS NULL', stdin=text, says="--date-format")


def test_a_terminal_adds_histograms(on_device, terminal):  # noqa: F811
    table = {
        "rising": [n for n in range(1, 9) for _ in range(n)],
        "ends": [-1e9] * 24 + [math.nan] * 6 + [0.5] * 6,
        "word": ["a"] * 4 + ["b"] * 32,
    }
    pq.write_table(pa.table(table), on_device.folder / "in.parquet", row_group_size=7)
    flags = ["--describe", "-s", "column,histogram", "in.parquet"]
    on_device(*flags, stdout=terminal.device, env={"NO_COLOR": "1"})
    rows = [line.split() for line in terminal.visible_lines()[-5:-2]]
    assert rows == [["rising", "▁▂▃▄▅▆▇█"], ["ends", "█········▂"], ["word", "█▁"]]
    on_device.fails(*flags, says="histogram")
