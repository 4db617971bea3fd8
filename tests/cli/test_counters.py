"""--count-by, --sum, --min, --max and --top, against the oracle in groups.py."""

import json
import math
import random
from collections import Counter
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command_on
from groups import (
    COLUMNS,
    NUMBERS,
    check_summary,
    flags_of,
    summarise,
    typed_result,
    write_mixed_table,
)

ALL_MEASURES = [("sum", name) for name in NUMBERS]
ALL_MEASURES += [(kind, name) for name in COLUMNS for kind in ("min", "max")]
SALES = "city,qty,price\nOslo,2,1.5\nLima,1,\n,5,2.25\nOslo,4,0.5\nLima,,\nOslo,1,4\n"
NINES = 10**38 - 1


@pytest.fixture(scope="module")
def mixed(pytestconfig, tmp_path_factory):
    return write_mixed_table(command_on("cpu", pytestconfig, tmp_path_factory.mktemp("mixed")))


def check(command, table, keys, measures=(), *, flags=(), rows=None, top=None, **options):
    paths, columns = table
    expected = summarise(columns, keys, measures, rows, top)
    arguments = [*flags_of(keys, measures, top), *flags, *paths]
    return check_summary(command, arguments, expected, **options)


def stored(command, columns, group_rows=None, **types):
    table = pa.table({name: pa.array(values, types.get(name)) for name, values in columns.items()})
    pq.write_table(table, command.folder / "in.parquet", row_group_size=group_rows)
    return ["in.parquet"], columns


def rows_where(table, name, condition):
    return [row for row, value in enumerate(table[1][name]) if condition(value)]


@pytest.mark.parametrize("key", COLUMNS)
def test_a_key_of_any_type_keeps_it_through_every_encoding(on_device, mixed, key):
    result = check(on_device, mixed, [key], [("sum", "n")])
    assert result.schema.field(key).type == COLUMNS[key][0]


@pytest.mark.parametrize(
    "keys", ["flag,i8", "name,blob", "f64,u8,f32", "wide,lot,name", "u64,i64", ",".join(COLUMNS)]
)
def test_several_keys(on_device, mixed, keys):
    check(on_device, mixed, keys.split(","), [("max", "n")])


@pytest.mark.parametrize("keys", [[], ["lot"], ["u64"], ["name", "flag"]], ids=str)
def test_every_measure_of_every_type(on_device, mixed, keys):
    check(on_device, mixed, keys, ALL_MEASURES)


@pytest.mark.parametrize("keys", [[], ["i16"], ["name"], ["f32", "flag"]], ids=str)
@pytest.mark.parametrize("percent", [3, 40])
def test_only_selected_rows_count(on_device, mixed, keys, percent):
    rows = rows_where(mixed, "lot", lambda lot: lot < percent)
    check(on_device, mixed, keys, ALL_MEASURES, flags=["-p", f"lot < {percent}"], rows=rows)


@pytest.mark.parametrize("isa", ["scalar", "avx2"])
@pytest.mark.parametrize("keys", [[], ["flag"], ["i64"], ["u8", "lot"]], ids=str)
def test_each_instruction_set_counts_alike(bitfilter, mixed, isa, keys):
    arguments = [*flags_of(keys, ALL_MEASURES), "-p", "lot != 7", *mixed[0]]
    assert bitfilter(*arguments, env={"BITFILTER_ISA": isa}).text == bitfilter(*arguments).text


@pytest.mark.parametrize("threads", [1, 3, 16])
def test_threads_change_nothing(on_device, mixed, threads):
    check(on_device, mixed, ["i32"], [("min", "name"), ("sum", "wide")], flags=["-j", threads])


@pytest.mark.parametrize(
    ("keys", "top"), [("name", 1), ("f64", 45), ("n", 7), ("flag,u8", 30), ("flag", 100)]
)
def test_top_ranks_by_count_and_then_by_key(on_device, mixed, keys, top):
    check(on_device, mixed, keys.split(","), [("min", "blob")], top=top)


