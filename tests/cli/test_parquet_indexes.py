"""The page indexes and sorting columns that are written."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from page_indexes import ASCENDING, DESCENDING, checked_indexes
from parquet_support import SMALL_PAGES, flat_table, nested_table, saved, work_done
from pyarrow.parquet import SortingColumn

PAGE = 1 << 14  # the rows of a sorted group's pages


def output(bitfilter, *args):
    path = bitfilter.folder / "out.parquet"
    path.unlink(missing_ok=True)
    bitfilter(*args, "-o", path)
    return path


def in_small_pages(bitfilter, table):
    """It is encoded anew, and said to be sorted by `n`."""
    table = table.add_column(0, "n", pa.array(np.arange(len(table))))
    path = saved(bitfilter, table, sorting_columns=[SortingColumn(0)])
    return output(bitfilter, path, "--compress", "none")


def orders_in(path):
    metadata = pq.read_metadata(path)
    return [list(metadata.row_group(i).sorting_columns) for i in range(metadata.num_row_groups)]


@pytest.mark.parametrize("distinct", [None, 9, 9000])
def test_each_page_of_every_type_has_its_own_bounds(bitfilter, distinct):
    table = flat_table(9000, distinct).take(np.arange(2 * PAGE + 7) // 4)
    for index in checked_indexes(in_small_pages(bitfilter, table)).values():
        assert index.first_rows == [0, PAGE, 2 * PAGE]
        assert index.bounds


def test_pages_of_nulls_zeros_and_nans(bitfilter):
    def pages(*values):
        return pa.array(values, pa.float64()).take(
            np.arange(len(values) * PAGE // 2) // (PAGE // 2)
        )

    table = pa.table(
        {
            "falls": pages(3, math.nan, None, None, 0.0, None),
            "nans": pages(1, 2, math.nan, None, 3, 4),
            "none": pages(*[None] * 6),
        }
    )
    indexes = checked_indexes(in_small_pages(bitfilter, table))
    assert indexes[0, "falls"].bounds == [(3, 3), None, (0, 0)]
    assert (indexes[0, "falls"].order, indexes[0, "n"].order) == (DESCENDING, ASCENDING)
    assert indexes[0, "nans"].bounds is None
    assert indexes[0, "none"].bounds == [None] * 3


def test_long_bounds_are_shortened_to_values_of_their_type(bitfilter):
    cases = {
        "ascii": ("a" * 5000, "a" * 64, "a" * 63 + "b"),
        "cut_letter": ("a" * 63 + "éé", "a" * 63, "a" * 62 + "b"),
        "letters": ("é" * 40, "é" * 32, "é" * 31 + "ê"),
        "last_letters": ("a" + "\U0010ffff" * 20, "a" + "\U0010ffff" * 15, "b"),
        "no_successor": ("\x7f" * 70, "\x7f" * 64, "\x7f" * 70),
        "bytes": (b"\x01" + b"\xff" * 70, b"\x01" + b"\xff" * 63, b"\x02"),
        "fixed": (b"x" * 70,) * 3,
        "json": ('"' + "x" * 70 + '"',) * 3,
    }
    kinds = {"fixed": pa.binary(70), "json": pa.json_()}
    columns = {name: pa.array([case[0]], kinds.get(name)) for name, case in cases.items()}
    indexes = checked_indexes(
        in_small_pages(bitfilter, pa.table(columns | {"x": [b"\xff" * 5000]}))
    )
    for name, (_, *bounds) in cases.items():
        expected = tuple(bound.encode() if isinstance(bound, str) else bound for bound in bounds)
        assert indexes[0, name].bounds == [expected], name
    assert indexes[0, "x"].bounds is None


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("has_index", [False, True])
def test_copied_pages_keep_their_bounds(bitfilter, has_index, version):
    options = SMALL_PAGES | {"write_page_index": has_index, "data_page_version": version}
    path = saved(bitfilter, flat_table(3000), **options)
    indexes = checked_indexes(output(bitfilter, path, "-p", "pick >= 0"))
    assert len(indexes[1, "int64"].first_rows) > 5
    for index in indexes.values():
        assert bool(index.bounds) == (has_index or len(index.first_rows) == 1)
    if has_index:
        assert indexes == checked_indexes(path)


def test_pages_of_lists_are_indexed_where_their_rows_are_known(bitfilter):
    table = nested_table(1500)
    path = saved(bitfilter, table, write_page_index=True, **SMALL_PAGES)
    assert checked_indexes(output(bitfilter, path)) == checked_indexes(path)
    path = saved(bitfilter, table, **SMALL_PAGES)
    assert set(checked_indexes(output(bitfilter, path)).values()) == {None}
    table = table.take(np.arange(PAGE + 9) % 1500)
    path = in_small_pages(bitfilter, table)
    assert all(index.first_rows == [0, PAGE] for index in checked_indexes(path).values())
    assert pq.read_table(path).drop_columns("n").equals(table)


@pytest.mark.parametrize("distinct", [50, 10**6])
def test_an_erased_value_is_in_no_bound(bitfilter, distinct):
    rows = np.arange(100_000)
    names = pa.array(rows % distinct).cast(pa.string())
    table = pa.table({"name": pc.if_else(rows == 60_000, "SECRET" * 20, names)})
    path = saved(bitfilter, table, write_page_index=True, row_group_size=50_000)
    bitfilter(path, "-p", "name NOT LIKE 'S%'", "--in-place")
    assert b"SECRE" not in path.read_bytes()
    assert all(index.bounds for index in checked_indexes(path).values())


@pytest.mark.unserved
def test_a_filter_reads_only_some_pages_of_a_sorted_group(bitfilter):
    path = in_small_pages(bitfilter, pa.table({"x": np.random.default_rng(0).random(10 * PAGE)}))
    count, skipped, read = work_done(bitfilter, path, "-p", "n BETWEEN 50000 AND 50009 AND x < 2")
    assert (count, skipped) == (10, 0)
    assert read < path.stat().st_size / 8


@pytest.mark.parametrize("rows", [60, 80_000])
def test_an_order_is_kept_while_it_is_true(bitfilter, rows):
    row = np.arange(rows)
    a = pa.array(-(row // 7), mask=row < 7)
    table = pa.table({"pair": [{"x": 1, "y": 2}] * rows, "b": (row % 7).astype(str), "a": a})
    order = [SortingColumn(3, descending=True, nulls_first=True), SortingColumn(2)]
    path = saved(bitfilter, table, sorting_columns=order)
    for flags in [], ["-p", "a != -3"], ["-p", "b = '1' OR b = '4'"]:
        assert orders_in(output(bitfilter, path, *flags)) == [order]
        moved = orders_in(output(bitfilter, path, *flags, "-s", "a"))
        assert moved == [[SortingColumn(0, descending=True, nulls_first=True)]]
        assert orders_in(output(bitfilter, path, *flags, "-s", "b")) == [[]]
    assert orders_in(output(bitfilter, path, "--type", "a=float64", "-p", "b < '2'", path))[0] == []


def test_groups_that_are_joined_must_follow_one_another(bitfilter):
    table = pa.table({"a": [1, 1, 1, 1, 2, 2, 0, 0], "b": [1, 2, 0, 5, 1, 2, 1, 2], "c": range(8)})
    order = [SortingColumn(0), SortingColumn(1)]
    path = saved(bitfilter, table, sorting_columns=order, row_group_size=2)
    for kept, expected in {"1, 3, 4": order, "1, 2, 4": order[:1], "1, 4, 6": []}.items():
        assert orders_in(output(bitfilter, path, "-p", f"c IN ({kept})")) == [expected]
