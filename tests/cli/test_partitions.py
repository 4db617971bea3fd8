"""--partition-by: a new folder of Hive partitions."""

import datetime
import gzip
import io
import os
import signal
import time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

NULL = "__HIVE_DEFAULT_PARTITION__"
TABLE = "x,k,y\n1,a,1.50\n2,b,\n3,a,7\n"
ODD_TEXTS = ["../up", "..", "a/b", "a=b", "", None, "NULL", "100%", "%41", "é +", "a\\b\n", "/"]


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def read_back(command, *arguments):
    return pq.read_table(io.BytesIO(command(*arguments, "--to", "parquet").stdout))


def random_table(rows, keys):
    random = np.random.default_rng(rows)
    numbers = random.integers(0, 1000, rows)
    return pa.table(
        {
            "row": np.arange(rows),
            "number": pa.array(numbers, pa.int16(), mask=numbers % 7 == 0),
            "text": pa.array(numbers, mask=numbers % 5 == 0).cast(pa.string()),
            "k": random.integers(0, keys, rows),
        }
    )


def test_each_key_gets_a_folder_of_parquet_without_the_key(bitfilter, tmp_path):
    assert not bitfilter("--partition-by", "k", "-o", "out/", stdin=TABLE).stdout
    files = files_in(tmp_path / "out")
    assert {name: pq.read_table(io.BytesIO(data)).to_pydict() for name, data in files.items()} == {
        "k=a/part-0.parquet": {"x": [1, 3], "y": [1.5, 7.0]},
        "k=b/part-0.parquet": {"x": [2], "y": [None]},
    }


@pytest.mark.parametrize(
    ("options", "name", "contents"),
    [
        ("--to csv", "part-0.csv", b"x,y\n1,1.50\n3,7\n"),
        ("--to csv -p x>1 -n --add z=x*2", "part-0.csv", b"row,x,y,z\n2,3,7,6\n"),
        ("--to tsv -s y --no-output-header", "part-0.tsv", b"1.50\n7\n"),
        ("--to jsonl", "part-0.jsonl", b'{"x":1,"y":1.5}\n{"x":3,"y":7.0}\n'),
        ("--to csv --compress gzip", "part-0.csv.gz", b"x,y\n1,1.50\n3,7\n"),
    ],
)
def test_text_keeps_its_spelling_and_its_options(bitfilter, tmp_path, options, name, contents):
    bitfilter("--partition-by", "k", "-o", "out", *options.split(), stdin=TABLE)
    written = (tmp_path / "out/k=a" / name).read_bytes()
    assert (gzip.decompress(written) if name.endswith(".gz") else written) == contents


def test_an_array_for_each_key(bitfilter, tmp_path):
    bitfilter("--partition-by", "k", "-s", "x", "--to", "npy", "-o", "out", stdin=TABLE)
    assert np.load(tmp_path / "out/k=a/part-0.npy").tolist() == [1, 3]


def test_any_value_makes_one_safe_folder_name(bitfilter, tmp_path):
    values = [*ODD_TEXTS, NULL, "\0", "x" * 253]
    table = pa.table({"row": range(len(values)), "k": values})
    pq.write_table(table, tmp_path / "in.parquet")
    bitfilter("in.parquet", "--partition-by", "k", "-o", "out")
    assert sorted(os.listdir(tmp_path)) == ["in.parquet", "out"]
    folders = set(os.listdir(tmp_path / "out"))
    assert {"k=..%2Fup", "k=a%3Db", "k=", f"k={NULL}", "k=%2541", "k=é +"} < folders
    assert set(files_in(tmp_path / "out")) == {f"{name}/part-0.parquet" for name in folders}
    assert read_back(bitfilter, "out").sort_by("row") == table


