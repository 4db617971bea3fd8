"""Inputs that other tools got wrong, in every format and on every device.

Each predicate has a command of its own, since only a lone one meets the statistics. The traps of
pipes, full disks and Ctrl-C are in test_outputs.py.
"""

import math

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAN = math.nan


def column(type_, *values):
    return {"x": pa.array(values, type_)}


COUNTS = [
    (column("float64", 4, NAN, 4), "x != 4", 1),
    (column("float64", 2, NAN, None), "x <= 2", 1),
    (column("float64", -0.0), "x IN (0.0, 8)", 1),
    (column("uint64", 2**63, 0), "x > -1", 2),
    (column("int64", 2**53, 2**53 + 1), "x = 9007199254740993.0", 1),
    (column("int32", 3), "x IN (3.4)", 0),
    (column("int32", 3), "x < 3.5", 1),
    (column("float32", 0.1), "x = 0.1", 1),
    ({"a": [1, None, 9], "b": [None, 2, None]}, "a > 5 OR b < 5", 2),
    (column("int64", 6, None), "x IS NULL", 1),
]
FORMATS = ["csv", "col", "parquet", "parquet without statistics", "arrow", "npy"]


def type_flags(table):
    return [f"--type={f.name}={np.dtype(f.type.to_pandas_dtype())}" for f in table.schema]


def csv_text(table):
    """A row of nothing but NULLs would be an empty line, so each row has its number."""
    rows = [["" if v is None else str(v) for v in row.values()] for row in table.to_pylist()]
    lines = [["id", *table.column_names], *([str(n), *row] for n, row in enumerate(rows))]
    return "".join(",".join(line) + "\n" for line in lines)


def can_hold(format_, columns):
    table = pa.table(columns)
    return format_ != "npy" or (table.num_columns == 1 and not table[0].null_count)


@pytest.fixture
def saved(bitfilter, tmp_path):
    """Saves columns in a format, and gives the arguments that read them."""

    def save(format_, columns):
        table, path = pa.table(columns), tmp_path / f"in.{format_.split()[0]}"
        match format_:
            case "csv":
                path.write_text(csv_text(table))
                return [*type_flags(table), path]
            case "col":
                bitfilter(*type_flags(table), "-o", path, stdin=csv_text(table))
            case "arrow":
                with pa.ipc.new_file(path, table.schema) as writer:
                    writer.write_table(table)
            case "npy":
                np.save(path, table[0].to_numpy())
            case _:
                pq.write_table(table, path, write_statistics=format_ == "parquet")
        return [path]

    return save


@pytest.mark.parametrize(
    ("format_", "columns", "predicate", "count"),
    [
        pytest.param(format_, columns, predicate, count, id=f"{format_}: {predicate}")
        for format_ in FORMATS
        for columns, predicate, count in COUNTS
        if can_hold(format_, columns)
    ],
)
def test_a_trap_gets_the_right_count(on_device, saved, format_, columns, predicate, count):
    assert on_device("-p", predicate, "-c", *saved(format_, columns)).text == f"{count}\n"


@pytest.mark.parametrize(("columns", "predicate", "count"), COUNTS, ids=[c[1] for c in COUNTS])
def test_so_does_text_whose_types_are_inferred(bitfilter, columns, predicate, count):
    text = csv_text(pa.table(columns)).replace(str(float(np.float32(0.1))), "0.1")
    assert bitfilter("-p", predicate, "-c", stdin=text).text == f"{count}\n"


@pytest.mark.parametrize("format_", FORMATS)
def test_a_sum_goes_past_int64(on_device, saved, format_):
    result = on_device("--sum", "x", *saved(format_, column("int64", 2**63 - 1, 1)))
    assert result.lines == ["count,sum(x)", f"2,{2**63}"]


def test_more_than_2_to_the_32_rows_are_counted_and_numbered_exactly(
    device, on_device, bitfilter, tmp_path
):
    if device == "emu":
        pytest.skip("the emulator would take an hour")
    # A constant group takes no room, so the file has a few megabytes.
    ones, copies, tail = 2**24, 257, [1, 7, 1, 1, 9]
    flags = ["--from=raw", "--type=x=int8", "-o"]
    bitfilter(*flags, "ones.col", stdin=b"\1" * ones)
    bitfilter(*flags, "tail.col", stdin=bytes(tail))
    bitfilter(*["ones.col"] * copies, "tail.col", "-o", "all.col")
    first = ones * copies

    assert on_device("-c", "all.col").text == f"{first + 5}\n"
    assert on_device("-p", "x < 8", "-c", "all.col").text == f"{first + 4}\n"
    numbered = on_device("-p", "x > 5", "-n", "all.col")
    assert numbered.lines == ["row,x", f"{first + 1},7", f"{first + 4},9"]
    groups = on_device("--count-by", "x", "--sum", "x", "all.col")
    assert groups.lines[1:] == [f"1,{first + 3},{first + 3}", "7,1,7", "9,1,9"]

    with on_device.start("-p", "x < 8", "--to", "bitmap", "all.col") as process:
        full = b"\xff" * (ones // 8)
        assert all(process.stdout.read(len(full)) == full for _ in range(copies))
        assert process.stdout.read() == bytes([0b01111])
        assert process.wait() == 0
