"""Folders as inputs: which files they stand for, columns from paths, and schemas that differ."""

import datetime
import gzip
import io
import os
import re

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

NULL = "__HIVE_DEFAULT_PARTITION__"


@pytest.fixture
def put(tmp_path):
    """Writes a file and its folders: text, bytes, or a table or its columns as Parquet."""

    def write(name, contents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, str | bytes):
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        else:
            pq.write_table(pa.table(contents), path)

    return write


def table_of(command, *arguments):
    return pq.read_table(io.BytesIO(command(*arguments, "--to", "parquet").stdout))


def skipped_files(result):
    return int(re.search(r"files: +\d+ in all, (\d+) skipped", result.stderr)[1])


# Which files


def test_files_come_in_byte_order_of_path_without_hidden_names(bitfilter, put):
    names = ["B.csv", "a-1.csv", "a.csv", "a/z/deep.csv", "a0.csv", "p10.csv", "p2.csv", "é.csv"]
    for name in [*reversed(names), "_SUCCESS", ".a.csv.crc", "_tmp/x.csv", "a/.git/x.csv"]:
        put(f"in/{name}", f"name\n{name}\n")
    assert bitfilter("in").lines == bitfilter("in/").lines == ["name", *names]


def test_formats_mix_and_folders_keep_their_place_among_the_inputs(bitfilter, put):
    put("in/a.parquet", {"x": [1]})
    put("in/b.csv.gz", gzip.compress(b"x\n2\n"))
    put("in/c", bitfilter("--to", "col", stdin="x\n3\n").stdout)
    put("in/d.gz", gzip.compress(bitfilter("--to", "parquet", stdin="x\n4\n").stdout))
    put("in/e.log", "x\n5\n")
    put("z.csv", "x\n0\n")
    assert bitfilter("z.csv", "in", "-", stdin="x\n6\n").lines == ["x", *"0123456"]


def test_a_folder_without_data_is_an_error(bitfilter, put, tmp_path):
    put("in/_SUCCESS", "")
    (tmp_path / "in/day=1").mkdir()
    bitfilter.fails("in", says=["in: ", "no data"])
    bitfilter.fails("--not-in", "x=in", stdin="x\n1\n", says=["in: ", "no data"])


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("README.md", "# Sales\nOne file a day\n", "does not look like data"),
        ("b.parquet", "", "empty"),
        ("b.parquet", "<html>Access denied</html>", "does not look like data"),
        ("b.parquet", b"PAR1\x15\x04\x15\x10\x15\x14\x4c\x15\x02\x15\x00", "truncated"),
    ],
)
def test_a_file_that_is_no_table_is_named(bitfilter, put, name, contents, cause):
    put("in/a.parquet", {"x": [1]})
    put(f"in/{name}", contents)
    assert not bitfilter.fails("in", says=[f"in/{name}", cause]).stdout


def test_the_first_bad_file_is_named_whatever_the_threads(bitfilter, put):
    for number in range(60):
        put(f"in/{number:02}.csv", "x\n1\n" if number < 30 else "")
    for threads in 1, 8:
        bitfilter.fails("in", "-j", threads, says=["in/30.csv", "empty"])


def test_a_fifo_or_a_broken_link_is_an_error(bitfilter, put, tmp_path):
    put("in/a.csv", "x\n1\n")
    os.mkfifo(tmp_path / "in/b.csv")
    bitfilter.fails("in", says=["in/b.csv", "neither a file nor a folder"])
    (tmp_path / "in/b.csv").unlink()
    (tmp_path / "in/b.csv").symlink_to("gone.csv")
    bitfilter.fails("in", says=["in/b.csv", "No such file"])


def test_links_are_followed(bitfilter, put, tmp_path):
    put("elsewhere/a.csv", "x\n1\n")
    put("b.csv", "x\n2\n")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/k=7").symlink_to("../elsewhere")
    (tmp_path / "in/z.csv").symlink_to("../b.csv")
    assert bitfilter("in").lines == ["x,k", "1,7", "2,"]


@pytest.mark.parametrize("target", ["..", ".", "../b", "link"])
def test_a_link_that_loops_or_repeats_a_folder_is_an_error(bitfilter, put, tmp_path, target):
    put("in/a/1.csv", "x\n1\n")
    put("in/b/2.csv", "x\n2\n")
    (tmp_path / "in/a/link").symlink_to(target)
    assert not bitfilter.fails("in", says=["in/a/link", "symbolic link"]).stdout


