"""Where the table comes from: files, pipes and several of them."""

import bz2
import gzip
import lzma
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TABLE = "x,y\n1,a\n7,b\n"


@pytest.mark.parametrize("to", ["csv", "col", "parquet"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_contents_tell_the_format_of_a_file_a_redirection_and_a_pipe(bitfilter, tmp_path, to, pack):
    stored = pack(bitfilter("--to", to, stdin=TABLE).stdout)
    (tmp_path / "data").write_bytes(stored)
    assert bitfilter("data").text == TABLE
    assert bitfilter(stdin=stored).text == TABLE
    with open(tmp_path / "data", "rb") as file:
        assert bitfilter("-", stdin=file).text == TABLE


def test_a_redirection_is_read_from_where_it_stands(bitfilter, tmp_path):
    (tmp_path / "data").write_bytes(b"junk" + bitfilter("--to", "col", stdin=TABLE).stdout)
    with open(tmp_path / "data", "rb", buffering=0) as file:
        file.seek(4)
        assert bitfilter(stdin=file).text == TABLE


def test_a_named_pipe_is_an_input(bitfilter, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with bitfilter.start("fifo") as process:
        (tmp_path / "fifo").write_text(TABLE)
        assert process.communicate()[0].decode() == TABLE


def test_inputs_form_one_table_in_their_order(bitfilter, tmp_path):
    bitfilter("-o", "first.col", stdin=TABLE)
    (tmp_path / "last.csv").write_text("y,x\nd,9\n")
    result = bitfilter("-n", "-p", "x>1", "first.col", "-", "last.csv", stdin="x\n8\n0\n")
    assert [line.split(",")[::2] for line in result.lines] == [
        ["row", "y"],
        ["1", "b"],
        ["2", ""],
        ["4", "d"],
    ]


def test_inputs_may_outnumber_the_descriptors(bitfilter, tmp_path):
    for number in range(200):
        (tmp_path / f"{number}.csv").write_text(f"x\n{number}\n")
    names = [f"{number}.csv" for number in range(200)]
    result = bitfilter("-j", 2, *names, limits={"NOFILE": 100})
    assert result.lines == ["x", *map(str, range(200))]


def test_a_header_alone_is_an_empty_table(bitfilter):
    assert bitfilter(stdin="x,y\n").text == "x,y\n"
    assert bitfilter("-c", stdin="x,y\n").text == "0\n"


def test_an_empty_or_missing_input_is_named_before_any_output(bitfilter, tmp_path):
    (tmp_path / "good.csv").write_text(TABLE)
    (tmp_path / "none.csv").touch()
    bitfilter.fails(says=["standard input", "empty"])
    assert not bitfilter.fails("good.csv", "none.csv", says=["none.csv", "empty"]).stdout
    assert not bitfilter.fails("good.csv", "gone.csv", says=["gone.csv", "No such file"]).stdout


def test_a_cut_gzip_stream_is_an_error_and_not_fewer_rows(bitfilter):
    stream = gzip.compress(b"x\n" + b"1\n" * 100_000)
    assert not bitfilter.fails("-c", stdin=stream[:-5], says="truncated").stdout


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_threads_share_large_and_small_compressed_files(bitfilter, tmp_path, codec):
    dice = random.Random(1)
    whole, names = b"", []
    for rows, member_bytes in (90_000, 1 << 30), (60_000, 65_280), (3, 5), (50_000, 1 << 30):
        body = b"".join(b"%d,k%x\n" % (row, dice.getrandbits(80)) for row in range(rows))
        text = b"n,key\n" + body
        members = (text[at : at + member_bytes] for at in range(0, len(text), member_bytes))
        packed = b"".join(pa.Codec(codec, 1).compress(member, asbytes=True) for member in members)
        names.append(f"{len(names)}.csv")
        (tmp_path / names[-1]).write_bytes(packed)
        whole += body
    for threads in 1, 7:
        assert bitfilter(*names, "-j", threads).stdout == b"n,key\n" + whole
    assert bitfilter("-j", 7, stdin=packed).stdout == text
    (tmp_path / names[-1]).write_bytes(packed[:-3])
    bitfilter.fails(*names, "-c", "-j", 7, says=[names[-1], f"{codec} data is truncated"])
    assert bitfilter(*names, "-c", "-j", 7, "-m", 150_010).text == "150010\n"


def test_a_closed_standard_input_is_an_error(bitfilter):
    bitfilter.fails(preexec_fn=lambda: os.close(0), says="standard input")


@pytest.mark.parametrize(
    ("contents", "says"),
    [
        (b"PK\3\4\x14\0\0\0", "Excel"),
        (bz2.compress(TABLE.encode()), "bzcat"),
        (lzma.compress(TABLE.encode()), "xzcat"),
    ],
)
def test_another_format_is_refused_by_name_as_input_and_as_keys(
    bitfilter, tmp_path, contents, says
):
    (tmp_path / "data").write_bytes(contents)
    bitfilter.fails("data", "-c", says=["data", says])
    bitfilter.fails("--not-in", "y=data", stdin=TABLE, says=["data", says])


def test_text_that_only_resembles_another_format_is_read(bitfilter):
    for header in ["{id}", "[id]", "PK", "BZh", "Obj"]:
        assert bitfilter("-c", stdin=f"{header}\n1\n").text == "1\n"
    assert bitfilter("--from", "csv", "-c", stdin='{"a"}\n1\n').text == "1\n"


def test_a_bitmap_is_no_table(bitfilter, tmp_path):
    (tmp_path / "rows.bitmap").write_bytes(b"a")
    bitfilter.fails("rows.bitmap", says="bitmap is not a format of tables")


ADDRESSES = ["10.0.0.9", "9.0.0.1", None, "10.0.0.10"] * 3


@pytest.mark.parametrize("to", ["parquet", "arrow", "col"])
def test_type_parses_stored_strings(on_device, tmp_path, to):
    pq.write_table(pa.table({"ip": ADDRESSES}), tmp_path / "source.parquet")
    on_device("source.parquet", "-o", f"in.{to}", "--device", "cpu")
    (tmp_path / "ranges.csv").write_text("first,last,net\n10.0.0.10,10.0.0.99,lab\n")
    asof = ["--type", "ip=ipv4", "--asof", "ip=ranges.csv:first..last"]
    # By their bytes, all the strings are above this bound, or all below it.
    result = on_device(*asof, "-p", "ip > '9.9.9.9'", "--count-by", "ip,net", *[f"in.{to}"] * 2)
    assert result.lines == ["ip,net,count", "10.0.0.9,,6", "10.0.0.10,lab,6"]


@pytest.mark.parametrize("dictionary", [False, True])
def test_a_stored_string_that_does_not_parse_is_named(bitfilter, tmp_path, dictionary):
    table = pa.table({"n": [1, 2, 3] * 9, "day": ["2024-03-01", "soon", None] * 9})
    pq.write_table(table, tmp_path / "in.parquet", use_dictionary=dictionary)
    typed = ["in.parquet", "--type", "day=date"]
    bitfilter.fails(*typed, says=["in.parquet", '"day"', "'soon' is not a valid date"])
    assert bitfilter(*typed, "-p", "n != 2", "-m", 2).lines == ["n,day", "1,2024-03-01", "3,"]


def test_the_layout_never_decides_whether_a_bad_string_fails_a_job(bitfilter, tmp_path):
    table = pa.table({"n": [1, 2, 3], "day": ["2024-03-01", "soon", "2024-03-03"]})
    pq.write_table(table, tmp_path / "groups", row_group_size=1)
    pq.write_table(table, tmp_path / "whole", write_statistics=False)
    pages = {"write_page_index": True, "data_page_size": 1, "write_batch_size": 1}
    pq.write_table(table, tmp_path / "pages", use_dictionary=False, **pages)
    bitfilter("whole", "--to", "arrow", "-o", "arrow")
    bitfilter("whole", "--to", "csv", "-o", "text")
    (tmp_path / "keys").write_text("2024-03-01\n")
    for name in "groups", "whole", "pages", "arrow", "text":
        typed = [name, "--type", "day=date"]
        for job in (
            ["-p", "n = 1 AND day > '2000-01-01'", "-c"],
            ["-p", "n > 0 OR day IS NULL", "-c"],
            ["-p", "n != 2", "--in", "day=keys", "-v", "-c"],
            ["-p", "n != 2", "--max", "day", "--rest", "rest.bitmap"],
        ):
            bitfilter.fails(*typed, *job, says="'soon' is not a valid date")
        assert bitfilter(*typed, "-p", "n != 2", "--in", "day=keys", "-c").text == "1\n"
        others = bitfilter(*typed, "-p", "n = 2", "-v", "-s", "day", "--to", "jsonl")
        assert others.lines == ['{"day":"2024-03-01"}', '{"day":"2024-03-03"}']


@pytest.mark.parametrize("layout", [{"row_group_size": 1}, {}, {"write_statistics": False}])
def test_nor_whether_a_date_past_the_range_of_its_type_does(bitfilter, tmp_path, layout):
    last_day = 2_932_896
    table = pa.table({"n": [1, 2, 3], "until": pa.array([1, last_day, None], pa.date32())})
    pq.write_table(table, tmp_path / "in", **layout)
    typed = ["in", "--type", "until=timestamp(ns)"]
    for predicate in "until IS NULL", "n = 1 AND until < '2000-01-01'":
        bitfilter.fails(*typed, "-p", predicate, "-c", says="outside the range")
    for others in ["-p", "n != 2"], ["-p", "n = 2", "-v"]:
        assert bitfilter(*typed, *others).lines == ["n,until", "1,1970-01-02T00:00:00", "3,"]
    assert bitfilter(*typed, "-p", "n != 2", "--max", "until").lines[1] == "2,1970-01-02T00:00:00"


def test_text_beside_stored_addresses_is_read_as_addresses(bitfilter):
    bitfilter("--type", "ip=ipv4", "-o", "old.col", stdin="ip\n9.0.0.1\n")
    assert bitfilter("-", "old.col", "--max", "ip", stdin="ip\n10.0.0.1\n").lines[1] == "2,10.0.0.1"


def test_text_that_conflicts_with_a_stored_type_gives_its_line(bitfilter):
    bitfilter("-o", "old.col", stdin=TABLE)
    bitfilter.fails("old.col", "-", stdin="x\n3\nn/a\n", says=["old.col", "line 3", "n/a"])