def test_counters_come_after_invert_and_max_count(on_device, mixed):
    rows = rows_where(mixed, "i8", lambda value: value is None or value <= 0)[:3000]
    flags = ["-p", "i8 > 0", "-v", "-m", 3000]
    check(on_device, mixed, ["u8"], [("sum", "n")], flags=flags, rows=rows)


def test_keys_and_measures_may_be_computed(on_device, mixed):
    paths, columns = mixed
    columns = columns | {
        "digit": [n % 10 - 5 for n in columns["n"]],
        "big": [None if x is None else x > 0 for x in columns["i64"]],
        "loud": [None if x is None else x.upper() for x in columns["name"]],
        "u64*lot": [x and x * lot for x, lot in zip(columns["u64"], columns["lot"], strict=True)],
        "n/4": [n / 4 for n in columns["n"]],
    }
    flags = ["--add", "digit=n % 10 - 5", "--add", "big=i64 > 0", "--add", "loud=upper(name)"]
    measures = [("sum", "u64*lot"), ("sum", "n/4"), ("sum", "big"), ("max", "loud")]
    for keys in ["digit", "big"], ["loud"]:
        check(on_device, (paths, columns), keys, measures, flags=flags)


def test_lookups_selection_and_counters_share_a_pass(on_device, mixed, tmp_path):
    paths, columns = mixed
    owners = {lot: f"owner {lot % 7}" for lot in range(0, 100, 2)}
    lines = [f"{lot},{owner},{lot * 3}\n" for lot, owner in owners.items()]
    (tmp_path / "lots.csv").write_text("lot,owner,fee\n" + "".join(lines))
    (tmp_path / "gone.csv").write_text("".join(f"{n}\n" for n in range(0, 9000, 3)))
    columns = columns | {
        "owner": [owners.get(lot) for lot in columns["lot"]],
        "fee": [lot * 3 if lot in owners else None for lot in columns["lot"]],
        "n_bucket": [(n >= 100) + (n >= 5000) for n in columns["n"]],
    }
    rows = [n for n in columns["n"] if (n % 3 or n >= 9000) and columns["owner"][n] != "owner 2"]
    flags = ["--lookup", "lot=lots.csv", "--bucket", "n=100,5000", "--not-in", "n=gone.csv"]
    flags += ["-p", "coalesce(owner, '') != 'owner 2'"]
    measures = [("sum", "fee"), ("min", "owner")]
    check(on_device, (paths, columns), ["n_bucket", "owner"], measures, flags=flags, rows=rows)


def test_zeros_and_nans(on_device):
    x = [-0.0, 0.0, math.nan, -math.nan, None, math.inf, -math.inf, math.nan]
    stored(on_device, {"k": [1, 1, 2, 2, 3, 4, 4, 4], "x": x})
    by_x = on_device("--count-by", "x", "in.parquet")
    assert by_x.lines[1:] == ["-inf,1", "0.0,2", "inf,1", "NaN,3", ",1"]
    by_k = on_device("--count-by", "k", "--min", "x", "--max", "x", "--sum", "x", "in.parquet")
    assert by_k.lines[1:] == ["1,2,-0.0,0.0,0.0", "2,2,,,NaN", "3,1,,,", "4,3,-inf,inf,NaN"]


def test_float32_is_summed_in_float64(on_device):
    stored(on_device, {"x": [2.0**24] + [1.0] * 3000}, x=pa.float32())
    assert on_device("--sum", "x", "in.parquet").lines[1] == f"3001,{2.0**24 + 3000}"