@pytest.mark.parametrize(
    ("kind", "log", "data"),
    [
        ("Iceberg", "metadata/00001-a.metadata.json", "data/day=1"),
        ("Hudi", ".hoodie/hoodie.properties", "day=1"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(bitfilter, put, kind, log, data):
    put(f"lake/t/{log}", "{}")
    put(f"lake/t/{data}/a.parquet", {"x": [1]})
    for folder in "lake", "lake/t", f"lake/t/{data}":
        bitfilter.fails(folder, says=["lake/t is", kind, "deleted"])
    assert bitfilter(f"lake/t/{data}/a.parquet").lines == ["x,day", "1,1"]


@pytest.mark.parametrize(
    ("stray", "says"),
    [
        ("a.parquet.bak", "backup"),
        ("a.parquet~", "backup"),
        ("b.parquet.tmp", "unfinished"),
        ("b.parquet._COPYING_", "unfinished"),
        ("a.parquet.20240101", "copy of in/m=1/a.parquet"),
        ("a.parquet.gz", "copy of in/m=1/a.parquet"),
        ("a copy.parquet", "copy of in/m=1/a.parquet"),
        ("a (1).parquet", "copy of in/m=1/a.parquet"),
        ("a_old.parquet", "copy of in/m=1/a.parquet"),
        ("backup/a.parquet", "copy of in/m=1/a.parquet"),
        ("../m=1.bak/a.parquet", "copy of in/m=1/a.parquet"),
        ("_spark_metadata/0", "uncommitted"),
        (".hoodie_partition_metadata", "Hudi"),
        ("_k=1/a.parquet", "beside files"),
    ],
)
def test_a_file_that_is_not_the_tables_is_never_counted(bitfilter, put, stray, says):
    put("in/m=1/a.parquet", {"x": [1, 2]})
    put(f"in/m=1/{stray}", {"x": [1, 2]})
    bitfilter.fails("in", "-c", says=says)


@pytest.mark.parametrize("data", ["a.parquet", "a.csv"])
@pytest.mark.parametrize(
    ("name", "text"), [("files.csv", "file,rows\na,2\n"), ("Manifest.csv", "file,x\na,2\n")]
)
def test_a_manifest_is_never_counted(bitfilter, put, data, name, text):
    put(f"in/{data}", "x\n1\n" if data.endswith("csv") else {"x": [1]})
    put(f"in/{name}", text)
    bitfilter.fails("in", "-c", says=f"in/{name} does not look like data")


def test_names_that_only_resemble_copies_are_data(bitfilter, put):
    names = ["log.csv", "log.csv.1", "k=db/a.csv", "k=db_backup/a.csv", "b_old.csv", "bakery.csv"]
    for name in names:
        put(f"in/{name}", "x\n1\n")
    put("in/log.csv.2.gz", gzip.compress(b"x\n1\n"))
    put("in/b.tsv", "y\tz\n1\t2\n")
    put("in/z.csv", "x,y\n1,2\n")
    assert bitfilter("in", "-c").text == "9\n"


def test_a_file_with_two_names_is_never_counted_twice(bitfilter, put, tmp_path):
    put("in/d=1/z.csv", "x\n1\n")
    put("in/d=2/b.csv", "x\n2\n")
    (tmp_path / "in/d=1/latest.csv").symlink_to("z.csv")
    assert bitfilter("in").lines == ["x,d", "1,1", "2,2"]
    (tmp_path / "in/d=2/link.csv").symlink_to("../d=1/z.csv")
    bitfilter.fails("in", says=["in/d=1/z.csv and in/d=2/link.csv are one file"])
    (tmp_path / "in/d=2/link.csv").unlink()
    (tmp_path / "in/d=2/c.csv").hardlink_to(tmp_path / "in/d=2/b.csv")
    bitfilter.fails("in", says=["in/d=2/b.csv and in/d=2/c.csv are one file"])


def test_equal_files_in_two_partitions_may_share_their_storage(bitfilter, put, tmp_path):
    put("blob", "x\n1\n")
    for day in 1, 2:
        (tmp_path / f"in/d={day}").mkdir(parents=True)
        (tmp_path / f"in/d={day}/a.csv").symlink_to(tmp_path / "blob")
    assert bitfilter("in").lines == ["x,d", "1,1", "1,2"]


def test_a_key_may_start_with_an_underscore_but_a_partition_can_be_put_aside(bitfilter, put):
    put("in/_c0=a/m=1/a.csv", "x\n1\n")
    put("in/_c0=a/_m=2/a.csv", "x\n2\n")
    assert bitfilter("in").lines == ["x,_c0,m", "1,a,1"]


def test_an_ordinary_folder_may_be_called_metadata(bitfilter, put):
    put("in/metadata/a.csv", "x\n1\n")
    assert bitfilter("in").lines == ["x", "1"]


@pytest.mark.parametrize("flag", ["-o", "--rest"])
def test_an_output_in_the_input_folder_is_never_read_back(bitfilter, put, tmp_path, flag):
    put("in/a.csv", "x\n1\n2\n")
    bitfilter("in", "-p", "x=1", flag, "in/out.csv")
    written = (tmp_path / "in/out.csv").read_text()
    assert written == ("x\n1\n" if flag == "-o" else "x\n2\n")
    bitfilter.fails("in", "-p", "x=1", flag, "./in/out.csv", says=["in/out.csv", "is an output"])
    assert (tmp_path / "in/out.csv").read_text() == written


def test_a_redirection_into_the_input_folder_is_not_read(bitfilter, put, tmp_path):
    put("in/a.csv", "x\n1\n")
    with open(tmp_path / "in/out.csv", "w") as out:
        bitfilter("in", stdout=out)
        bitfilter.fails("in", stdout=out, says=["in/out.csv", "is an output"])
    assert (tmp_path / "in/out.csv").read_text() == "x\n1\n"


def test_the_only_file_of_a_folder_can_be_rewritten(bitfilter, put, tmp_path):
    put("in/a.csv", "x\n1\n2\n")
    bitfilter("in", "-p", "x=2", "-o", "in/a.csv")
    assert (tmp_path / "in/a.csv").read_text() == "x\n2\n"


@pytest.mark.parametrize("memory", ["4G", "24M"])
@pytest.mark.parametrize("threads", [1, 64])
def test_files_may_outnumber_the_descriptors(bitfilter, put, threads, memory):
    """Every other file brings a column. With little memory, most are closed and opened again."""
    stored = bitfilter("--to", "parquet", stdin="x\n-1\n").stdout
    for n in range(100, 250):
        put(f"in/n={n}/a.csv", f"x,c{n}\n{n},1\n")
        put(f"in/n={n}/b.parquet", stored)
    result = bitfilter("in", "-s", "n,x", "-j", threads, "--memory", memory, limits={"NOFILE": 24})
    assert result.lines[1:] == [f"{n},{x}" for n in range(100, 250) for x in (n, -1)]


def test_a_file_that_changes_during_the_job_is_an_error(bitfilter, put, tmp_path):
    put("in/a.csv", "x\n" + "1234567\n" * 400_000)
    put("in/b.csv", "x\n2\n")
    with bitfilter.start("in", "-j", 1) as process:
        assert process.stdout.readline() == b"x\n"
        put("in/b.csv", "x\n3\n4\n")
        assert b"in/b.csv: it changed" in process.communicate()[1]
    assert process.returncode == 2


def test_verify_reads_every_file_and_says_so(bitfilter, put, tmp_path):
    stored = bitfilter("--to", "col", stdin="x\n" + "".join(f"{n}\n" for n in range(999))).stdout
    put("in/k=1/a.col", stored)
    assert bitfilter("--verify", "in").text == "ok: 999 rows in 1 input\n"
    put("in/k=2/a.csv", "x\n1\n")
    assert bitfilter("--verify", "in").text == "ok: 1000 rows in 2 inputs\n"
    middle = len(stored) // 2
    put("in/k=3/a.col", stored[:middle] + bytes([stored[middle] ^ 1]) + stored[middle + 1 :])
    assert not bitfilter.fails("--verify", "in", says=["in/k=3/a.col", "checksum"]).stdout


# Columns from paths


@pytest.mark.parametrize(
    ("folders", "type_", "values"),
    [
        (["01", "12", NULL], "int64", ["1", "12", ""]),
        (["-5", "NULL"], "int64", ["-5", ""]),
        (["-5", ""], "int64", ["-5", ""]),
        (["-5", "", NULL], "string", ["-5", '""', ""]),
        (["007", "12"], "string", None),
        (["07", "7"], "string", None),
        (["0", "-0"], "string", None),
        (["0.0", "-0.0"], "string", None),
        (["1.0", "1.00"], "string", None),
        (["1", "1.0"], "string", None),
        (["true", "True"], "string", None),
        (["+15555550101"], "string", None),
        (["12e34", "5"], "string", None),
        (["12345678901234567.89"], "decimal(38,2)", None),
        (["2024-01-02", "2024-01-02 00:00:00"], "string", None),
        (["2024-01-02T03:00Z", "2024-01-02T04:00+01:00"], "string", None),
        (["0.30000000000000004", "1.0E10"], "float64", ["0.30000000000000004", "10000000000.0"]),
        (["1", "18446744073709551615"], "uint64", None),
        (["-1", "18446744073709551615"], "decimal(38,0)", None),
        (["1.5", "2", "1e%2B20", "nan"], "float64", ["1.5", "2.0", "1e+20", "NaN"]),
        (["true", "False"], "bool", ["true", "false"]),
        (["2024-02-29"], "date", None),
        (["2024-01-02%2000%3A00%3A00"], "timestamp(us)", ["2024-01-02T00:00:00"]),
        (["2024-01-02T03:04:05+01:00"], "timestamp(us,UTC)", ["2024-01-02T02:04:05Z"]),
        (["01234", "90210"], "string", None),
        (["0.5", "9007199254740993"], "string", None),
        (["1e999", "1e1"], "string", None),
        (["1", "2024-02-29"], "string", None),
        (
            ["a%2Fb", "a=b", "a+b", "%C3%a9", "5%", "%zz"],
            "string",
            ["a/b", "a=b", "a+b", "é", "5%", "%zz"],
        ),
        (["", "NULL", NULL, "%5F" + NULL[1:]], "string", ['""', '"NULL"', "", NULL]),
        (["%FF%00"], "binary", ["ff00"]),
    ],
)
def test_a_path_column_takes_the_first_type_that_fits(bitfilter, put, folders, type_, values):
    paths = [f"in/k={folder}/a.parquet" for folder in folders]
    for path in paths:
        put(path, {"x": [0]})
    assert bitfilter("--schema", "in", "--to", "tsv").lines[2].split("\t")[:2] == ["k", type_]
    assert bitfilter(*paths).lines == ["x,k", *(f"0,{value}" for value in values or folders)]


def test_the_path_counts_as_it_is_typed(bitfilter, put, tmp_path):
    put("year=2024/month=01/day=9.csv", "x\n1\n")
    put("year=2025/month=02/year=1999/a.csv", "x\n2\n")
    assert bitfilter("year=2024").lines == ["x,year,month", "1,2024,1"]
    assert bitfilter(tmp_path / "year=2024/month=01/day=9.csv").lines[1] == "1,2024,1"
    assert bitfilter("year=2025/month=02/../../year=2024/.").lines[1] == "1,2024,1"
    assert bitfilter("year=2025").lines == ["x,year,month", "2,1999,2"]
    bitfilter.folder = tmp_path / "year=2024"
    assert bitfilter(".").lines == ["x,month", "1,1"]


def test_type_applies_to_a_path_column(bitfilter, put):
    put("in/month=01/a.parquet", {"x": [1]})
    put("in/month=300/a.parquet", {"x": [2]})
    assert bitfilter("in", "--type", "month=string", "-p", "month='01'").lines[1:] == ["1,01"]
    bitfilter.fails("in", "--type", "month=int8", says=["in/month=300/a.parquet", "'300'", "int8"])


def test_a_files_own_column_wins_and_gives_the_type(bitfilter, put):
    put("in/k=1/own.parquet", {"x": [1], "k": pa.array([9], pa.int8())})
    put("in/k=2/lacks.parquet", {"x": [2]})
    assert bitfilter("in", "-p", "k=9").lines == ["x,k", "1,9"]
    assert bitfilter("in", "-p", "k=1", "-c").text == "0\n"
    assert table_of(bitfilter, "in")["k"] == pa.chunked_array([[9, 2]], pa.int8())
    put("in/k=300/lacks.parquet", {"x": [3]})
    assert table_of(bitfilter, "in")["k"] == pa.chunked_array([[9, 2, 300]], pa.int64())
    put("in/k=many/lacks.parquet", {"x": [4]})
    bitfilter.fails("in", says=["in/k=1/own.parquet", "lacks.parquet", "int8", "string"])


def test_keys_that_differ_only_in_case_are_an_error(bitfilter, put):
    put("in/Day=1/a.csv", "x\n1\n")
    put("in/day=2/a.csv", "x\n2\n")
    bitfilter.fails("in", says=["in/Day=1/a.csv", "in/day=2/a.csv", "letter case"])


def test_schema_knows_the_bounds_of_path_columns(bitfilter, put):
    for day in 3, 7, NULL:
        put(f"in/day={day}/a.parquet", {"x": [1, 2]})
    assert bitfilter("--schema", "in").lines[1:] == ["x,int64,6,0,1,2", "day,int64,6,2,3,7"]


def test_a_folder_is_a_key_file(on_device, put):
    put("in.csv", "usr\n1\n2\n3\n4\n")
    put("erased/day=1/a.parquet", {"id": [1]})
    put("erased/day=2/a.parquet", {"id": [3]})
    assert on_device("in.csv", "--not-in", "usr=erased").lines == ["usr", "2", "4"]
    assert on_device("in.csv", "--in", "usr=erased:day").lines == ["usr", "1", "2"]
    assert on_device("in.csv", "--lookup", "usr=erased").lines[1:] == ["1,1", "2,", "3,2", "4,"]


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb", "polars"])
def test_what_others_partition_is_read_equal(bitfilter, tmp_path, writer):
    start = datetime.datetime(2024, 1, 2, 3, 4, 5)
    table = pa.table(
        {
            "row": range(5),
            "text": ["a/b", "", None, "NULL", "é =%+"],
            "number": [1, None, 3, 4, -5],
            "day": [start.date()] * 4 + [None],
            "at": [start] * 5,
            "real": [1.5, 2.0, 1e20, None, -0.25],
            "flag": [True, False, None, True, True],
        }
    )
    keys, folder = table.column_names[1:], tmp_path / "in"
    if writer == "pyarrow":
        ds.write_dataset(
            table, folder, format="parquet", partitioning=keys, partitioning_flavor="hive"
        )
    elif writer == "duckdb":
        pytest.importorskip("duckdb").from_arrow(table).to_parquet(str(folder), partition_by=keys)
    else:
        pytest.importorskip("polars").from_arrow(table).write_parquet(folder, partition_by=keys)
    assert table_of(bitfilter, "in").sort_by("row").cast(table.schema) == table


# Pruning


@pytest.fixture
def days(put):
    """Twelve rows in four files, of which the second and the last are text."""
    for day in range(4):
        rows = range(3 * day, 3 * day + 3)
        text = "x\n" + "".join(f"{x}\n" for x in rows)
        put(f"in/day={day}/tag={'abab'[day]}/a", text if day % 2 else {"x": rows})


@pytest.mark.parametrize(
    ("predicate", "rows", "skipped"),
    [
        ("day = 2", [6, 7, 8], 3),
        ("day >= 2 AND x % 2 = 1", [7, 9, 11], 2),
        ("day = 0 OR (tag = 'b' AND x > 9)", [0, 1, 2, 10, 11], 1),
        ("day = 0 OR x = 4", [0, 1, 2, 4], 0),
        ("NOT day IN (0, 1, 3)", [6, 7, 8], 3),
        ("day + 1 = 2", [3, 4, 5], 3),
        ("day IS NULL", [], 4),
    ],
)
@pytest.mark.usefixtures("days")
def test_the_predicate_rules_out_files(bitfilter, predicate, rows, skipped):
    result = bitfilter("in", "-p", predicate, "-s", "x", "--stats")
    assert result.lines == ["x", *map(str, rows)]
    assert skipped_files(result) == skipped


@pytest.mark.parametrize(
    ("arguments", "rows", "skipped"),
    [
        (["--in", "day=days.txt"], [0, 1, 2, 9, 10, 11], 2),
        (["--not-in", "day=days.txt", "-p", "x != 4"], [3, 5, 6, 7, 8], 2),
        (["--in", "day,tag=pairs.csv"], [3, 4, 5], 3),
        (["--set", "s=pairs.csv", "-p", "day NOT IN s OR day = 1", "-v"], [6, 7, 8], 1),
        (["--lookup", "day,tag=pairs.csv", "-p", "size = 5 AND x > 3"], [4, 5], 3),
        (["--set", "s=days.txt", "-p", "day IN s AND x > 9 OR x IN s"], [0, 3, 10, 11], 0),
    ],
)
@pytest.mark.usefixtures("days")
def test_keys_rule_out_files(on_device, put, arguments, rows, skipped):
    put("days.txt", "3\n0\n")
    put("pairs.csv", "day,tag,size\n1,b,5\n2,b,5\n")
    result = on_device("in", *arguments, "-s", "x", "--stats")
    assert result.lines == ["x", *map(str, rows)]
    assert skipped_files(result) == skipped


@pytest.mark.usefixtures("days")
def test_rows_of_skipped_files_still_count(on_device, tmp_path):
    def run(*arguments):
        return on_device("in", "-p", "day = 2 AND x > 6", *arguments)

    others = ["x", *map(str, [0, 1, 2, 3, 4, 5, 6, 9, 10, 11])]
    assert run("-n").lines == ["row,x,day,tag", "7,7,2,a", "8,8,2,a"]
    assert run("-v", "-s", "x").lines == others
    assert run("-v", "-c").text == "10\n"
    assert run("-s", "x", "--rest", "rest.csv").lines == ["x", "7", "8"]
    assert (tmp_path / "rest.csv").read_text().splitlines() == others
    assert run("--to", "bitmap").stdout == (0b110000000).to_bytes(2, "little")
    (tmp_path / "mask.bitmap").write_bytes((0b100000000).to_bytes(2, "little"))
    assert run("--mask", "mask.bitmap", "-s", "x").lines == ["x", "8"]


@pytest.mark.usefixtures("days")
def test_path_columns_compute_like_any_other(on_device, put):
    put("keys.txt", "1\n2\n3\n")
    arguments = ["--in", "day=keys.txt", "-p", "x > day * 3", "--count-by", "tag"]
    result = on_device("in", *arguments, "--sum", "x * day AS total")
    assert result.lines == ["tag,count,total", "a,2,30", "b,4,72"]


@pytest.mark.usefixtures("days")
def test_explain_counts_the_skipped_files(bitfilter):
    assert "3 of them, by their paths" in bitfilter("in", "-p", "day = 2", "--explain").stderr


def test_the_rows_of_a_skipped_file_are_not_read(bitfilter, put):
    put("in/day=1/a.csv", "x\n1\n")
    put("in/day=2/a.csv.gz", gzip.compress(b"x\n" + b"1234567\n" * 200_000)[:-5])
    assert bitfilter("in", "-p", "day = 1").lines == ["x,day", "1,1"]
    assert bitfilter("in", "--not-in", "day=-", "-c", stdin="2\n").text == "1\n"
    bitfilter.fails("in", "-c", says=["in/day=2/a.csv.gz", "truncated"])


def test_a_guessed_type_rules_out_no_file(bitfilter, put):
    put("in/day=1/a.csv", "x\n" + "1234567\n" * 200_000 + "1.5\n")
    assert bitfilter("in", "-p", "day = 1 AND x = 1.5").lines == ["x,day", "1.5,1"]


# Schemas that differ


def test_columns_match_by_name_and_types_widen(on_device, put):
    noon = datetime.datetime(2024, 1, 2, 12)
    first = {"i": pa.array([-1], pa.int8()), "f": pa.array([0.5], pa.float32()), "old": ["o"]}
    last = {"new": [True], "f": [0.1], "i": pa.array([2**32 - 1], pa.uint32())}
    put("in/a.parquet", {**first, "at": [noon.date()], "none": [None]})
    put("in/b.parquet", {**last, "at": [noon], "none": ["n"]})
    assert table_of(on_device, "in", "-p", "i <> 0 AND f > 0") == pa.table(
        {
            "i": [-1, 2**32 - 1],
            "f": [0.5, 0.1],
            "old": ["o", None],
            "at": [noon.replace(hour=0), noon],
            "none": [None, "n"],
            "new": [None, True],
        }
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"x": [1]}, {"x": ["a"]}),
        ({"x": [1]}, "x\nmany\n"),
        ({"x": [1]}, {"X": [1]}),
    ],
)
def test_columns_that_cannot_join_name_both_files(bitfilter, put, first, second):
    put("in/first", first)
    put("in/second", second)
    assert not bitfilter.fails("in", says=["in/first", "in/second"]).stdout


