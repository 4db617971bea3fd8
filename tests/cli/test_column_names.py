"""Columns whose names, or types, do not allow what is asked of them."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def odd(tmp_path):
    columns = [[1], [2], [3], [4], [[5]], [{"b": 6}], [7]]
    names = ["twin", "twin", "x", "", "list", "a", "a.b"]
    pq.write_table(pa.table(columns, names=names), tmp_path / "odd.parquet")
    return "odd.parquet"


@pytest.mark.parametrize("use", ["-p twin=1", "-s twin", "--count-by twin", "--sum twin"])
def test_a_name_that_two_columns_share_means_neither(bitfilter, odd, use):
    bitfilter.fails(odd, *use.split(), says="several columns are named 'twin'")


def test_a_column_goes_before_a_leaf_of_its_name(bitfilter, odd):
    assert bitfilter(odd, "-s", "x,a.b").lines == ["x,a.b", "3,7"]


@pytest.mark.parametrize("numbered", [[], ["-n"]])
def test_select_does_not_repeat_a_name(bitfilter, odd, numbered):
    bitfilter.fails(odd, *numbered, "-s", "x,X", says=["named twice", "--add"])


def test_a_nameless_column_is_no_partition_key(bitfilter, odd):
    bitfilter.fails(odd, "--partition-by", '""', "-o", "out", says="needs a name")


@pytest.mark.parametrize("use", ["-p list=1", "--count-by list", "--min list"])
def test_computing_on_a_nested_column_suggests_select(bitfilter, odd, use):
    bitfilter.fails(odd, *use.split(), says=["'list'", "--select"])
