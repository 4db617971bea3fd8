"""--avg, --stddev, --count-distinct and --quantile, against exact arithmetic and DuckDB."""

import datetime
import math
import random
from collections import Counter, defaultdict
from decimal import Decimal

import duckdb
import exact_statistics as exact
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command_on
from groups import (
    COLUMNS,
    EXACT,
    NUMBERS,
    check_summary,
    key_place,
    typed_result,
    write_mixed_table,
)

SPILL = {"BITFILTER_SPILL": "always"}
SETTINGS = pytest.mark.parametrize("env", [{}, SPILL], ids=["in memory", "spilled"])
FRACTIONS = [0.5, 0, 0.99, 0.3, 1]
MEASURES = [("count-distinct", name) for name in COLUMNS] + [("sum", "lot"), ("max", "n")]
MEASURES += [(kind, name) for name in NUMBERS for kind in ("stddev", "avg")]
MEASURES += [(p, name) for name in NUMBERS[1:] for p in FRACTIONS[:3]]


@pytest.fixture(scope="module")
def mixed(pytestconfig, tmp_path_factory):
    return write_mixed_table(command_on("cpu", pytestconfig, tmp_path_factory.mktemp("mixed")))


def quantile(pairs, fraction, type_):
    low, high, share = exact.neighbours(pairs, fraction)
    if pa.types.is_decimal(type_):
        low, high = (int(value.scaleb(type_.scale, EXACT)) for value in (low, high))
        return Decimal(exact.between_decimals(low, high, share)).scaleb(-type_.scale, EXACT)
    between = exact.between_floats(low, high, share)
    return float(np.float32(between)) if type_ == pa.float32() else between


def measured(kind, name, values):
    present = [value for value in values if value is not None]
    if kind == "count-distinct":
        return len(set(map(key_place, present)))
    pairs = list(Counter(present).items())
    if not pairs:
        return None
    if isinstance(kind, str):
        functions = {"stddev": exact.deviation, "avg": exact.mean}
        return (
            functions[kind](pairs) if kind in functions else {"sum": sum, "max": max}[kind](present)
        )
    return quantile(pairs, kind, COLUMNS[name][0] if name in COLUMNS else pa.float64())


def summary_of(columns, keys, measures, rows=None):
    groups = defaultdict(list, {} if keys else {(): []})
    for row in range(len(next(iter(columns.values())))) if rows is None else rows:
        groups[tuple(key_place(columns[key][row]) for key in keys)].append(row)
    return [
        (
            *[(value, math.nan, None)[rank] for rank, value in group],
            len(rows),
            *[measured(kind, name, [columns[name][r] for r in rows]) for kind, name in measures],
        )
        for group, rows in sorted(groups.items())
    ]


def flags_of(keys, measures):
    spelled = [f"--{k}={n}" if isinstance(k, str) else f"--quantile={k}={n}" for k, n in measures]
    return [f"--count-by={','.join(keys)}"] * bool(keys) + spelled


def stored(command, columns, group_rows=None, **types):
    table = pa.table({name: pa.array(values, types.get(name)) for name, values in columns.items()})
    pq.write_table(table, command.folder / "in.parquet", row_group_size=group_rows)
    return "in.parquet"


@pytest.mark.parametrize("keys, env", [([], {}), (["flag"], SPILL)])
def test_every_measure_of_every_type_in_one_pass(on_device, device, mixed, keys, env):
    paths, columns = mixed
    # The emulator takes its time over each launch.
    measures = MEASURES[len(keys) :: 9] if device == "emu" else MEASURES
    expected = summary_of(columns, keys, measures)
    check_summary(on_device, [*flags_of(keys, measures), *paths], expected, env=env)


@SETTINGS
@pytest.mark.parametrize("keys", [["name", "f64"], ["wide"], ["lot"]], ids=",".join)
def test_groups_keep_their_own_values(on_device, mixed, keys, env):
    paths, columns = mixed
    measures = [("count-distinct", "i8"), (0.5, "i64"), (0.3, "wide"), ("stddev", "f32")]
    rows = [row for row in columns["n"] if row % 3]
    arguments = [*flags_of(keys, measures), "-p", "n % 3 > 0", *paths]
    check_summary(on_device, arguments, summary_of(columns, keys, measures, rows), env=env)


@pytest.mark.parametrize("keys", [[], ["flag"]])
@pytest.mark.parametrize("extension", ["col", "csv"])
def test_shards_merge_to_the_whole(bitfilter, mixed, keys, extension):
    paths, _ = mixed
    names = ["i8", "u64", "f64", "price", "wide"]
    measures = [(kind, n) for n in names for kind in ("count-distinct", "stddev")]
    measures += [(p, n) for n in names for p in (0.5, 0.9) if (n, extension) != ("u64", "csv")]
    measures += [("count-distinct", "name"), (0.3, "at"), ("avg", "wide")]
    flags = flags_of(keys, measures)
    for k in (1, 2, 3):
        bitfilter(*flags, *paths, "--shard", f"{k}/3", "-o", f"{k}.{extension}")
    whole = bitfilter(*flags, *paths, "--to=csv").text
    for env in ({}, SPILL):
        shards = [f"{k}.{extension}" for k in (3, 1, 2)]
        assert bitfilter("--merge", *flags, *shards, "--to=csv", env=env).text == whole


