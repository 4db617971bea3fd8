"""A GPU expands Snappy, LZ4 and zstd from any encoder, and leaves the rest to the host."""

import random
import struct

import numpy as np
import pyarrow as pa
import pytest
from gpu_pages import assert_kernels_decode, assert_same_outcome, work_of
from parquet_support import handmade, saved, varint

pytestmark = pytest.mark.unserved

SNAPPY, ZSTD, LZ4_RAW = 1, 6, 7
KIB = 1 << 10


def long_columns(rows):
    chance = np.random.default_rng(1)
    words = [chance.bytes(n % 150).hex() for n in range(400)]
    return {
        "words": ["/".join(words[i] for i in chance.integers(0, 400, 3)) for _ in range(rows // 40)]
        + [""] * (rows - rows // 40),
        "prices": chance.integers(0, 10**6, rows),
        "noise": chance.integers(0, 2**63, rows),
        "zeros": np.zeros(rows, np.int64),
    }


@pytest.mark.parametrize("codec", ["snappy", "lz4", "zstd"])
def test_pages_of_several_fragments_are_expanded(gpu, codec):
    table = pa.table(long_columns(19_000))
    options = {"use_dictionary": False, "compression": codec, "write_page_checksum": True}
    path = saved(gpu, table, data_page_version="1.0", **options)
    work = assert_kernels_decode(gpu, path, table)
    assert work.expanded == work.decoded == table.num_columns
    assert work.sent < path.stat().st_size + 64 * KIB


def test_a_long_zstd_page_is_expanded_by_the_host(gpu):
    table = pa.table({"x": np.arange(530_000) // 7})
    pages = {"data_page_size": 1 << 30, "max_rows_per_page": 1 << 30, "use_dictionary": False}
    path = saved(gpu, table, compression="zstd", **pages)
    result = gpu(path, "--sum", "x", "--stats", "--explain", "-j1")
    assert result.lines[1] == f"530000,{table['x'].to_numpy().sum()}"
    assert "decoding x; the host checks it and expands its zstd" in result.stderr
    assert work_of(result).expanded_on_host == 1


def random_sequences(chance, size, reach):
    """Literals and copies of every length, and the bytes that they make."""
    out, sequences = bytearray(), []
    while len(out) < size:
        literal = chance.randbytes(chance.choice([0, 0, 1, 3, 14, 15, 60, 61, 270, 300, 1500]))
        out += (literal := literal or b"x" * (not out))
        offset = chance.randint(1, min(len(out), chance.choice([1, 7, 40, 2000, reach])))
        length = chance.choice([4, 5, 11, 18, 19, 64, 274, 600])
        out += (out[-offset:] * (length // offset + 1))[:length]
        sequences.append((literal, offset, length))
    last = chance.randbytes(12 + -len(out) % 4)
    return sequences, last, bytes(out + last)


def as_snappy(sequences, last, size):
    def literal(text):
        stated = len(text) - 1
        width = 0 if stated < 60 else max((stated.bit_length() + 7) // 8, stated % 5)
        head = bytes([59 + width << 2]) + stated.to_bytes(width, "little") if width else None
        return (head or bytes([stated << 2])) + text if text else b""

    def copy(offset, length):
        if 4 <= length < 12 and offset < 2048:
            return bytes([offset >> 8 << 5 | length - 4 << 2 | 1, offset & 255])
        if offset < 65536 and offset % 3:
            return struct.pack("<BH", length - 1 << 2 | 2, offset)
        return struct.pack("<BI", length - 1 << 2 | 3, offset)

    pieces = [varint(size)]
    for text, offset, length in sequences:
        pieces += [literal(text), *(copy(offset, min(n, 64)) for n in range(length, 0, -64))]
    return b"".join([*pieces, literal(last)])


def as_lz4(sequences, last, _):
    def more(length):
        return b"\xff" * ((length - 15) // 255) + bytes([(length - 15) % 255]) * (length >= 15)

    def start(text, length):
        return bytes([min(len(text), 15) << 4 | min(length, 15)]) + more(len(text)) + text

    copies = (start(t, n - 4) + struct.pack("<H", at) + more(n - 4) for t, at, n in sequences)
    return b"".join([*copies, start(last, 0)])


def page_of(path, codec, compressed, size):
    return handmade(path, [(size // 4, 0, 3, compressed)], size // 4, 0, size, codec)


@pytest.mark.parametrize(
    ("codec", "encode", "reach"), [(SNAPPY, as_snappy, 1 << 20), (LZ4_RAW, as_lz4, 65535)]
)
def test_any_encoders_sequences_are_expanded(gpu, codec, encode, reach):
    sequences, last, plain = random_sequences(random.Random(2), 200 * KIB, reach)
    path = page_of(
        gpu.folder / "in.parquet", codec, encode(sequences, last, len(plain)), len(plain)
    )
    assert_kernels_decode(gpu, path, pa.table({"x": np.frombuffer(plain, np.int32)}))


def test_the_host_takes_a_long_page_that_cannot_be_split(gpu):
    size = 4 + (3 << 20) + 12
    compressed = as_snappy([(b"\1\0\0\0", 4, 3 << 20)], b"\1\0\0\0" * 3, size)
    result = gpu(page_of(gpu.folder / "in.parquet", SNAPPY, compressed, size), "--sum=x", "--stats")
    assert result.lines[1] == f"{size // 4},{size // 4}"
    assert work_of(result).refused > 0


@pytest.mark.parametrize("place", [0, 0.3, 0.999])
def test_damage_to_a_split_page_has_the_cpus_outcome(gpu, bitfilter, place):
    plain = np.random.default_rng(3).integers(0, 9, 40_000, np.int32).tobytes()
    compressed = bytearray(pa.compress(plain, "snappy", asbytes=True))
    at = int(place * len(compressed))
    compressed[at : at + 6] = b"\xfc" * 6
    path = page_of(gpu.folder / "in.parquet", SNAPPY, bytes(compressed), len(plain))
    assert assert_same_outcome(gpu, bitfilter, path, ["x"])


def mixed_content(chance, size):
    """Stretches that lead zstd to each kind of block, literals and table."""
    words = [chance.bytes(n % 9 + 1).hex().encode() for n in range(60)]
    makers = [
        lambda n: chance.bytes(n),
        lambda n: bytes([7]) * n,
        lambda n: chance.integers(0, 5, n, np.uint8).tobytes(),
        lambda n: chance.geometric(0.03, n).astype(np.uint8).tobytes(),
        lambda n: chance.integers(0, 50, n // 8).tobytes(),
        lambda n: np.arange(n // 8).tobytes(),
        lambda n: b" ".join(words[i] for i in chance.integers(0, 60, n // 10)),
        lambda n: b"".join(b"x" + words[i] for i in chance.integers(0, 3, n // 5)),
    ]
    pieces = []
    while sum(map(len, pieces)) < size:
        make = makers[chance.integers(len(makers))]
        pieces += [make(n) for n in chance.choice([24, 200, 1200, 5000], chance.integers(1, 4))]
    return [piece + bytes(-len(piece) % 4) for piece in pieces]


def streamed(pieces):
    """A frame without a stated size, with a block for each piece."""
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        for piece in pieces:
            stream.write(piece)
            stream.flush()
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("level", [-5, 1, 7, 19, "streamed"])
def test_zstd_of_any_level_is_expanded(gpu, level, pytestconfig):
    chance = np.random.default_rng(pytestconfig.getoption("--random-seed"))
    pieces = mixed_content(chance, (50 if level == "streamed" else 150) * KIB)
    plain = b"".join(pieces)
    frame = (
        streamed(pieces)
        if level == "streamed"
        else pa.Codec("zstd", level).compress(plain, asbytes=True)
    )
    path = page_of(gpu.folder / "in.parquet", ZSTD, frame, len(plain))
    assert_kernels_decode(gpu, path, pa.table({"x": np.frombuffer(plain, np.int32)}))


def zstd_frame(*blocks):
    """Each block is its kind, its stated size and its content."""
    headers = [size << 3 | kind << 1 for kind, size, _ in blocks]
    headers[-1] |= 1
    body = (headers[i].to_bytes(3, "little") + block[2] for i, block in enumerate(blocks))
    return b"\x28\xb5\x2f\xfd\x00\x40" + b"".join(body)


def compressed_block(content):
    return 2, len(content), content


def test_zstd_runs_and_repeated_tables_are_expanded(gpu):
    # Eight literals `z`, and two sequences from tables of one symbol: four literals, and a copy of
    # four at the second most recent offset. The next has raw literals, and repeats the tables.
    first = compressed_block(b"\x41z" + b"\x02\x54\x04\x01\x01" + b"\x04")
    second = compressed_block(b"\x40abcdefgh" + b"\x02\xfc" + b"\x04")
    frame = zstd_frame((1, 400, b"r"), (0, 4, b"1234"), first, second, (0, 0, b""))
    plain = b"r" * 400 + b"1234" + b"z" * 16 + b"abcdabcdefghhhhh"
    path = page_of(gpu.folder / "in.parquet", ZSTD, frame, len(plain))
    assert_kernels_decode(gpu, path, pa.table({"x": np.frombuffer(plain, np.int32)}))


@pytest.mark.parametrize("rows", [1, 3, 3000])
def test_a_zstd_checksum_is_checked(gpu, bitfilter, rows):
    table = pa.table({"x": [random.Random(n).randbytes(5) for n in range(rows)]})
    path = gpu.folder / "checked.parquet"
    bitfilter(saved(gpu, table), "-o", path, "--compress", "zstd")
    assert assert_kernels_decode(gpu, path, table).expanded > 0


def test_a_wrong_zstd_checksum_has_the_cpus_outcome(gpu, bitfilter):
    frame = bytearray(zstd_frame((0, 40, bytes(range(40)))) + b"none")
    frame[4] |= 4
    path = page_of(gpu.folder / "in.parquet", ZSTD, bytes(frame), 40)
    assert assert_same_outcome(gpu, bitfilter, path, ["x"])


def test_the_host_takes_a_page_of_several_zstd_frames(gpu):
    frames = pa.compress(b"\1\0\0\0" * 50, "zstd", asbytes=True) * 2
    result = gpu(page_of(gpu.folder / "in.parquet", ZSTD, frames, 400), "--sum=x", "--stats")
    assert result.lines[1] == "100,100"
    assert work_of(result).refused > 0