def test_names_are_sparks_and_the_peers_read_them(bitfilter, tmp_path):
    city, at = "Zürich (a+b), #1?", datetime.datetime(2024, 1, 2, 3, 4, 5)
    pq.write_table(pa.table({"n": [1], "city": [city], "at": [at]}), tmp_path / "in.parquet")
    bitfilter("in.parquet", "--partition-by", "city,at", "-o", "out")
    (name,) = files_in(tmp_path / "out")
    assert name == "city=Zürich (a+b), %231%3F/at=2024-01-02 03%3A04%3A05/part-0.parquet"
    assert pq.read_table(tmp_path / "out")["city"].to_pylist() == [city]
    duckdb, polars = pytest.importorskip("duckdb"), pytest.importorskip("polars")
    assert polars.read_parquet(tmp_path / "out").rows() == [(1, city, at)]
    query = f"SELECT city, \"at\"::TIMESTAMP FROM '{tmp_path}/out/**/*.parquet'"
    assert duckdb.sql(query).fetchall() == [(city, at)]


@pytest.mark.parametrize("name", ["_id", ".x", "a/b", "a=b"])
def test_any_column_name_reads_back(bitfilter, name):
    table = f"x,{name}\n1,2\n"
    bitfilter("--partition-by", f'"{name}"', "-o", "out", stdin=table)
    assert bitfilter("out").text == table


