"""--lookup, --asof and --bucket."""

import bisect
import collections
import itertools
import math
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from key_tables import (
    CLOCKS,
    DECIMALS,
    FLOATS,
    INTEGERS,
    MOMENTS,
    UNLIKE_PAIRS,
    as_text,
    can_match,
    columns_of,
    distinct,
    equal_rows,
    floor_rows,
    needles_and_keys,
    telling_values,
    write_table,
)
from random_tables import TYPE_NAMES, TYPES, random_column
from values import value_text

ORDERED = INTEGERS + DECIMALS + FLOATS + MOMENTS + CLOCKS


class Searches:
    """Many searches of t.col in one run. Each key file has a column of its row numbers."""

    def __init__(self, bitfilter):
        self.bitfilter = bitfilter
        self.flags = []
        self.expected = {}

    def add(self, flag, columns, key_names, expected, suffix="col", **keys):
        name = f"r{len(self.expected)}"
        count = max(len(values) for _, values in keys.values())
        write_table(self.bitfilter, f"{name}.{suffix}", **keys, **{name: ("i32", range(count))})
        self.flags += [flag, f"{columns}={name}.{suffix}:{key_names}", "-s", name]
        self.expected[name] = (f"{flag} {columns}:{key_names}", as_text(expected))

    def check(self, on_device):
        answers = columns_of(on_device(*self.flags, "t.col"))
        for name, (search, expected) in self.expected.items():
            assert answers[name][: len(expected)] == expected, search


@pytest.fixture
def searches(bitfilter):
    return Searches(bitfilter)


@pytest.mark.parametrize(("seed", "suffix"), [(1, "col"), (2, "csv")])
def test_keys_of_every_type(on_device, bitfilter, searches, seed, suffix):
    rng = random.Random(seed)
    table = {}
    for name in TYPE_NAMES:
        needles, keys = needles_and_keys(rng, name, 1100)
        table[name], keys = (name, needles), distinct(keys)
        searches.add("--lookup", name, "k", equal_rows(needles, keys), suffix, k=(name, keys))
        if name in ORDERED:
            searches.add("--asof", name, "k", floor_rows(needles, keys), suffix, k=(name, keys))
    write_table(bitfilter, "t.col", **table)
    searches.check(on_device)