@pytest.mark.parametrize("keys", [[], ["few"], ["many"]], ids=str)
def test_sums_pass_64_bits_and_may_pass_128_on_the_way(on_device, keys):
    rows = 3000
    columns = {
        "few": [row % 3 for row in range(rows)],
        "many": [row % 150 * 10**15 for row in range(rows)],
        "high": [2**63 - 1] * rows,
        "low": [-(2**63)] * rows,
        "full": [2**64 - 1] * rows,
        "swing": [Decimal(NINES if row < rows / 2 else 1 - NINES) for row in range(rows)],
    }
    table = stored(on_device, columns, 1100, full=pa.uint64(), swing=pa.decimal128(38))
    check(on_device, table, keys, [("sum", name) for name in ("high", "low", "full", "swing")])


def test_a_sum_may_reach_the_ends_of_128_bits(on_device):
    rest = 2**127 - NINES
    text = f"a,b\n{NINES},{-NINES}\n{rest - 1},{-rest}\n"
    assert (
        on_device("--sum", "a", "--sum", "b", stdin=text).lines[1] == f"2,{2**127 - 1},{-(2**127)}"
    )


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        ([NINES, 2**127 - NINES], []),
        ([-NINES] * 4, ["--count-by", "k"]),
        ([NINES] * 2, ["--count-by", "k", "--top", 1]),
    ],
)
def test_a_sum_past_128_bits_is_an_error_in_any_group(on_device, values, flags):
    text = "k,x\n" + "1,0\n" * 9 + "".join(f"2,{value}\n" for value in values)
    on_device.fails("--sum", "x AS total", *flags, stdin=text, says=["total", "128 bits"])


def test_an_overflow_names_its_expression_and_counts_only_in_selected_rows(on_device):
    arguments, text = ["--sum", "x + 1", "--max", "x * x"], f"x\n3\n{NINES}\n"
    on_device.fails(*arguments, stdin=text, says="overflow in x * x")
    assert on_device(*arguments, "-p", "x < 9", stdin=text).lines[1] == "1,4,9"


def many_keys(kind, rows):
    rng = np.random.default_rng(2)
    keys = rng.integers(0, rows // 2, rows)
    if kind == "rising":
        keys = np.arange(rows) // 3 - rows // 6
    elif kind == "falling":
        keys = -np.arange(rows) * 5
    elif kind == "skewed":
        keys = np.where(rng.random(rows) < 0.5, 7, rng.zipf(1.1, rows) % 10**12)
    elif kind != "dense":
        keys = rng.integers(-(2**63), 2**63 - 1, rows // 2)[keys]
    keys = [f"k{key:x}" for key in keys.tolist()] if kind == "text" else keys.tolist()
    keys[::1000] = [None] * len(keys[::1000])
    return keys


@pytest.mark.parametrize("kind", ["dense", "sparse", "skewed", "text"])
def test_many_groups(on_device, kind):
    keys = many_keys(kind, 40_000)
    table = stored(on_device, {"k": keys, "n": list(range(len(keys)))}, 9000)
    check(on_device, table, ["k"], [("sum", "n")], flags=["-j", 3])


@pytest.mark.parametrize("kind", ["dense", "sparse", "rising", "falling", "skewed", "text"])
def test_groups_that_outgrow_a_threads_own_table(bitfilter, kind):
    keys = many_keys(kind, 300_000)
    stored(bitfilter, {"k": keys}, 50_000)
    counts = Counter(keys)
    expected = sorted(counts, key=lambda key: (key is None, key))
    for flags in ["-j", 1], ["-j", 6, "--memory", "64M"]:
        result = typed_result(bitfilter, "--count-by", "k", *flags, "in.parquet")
        assert result["k"].to_pylist() == expected
        assert result["count"].to_pylist() == [counts[key] for key in expected]


@pytest.mark.parametrize("keys", ["a,b", "a,u", "a,b,u", "s", "s,a", "s,t,b", "d", "d,a"])
@pytest.mark.parametrize("group_rows", [40, None])
def test_keys_on_both_sides_of_what_fits_in_a_word(bitfilter, keys, group_rows):
    rng = random.Random(4)
    sizes = [2**bits + step for bits in (20, 21, 22, 31, 32, 62) for step in (-2, -1, 0, 1)]
    signed = [None, 0, -1, -(2**63), 2**63 - 1, *sizes, *(-size for size in sizes)]
    texts = [None, *(letter * size for letter in "\0\x7fé" for size in range(10))]
    choices = {
        "a": signed,
        "b": [None, 0, -(2**31), 2**31 - 2, 2**31 - 1, 2**20, -(2**20)],
        "u": [None, 0, 2**64 - 1, 2**63, *sizes],
        "d": [None, *map(Decimal, [*signed[1:], 2**64, 2**64 + 1, -(2**64)])],
        "s": texts,
        "t": texts,
        "n": range(100),
    }
    columns = {name: rng.choices(values, k=3000) for name, values in choices.items()}
    types = {"b": pa.int32(), "u": pa.uint64(), "d": pa.decimal128(38, 0)}
    table = stored(bitfilter, columns, group_rows, **types)
    check(bitfilter, table, keys.split(","), [("sum", "n"), ("max", "t")])


@pytest.mark.parametrize("kind", ["rising", "sparse"])
def test_text_measures_outlive_their_rows(bitfilter, kind):
    keys, rng = many_keys(kind, 150_000), random.Random(3)
    words = [f"{rng.random()}" * rng.randint(0, 5) for _ in range(999)]
    table = stored(bitfilter, {"k": keys, "word": rng.choices(words, k=len(keys))}, 10_000)
    flags = ["-j", 8, "--memory", "64M"]
    check(bitfilter, table, ["k"], [("max", "word")], flags=flags)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--count-by", "x", "--sum", "x", "--top", 2], ["x,count,sum(x)"]),
        (["--sum", "x", "--min", "x"], ["count,sum(x),min(x)", "0,,"]),
    ],
)
def test_the_summary_of_no_rows(on_device, flags, expected):
    assert on_device(*flags, stdin="x\n").lines == expected
    assert on_device(*flags, "-p", "x = 2", stdin="x\n1\n3\n").lines == expected


