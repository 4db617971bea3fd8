"""--sort, --top and --offset of rows. The random jobs cover the types and their combinations."""

import json
import math
import random
import re

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

ROWS = 6000
SPILL = {"BITFILTER_SPILL": "always"}


@pytest.fixture
def table(tmp_path):
    """t.parquet, in twelve row groups."""
    rng = random.Random(1)
    table = pa.table(
        {
            "id": range(ROWS),
            "k": [rng.choice([None, *range(20)]) for _ in range(ROWS)],
            "mode": [rng.choice(["AIR", "RAIL", "SHIP"]) for _ in range(ROWS)],
            "text": [f"a shared start {rng.randrange(ROWS)}" for _ in range(ROWS)],
        }
    )
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=500)
    return table


def ordered(table, *keys):
    """`-name` descends. Arrow's sort is stable, and has NULL last."""
    pairs = [(key.lstrip("-"), "descending" if key[0] == "-" else "ascending") for key in keys]
    return table.sort_by(pairs)


def ids(result):
    return [int(line) for line in result.lines[1:]]


def bytes_read(result):
    return int(re.search(r"bytes: +(\d+) read", result.stderr)[1])


@pytest.mark.parametrize("top", [1, 2, 3, 5, 8, 9, 12])
@pytest.mark.parametrize("direction", ["ASC", "DESC"])
def test_every_float_has_its_place_also_as_a_threshold(bitfilter, tmp_path, direction, top):
    values = [math.nan, 0.0, None, -math.inf, -0.0, math.inf, 5e-324, math.nan, -1.0, 0.0]
    table = pa.table({"id": range(100), "x": values[::-1] + [None] * 80 + values})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=5)
    sign = -1 if direction == "DESC" else 1

    def place(row):
        x = row["x"]
        return (1, 0, 0) if x is None else (0, sign * (x != x), sign * x if x == x else 0)

    expected = [row["id"] for row in sorted(table.to_pylist(), key=place)]
    job = ("t.parquet", "-j1", "-s", "id", "--sort", f"x {direction}")
    assert ids(bitfilter(*job, "--top", top)) == expected[:top]


@pytest.mark.parametrize("limits", [(), ("--top", 7), ("--offset", 990, "--top", 20)])
def test_keys_may_be_computed_looked_up_and_left_out(on_device, table, tmp_path, limits):
    (tmp_path / "modes.csv").write_text("mode,speed\nAIR,9\nSHIP,1\n")
    speeds = [{"AIR": 9, "SHIP": 1}.get(mode) for mode in table["mode"].to_pylist()]
    table = table.append_column("speed", pa.array(speeds))
    table = table.append_column("rest", pa.array([n % 7 for n in range(ROWS)]))
    expected = ordered(table, "-speed", "rest", "-k")["id"].to_pylist()
    first = limits[1] if "--offset" in limits else 0
    job = ("t.parquet", "--lookup", "mode=modes.csv", "-s", "id", *limits)
    result = on_device(*job, "--sort", "speed desc, id % 7", "--sort", "k DESC")
    assert ids(result) == expected[first : first + limits[-1] if limits else None]


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "col", "csv.gz", "jsonl"])
def test_the_bytes_depend_on_neither_threads_nor_spilling(on_device, table, tmp_path, suffix):
    job = ("t.parquet", "--sort", "mode DESC, text")
    on_device(*job, "-j1", "-o", f"a.{suffix}")
    result = on_device(*job, "-j4", "-o", f"b.{suffix}", "--stats", env=SPILL)
    assert "spilled:" in result.stderr
    assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    if suffix == "parquet":
        assert pq.read_table(tmp_path / "b.parquet") == ordered(table, "-mode", "text")