@pytest.mark.parametrize(
    "type_, value",
    [("float32", 0.1), ("uint64", 1), ("decimal(9,0)", 1), ("time(ns)", "00:00:01")],
)
def test_a_text_shard_refuses_quantiles_whose_type_would_change(bitfilter, type_, value):
    (bitfilter.folder / "in.csv").write_text(f"x\n{value}\n")
    job = ["in.csv", f"--type=x={type_}", "--quantile=0.3=x", "--shard=1/1"]
    bitfilter.fails(*job, says=[type_, ".col"])
    bitfilter(*job, "-o", "1.col")


@pytest.mark.parametrize("flag", ["--avg=x", "--stddev=x", "--count-distinct=x", "--quantile=1=x"])
def test_finished_measures_are_not_merged(bitfilter, flag):
    finished = bitfilter(flag, stdin="x\n1\n2\n").text
    bitfilter.fails("--merge", flag, stdin=finished, says="made with --shard")


def test_a_shard_has_a_row_for_each_value(on_device):
    (on_device.folder / "in.csv").write_text("k,x\nb,7\na,2\na,\na,2\na,1\n")
    flags = ["--count-by=k", "--quantile=0.5=x AS m", "--quantile=1=x", "--sum=x AS s"]
    lines = on_device("in.csv", *flags, "--having=m > 9", "--select=m", "--shard=1/1").lines
    assert lines[0].startswith("k,count,s,m.value,m.count,bitfilter.shard=")
    assert lines[1:] == ["a,0,,1,1,", "a,0,,2,2,", "a,4,5,,,", "b,0,,7,1,", "b,1,7,,,"]


@pytest.mark.parametrize(
    "flag, summary, says",
    [
        ("--quantile=0.5=x AS m", "count,m.value,m.count\n0,5,0\n", "m.count is missing, too"),
        ("--quantile=0.5=x AS m", "count,m.value,m.count\n0,5,1.5\n", "counts are int64"),
        ("--quantile=0.5=x AS m", "count,m\n1,5\n", 'no column "m.value"'),
        ("--stddev=x AS m", "count,m.total,m.squares0,m.n\n2,1e0,1,2\n", "exact sums"),
        ("--stddev=x AS m", "count,m.band,m.count,m.total,m.squares0\n0,999,2,1,1\n", "no shard"),
    ],
)
def test_a_merge_refuses_what_no_shard_wrote(bitfilter, flag, summary, says):
    bitfilter.fails("--merge", flag, stdin=summary, says=says)


@pytest.mark.parametrize("text", ["x\n", "x\n\n\n"], ids=["no rows", "only NULL"])
def test_measures_of_no_values(on_device, text):
    flags = ["--stddev=x", "--quantile=0.5=x", "--count-distinct=x", "--avg=x", "--keep-empty-rows"]
    for typed in ([], ["--type=x=float64"]):
        assert on_device(*flags, *typed, stdin=text).lines[1] == f"{text.count(chr(10)) - 1},,,0,"


def test_stddev_is_exact_where_floats_would_cancel(on_device):
    rng = random.Random(1)
    centres = [1e9, -1e9, 2.0**30, 128.0, 1e-300, 1e300, 0.0, 5e-324, 1.7e308]
    keys = rng.choices(range(len(centres)), k=3000)
    columns = {
        "k": keys,
        "near": [centres[k] + math.ulp(centres[k]) * rng.randint(-40, 40) for k in keys],
        "same": [centres[k] * 0.1 for k in keys],
        "wild": [rng.choice(centres) * rng.choice([-1, 1]) for _ in keys],
        "stamp": [1_700_000_000 * 10**9 + k * 10**17 + rng.randrange(9) for k in keys],
        "id": [rng.choice([-(2**63), 2**63 - 1]) for _ in keys],
    }
    measures = [("stddev", name) for name in list(columns)[1:]] + [("avg", "stamp")]
    arguments = [stored(on_device, columns, 700), *flags_of(["k"], measures)]
    table = check_summary(on_device, arguments, summary_of(columns, ["k"], measures))
    assert set(table["stddev(same)"].to_pylist()) == {0}


def test_sums_that_differ_by_a_constant_share_their_work(on_device):
    sums = [f"--sum={value}" for value in ("x+1", "x", "10+x-3", "x-5", "5-x", "x+0.5")]
    flags = ["--count-by=g", *sums, "--count-distinct=x", "--explain"]
    result = on_device(*flags, stdin="g,x\na,1\na,\na,4\nb,\n")
    assert result.lines[1:] == ["a,3,7,5,19,-5,5,6.0,2", "b,1,,,,,,,0"]
    assert result.stderr.count("from its sums") == 3