@pytest.mark.parametrize(
    ("files", "values"),
    [
        (["x\n1\n", "x\n1.5\n"], [1.0, 1.5]),
        (["x\n1\n", "x\n007\n"], ["1", "007"]),
        (["x\n", "x\n1\n"], [1]),
        (["x\n1\n", {"x": ["a"]}], ["1", "a"]),
        ([{"x": [None]}, "x\n1\n", "x\na\n"], [None, "1", "a"]),
    ],
)
def test_text_takes_the_type_that_holds_every_file(bitfilter, put, files, values):
    for number, contents in enumerate(files):
        put(f"in/{number}", contents)
    assert table_of(bitfilter, "in")["x"].to_pylist() == values


def test_no_number_is_rounded_to_fit_another_file(bitfilter, put):
    put("in/0", {"x": [2**53 + 1]})
    put("in/1", "x\n0.5\n")
    bitfilter.fails("in", "-o", "out.parquet", says=["in/0", "9007199254740993"])


def test_a_required_or_nested_column_may_be_missing(bitfilter, put):
    fields = [pa.field("x", pa.int64(), False), pa.field("tags", pa.list_(pa.int64()), False)]
    put("in/a.parquet", pa.table([[1], [[1, 2]]], schema=pa.schema(fields)))
    put("in/b.parquet", {"y": [2]})
    assert table_of(bitfilter, "in").to_pydict() == {
        "x": [1, None],
        "tags": [[1, 2], None],
        "y": [None, 2],
    }