@pytest.mark.unserved
@pytest.mark.parametrize("keys", ["x", "same", "text DESC"])
def test_a_sort_finishes_past_its_memory(bitfilter, tmp_path, keys):
    numbers = pa.array(range(600_000))
    x = pa.compute.bit_wise_and(pa.compute.multiply(numbers, 2654435761), 2**20 - 1)
    table = pa.table({"id": numbers, "x": x, "same": pa.repeat(1, len(x)), "text": x.cast("str")})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=20_000)
    job = ("t.parquet", "--sort", keys, "--memory", "48M", "--compress", "none")
    assert "spilled:" in bitfilter(*job, "-o", "out.arrow", "--stats").stderr
    expected = ordered(table, "-text" if "DESC" in keys else keys)
    assert pyarrow.feather.read_table(tmp_path / "out.arrow") == expected


@pytest.mark.unserved
def test_codes_that_do_not_fit_the_card_are_sorted_in_pieces(on_device, device, tmp_path):
    if device != "emu":
        pytest.skip("only the emulator's memory can be chosen")
    table = pa.table({"id": range(400_000), "k": [n * 7919 % 1000 for n in range(400_000)]})
    pyarrow.feather.write_feather(table, tmp_path / "t.arrow", compression="uncompressed")
    env = {"BITFILTER_EMULATOR_MEMORY": str(12 << 20)}
    on_device("t.arrow", "-j1", "--sort", "k", "-o", "out.arrow", env=env)
    assert pyarrow.feather.read_table(tmp_path / "out.arrow") == ordered(table, "k")


@pytest.mark.unserved
@pytest.mark.parametrize("keys", ["id", "id DESC", "same", "same DESC, id"])
def test_the_first_rows_are_found_without_the_other_columns(bitfilter, tmp_path, keys):
    noise = [random.randbytes(200) for _ in range(ROWS)]
    table = pa.table({"id": range(ROWS), "same": [1] * ROWS, "noise": noise})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=200)
    result = bitfilter("t.parquet", "--sort", keys, "--top", 3, "-o", "o.parquet", "--stats")
    expected = ordered(table, "-id" if keys == "id DESC" else "id")[:3]
    assert pq.read_table(tmp_path / "o.parquet") == expected
    assert bytes_read(result) < (tmp_path / "t.parquet").stat().st_size / 3


@pytest.mark.unserved
@pytest.mark.parametrize("files", [1, 3])
def test_statistics_find_the_latest_rows_of_ascending_times(bitfilter, tmp_path, files):
    table = pa.table({"at": [*range(0, 9 * 30_000, 9), *[None] * 1002]})
    (tmp_path / "t").mkdir()
    for n in range(files):
        rows = table[n * 9000 : (n + 1) * 9000 if n + 1 < files else None]
        options = {"row_group_size": 1000, "use_dictionary": False, "compression": "none"}
        pq.write_table(rows, tmp_path / f"t/{n}.parquet", **options)
    result = bitfilter("t", "--sort", "at DESC", "--top", 2, "--stats")
    assert ids(result) == [269991, 269982]
    assert bytes_read(result) < 30_000 * 8 / 4


def test_the_greatest_top_leaves_no_rest(bitfilter, tmp_path):
    pq.write_table(pa.table({"x": [9, None, 1, None]}), tmp_path / "t.parquet", row_group_size=2)
    result = bitfilter("t.parquet", "-n", "--sort=x", "--top", 2**64 - 1, "--rest=rest.csv")
    assert result.lines[1:] == ["2,1", "0,9", "1,", "3,"]


def test_a_key_that_overflows_fails_the_job_wherever_it_is(bitfilter, tmp_path):
    table = pa.table({"x": [*range(999), 2**62]})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=100)
    bitfilter.fails("t.parquet", "-j1", "--sort", "x * 4", "--top", 1, says="overflow")


def test_max_count_and_row_numbers_go_by_the_input(bitfilter, table):
    result = bitfilter("t.parquet", "-p", "k = 3", "-m", 9, "-n", "-s", "id", "--sort", "id DESC")
    chosen = [n for n, k in enumerate(table["k"].to_pylist()) if k == 3][:9]
    assert result.lines[1:] == [f"{n},{n}" for n in reversed(chosen)]