def test_a_mean_is_rounded_once(bitfilter):
    rng = random.Random(2)
    keys = rng.choices(range(400), k=1500)
    columns = {"k": keys, "whole": [rng.getrandbits(63) - 2**62 for _ in keys]}
    for scale in (2, 21, 38):
        drawn = [rng.getrandbits(rng.choice([9, 60, 110])) * rng.choice([-1, 1]) for _ in keys]
        columns[f"d{scale}"] = [Decimal(n).scaleb(-scale, EXACT) for n in drawn]
    types = {f"d{scale}": pa.decimal128(38, scale) for scale in (2, 21, 38)}
    measures = [(kind, name) for name in list(columns)[1:] for kind in ("avg", "stddev")]
    arguments = [stored(bitfilter, columns, **types), *flags_of(["k"], measures)]
    check_summary(bitfilter, arguments, summary_of(columns, ["k"], measures))


def test_duckdb_has_the_same_answers_and_types(on_device):
    rng, start = random.Random(3), datetime.datetime(1969, 12, 1)
    drawn = [rng.randrange(-(10**6), 10**7) for _ in range(2000)]
    columns = {
        "k": [n % 37 for n in drawn],
        "i": [n // 1000 if n % 11 else None for n in drawn],
        "f": [n / 7 for n in drawn],
        "h": [n / 7 for n in drawn],
        "d": [Decimal(n // 100).scaleb(-2) for n in drawn],
        "day": [start.date() + datetime.timedelta(n // 10**4) for n in drawn],
        "stamp": [start + datetime.timedelta(seconds=n) for n in drawn],
    }
    types = {"h": pa.float32(), "d": pa.decimal128(9, 2), "stamp": pa.timestamp("ms")}
    path = stored(on_device, columns, 500, **types)
    measures = [(p, name) for name in list(columns)[1:] for p in FRACTIONS]
    measures += [("count-distinct", "i")]
    terms = [f"quantile_cont({n}, {p}::DOUBLE)" for p, n in measures[:-1]] + ["count(DISTINCT i)"]
    source = f"FROM '{on_device.folder / path}' GROUP BY k ORDER BY k"
    ours = typed_result(on_device, path, *flags_of(["k"], measures), "--stddev=f", "--stddev=d")
    sql = f"SELECT k, count(*), {', '.join(terms)}, stddev(f), stddev(d) {source}"
    theirs = pa.table(duckdb.sql(sql))
    assert ours.schema.types == theirs.schema.types
    for got, expected in zip(ours.columns, theirs.columns, strict=True):
        is_float = pa.types.is_floating(got.type)
        wanted = pytest.approx(expected.to_pylist(), 1e-13) if is_float else expected.to_pylist()
        assert got.to_pylist() == wanted


@pytest.mark.parametrize("limit", [[], ["--memory=48M"]], ids=["in memory", "past it"])
def test_quantiles_of_one_huge_group_among_others(bitfilter, limit):
    rng, rows = np.random.default_rng(4), 3_000_000
    keys = np.where(rng.random(rows) < 0.8, 0, rng.integers(1, 50, rows))
    values = np.where(rng.random(rows) < 0.3, 0, rng.standard_cauchy(rows))
    table = pa.table({"k": keys, "x": values})
    pq.write_table(table, bitfilter.folder / "in.parquet", 1 << 16, use_dictionary=["k"])
    fractions = [0.5, 0.001, 0.9, 1]
    flags = flags_of(["k"], [(p, "x") for p in fractions])
    result = typed_result(bitfilter, "in.parquet", *flags, *limit, "--threads=2")
    for key in (0, 1, 49):
        got = [column[key].as_py() for column in result.columns[2:]]
        assert got == pytest.approx(np.quantile(values[keys == key], fractions), 1e-9)


def test_hundreds_of_quantiles_of_one_column(on_device):
    flags = [f"--quantile={n / 256}=x" for n in range(256, -1, -1)]
    text = "x\n" + "".join(f"{n * 1031 % 2049}\n" for n in range(2049))
    for env in ({}, SPILL):
        lines = on_device(*flags, stdin=text, env=env).lines
        assert lines[1].split(",")[1:] == [f"{8 * n}.0" for n in range(256, -1, -1)]


@pytest.mark.parametrize(
    "flag, says",
    [
        ("--quantile=x", "is not P=EXPR"),
        ("--quantile=50=x", "from 0 to 1"),
        ("--quantile=nan=x", "from 0 to 1"),
        ("--quantile=x=5", "0.5=price"),
        ("--quantile=0.5=name", ["--quantile", "only numbers and times"]),
        ("--stddev=name", ["--stddev", "only numbers"]),
        ("--count-distinct=nope", ["--count-distinct", "nope"]),
    ],
)
def test_a_bad_measure_is_named(bitfilter, flag, says):
    bitfilter.fails(flag, stdin="x,name\n1,a\n", says=says)


def test_a_quantile_of_dates_must_fit_a_timestamp(on_device):
    path = stored(on_device, {"day": [2**31 - 1]}, day=pa.date32())
    on_device.fails(path, "--quantile=0.5=day", says=["--quantile", "does not fit timestamp"])