def test_keys_of_every_type_read_back(on_device, tmp_path):
    at = datetime.datetime(2024, 1, 2, 3, 4, 5, 6)
    table = pa.table(
        {
            "row": [0, 1, 2],
            "flag": [True, None, False],
            "small": [-1, 0, None],
            "large": pa.array([2**64 - 1, None, 0], pa.uint64()),
            "real": [0.1, None, float("-inf")],
            "price": pa.array([Decimal("1.50"), None, Decimal("-0.01")], pa.decimal128(30, 2)),
            "day": [at.date(), None, datetime.date(1, 1, 1)],
            "time": [at.time(), None, datetime.time()],
            "at": [at, None, at],
            "zoned": pa.array([at, None, at], pa.timestamp("us", "UTC")),
            "bytes": [b"\xff\x00", None, b""],
            "none": pa.nulls(3),
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    on_device("in.parquet", "--partition-by", ",".join(table.column_names[1:]), "-o", "out")
    assert read_back(on_device, "out", "--type", "price=decimal(30,2)").sort_by("row") == table


def test_all_nans_share_a_partition_in_order(bitfilter, tmp_path):
    nans = np.array([0x7FF8 << 48, 0xFFF8 << 48, (0x7FF8 << 48) + 1, 0x7FF8 << 48], np.uint64)
    keys = [*nans.view(np.float64), 0.0, -0.0]
    pq.write_table(pa.table({"row": range(6), "k": keys}), tmp_path / "in", use_dictionary=False)
    bitfilter("in", "--partition-by", "k", "--to", "csv", "-o", "out")
    assert files_in(tmp_path / "out") == {
        "k=NaN/part-0.csv": b"row\n0\n1\n2\n3\n",
        "k=0.0/part-0.csv": b"row\n4\n",
        "k=-0.0/part-0.csv": b"row\n5\n",
    }


@pytest.mark.parametrize("reader", ["pyarrow", "duckdb", "polars"])
def test_others_read_the_folder_equal(bitfilter, tmp_path, reader):
    table = random_table(200, 3)
    table = table.append_column("odd", pa.array((ODD_TEXTS * 20)[:200]))
    table = table.append_column("day", pa.array([datetime.date(2024, 2, 29), None] * 100))
    pq.write_table(table, tmp_path / "in.parquet")
    bitfilter("in.parquet", "--partition-by", "k,odd,day", "-o", "out")
    folder = tmp_path / "out"
    if reader == "pyarrow":
        theirs = ds.dataset(folder, partitioning="hive").to_table()
    elif reader == "duckdb":
        duckdb = pytest.importorskip("duckdb")
        theirs = pa.table(duckdb.read_parquet(f"{folder}/**/*.parquet", hive_partitioning=True))
    else:
        theirs = pytest.importorskip("polars").read_parquet(folder).to_arrow()
    assert theirs.select(table.column_names).cast(table.schema).sort_by("row") == table


@pytest.mark.parametrize("to", ["parquet", "arrow"])
def test_nested_columns_are_carried(bitfilter, tmp_path, to):
    lists, structs = [[1], None, [], [2, None]], [{"a": "x"}, {"a": "y"}, None, {"a": "x"}]
    table = pa.table({"row": range(4), "list": lists, "s": structs, "k": [0, 1, 0, 1]})
    (pq.write_table if to == "parquet" else feather.write_feather)(table, tmp_path / "in")
    bitfilter("in", "--partition-by", "k,s.a", "--to", to, "-o", "out")
    assert sorted(os.listdir(tmp_path / "out/k=1")) == ["s.a=x", "s.a=y"]
    bitfilter("out", "--to", to, "-o", "back")
    back = ds.dataset(tmp_path / "back", format=to).to_table()
    assert back.sort_by("row").to_pylist() == table.to_pylist()
    bitfilter.fails(
        "in", "--partition-by", "list", "-o", "no", says=["list", "takes only len(list)"]
    )


@pytest.mark.parametrize("to", ["parquet", "arrow", "col", "csv"])
def test_selected_rows_keep_their_order_under_computed_keys(on_device, tmp_path, to):
    table = random_table(5000, 5)
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=1500)
    arguments = ["-p", "row % 3 > 0", "--add", "odd=number%2", "--partition-by", "k,odd"]
    on_device("in.parquet", *arguments, "--to", to, "-o", "out", "--rest", "rest.parquet")
    table = table.append_column("odd", pc.bit_wise_and(table["number"], 1))
    selected = np.arange(5000) % 3 > 0
    ours = read_back(on_device, "out", "--type", "text=string")
    expected = table.filter(selected).sort_by([("k", "ascending"), ("odd", "ascending")])
    assert ours.to_pydict() == expected.to_pydict()
    assert (
        pq.read_table(tmp_path / "rest.parquet").to_pydict() == table.filter(~selected).to_pydict()
    )


def test_no_rows_make_an_empty_table(bitfilter, tmp_path):
    bitfilter("-p", "x > 9", "--partition-by", "k", "-o", "out", stdin=TABLE)
    assert os.listdir(tmp_path / "out") == ["part-0.parquet"]
    assert bitfilter("out").text == "x,y,k\n"


def test_max_count_applies_before_the_split(bitfilter):
    bitfilter("-m", 2, "--partition-by", "k", "-o", "out", stdin=TABLE)
    assert bitfilter("out", "-s", "x,k").lines == ["x,k", "1,a", "2,b"]


def test_a_job_that_starts_again_keeps_no_earlier_rows(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text("x,k\n" + "1234567,1\n" * 400_000 + "2,1.5\n")
    bitfilter("in.csv", "--partition-by", "k", "-o", "out")
    assert sorted(os.listdir(tmp_path)) == ["in.csv", "out"]
    assert sorted(os.listdir(tmp_path / "out")) == ["k=1.0", "k=1.5"]
    assert bitfilter("out", "--count-by", "k").lines[1:] == ["1.0,400000", "1.5,1"]


def test_a_folder_is_partitioned_anew_even_into_itself(bitfilter):
    bitfilter("--partition-by", "k", "-o", "out", stdin=TABLE)
    bitfilter("out", "--partition-by", "x", "-o", "out/by-x")
    assert bitfilter("out/by-x").lines == ["y,k,x", "1.5,a,1", ",b,2", "7.0,a,3"]


@pytest.fixture(scope="module")
def skewed(tmp_path_factory):
    """Small row groups, with 60% of the rows on one key and the others on 300."""
    table = random_table(1_000_000, 750)
    keys = table["k"].to_numpy()
    table = table.set_column(3, "k", pa.array(np.where(keys < 300, keys + 100, 999)))
    path = tmp_path_factory.mktemp("skewed") / "in.parquet"
    pq.write_table(table, path, row_group_size=20_000)
    return path, table


@pytest.mark.parametrize("to", ["parquet", "csv"])
def test_threads_memory_and_descriptors_change_no_byte(bitfilter, tmp_path, skewed, to):
    path, table = skewed
    job = [path, "--partition-by", "k", "--to", to]
    bitfilter(*job, "-o", "roomy", "-j", 5)
    bitfilter(*job, "-o", "tight", "-j", 1, "--memory", "56M", limits={"NOFILE": 20})
    assert files_in(tmp_path / "tight") == files_in(tmp_path / "roomy")
    ours = read_back(bitfilter, "tight", "--type", "text=string")
    assert ours.cast(table.schema) == table.sort_by("k")


def test_row_groups_are_full_however_the_rows_arrive(bitfilter, tmp_path, skewed):
    bitfilter(skewed[0], "--partition-by", "k", "-o", "out", "--memory", "56M")
    assert pq.read_metadata(tmp_path / "out/k=100/part-0.parquet").num_row_groups == 1
    large = pq.read_metadata(tmp_path / "out/k=999/part-0.parquet")
    sizes = [large.row_group(group).num_rows for group in range(large.num_row_groups)]
    assert len(sizes) == 3
    assert all(250_000 < size < 300_000 for size in sizes[:-1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--partition-by kk", ["--partition-by", "kk"]),
        ("--partition-by k,K", ["--partition-by", "twice"]),
        ("--partition-by k -s k", "leaves no column"),
        ("--partition-by k --to bitmap", "not bitmap"),
        ("--partition-by k --to table", "not table"),
        ("--partition-by k --to npy", "--select"),
        ("--partition-by k --to csv --compress lz4", "gzip or zstd"),
        ("--partition-by k -p x=1 --rest /dev/full", "No space"),
    ],
)
def test_a_failure_leaves_nothing(bitfilter, tmp_path, options, cause):
    bitfilter.fails(*options.split(), "-o", "out", stdin=TABLE, says=cause)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("value", ["x" * 254, "é" * 127, "/" * 85])
def test_a_name_that_is_too_long_is_an_error(bitfilter, tmp_path, value):
    table = f"{TABLE}4,{value},0\n"
    bitfilter.fails("--partition-by", "k", "-o", "out", stdin=table, says=['"k"', "limit is 255"])
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("memory", ["4G", "56M"])
def test_a_failed_write_leaves_nothing(bitfilter, tmp_path, skewed, memory):
    job = [skewed[0], "--partition-by", "k", "-o", "out", "--memory", memory]
    bitfilter.fails(*job, limits={"FSIZE": 100_000}, says=["cannot write out", "too large"])
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_removes_the_files_written_so_far(bitfilter, tmp_path, number):
    def restore():
        signal.signal(number, signal.SIG_DFL)

    job = ["--partition-by", "k", "--to", "csv", "-o", "out", "-j", 2]
    with bitfilter.start(*job, preexec_fn=restore) as process:
        process.stdin.write(b"x,k\n")
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob(".bitfilter-*/k=1/*")):
            assert time.monotonic() < deadline
            process.stdin.write(b"some text to fill the file,1\n" * 40_000)
        assert not (tmp_path / "out").exists()
        process.send_signal(number)
        assert process.wait() == -number
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", ["full", "empty", "full/file", "."])
def test_an_existing_name_is_an_error_and_is_untouched(bitfilter, tmp_path, name):
    (tmp_path / "full").mkdir()
    (tmp_path / "empty").mkdir()
    (tmp_path / "full/file").write_text("old")
    bitfilter.fails("--partition-by", "k", "-o", name, stdin=TABLE, says=f"{name} already exists")
    assert sorted(os.listdir(tmp_path)) == ["empty", "full"]
    assert files_in(tmp_path) == {"full/file": b"old"}
