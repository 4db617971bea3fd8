"""Outputs appear whole or not at all, and a failed write is an error."""

import contextlib
import gzip
import os
import signal
import stat

import pyarrow as pa
import pytest

TABLE = "x,y\n1,a\n7,b\n"
LONG_TABLE = "x,y\n" + "".join(f"{row},text {row}\n" for row in range(200_000))


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_the_extension_chooses_the_format_and_to_overrides_it(bitfilter, tmp_path):
    bitfilter("-p", "x>5", "-o", "a.tsv", "--rest", "b.csv", stdin=TABLE)
    bitfilter("-p", "x>5", "--to", "tsv", "-o", "c.csv", "--rest", "d.dat", stdin=TABLE)
    bitfilter("-p", "x>5", "--to", "tsv", "-o", "e.dat", "--rest", "f.csv", stdin=TABLE)
    assert contents(tmp_path) == {
        **dict.fromkeys(["a.tsv", "c.csv", "e.dat"], "x\ty\n7\tb\n"),
        **dict.fromkeys(["b.csv", "f.csv"], "x,y\n1,a\n"),
        "d.dat": "x\ty\n1\ta\n",
    }


def test_an_unknown_extension_needs_to(bitfilter):
    bitfilter.fails("-o", "out.dat", stdin=TABLE, says=["out.dat", "--to"])


@pytest.mark.parametrize("table", [LONG_TABLE, "x,y\n"], ids=["long", "empty"])
def test_gz_and_zst_compress_the_whole_output(bitfilter, tmp_path, table):
    for name in ["out.csv.gz", "out.csv.zst"]:
        bitfilter("--no-output-header", "-o", name, stdin=table)
    rows = table.removeprefix("x,y\n").encode()
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == rows
    assert pa.input_stream(tmp_path / "out.csv.zst", "zstd").read() == rows


@pytest.mark.parametrize("other", ["out.csv", "./out.csv", "link.csv"])
def test_two_outputs_cannot_be_one_file(bitfilter, tmp_path, other):
    (tmp_path / "link.csv").symlink_to("out.csv")
    bitfilter.fails("-p", "x>5", "-o", "out.csv", "--rest", other, stdin=TABLE, says="both")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("name", ["data.csv", "data.col", "data.csv.gz"])
def test_the_output_may_be_the_input_and_keeps_its_permissions(bitfilter, tmp_path, name):
    bitfilter("-o", name, stdin=LONG_TABLE)
    (tmp_path / name).chmod(0o600)
    bitfilter("-p", "x>=199999", name, "-o", name)
    assert bitfilter(name).text == "x,y\n199999,text 199999\n"
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert os.listdir(tmp_path) == [name]


def test_a_new_file_follows_the_umask(bitfilter, tmp_path):
    bitfilter("-o", "out.csv", stdin=TABLE, umask=0o027)
    assert stat.S_IMODE((tmp_path / "out.csv").stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("arguments", "tail", "limits", "says"),
    [
        (["-p", "x >"], "", {}, "^"),
        (["-p", "x>5"], "1,2,3\n", {}, "line 200002"),
        (["-p", "x>5", "--rest", "/dev/full", "--to", "csv"], "", {}, "/dev/full: No space"),
        (["-p", "x>5", "--rest", "no/rest.csv"], "", {}, "no/rest.csv: No such file"),
        ([], "", {"FSIZE": 100_000}, "out.csv: File too large"),
    ],
)
def test_a_failure_leaves_the_old_output(bitfilter, tmp_path, arguments, tail, limits, says):
    (tmp_path / "out.csv").write_text("old")
    bitfilter.fails(*arguments, "-o", "out.csv", stdin=LONG_TABLE + tail, limits=limits, says=says)
    assert contents(tmp_path) == {"out.csv": "old"}


@contextlib.contextmanager
def midway(bitfilter, *arguments, **options):
    """A process that has written some of its output, and waits for more input."""
    with bitfilter.start("-p", "x>0", "--rest", "-", *arguments, **options) as process:
        process.stdin.write(LONG_TABLE.encode())
        process.stdin.flush()
        assert process.stdout.read(1)
        yield process