def test_starts_and_ends_of_another_type_compare_mathematically(on_device, bitfilter, searches):
    rng = random.Random(0)
    values = {name: telling_values(name) for name, _ in UNLIKE_PAIRS}
    write_table(bitfilter, "t.col", **{name: (name, column) for name, column in values.items()})
    for needle, key in UNLIKE_PAIRS[::3]:
        needles, keys = values[needle], rng.sample(values[key], len(values[key]) * 2 // 3)
        following = dict(itertools.pairwise(values[key]))
        ends = [rng.choice([None, start, following.get(start)]) for start in keys]
        expected = floor_rows(needles, keys, ends)
        searches.add("--asof", needle, "k..e", expected, k=(key, keys), e=(key, ends))
        if rng.randrange(4) == 0:
            searches.add("--lookup", needle, "k", equal_rows(needles, keys), k=(key, keys))
    searches.check(on_device)


def test_null_and_nan_are_no_keys_and_a_null_end_is_no_end(on_device, bitfilter, searches):
    floats = [-math.inf, -1.0, -0.0, 0.0, 0.5, 2.0, 3.0, 7.0, math.inf, math.nan, None] * 5
    integers = [-1, 0, 1, 2, 3, 7, None] * 5
    starts, ends = [math.nan, None, -0.0, 2.0, 5.0, math.nan], [9.0, 9.0, 0.0, math.nan, None, 9.0]
    write_table(bitfilter, "t.col", f=("f64", floats), i=("i8", integers))
    for column, needles in ("f", floats), ("i", integers):
        searches.add("--lookup", column, "k", equal_rows(needles, starts), k=("f64", starts))
        expected = floor_rows(needles, starts, ends)
        searches.add("--asof", column, "k..e", expected, k=("f64", starts), e=("f32", ends))
    searches.check(on_device)


def test_clustered_keys(on_device, bitfilter, searches):
    rng = random.Random(3)
    shapes = {
        "even": sorted({rng.getrandbits(64) - 2**63 for _ in range(4000)}),
        "outliers": [-(2**63), *range(10**12, 10**12 + 12_000, 3), 2**63 - 1],
        "clusters": sorted((n % 7 << 58) + n * 3 for n in range(4000)),
        "nested": sorted({(1 << n % 62) + n for n in range(4000)}),
    }
    table = {}
    for name, keys in shapes.items():
        needles = [
            key ^ rng.randrange(4) for key in [keys[0], keys[-1], *rng.choices(keys, k=2100)]
        ]
        table[name] = ("i64", needles)
        searches.add("--asof", name, "k", floor_rows(needles, keys), k=("i64", keys))
        shuffled = rng.sample(keys, len(keys))
        searches.add("--lookup", name, "k", equal_rows(needles, shuffled), k=("i64", shuffled))
    write_table(bitfilter, "t.col", **table)
    searches.check(on_device)


def test_compound_keys_match_exactly_but_for_the_last_of_asof(on_device, bitfilter, searches):
    rng = random.Random(4)
    # The halves of a 128-bit number cancel in its hash, so all the desks have one.
    desks = [None, *(n << 64 | n for n in range(4))]
    choices = [desks, [None, "", "A", "AA", "é"], [None, *range(-40, 40)]]
    rows = [tuple(map(rng.choice, choices)) for _ in range(2100)]
    keys = distinct([tuple(map(rng.choice, choices)) for _ in range(400)])
    desk, symbol, at = zip(*rows, strict=True)
    columns = {"at": ("i32", at), "wide_at": ("huge", at)}
    write_table(bitfilter, "t.col", desk=("huge", desk), symbol=("string", symbol), **columns)
    desk, symbol, at = zip(*keys, strict=True)
    file = {"d": ("huge", desk), "s": ("string", symbol), "t": ("i64", at)}
    ends = [rng.choice([None, (t or 0) + 2]) for t in at]
    for last in columns:
        needles = f"desk,symbol,{last}"
        searches.add("--lookup", needles, "d,s,t", equal_rows(rows, keys), "csv", **file)
        searches.add("--asof", needles, "d,s,t", floor_rows(rows, keys), **file)
        expected = floor_rows(rows, keys, ends)
        searches.add("--asof", needles, "d,s,t..e", expected, **file, e=("i8", ends))
    # Without the desk, no two groups share a hash.
    keys = distinct([key[1:] for key in keys])
    symbol, at = zip(*keys, strict=True)
    ends = [rng.choice([None, (t or 0) + 1]) for t in at]
    expected = floor_rows([row[1:] for row in rows], keys, ends)
    file = {"s": ("string", symbol), "t": ("f32", at), "e": ("i8", ends)}
    searches.add("--asof", "symbol,at", "s,t..e", expected, **file)
    # A desk that has the hash of the only one in the file.
    expected = floor_rows([(row[0], row[2]) for row in rows], [(desks[2], -5), (desks[2], 5)])
    searches.add(
        "--asof", "desk,at", "d,t", expected, d=("huge", desks[2:3] * 2), t=("i8", [-5, 5])
    )
    searches.check(on_device)


def test_a_range_within_another_hides_only_its_own_part(on_device, tmp_path):
    (tmp_path / "r.csv").write_text("a,b,v\n10,20,in\n0,100,out\n12,14,core\n90,110,over\n")
    found = {5: "out", 13: "core", 15: "in", 50: "out", 95: "over", 111: ""}
    result = on_device("--asof", "x=r.csv:a..b", stdin="\n".join(["x", *map(str, found)]))
    assert result.lines[1:] == [f"{x},{v}" for x, v in found.items()]


def test_addresses_fall_in_ranges(on_device, tmp_path):
    (tmp_path / "ranges.csv").write_text(
        "first,last,country\n200.0.0.0,255.255.255.255,BR\n10.0.0.0,10.0.0.255,FR\n0,255,ZZ\n"
    )
    countries = {"0.0.0.0": "ZZ", "0.0.1.0": "", "9.255.255.255": "", "10.0.0.0": "FR"}
    countries |= {"10.0.0.255": "FR", "10.0.1.0": "", "255.255.255.255": "BR"}
    table = "\n".join(["ip", *countries])
    result = on_device("--type", "ip=ipv4", "--asof", "ip=ranges.csv:first..last", stdin=table)
    assert result.lines == ["ip,country", *map(",".join, countries.items())]


@pytest.mark.parametrize("suffix", ["csv", "col", "parquet"])
def test_added_columns_of_every_type_keep_their_values(on_device, bitfilter, suffix):
    rng = random.Random(5)
    added = {name: (name, random_column(rng, name, 300)) for name in TYPE_NAMES}
    if suffix == "parquet":
        del added["at_s"]  # Parquet's milliseconds do not reach as far.
    write_table(bitfilter, "k.col", id=("i32", range(300)), **added)
    ids = [rng.randrange(-20, 320) for _ in range(1500)]
    write_table(bitfilter, "t.col", id=("i64", ids))
    on_device("--lookup", "id=k.col", "-p", "id % 3 != 1", "t.col", "-o", f"out.{suffix}")

    kept = [i for i in ids if math.fmod(i, 3) != 1]
    joined = {
        name: (name, [values[i] if 0 <= i < 300 else None for i in kept])
        for name, (_, values) in added.items()
    }
    write_table(bitfilter, "joined.col", id=("i64", kept), **joined)
    bitfilter("joined.col", "-o", f"expected.{suffix}")
    assert bitfilter(f"out.{suffix}").text == bitfilter(f"expected.{suffix}").text


def test_an_added_column_with_very_many_values(on_device, tmp_path):
    count = 70_000
    names = [None if n % 10 == 0 else f"Name{n}" for n in range(count)]
    pq.write_table(pa.table({"x": range(count)[::-1], "name": names[::-1]}), tmp_path / "k")
    np.save(tmp_path / "t.npy", np.arange(0, count + 500, 37))
    expected = [f"{n},{names[n]}" for n in range(0, count, 37) if "77" in (names[n] or "")]
    for test in "name LIKE '%77%'", "upper(name) ~ '^NAME.*77'":
        assert on_device("--lookup", "x=k", "-p", test, "t.npy").lines[1:] == expected


def test_a_file_without_rows_adds_nulls(on_device, bitfilter, tmp_path):
    (tmp_path / "a.csv").write_text("id,a\n")
    bitfilter("-p", "id>1", "-o", "b.col", stdin="id,b,c\n1,x,2.5\n")
    result = on_device("--lookup", "id=a.csv", "--asof", "id=b.col", stdin="id\n1\n2\n")
    assert result.lines == ["id,a,b,c", "1,,,", "2,,,"]


def test_buckets_of_every_type(on_device, bitfilter):
    rng = random.Random(6)
    table, flags, expected = {}, [], {}
    for name in [*ORDERED, "word"]:
        needles, keys = needles_and_keys(rng, name, 1100)
        edges = sorted(set(filter(can_match, keys)))[:: rng.choice([1, 7])]
        table[name] = (name, needles)
        if not edges:
            continue
        quoted = ['"' + value_text(TYPES[name], edge).replace('"', '""') + '"' for edge in edges]
        flags += ["--bucket", f"{name}={','.join(quoted)}", "-s", f"{name}_bucket"]
        buckets = [bisect.bisect_right(edges, n) if can_match(n) else None for n in needles]
        expected[f"{name}_bucket"] = as_text(buckets)
    write_table(bitfilter, "t.col", **table)
    assert columns_of(on_device(*flags, "t.col")) == expected


def test_edges_between_and_beyond_the_values_of_a_type(on_device, bitfilter):
    edges = [-math.inf, -1000, -1, 0.25, 0.5, 1, 254.5, 255, 256, 1e40]
    bytes_, floats = range(256), [-math.inf, -0.0, 0.25, 3e38, math.inf]
    write_table(bitfilter, "t.col", u=("u8", bytes_), f=("f64", floats))
    listed = ",".join(map(str, edges))
    answers = columns_of(on_device("--bucket", f"u={listed}", "--bucket", f"f={listed}", "t.col"))
    assert answers["u_bucket"] == [str(bisect.bisect_right(edges, n)) for n in bytes_]
    assert answers["f_bucket"][:6] == [*(str(bisect.bisect_right(edges, n)) for n in floats), ""]


@pytest.mark.parametrize("suffix", ["csv", "col", "parquet"])
def test_searches_predicates_and_counters_combine_in_one_pass(
    on_device, bitfilter, tmp_path, suffix
):
    rng = random.Random(7)
    users = [rng.choice([None, rng.randrange(600), rng.randrange(600)]) for _ in range(5000)]
    amounts = [rng.randrange(1000) for _ in users]
    write_table(bitfilter, f"t.{suffix}", usr=("i64", users), amount=("i32", amounts))
    towns = {user: f"t{user % 23}" for user in range(500)}
    rates = {f"t{n}": n % 4 for n in range(20)}
    erased = set(range(0, 600, 5))
    for name, header, rows in ("towns", "usr,town", towns), ("rates", "town,rate", rates):
        (tmp_path / name).write_text("\n".join([header, *(f"{k},{v}" for k, v in rows.items())]))
    (tmp_path / "erased").write_text("\n".join(map(str, erased)))
    steps = ["--lookup=usr=towns", "--lookup=town=rates", "--add=tax=amount*rate"]
    steps += ["--bucket=tax=500,1500", "--not-in=usr=erased", "--pred=rate>0 AND amount>=100"]

    totals, kept = collections.defaultdict(list), []
    for user, amount in zip(users, amounts, strict=True):
        rate = rates.get(towns.get(user))
        if rate and amount >= 100 and user not in erased:
            bucket = bisect.bisect_right([500, 1500], amount * rate)
            totals[towns[user], bucket].append(amount * rate)
            kept.append(f"{user},{amount},{towns[user]},{rate},{amount * rate},{bucket}")
    summary = on_device(*steps, "--count-by=town,tax_bucket", "--sum=tax", f"t.{suffix}")
    assert summary.lines[1:] == [
        f"{town},{bucket},{len(taxes)},{sum(taxes)}"
        for (town, bucket), taxes in sorted(totals.items())
    ]
    others = on_device(*steps, "-v", "--rest=rest.csv", "-s", "usr,amount", f"t.{suffix}")
    assert len(others.lines) == 1 + len(users) - len(kept)
    assert on_device(*steps, f"t.{suffix}").lines[1:] == kept


def test_the_rest_has_its_added_columns_too(on_device, tmp_path):
    (tmp_path / "k").write_text("id,tag\n1,a\n2,b\n3,c\n")
    flags = ["--lookup", "id=k", "-p", "id>1 AND tag<'c'", "--rest", "rest.csv"]
    assert on_device(*flags, stdin="id\n1\n2\n3\n4\n").lines == ["id,tag", "2,b"]
    assert (tmp_path / "rest.csv").read_text() == "id,tag\n1,a\n3,c\n4,\n"


def test_a_nested_column_is_added_to_parquet(bitfilter, tmp_path):
    tags = [["a", "b"], None, []]
    pq.write_table(pa.table({"id": [1, 2, 3], "tags": tags}), tmp_path / "k")
    pq.write_table(pa.table({"id": [3, 9, 1, 2]}), tmp_path / "t")
    bitfilter("--lookup", "id=k", "t", "-o", "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["tags"].to_pylist() == [[], None, tags[0], None]


def test_a_late_value_widens_an_added_column(bitfilter, tmp_path):
    rows = "".join(f"{n},{n}\n" for n in range(100_000))
    (tmp_path / "k").write_text(f"id,v\n{rows}-1,n.a.\n")
    (tmp_path / "t").write_text("id\n-1\n7\n")
    assert bitfilter("--lookup", "id=k", "t").lines == ["id,v", "-1,n.a.", "7,7"]


@pytest.mark.parametrize(
    ("flag", "keys", "says"),
    [
        ("--lookup=id=k", "id,v\n1,a\n2,b\n01,c\n", ["--lookup: k: the key '1' is", "1 and 3"]),
        ("--lookup=name=k", "name,v\nx,1\nx,1\n", "the key 'x' is repeated"),
        ("--asof=name,id=k", "name,id,v\nx,1,a\ny,1,b\nx,1,c\n", "the key 'x,1' is repeated"),
        ("--lookup=id=k", "id,name\n1,a\n", ['k adds a column "name"', "already", "--take"]),
        ("--lookup=id=k", "id\n1\n", "no column to add"),
        ("--lookup=id=k", "", "it is empty"),
        ("--lookup=id=k", "id,v\n1,a\nx,b\n", ["k: line 3", "'x'"]),
        ("--asof=id=k:a..b", "a,b,v\n1,x,c\n", ["k: line 2", 'column "b"']),
        ("--asof=id=k:a..z", "a,b,v\n1,2,c\n", ["k: ", "z"]),
        ("--asof=name=k", "name,v\nx,1\n", ["a number or a time", "--type name=ipv4"]),
        ("--bucket=id=1,3,2", "", ["--bucket", "must ascend", "2 comes after 3"]),
        ("--bucket=id=1,1.0", "", "must ascend"),
        ("--bucket=id=1,x", "", ["--bucket", "x"]),
    ],
)
def test_a_bad_lookup_is_an_error(bitfilter, tmp_path, flag, keys, says):
    (tmp_path / "k").write_text(keys)
    assert not bitfilter.fails(flag, stdin="id,name\n1,x\n", says=says).stdout