@pytest.mark.parametrize("piped", [False, True])
def test_rest_gets_every_other_row_in_the_inputs_order(bitfilter, table, piped):
    source = {"stdin": bitfilter("t.parquet").stdout} if piped else {}
    job = ("-p", "id >= 10", "-s", "id", "--sort", "k DESC", "--offset", 2, "--top", 5)
    result = bitfilter("-" if piped else "t.parquet", *job, "--rest", "rest.csv", **source)
    expected = ordered(table[10:], "-k")["id"].to_pylist()[2:7]
    assert ids(result) == expected
    assert ids(bitfilter("rest.csv")) == [n for n in range(ROWS) if n not in expected]


def test_a_bitmap_marks_the_first_rows(bitfilter, table):
    bitfilter("t.parquet", "--sort", "text", "--top", 5, "-o", "top.roaring")
    expected = sorted(ordered(table, "text")["id"].to_pylist()[:5])
    assert ids(bitfilter("t.parquet", "--mask", "top.roaring", "-s", "id")) == expected


def test_passed_and_failed_rows_are_each_sorted(bitfilter, table):
    job = ("t.parquet", "--rule", "low=id < 100", "--sort", "text DESC", "--top", 4, "-s", "id")
    assert bitfilter(*job, "--passed", "p.csv", "--failed", "f.csv").lines[1] == "low,100,5900,0"
    for name, rows in ("p.csv", table[:100]), ("f.csv", table[100:]):
        assert ids(bitfilter(name, "-s", "id")) == ordered(rows, "-text")["id"].to_pylist()[:4]


@pytest.mark.parametrize("source", ["t.parquet", "t.csv"])
@pytest.mark.parametrize("to", ["parquet", "csv"])
def test_each_partition_is_sorted(bitfilter, table, source, to):
    bitfilter("t.parquet", "-o", "t.csv")
    job = ("--sort", "k, id % 3 DESC", "--partition-by", "mode", "--to", to, "-o", "out")
    bitfilter(source, *job)
    table = table.append_column("rest", pa.array([n % 3 for n in range(ROWS)]))
    expected = ordered(table, "mode", "k", "-rest")
    assert ids(bitfilter("out", "-s", "id")) == expected["id"].to_pylist()
    assert bitfilter("out", "-m", 1).lines[0] == "id,k,text,mode"


@pytest.mark.parametrize("env", [{}, SPILL])
def test_delimited_text_keeps_its_spelling(bitfilter, env):
    lines = ["n;price;note", '+3;1,50;"two\r\nlines"', "1;20,00;007", '2;3,0;5" nail', "1;;x"]
    text = "".join(line + "\r\n" for line in lines)
    result = bitfilter("--sort", "price DESC", stdin=text, env=env)
    assert result.text == "".join(lines[n] + "\r\n" for n in (0, 2, 3, 1, 4))
    result = bitfilter("--sort", "n", "--top", 3, "-s", "price,note", stdin=text, env=env)
    assert result.text == 'price;note\r\n20,00;007\r\n;x\r\n3,0;5" nail\r\n'


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_nested_columns_pass_through_but_are_no_keys(bitfilter, tmp_path, suffix):
    rows = [{"k": n * 7 % 50, "l": [[n]] * (n % 3), "s": {"a": -n, "b": "x"}} for n in range(200)]
    table = pa.Table.from_pylist(rows)
    write, read = pq.write_table, pq.read_table
    if suffix == "arrow":
        write, read = pyarrow.feather.write_feather, pyarrow.feather.read_table
    write(table, tmp_path / f"t.{suffix}")
    bitfilter(f"t.{suffix}", "--sort", "k DESC, s.a", "-o", f"out.{suffix}", env=SPILL)
    expected = sorted(rows, key=lambda row: (-row["k"], row["s"]["a"]))
    assert read(tmp_path / f"out.{suffix}").to_pylist() == expected
    bitfilter.fails(f"t.{suffix}", "--sort", "l", says=["--sort", "list"])