def test_a_column_without_values_is_one_group_with_null_measures(on_device):
    result = on_device("--count-by", "x", "--sum", "x", "--max", "x", stdin="k,x\n1,\n2,\n")
    assert result.lines[1:] == [",2,,"]


def test_columns_are_the_keys_the_count_and_the_measures_as_given(bitfilter):
    flags = ["--max", "price as Dearest", "-c", "--count-by", "CITY", "--sum", "qty * 2"]
    assert bitfilter(*flags, "--min", 'qty AS "a, b"', stdin=SALES).lines == [
        'city,count,Dearest,sum(qty * 2),"a, b"',
        "Lima,2,,2,1",
        "Oslo,3,4.0,14,1",
        ",1,2.25,10,5",
    ]


def test_a_sum_is_a_wide_decimal_or_a_float64(bitfilter, mixed):
    flags = flags_of([], [("sum", "u8"), ("sum", "price"), ("sum", "f32"), ("min", "i16")])
    assert typed_result(bitfilter, *flags, *mixed[0]).schema.types == [
        pa.int64(),
        pa.decimal128(38, 0),
        pa.decimal128(38, 2),
        pa.float64(),
        pa.int16(),
    ]


@pytest.mark.parametrize("name", ["out.col", "out.parquet", "out.arrow", "out.tsv", "out.csv.gz"])
@pytest.mark.parametrize("predicate", ["TRUE", "qty > 9"])
def test_a_written_summary_reads_back(bitfilter, name, predicate):
    flags = ["-p", predicate, "--count-by", "city", "--sum", "qty", "--min", "price"]
    bitfilter(*flags, "-o", name, stdin=SALES)
    assert bitfilter(name, "--to", "csv").text == bitfilter(*flags, stdin=SALES).text


