"""Where text is cut into blocks, and how fast it arrives, change no row and no line number."""

import csv
import io
import json
import random
import select
import zlib
from pathlib import Path

import pytest

BLOCK = 1 << 20
PIECES = ["a", "word ", ",", '"', "\n", "\r\n", "\r", "é", '""', "x" * 40]


def instruction_sets():
    flags = Path("/proc/cpuinfo").read_text().split()
    return ["scalar"] + [s for s, f in [("avx2", "avx2"), ("avx512", "avx512bw")] if f in flags]


def awkward_field(draw):
    value = "".join(draw.choices(PIECES, k=draw.randrange(1, 8)))
    if draw.random() < 0.2:
        value = "5" + value.replace(",", "").replace("\r", "").replace("\n", "")
        return value, value
    return '"' + value.replace('"', '""') + '"', value


@pytest.fixture(scope="module")
def awkward():
    """Three blocks of quoted line ends, doubled quotes and quotes that are data, and the values."""
    draw = random.Random(2)
    fields = [awkward_field(draw) for _ in range(500)]
    lines, rows = ["a,n,b\n"], []
    for n in range(45_000):
        a, b = draw.choices(fields, k=2)
        lines.append(f"{a[0]},{n},{b[0]}" + draw.choice(["\n", "\r\n", "\r"]))
        rows.append({"a": a[1], "n": n, "b": b[1]})
    return "".join(lines).encode(), rows


@pytest.mark.parametrize("isa", instruction_sets())
def test_awkward_quoting_is_exact_across_blocks(bitfilter, tmp_path, awkward, isa):
    data, rows = awkward
    assert len(data) > 2 * BLOCK
    (tmp_path / "in.csv").write_bytes(data)
    options = {"env": {"BITFILTER_ISA": isa}}
    printed = bitfilter("in.csv", "-j", 1, "--to", "jsonl", **options).stdout
    assert json.loads(b"[" + b",".join(printed.splitlines()) + b"]") == rows
    assert bitfilter("in.csv", "-j", 5, "--to", "jsonl", **options).stdout == printed
    assert bitfilter("-j", 3, "--to", "jsonl", stdin=data, **options).stdout == printed


def test_selected_lines_pass_through_across_blocks(bitfilter, awkward):
    data, rows = awkward
    text = bitfilter("-p", "n % 7 < 3", "-j", 3, stdin=data).text
    expected = [{**row, "n": str(row["n"])} for row in rows if row["n"] % 7 < 3]
    assert list(csv.DictReader(io.StringIO(text, newline=""))) == expected


@pytest.mark.parametrize("threads", [1, 4])
def test_the_first_fault_is_reported_at_its_true_line(bitfilter, tmp_path, awkward, threads):
    data, _ = awkward
    (tmp_path / "in.csv").write_bytes(data + b"short\n" + data + b"again\n")
    line = len(data.splitlines()) + 1
    bitfilter.fails("in.csv", "-c", "-j", threads, says=f"line {line} has 1 field")


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_block_can_end_at_any_byte_of_a_row(bitfilter, tmp_path, blocks):
    row = '1,"é""\r\n,"\r\n2,5"\r3,c\r\n'.encode()
    filler = b"0," + b"f" * 997 + b"\n"
    for inside in range(len(row) + 1):
        count, extra = divmod(blocks * BLOCK - inside - len(b"n,s\n0,f\n"), len(filler))
        data = b"n,s\n0,f" + b"f" * extra + b"\n" + filler * count + row
        (tmp_path / "in.csv").write_bytes(data)
        result = bitfilter("in.csv", "-p", "n > 0", "-j", 2, "--to", "jsonl")
        assert [json.loads(line)["s"] for line in result.lines] == ['é"\r\n,', '5"', "c"]
        (tmp_path / "in.csv").write_bytes(data + b"short")
        bitfilter.fails("in.csv", "-c", says=f"line {count + 7} has")


@pytest.mark.parametrize("before", [0, 300_000])
@pytest.mark.parametrize("piece", ["long", "a,\nb"])
def test_a_row_may_be_longer_than_a_block(bitfilter, tmp_path, before, piece):
    long = f'1,"{piece * BLOCK}"\n'
    (tmp_path / "in.csv").write_text("n,s\n" + "0,a\n" * before + long + "2,z\n")
    result = bitfilter("in.csv", "-j", 3, "-p", f"length(s) = {4 * BLOCK} OR n = 2")
    assert result.text == "n,s\n" + long + "2,z\n"


def test_an_unclosed_quote_does_not_draw_in_the_whole_input(bitfilter, tmp_path):
    with (tmp_path / "in.csv").open("wb") as file:
        file.write(b'n,s\n1,a\n2,"open\n')
        file.truncate(140 * BLOCK)
    bitfilter.fails("in.csv", "-c", says=["line 3:", "128 MiB", "quote"])


def gzipped(steps):
    packer = zlib.compressobj(wbits=31)
    packed = [(packer.compress(s) + packer.flush(zlib.Z_SYNC_FLUSH), out) for s, out in steps]
    return [*packed, (packer.flush(), b"")]


TRICKLE = [
    (b"n,s\n1,a\n2,", b"n,s\n1,a\n"),
    (b'"b\nc"\n0,no\n3', b'2,"b\nc"\n'),
    (b",d\n", b"3,d\n"),
]
SLOW_PIPES = {
    "cut within rows": ([], TRICKLE),
    "gzip": ([], gzipped(TRICKLE)),
    "another encoding": (["--encoding", "latin1", "-j", 1], TRICKLE),
    "shorter than a magic number": (
        ["--to", "jsonl"],
        [(b"n\n1\n", b'{"n":1}\n'), (b"2\n", b'{"n":2}\n')],
    ),
}


@pytest.mark.parametrize(("flags", "steps"), SLOW_PIPES.values(), ids=SLOW_PIPES)
def test_rows_from_a_slow_pipe_come_out_as_they_arrive(bitfilter, flags, steps):
    with bitfilter.start("-p", "n > 0", *flags, bufsize=0) as process:
        try:
            for sent, expected in steps:
                process.stdin.write(sent)
                received = b""
                while len(received) < len(expected):
                    assert select.select([process.stdout], [], [], 60)[0], "the row was held back"
                    piece = process.stdout.read(100)
                    assert piece, process.stderr.read()
                    received += piece
                assert received == expected
        finally:
            process.stdin.close()
        assert process.wait() == 0