def test_metadata_is_kept_where_it_is_still_true(bitfilter, tmp_path):
    frame = pd.DataFrame({"x": [3, 1, 2], "c": pd.Categorical(["b", "a", "b"])})
    frame.index.name = "n"
    table = pa.Table.from_pandas(frame)
    pairs = {**table.schema.metadata, "sorted_by": "c", "num_rows": "3", "owner": "me"}
    pq.write_table(table.replace_schema_metadata(pairs), tmp_path / "t.parquet")
    bitfilter("t.parquet", "--sort", "x", "-o", "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), frame.sort_values("x"))
    kept = pq.read_metadata(tmp_path / "t.parquet").metadata
    assert {b"sorted_by", b"num_rows", b"owner"} & kept.keys() == {b"num_rows", b"owner"}
    assert json.loads(kept[b"pandas"])["index_columns"] == ["n"]


def test_a_column_may_be_called_desc(bitfilter):
    text = "desc,asc\n1,4\n2,1\n"
    assert bitfilter("--sort", "desc desc", stdin=text).lines[1] == "2,1"
    assert bitfilter("--sort", "coalesce(asc, 0) + desc", stdin=text).lines[1] == "2,1"


# ---- Shards


def run_shards(bitfilter, count, *job):
    for number in range(1, count + 1):
        bitfilter("t.parquet", *job, f"--shard={number}/{count}", "-o", f"{number}.col")
    return sorted(f"{number}.col" for number in range(1, count + 1))


@pytest.mark.parametrize("limits", [(), ("--offset", 5), ("--top", 30, "--offset", 290)])
def test_merged_shards_are_the_whole_sort(bitfilter, table, limits):
    order = ("--sort", "k DESC, length(text)", *limits)
    rows = ("-p", "id % 9 > 0", "-n", "-s", "mode,k")
    files = run_shards(bitfilter, 11, *rows, *order)
    assert bitfilter("--merge", *order, *files).text == bitfilter("t.parquet", *rows, *order).text


def test_a_merge_needs_all_the_shards_and_their_order(bitfilter, table):
    files = run_shards(bitfilter, 2, "--sort", "k", "--top", 5)
    bitfilter.fails("--merge", "--sort", "k", "--top", 5, files[0], says="shard 2/2")
    for order in ("k", "--top", 6), ("k DESC", "--top", 5):
        bitfilter.fails("--merge", "--sort", *order, *files, says="another --sort, --top")
    bitfilter.fails("--merge", "--count-by", "k", *files, says="has sorted rows")
    bitfilter.fails("--merge", "--sort=k", "--top=5", *files, "-o", "o.roaring", says="shards -n")


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (("--sort", "nope"), ["--sort", "nope"]),
        (("--sort", "k,"), "expected a column or an expression"),
        (("--sort", "k DESC DESC"), "expected an operator"),
        (("--sort", "k DESC NULLS FIRST"), "x IS NULL DESC"),
        (("--sort", "2"), "the same in every row"),
        (("--sort=-2",), "the same in every row"),
        (("--sort", "'k'"), "double quotes"),
        (("--sort", ",".join(["k"] * 257)), "at most 256 keys"),
        (("--offset", 3), "--offset needs --sort"),
        (("--top", 3), "use -m"),
        (("--sort", "k", "-q"), "writes nothing"),
        (("--sort", "k", "-p", "k > 0", "--in-place"), "FILE --sort KEY -o FILE"),
        (("--sort", "k", "-o", "o.bitmap"), "has no order"),
        (("--sort", "k", "--shard=1/2"), "write col, parquet or arrow"),
        (("--sort", "k", "--shard=1/2", "--partition-by=k", "-o", "o"), "give it to --merge"),
        (("--sort", "k", "--shard=1/2", "--top=1", "--rest=r.col"), "a shard cannot know"),
    ],
)
def test_a_mistake_is_named(bitfilter, table, args, says):
    bitfilter.fails("t.parquet", *args, says=says)
