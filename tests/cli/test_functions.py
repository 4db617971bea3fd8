"""Functions and forms, where the random tests against DuckDB cannot tell."""

import resource
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_support import saved, work_done

TRIPS = "a,b,s,n\n2024-03-09T12:00:00,2024-03-10T13:30:00.5,x7,300\n"


def values_of(command, *texts, stdin=TRIPS, flags=()):
    names = [f"v{i}" for i in range(len(texts))]
    added = [f"--add={name}={text}" for name, text in zip(names, texts, strict=True)]
    result = command(*added, *flags, "-s", ",".join(names), "--no-output-header", stdin=stdin)
    return [line.split(",") for line in result.lines]


def test_a_row_fails_only_in_a_branch_that_it_takes(on_device):
    rows = "s,n\n12,1\nx,9223372036854775807\n,3\n"
    cases = [
        "CASE WHEN s ~ '^[0-9]+$' THEN CAST(s AS int) ELSE -1 END",
        "CASE WHEN n < 9 THEN concat(CAST(n AS int8), '!') ELSE 'big' END",
        "CASE WHEN n > 9 THEN 0 WHEN n * n * n * n > 1 THEN 2 ELSE n * n * n END",
        "CASE WHEN n IS NULL THEN CAST('x' AS int) ELSE 7 END",
    ]
    expected = [["12", "1!", "1", "7"], ["-1", "big", "0", "7"], ["-1", "3!", "2", "7"]]
    assert values_of(on_device, *cases, stdin=rows) == expected
    assert values_of(on_device, "CAST(s AS int)", stdin=rows, flags=["-p", "n = 1"]) == [["12"]]
    says = ["CAST(s AS int) cannot convert", "TRY_CAST"]
    on_device.fails("--sum", "CASE WHEN n > 1 THEN CAST(s AS int) END", stdin=rows, says=says)
    on_device.fails("-p", "concat(CAST(n AS int8)) ~ '1'", stdin=rows, says="cannot convert")
    on_device.fails("--add", "v=TRY_CAST(n * n * n AS double)", stdin=rows, says="overflow")


def test_routines_give_the_selected_rows_their_own_values(on_device):
    n = np.arange(3000)
    table = pa.table({"n": n, "s": [f"{i},x" for i in n]})
    path = saved(on_device, table, use_dictionary=False)
    job = path, "-p", "n % 3 = 1", "--add=v=concat(CAST(split_part(s, ',', 1) AS int) % 2, '!')"
    assert on_device(*job, "--count-by", "v").lines[1:] == ["0!,500", "1!,500"]
    assert on_device(*job, "-s", "v", "--rest", "rest.csv").lines[1:] == ["1!", "0!"] * 500
    assert (on_device.folder / "rest.csv").read_text().split()[1:] == ["0!", "0!", "1!", "1!"] * 500


