"""len(list), x IN list and list IS NULL."""

import math
from decimal import Decimal

import arrow_support
import pyarrow as pa
import pytest
from nested_support import parsed, table_written
from parquet_support import saved

TABLE = pa.table(
    {
        "x": [1, 1, 1, None, None, 3, 2],
        "l": [[1, None], [], None, [], [1], [None, 2], [5, 2, 2]],
        "s": [{"tags": ["a"]}, {"tags": None}, None, {"tags": []}, None, None, {"tags": ["b"]}],
    }
)


def answers(bitfilter, path, *expressions):
    added = [f"--add=e{number}={text}" for number, text in enumerate(expressions)]
    names = ",".join(f"e{number}" for number in range(len(expressions)))
    return list(
        table_written(bitfilter, path, *added, "-s", names, to="arrow").to_pydict().values()
    )


@pytest.mark.parametrize("save", [saved, arrow_support.saved])
def test_null_and_empty_lists(on_device, save):
    path = save(on_device, TABLE)
    texts = ["len(l)", "x IN l", "2 NOT IN l", "l IS NULL", "'a' IN s.tags", "s IS NOT NULL"]
    assert answers(on_device, path, *texts) == [
        [2, 0, None, 0, 1, 2, 3],
        [True, False, None, False, None, False, True],
        [True, True, None, True, True, False, False],
        [False, False, True, False, False, False, False],
        [True, None, None, False, None, None, False],
        [True, True, False, True, False, False, True],
    ]
    predicate = "x > 0 AND (x + 1 IN l OR len(s.tags) = 1 OR s.tags IS NULL AND l IS NOT NULL)"
    lines = on_device(path, "-p", predicate, "-s", "l", "--to=jsonl").lines
    assert lines == ['{"l":[1,null]}', '{"l":[]}', '{"l":[null,2]}', '{"l":[5,2,2]}']


def test_explain_says_that_the_host_reads_lists(on_device):
    result = on_device(saved(on_device, TABLE), "-p", "2 IN l OR len(l) > 2", "-c", "--explain")
    text = result.text + result.stderr
    assert "on host: the search of a list in 2 IN l" in text
    assert "on host: a list's length in len(l)" in text


OSLO = pa.timestamp("ms", "Europe/Oslo")
CASES = [
    (pa.uint8(), [1, 255], ["255", "1.0", "1e0", "CAST(1 AS double)"], ["-1", "1.5", "257"]),
    (pa.int64(), [2**53 + 1], [f"{2**53 + 1}"], [f"CAST({2**53} AS double)"]),
    (pa.float32(), [0.1, -0.0, math.nan], ["0.1", "0", "sqrt(-1)"], ["CAST(0.1 AS double) * one"]),
    (pa.float64(), [1, 0.5], ["one", "one * 0.5"], ["sqrt(-1)", "one + 1"]),
    (pa.decimal128(25, 2), [Decimal("1.50"), 1], ["1.5", "one", "1.500 * one"], ["1.501", "150"]),
    (pa.bool_(), [True], ["TRUE", "1", "(one = 1)"], ["FALSE"]),
    (pa.string(), ["", "é"], ["''", "lower('É')"], ["'e'", "concat(one)"]),
    (pa.binary(2), [b"\0\xff"], ["X'00ff'"], ["X'00'"]),
    (pa.date32(), [1], ["'1970-01-02'", "'1970-01-02 00:00'"], ["'1970-01-02 00:01'"]),
    (pa.time32("s"), [60], ["'00:01'"], ["'00:01:00.5'"]),
    (OSLO, [0], ["'1970-01-01 01:00'", "'1970-01-01T00:00Z'"], ["'1970-01-01'"]),
    (pa.duration("ms"), [60_000], ["INTERVAL 1 MINUTE", "60000"], ["INTERVAL 60000 SECOND"]),
]


@pytest.mark.parametrize("save", [saved, arrow_support.saved])
def test_needles_compare_as_by_equals(bitfilter, save):
    columns = {f"l{n}": pa.array([case[1]], pa.list_(case[0])) for n, case in enumerate(CASES)}
    expected = {
        f"{needle} IN l{n}": [needle in present]
        for n, (_, _, present, absent) in enumerate(CASES)
        for needle in present + absent
    }
    path = save(bitfilter, pa.table({"one": [1], **columns}))
    assert dict(zip(expected, answers(bitfilter, path, *expected), strict=True)) == expected


def test_a_map_is_searched_by_its_keys(bitfilter):
    maps = pa.array([[("a", "b"), ("c", None)], []], pa.map_(pa.string(), pa.string()))
    path = saved(bitfilter, pa.table({"m": maps}))
    found = answers(bitfilter, path, "len(m)", "'c' IN m", "'b' IN m")
    assert found == [[2, 0], [True, False], [False, False]]


def test_a_set_goes_before_a_column_of_its_name(bitfilter):
    (bitfilter.folder / "keys.csv").write_text("x\n3\n")
    path = saved(bitfilter, TABLE)
    assert bitfilter(path, "--set", "l=keys.csv", "-p", "x IN l", "-s", "x").lines == ["x", "3"]


def test_lists_of_a_lookup_table_and_of_a_file_that_lacks_them(bitfilter):
    (bitfilter.folder / "in.csv").write_text("x\n2\n7\n3\n2\n")
    saved(bitfilter, TABLE[5:].select(["x", "l"]))
    added = ["--add", "n=len(l)", "--add", "f=x IN l", "-s", "n,f"]
    looked_up = bitfilter("in.csv", "--lookup", "x=in.parquet", *added).lines[1:]
    assert looked_up == ["3,true", '"",', "2,false", "3,true"]
    assert bitfilter("in.parquet", "in.csv", *added).lines[1:] == [
        "2,false",
        "3,true",
        *['"",'] * 4,
    ]


def test_json_lists_whose_type_shows_late(bitfilter):
    text = '{"l":[],"none":null}\n' * 60_000 + '{"l":["a"],"none":[1]}\n'
    (bitfilter.folder / "in.jsonl").write_text(text)
    for predicate in "'a' IN l", "1 IN none", "len(none) = 1", "none IS NOT NULL":
        lines = bitfilter("in.jsonl", "-p", predicate, "--to=jsonl").lines
        assert list(map(parsed, lines)) == [(("l", ["a"]), ("none", [1]))]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("'a' IN l", "an element of l is int64"),
        ("len(s) = 1", "len takes a list or a map, but 's' is parquet struct<"),
        ("1 IN s", "IN takes a list or a map"),
        ("1 IN grid", "cannot compare the elements of 'grid'"),
        ("NULL IN l", "IS NULL"),
        ("l = 1", "takes only len(list), x IN list and IS NULL"),
        ("l IN l", "takes only"),
        ("INTERVAL 1 DAY IN l", "INTERVAL"),
    ],
)
def test_other_uses_are_errors(bitfilter, text, says):
    path = saved(bitfilter, TABLE.append_column("grid", [[[[1]]] * len(TABLE)]))
    bitfilter.fails(path, "-c", "-p", text, says=says)