def test_nested_columns_that_differ_block_only_their_own_use(bitfilter, put):
    put("in/a.parquet", {"x": [1], "s": [{"a": 1}]})
    put("in/b.parquet", {"x": [2], "s": [{"a": [2], "b": "new"}]})
    assert bitfilter("in", "-s", "x,s.b").lines[1:] == ["1,", "2,new"]
    bitfilter("in", "--verify")
    assert len(bitfilter("in", "--schema").lines) == 5
    bitfilter.fails("in", "-o", "out.parquet", says=["in/a.parquet", "in/b.parquet", "--select"])


@pytest.mark.parametrize(
    "job",
    [
        ["--in", "usr=keys"],
        ["--not-in", "usr=keys:usr"],
        ["--set", "s=keys", "-p", "usr IN s"],
        ["--lookup", "usr=keys"],
        ["--asof", "usr=keys"],
        ["--asof", "usr=keys:at..usr"],
        ["--in", "at,usr=keys"],
    ],
)
def test_every_file_of_a_key_folder_has_the_key(bitfilter, put, job):
    put("keys/a.csv", "usr,at,v\n1,1,0\n")
    put("keys/b.csv", "user_id,at,v\n2,2,0\n")
    bitfilter.fails(*job, stdin="usr,at\n2,2\n", says='keys/b.csv has no column "usr"')