def test_an_entry_that_no_selected_row_has_does_not_fail(on_device):
    words = pa.array(["1", "x", None, "3"] * 500).dictionary_encode()
    path = saved(on_device, pa.table({"s": words}))
    assert on_device(path, "-p", "s <> 'x'", "--sum", "CAST(s AS int)").lines[1] == "1000,2000"
    result = on_device(path, "--add", "v=concat(TRY_CAST(s AS int), '.')", "--count-by", "v")
    assert result.lines[1:] == [".,1000", "1.,500", "3.,500"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("b - a", "91800500000"),
        ("CAST(b - a AS string)", "1 day 01:30:00.5"),
        ("CAST(b - a AS duration(s))", "91801"),
        ("(b - a) / INTERVAL 1 SECOND", "91800.5"),
        ("b - a BETWEEN 0 AND '25.6 hours'", "true"),
        ("b - a IN (INTERVAL '1 day 01:30:00.5', INTERVAL 1 DAY)", "true"),
        ("a + least(abs(a - b), INTERVAL 1 HOUR, NULL)", "2024-03-09T13:00:00"),
        ("a - -INTERVAL 1 YEAR + (INTERVAL 1 DAY + INTERVAL 1 MONTH)", "2025-04-10T12:00:00"),
        ("CAST('90 min' AS interval) = INTERVAL '1.5' HOURS", "true"),
        ("CAST(a AS timestamp(s,+05:30))", "2024-03-09T06:30:00Z"),
        ("CAST(a AS timestamp(s, America/New_York)) + INTERVAL 1 DAY", "2024-03-10T16:00:00Z"),
        ("CAST('2024-01-01 10:00+02' AS timestamp)", "2024-01-01T08:00:00"),
        ("INTERVAL '1 day -25:30 0:0:1.5'", "-5398500"),
        ("CAST(n AS ipv4)", "0.0.1.44"),
        ("CAST(CAST('10.0.0.1' AS ipv4) AS uint32)", "167772161"),
        ("floor(n) + round(n, -400)", "300"),
        ("round(99999999999999999999999999999999999.995 + n - n, 2)", f"{10**35}.00"),
        ("substr(upper(s), 1, 1)", "X"),
        ("strftime('%F', a)", "2024-03-09"),
    ],
)
def test_values(bitfilter, text, value):
    assert values_of(bitfilter, text, flags=["--type=b=timestamp(us)"]) == [[value]]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("s || 'x'", "concat(a, b)"),
        ("n::int", "CAST(x AS type)"),
        ("CAST(n AS quad)", "'quad' is not a type"),
        ("CAST(n AS date)", "to_timestamp()"),
        ("CAST(a AS bigint)", "epoch()"),
        ("CAST(n AS int", "expected )"),
        ("CAST(n AS int8)", "TRY_CAST"),
        ("CASE WHEN n > 1 THEN 1", "expected WHEN, ELSE or END"),
        ("CASE WHEN n THEN 1 END", "a condition is needed"),
        ("CASE WHEN n > 1 THEN 1 ELSE s END", "cannot choose between"),
        ("CASE n WHEN NULL THEN 1 END", "IS NULL"),
        ("round(1.5, n)", "the same in every row"),
        ("substr(s, 1.5)", "a whole number"),
        ("substr(s, n * 10000000)", "overflow"),
        ("regex_replace(s, 'a', 'b')", "did you mean 'regexp_replace'"),
        (r"regexp_replace(s, 'a', '\1')", "no group 1"),
        (r"regexp_replace(s, 'a', '\')", "is a backslash"),
        ("regexp_replace(s, 'a', 'b', 'q')", "the options"),
        ("regexp_extract(s, s)", "must be text in single quotes"),
        ("strftime(a, '%Y %Q')", "no directive at '%Q'"),
        ("date_trunc('fortnight', a)", "the units are"),
        ("b - a > 60", "INTERVAL 5 MINUTE"),
        ("(b - a) / 60", "epoch()"),
        ("b - a > INTERVAL 1 MONTH", "months differ"),
        ("INTERVAL 1 YEAR", "months differ"),
        ("a + INTERVAL 1", "expected a unit"),
        ("a + INTERVAL '1.5 months'", "not a length of time"),
        ("a + INTERVAL '1:2:3:4'", "not a length of time"),
        ("a + 1", "INTERVAL 1 DAY"),
        ("concat(CAST(n AS int8) > 0)", "CAST(n AS int8) cannot convert"),
        ("extract(hour FROM a)", "hour(t)"),
        ("now(1)", "takes 0 arguments"),
    ],
)
def test_a_mistake_names_its_cause(bitfilter, text, says):
    bitfilter.fails(f"--add=v={text}", stdin=TRIPS, says=says)


@pytest.mark.parametrize(
    "wrapper",
    [
        "substr(concat({}), 1)",
        "CASE WHEN n < 0 THEN s ELSE {} END",
        "CAST(CAST({} AS blob) AS text)",
    ],
)
@pytest.mark.unserved
def test_forms_nest_to_the_limit_and_no_further(bitfilter, wrapper):
    before, after = wrapper.split("{}")
    table = pa.table({"s": ["x7"] * 16, "n": [1] * 16, "padding": [bytes(2**16)] * 16})
    pq.write_table(table, bitfilter.folder / "t", row_group_size=1, compression="none")
    # Threads then have no limit to take their stacks' size from.
    limits = {"STACK": resource.getrlimit(resource.RLIMIT_STACK)[1]}
    job = "t", f"--add=v={before * 495}s{after * 495}", "--count-by=v", "-j4"
    assert bitfilter(*job, limits=limits).lines[1:] == ["x7,16"]
    bitfilter.fails(f"--add=v={before * 1001}s{after * 1001}", stdin=TRIPS, says="1000 deep")


def test_the_new_words_are_still_names_of_columns(bitfilter):
    texts = "case - interval", "CASE WHEN case IN (5) THEN end ELSE cast END", "interval + when"
    rows = "case,interval,end,cast,when\n5,2,7,8,9\n"
    assert values_of(bitfilter, *texts, stdin=rows) == [["3", "7", "11"]]


def test_invalid_bytes_stay_and_match_nothing(bitfilter):
    table = pa.table({"s": pa.array([b"ab\xffcb"]).view(pa.string())})
    halves = pa.table({"s": pa.array([b"a\xc3", b"\xa9b"]).view(pa.string())})
    job = "--add=x=length(regexp_replace(s, '.', '', 'g'))", "-s", "x"
    assert bitfilter(saved(bitfilter, halves), *job).lines[1:] == ["1", "0"]
    path = saved(bitfilter, table)
    added = "--add=x=regexp_replace(s, '^.|b$|b.c', '-', 'g')", "--add=y=regexp_extract(s, 'c.')"
    bitfilter(path, *added, "-o", "out.parquet")
    result = pq.read_table(bitfilter.folder / "out.parquet")
    assert [result[name].cast(pa.binary())[0].as_py() for name in "xy"] == [b"-b\xffc-", b"cb"]


