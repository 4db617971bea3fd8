"""--nulls-equal. The random jobs try it with every type."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from server_support import served


def write(command, name, rows_per_group=None, **columns):
    table = pa.table(columns)
    filters = {column: {"ndv": 100} for column in columns if table[column].type != pa.null()}
    pq.write_table(
        table,
        command.folder / name,
        row_group_size=rows_per_group,
        write_page_index=True,
        bloom_filter_options=filters,
    )


def numbers(command, *flags):
    return [int(line) for line in command("t", "--nulls-equal", "-s", "n", *flags).lines[1:]]


def test_two_snapshots_differ_only_in_the_rows_that_changed(on_device):
    old = {"a": [1, None, None, 0, 5], "b": ["x", "", None, None, "y"], "c": [0.0, math.nan] * 2}
    old["c"].append(None)
    new = {"a": [0, None, None, 5], "b": ["", None, "", "y"], "c": [math.nan, math.nan, 0.0, 0.0]}
    write(on_device, "old", **old)
    write(on_device, "t", 2, n=range(9), **{name: old[name] + new[name] for name in old})
    assert numbers(on_device, "--not-in", "a,b,c=old") == [5, 6, 7, 8]


@pytest.mark.parametrize(
    ("values", "absent"), [([7, 0, None], 8), (["a", "", None], "b"), ([7.0, 0.0, math.nan], 8.0)]
)
def test_statistics_and_bloom_filters_skip_no_match(on_device, values, absent):
    other, zero, odd = values
    write(on_device, "t", 2, n=range(8), k=[zero, zero, odd, odd, other, odd, other, other])
    write(on_device, "k", k=[odd, absent], v=[1, 2])
    assert numbers(on_device, "--in", "k=k") == [2, 3, 5]
    assert numbers(on_device, "--not-in", "k=k") == [0, 1, 4, 6, 7]
    assert numbers(on_device, "--lookup", "k=k", "-p", "v = 1") == [2, 3, 5]


@pytest.mark.parametrize("entries", [5, 1024])
def test_a_dictionary_is_searched_with_its_null(on_device, entries):
    rows = np.arange(5000)
    write(on_device, "t", n=rows, k=pa.array((rows % entries).astype(str), mask=rows % 7 == 3))
    write(on_device, "k", k=[None, "2"])
    expected = rows[(rows % 7 == 3) | (rows % entries == 2)]
    assert numbers(on_device, "--in", "k=k") == expected.tolist()


def test_a_key_that_the_column_cannot_hold_is_no_null(on_device):
    write(on_device, "t", n=[0, 1], k=pa.array([None, 3], pa.uint8()), j=[None, None])
    write(on_device, "k", k=[300, 2.5, math.nan, 3], j=[None] * 4)
    assert numbers(on_device, "--in", "k,j=k") == [1]
    assert numbers(on_device, "--in", "j=k") == [0, 1]


def test_a_named_set_gives_no_null(on_device):
    write(on_device, "t", n=range(3), k=[1, None, 2])
    (on_device.folder / "with.txt").write_text("1\n\\N\n")
    (on_device.folder / "without.txt").write_text("1\n\n")
    assert numbers(on_device, "--set", "s=with.txt", "-p", "k IN s") == [0, 1]
    assert numbers(on_device, "--set", "s=without.txt", "-p", "k NOT IN s") == [1, 2]


def test_the_last_key_of_asof_still_needs_a_value(on_device):
    write(on_device, "t", n=range(4), g=[None, None, 0, None], at=[5, None, 5, 1])
    write(on_device, "k", g=[None, None, None], at=[2, None, None], v=[1, 2, 3])
    assert numbers(on_device, "--asof", "g,at=k", "-p", "v IS NOT NULL") == [0]
    on_device.fails("t", "--nulls-equal", "--asof", "at=k", says="one before the last of --asof")


def test_a_repeated_null_is_an_error_in_a_lookup(bitfilter):
    write(bitfilter, "t", k=[1])
    write(bitfilter, "k", k=[None, 0, None], v=[1, 2, 3])
    says = "the key 'NULL' is repeated, in rows 1 and 3"
    bitfilter.fails("t", "--nulls-equal", "--lookup", "k=k", says=says)


def test_an_erasure_reaches_the_partition_of_nulls(bitfilter):
    write(bitfilter, "t", n=range(4), k=[1, None, 2, None])
    write(bitfilter, "k", k=[None, 2])
    bitfilter("t", "--partition-by", "k", "-o", "lake", "--to", "parquet")
    bitfilter("lake", "--nulls-equal", "--not-in", "k=k", "--in-place")
    assert bitfilter("lake").lines == ["n,k", "0,1"]


def test_a_server_keeps_a_table_for_each_meaning(device_server):
    write(device_server.client, "t", k=[1, None, None])
    write(device_server.client, "k", k=[None, 1])
    for flags, count in [([], "1"), (["--nulls-equal"], "3")] * 2:
        assert served(device_server, "t", "--in", "k=k", "-c", *flags).lines == [count]