def test_a_summary_as_json_lines_and_as_an_array(bitfilter, tmp_path):
    result = bitfilter("--count-by", "city", "--top", 1, "--to", "jsonl", stdin=SALES)
    assert json.loads(result.text) == {"city": "Oslo", "count": 3}
    bitfilter("-c", "-o", "count.npy", stdin=SALES)
    assert np.load(tmp_path / "count.npy").tolist() == [6]


def test_rest_gets_the_rows_that_were_not_counted(bitfilter, tmp_path):
    flags = ["-p", "qty > 1", "--sum", "qty", "--rest", "rest.csv", "-n", "-s", "city"]
    assert bitfilter(*flags, stdin=SALES).lines[1] == "3,11"
    assert (tmp_path / "rest.csv").read_text() == "row,city\n1,Lima\n4,Lima\n5,Oslo\n"


def test_a_late_change_of_type_counts_no_row_twice(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text("k,x\n" + "1,2\n" * 600_000 + "one,0.5\n")
    result = bitfilter("--count-by", "k", "--sum", "x", "in.csv")
    assert result.lines[1:] == ["1,600000,1200000.0", "one,1,0.5"]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--count-by", "cty"], ["--count-by", "cty", "city"]),
        (["--count-by", "city,city"], 'two columns "city"'),
        (["--sum", "qty", "--max", "price AS count"], ['two columns "count"', "AS"]),
        (["--sum", "city"], ["--sum", "only numbers have a sum", "line 2"]),
        (["--min", "qty +"], ["--min", "^"]),
        (["--count-by", ",".join(["qty"] * 65)], "at most 64"),
        (["--count-by", "city", "--to", "bitmap"], "summary"),
    ],
)
def test_a_bad_counter_is_explained(bitfilter, flags, says):
    bitfilter.fails(*flags, stdin=SALES, says=says)


def test_a_mean_leaves_null_out(on_device):
    result = on_device("--count-by", "city", "--avg", "qty", "--avg", "price AS p", stdin=SALES)
    assert result.lines == [
        "city,count,avg(qty),p",
        "Lima,2,1.0,",
        "Oslo,3,2.3333333333333335,2.0",
        ",1,5.0,2.25",
    ]


def test_a_mean_does_not_count_words_for_null(bitfilter):
    assert bitfilter("--avg", "x AS m", stdin="x\n1\nNA\n3\n").lines == ["count,m", "3,2.0"]


def test_a_mean_of_no_rows_is_null(bitfilter):
    assert bitfilter("--avg", "qty AS m", "-p", "qty > 9", stdin=SALES).lines == ["count,m", "0,"]


def test_merged_means_are_weighted(bitfilter, tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n2\n3\n")
    (tmp_path / "b.csv").write_text("x\n10\n")
    for shard in 1, 2:
        bitfilter("a.csv", "b.csv", "--avg", "x", "--shard", f"{shard}/2", "-o", f"{shard}.col")
    assert bitfilter("--merge", "1.col", "2.col", "--avg", "x").lines == ["count,avg(x)", "4,4.0"]


@pytest.mark.parametrize("keys", [5, 40, 700])
def test_rows_without_a_value_count_in_their_group(on_device, keys):
    rng = np.random.default_rng(keys)
    numbers, is_null = rng.integers(-(1 << 62), 1 << 40, 5000), rng.random(5000) < 0.2
    columns = {"k": rng.integers(0, keys, 5000), "n": pa.array(numbers, mask=is_null)}
    columns["f"] = pa.array(np.where(numbers % 9, numbers % 1000 / 4, np.nan), mask=is_null)
    table = pa.table(columns)
    pq.write_table(table, on_device.folder / "in.parquet")
    rows = np.flatnonzero(columns["k"] != 3).tolist()
    for measure in ("sum", "n"), ("sum", "f"), ("min", "f"), ("max", "n"):
        expected = summarise(table.to_pydict(), ["k"], [measure], rows)
        check_summary(
            on_device, ["in.parquet", "-p", "k <> 3", *flags_of(["k"], [measure])], expected
        )
