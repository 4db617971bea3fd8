"""Where the table comes from: files, pipes and several of them."""

import gzip
import os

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


def test_a_closed_standard_input_is_an_error(bitfilter):
    bitfilter.fails(preexec_fn=lambda: os.close(0), says="standard input")