def restore_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize(
    "output", [["out.csv"], ["parts", "--add", "k=x%3", "--partition-by", "k"]]
)
def test_a_signal_leaves_the_old_output_and_no_temporary(bitfilter, tmp_path, name, output):
    (tmp_path / "out.csv").write_text("old")
    with midway(bitfilter, "--to", "csv", "-o", *output, preexec_fn=restore_signals) as process:
        process.send_signal(signal.Signals[name])
        assert process.wait() == -signal.Signals[name]
        assert process.stderr.read() == b""
    assert os.listdir(tmp_path) == ["out.csv"]
    assert contents(tmp_path) == {"out.csv": "old"}


@pytest.mark.parametrize("name", ["out.parquet", "out.col"])
def test_ctrl_c_leaves_an_old_typed_output(bitfilter, tmp_path, name):
    (tmp_path / name).write_text("old")
    with midway(bitfilter, "-o", name, preexec_fn=restore_signals) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert contents(tmp_path) == {name: "old"}


def test_a_hangup_stays_ignored_under_nohup(bitfilter, tmp_path):
    def ignore():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with midway(bitfilter, "-o", "out.csv", preexec_fn=ignore) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert process.returncode == 0
    assert (tmp_path / "out.csv").read_text() == LONG_TABLE.replace("\n0,text 0", "")


@pytest.mark.parametrize("inherits_ignoring", [False, True])
def test_a_closed_pipe_ends_it_silently(bitfilter, tmp_path, inherits_ignoring):
    (tmp_path / "in.csv").write_text(LONG_TABLE)
    with bitfilter.start("in.csv", restore_signals=not inherits_ignoring) as process:
        assert process.stdout.readline() == b"x,y\n"
        process.stdout.close()
        assert process.wait() == -signal.SIGPIPE
        assert process.stderr.read() == b""


@pytest.mark.parametrize("arguments", [[], ["-c"], ["--schema"], ["--to", "col"], ["--help"]])
def test_a_full_device_is_an_error(bitfilter, arguments):
    with open("/dev/full", "wb") as full:
        bitfilter.fails(*arguments, stdin=TABLE, stdout=full, says="standard output: No space")


def test_a_closed_standard_output_is_an_error(bitfilter):
    bitfilter.fails(stdin=TABLE, preexec_fn=lambda: os.close(1), says="standard output")


def test_a_named_pipe_is_written_directly(bitfilter, tmp_path):
    os.mkfifo(tmp_path / "out.csv")
    (tmp_path / "in.csv").write_text(LONG_TABLE)
    with bitfilter.start("in.csv", "-o", "out.csv") as process:
        assert (tmp_path / "out.csv").read_text() == LONG_TABLE
        assert process.wait() == 0
    assert (tmp_path / "out.csv").is_fifo()


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_by_name_appends_where_the_shell_said(bitfilter, tmp_path, name):
    (tmp_path / "log").write_text("before\n")
    with open(tmp_path / "log", "a") as log:
        bitfilter("--to", "csv", "-o", name, stdin=TABLE, stdout=log)
    assert contents(tmp_path) == {"log": "before\n" + TABLE}


@pytest.mark.parametrize(
    ("packed", "codec"), [("good.parquet", "snappy"), ("good.col", "zstd"), ("good.csv.gz", "gzip")]
)
def test_compress_spares_plain_text_beside_an_output_that_it_suits(
    bitfilter, tmp_path, packed, codec
):
    outputs = ["--passed", packed, "--failed", "bad.csv", "--compress", codec]
    result = bitfilter("--rule", "big=x>1", *outputs, stdin="x\n1\n2\n")
    assert result.lines == ["rule,pass,fail,null", "big,1,1,0"]
    assert (tmp_path / "bad.csv").read_text() == "x,failed_rules\n1,big\n"
    assert bitfilter(packed).text == "x\n2\n"