def test_a_key_column_must_be_in_every_file_or_its_path(bitfilter, put):
    put("keys.txt", "1\n")
    put("in/usr=1/a.csv", "x\n1\n")
    put("in/z.csv", "x,usr\n2,2\n")
    assert bitfilter("in", "--not-in", "usr=keys.txt").lines == ["x,usr", "2,2"]
    put("in/zz.csv", "x,user\n3,1\n")
    bitfilter.fails("in", "--not-in", "usr=keys.txt", says=["in/zz.csv", "usr"])


@pytest.mark.parametrize(
    ("keys", "type_"),
    [
        (["1.50", "2.25"], "decimal(38,2)"),
        (["1.10", "1.2"], "string"),
        ([".5", "1.5"], "string"),
        (["01.5"], "string"),
        (["1.0", "2.25"], "float64"),
    ],
)
def test_a_key_with_a_point_reads_back_as_it_was_written(bitfilter, keys, type_):
    rows = "k,n\n" + "".join(f"{key},1\n" for key in keys)
    bitfilter("--type", "k=string", "--partition-by", "k", "-o", "out", stdin=rows)
    assert bitfilter("out", "-s", "k", "--to", "tsv").text.replace('"', "").split() == ["k", *keys]
    assert type_ in bitfilter("out", "--schema").text