def test_a_cast_gives_its_type_and_a_difference_a_duration(bitfilter):
    added = "i=CAST(1 AS int8)", "f=CAST(n AS real)", "d=CAST(n AS decimal(5,1))", "took=b - a"
    flags = "--type=a=timestamp(s)", "--type=b=timestamp(ms)", *(f"--add={a}" for a in added)
    bitfilter(*flags, "-s", "i,f,d,took", "-o", "out.parquet", stdin=TRIPS)
    types = [pa.int8(), pa.float32(), pa.decimal128(5, 1), pa.duration("ms")]
    assert pq.read_schema(bitfilter.folder / "out.parquet").types == types
    bitfilter(*flags, "--count-by", "took", "--max", "a - b", "-o", "max.parquet", stdin=TRIPS)
    assert pq.read_schema(bitfilter.folder / "max.parquet").types[::2] == [pa.duration("ms")] * 2


def test_stored_durations_compare_by_their_units(bitfilter):
    table = pa.table({unit: pa.array([2, 3000], pa.duration(unit)) for unit in ("s", "ms")})
    path = saved(bitfilter, table)
    added = "--add=x=s + ms", "--add=y=s > ms", "--add=z=ms > INTERVAL 1 SECOND", "--add=w=ms / 2"
    lines = bitfilter(path, *added, "-s", "x,y,z,w").lines[1:]
    assert lines == ["2002,true,false,1.0", "3003000,true,true,1500.0"]
    lines = bitfilter(path, "--add=x=-30 * s", "--to=table").lines[2:]
    assert [line.split() for line in lines] == [
        ["00:00:02", "00:00:00.002", "-00:01:00"],
        ["00:50:00", "00:00:03", "-25:00:00"],
    ]


def test_now_is_one_instant_for_a_job_and_its_shards(bitfilter):
    path = saved(bitfilter, pa.table({"n": np.arange(4000)}), row_group_size=500)
    job = path, "--add", "t=epoch(now())", "--count-by", "t"
    before = time.time()
    (line,) = bitfilter(*job).lines[1:]
    assert before - 1 <= float(line.split(",")[0]) <= time.time()
    bitfilter.fails(*job, "--shard", "1/2", says="--now")
    for name, shard, now in ("a", 1, "01"), ("b", 2, "01"), ("late", 2, "02"):
        bitfilter(*job, f"--shard={shard}/2", f"--now=1970-01-01T00:{now}Z", "-o", f"{name}.col")
    assert bitfilter("--merge", "--count-by", "t", "a.col", "b.col").lines[1:] == ["60.0,4000"]
    bitfilter.fails("--merge", "--count-by", "t", "a.col", "late.col", says="late.col")
    flags = "--tz=Europe/Oslo", "--now=2024-06-01T01:00"
    assert values_of(bitfilter, "now()", "date(now())", flags=flags) == [
        ["2024-05-31T23:00:00Z", "2024-06-01"]
    ]
    bitfilter.fails(*job, "--now=today", says="not a date and time")


@pytest.mark.parametrize(
    ("predicate", "count"),
    [
        ("date_trunc('day', at) = '1970-01-05'", 24),
        ("date_trunc('hour', zoned) = '1970-01-05 03:00'", 1),
        ("date_trunc('week', zoned) IN ('1970-01-05', '1970-01-06')", 168),
        ("date_trunc('month', at) > '1970-02-01'", 0),
        ("CAST(at AS date) = '1970-01-05'", 24),
        ("CAST(at AS timestamp(ns)) < '1970-01-01 05:00'", 5),
        ("CAST(n AS int16) < 5", 5),
        ("CAST(n AS double) < 4.5", 5),
        ("TRY_CAST(x AS int) < 5", 5),
        ("floor(x) = 7", 1),
        ("at + INTERVAL 1 MONTH < '1970-02-01'", 0),
        ("zoned + INTERVAL 1 DAY < '1970-01-02 06:00'", 5),
        ("at > now() - INTERVAL 1 DAY", 0),
        ("starts_with(s, '000')", 10),
    ],
)
def test_statistics_skip_row_groups(bitfilter, predicate, count):
    n = np.arange(1000)
    table = {"n": n, "x": n + 0.25, "s": [f"{i:04}" for i in n]}
    table["at"] = pa.array(n * 3600_000, pa.timestamp("ms"))
    table["zoned"] = pa.array(n * 3600_000, pa.timestamp("ms", "Europe/Oslo"))
    path = saved(bitfilter, pa.table(table), row_group_size=100)
    found, skipped, _ = work_done(bitfilter, path, "-p", predicate)
    assert found == count
    assert skipped >= 7
