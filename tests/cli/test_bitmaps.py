"""Bitmaps and Roaring, as outputs and as masks."""

import gzip
import struct

import numpy as np
import pytest

FORMS = ["bitmap", "roaring", "roaring64"]
WINDOW = 65536


@pytest.fixture
def pyroaring():
    return pytest.importorskip("pyroaring")


@pytest.fixture
def truths(tmp_path):
    """Saves in.npy, whose windows call for every kind of container, and for none."""
    rng = np.random.default_rng(1)
    row = np.arange(WINDOW)
    windows = [rng.random(WINDOW) < share for share in (0.01, 0, 0.5, 1)]
    windows += [row % 16 == 0, (row % 16 == 0) | (row == 2), row % 1000 > 300, row[:12345] % 7 < 3]
    values = np.concatenate(windows)
    np.save(tmp_path / "in.npy", values.astype("u1"))
    return values


def save_rows(tmp_path, rows):
    np.save(tmp_path / "in.npy", np.zeros(rows, "u1"))


def packed(values):
    return np.packbits(values, bitorder="little").tobytes()


def masked_rows(bitfilter, mask, **options):
    lines = bitfilter("--mask", mask, "-n", "in.npy", **options).lines
    return [int(line.split(",")[0]) for line in lines[1:]]


def test_a_bitmap_joins_inputs_at_any_bit(bitfilter, tmp_path, truths):
    pieces = np.split(truths, [1, 1, 8, 75, 1100, 200003])
    for number, piece in enumerate(pieces):
        np.save(tmp_path / f"{number}.npy", piece.astype("u1"))
    args = ["--to", "bitmap", *(f"{number}.npy" for number in range(len(pieces)))]
    assert bitfilter("-p", "x = 1", *args).stdout == packed(truths)
    assert bitfilter("-v", "-p", "x = 1", *args).stdout == packed(~truths)
    assert bitfilter(*args).stdout == packed(truths | True)
    first = truths & (truths.cumsum() <= 9)
    assert bitfilter("-p", "x = 1", "-m", 9, *args).stdout == packed(first)


@pytest.mark.parametrize("predicate", ["x = 1", "x = 2"])
@pytest.mark.parametrize(("form", "name"), [("roaring", "BitMap"), ("roaring64", "BitMap64")])
def test_pyroaring_reads_the_rows_and_writes_no_smaller(
    bitfilter, pyroaring, truths, form, name, predicate
):
    written = bitfilter("-p", predicate, "--to", form, "in.npy").stdout
    expected = getattr(pyroaring, name)(np.flatnonzero(truths & (predicate == "x = 1")).tolist())
    assert type(expected).deserialize(written) == expected
    expected.run_optimize()
    assert len(written) <= len(expected.serialize())


@pytest.mark.parametrize("windows", [1, 3, 4, 9])
@pytest.mark.parametrize("step", [1, 100])
def test_headers_are_pyroarings_byte_for_byte(bitfilter, tmp_path, pyroaring, windows, step):
    np.save(tmp_path / "in.npy", (np.arange(windows * WINDOW) % step).astype("u1"))
    expected = pyroaring.BitMap(range(0, windows * WINDOW, step)).serialize()
    assert bitfilter("-p", "x = 0", "--to", "roaring", "in.npy").stdout == expected
    (tmp_path / "m.roaring").write_bytes(expected)
    assert bitfilter("--mask", "m.roaring", "--to", "roaring", "in.npy").stdout == expected


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("form", FORMS)
def test_a_mask_keeps_the_rows_that_made_it(bitfilter, truths, form, suffix):
    bitfilter("-p", "x = 1", "-o", f"m.{form}{suffix}", "in.npy")
    assert masked_rows(bitfilter, f"m.{form}{suffix}") == np.flatnonzero(truths).tolist()


@pytest.mark.parametrize("form", ["bitmap", "roaring"])
def test_a_mask_may_come_from_a_pipe(bitfilter, truths, form):
    mask = bitfilter("-p", "x = 1", "--to", form, "in.npy").stdout
    assert masked_rows(bitfilter, "/dev/stdin", stdin=mask) == np.flatnonzero(truths).tolist()


@pytest.mark.parametrize("mask", [gzip.compress(b"\x01", mtime=0), b"\x3a\x30" + bytes(6)])
def test_a_bitmap_may_look_like_another_format(bitfilter, tmp_path, mask):
    save_rows(tmp_path, 8 * len(mask))
    (tmp_path / "m.bitmap").write_bytes(mask)
    assert bitfilter("--mask", "m.bitmap", "--to", "bitmap", "in.npy").stdout == mask


def test_text_may_start_like_roaring(bitfilter):
    assert bitfilter("-c", stdin=";0;a\n0;5;x\n1;6;y\n").text == "2\n"


@pytest.mark.parametrize(
    ("mask", "says"),
    [(b"", "has 0 bytes"), (b"\x01", "need 2"), (bytes(3), "has 3 bytes"), (b"\x00\x04", "row 10")],
)
def test_a_bitmap_of_another_input_is_an_error(bitfilter, tmp_path, mask, says):
    save_rows(tmp_path, 10)
    (tmp_path / "m.bitmap").write_bytes(mask)
    bitfilter.fails("--mask", "m.bitmap", "-c", "in.npy", says=["m.bitmap", says])


@pytest.mark.parametrize("name", ["bitmapwithruns.bin", "bitmapwithoutruns.bin"])
def test_the_specifications_32_bit_files(bitfilter, tmp_path, corpus, name):
    expected = [*range(0, 100000, 1000), *range(300000, 600000, 3), *range(700000, 800000)]
    save_rows(tmp_path, 800000)
    assert masked_rows(bitfilter, corpus / "roaring" / name) == expected
    save_rows(tmp_path, 799999)
    bitfilter.fails("--mask", corpus / "roaring" / name, "-c", "in.npy", says=[name, "row 799999"])


@pytest.mark.parametrize("name", ["bitmap64.bin", "portable_bitmap64.bin"])
def test_the_specifications_64_bit_files(bitfilter, tmp_path, corpus, pyroaring, name):
    stored = (corpus / "roaring" / name).read_bytes()
    (tmp_path / "m.roaring64").write_bytes(stored)
    save_rows(tmp_path, 10)
    last = pyroaring.BitMap64.deserialize(stored).max()
    bitfilter.fails("--mask", "m.roaring64", "-c", "in.npy", says=f"row {last},")


def arrays(*containers, count=None, shift=0):
    """A bitmap without runs, from each array container's key and values."""
    start = 8 + 8 * len(containers) + shift
    keys = offsets = values = b""
    for key, items in containers:
        keys += struct.pack("<HH", key, len(items) - 1)
        offsets += struct.pack("<I", start + len(values))
        values += struct.pack(f"<{len(items)}H", *items)
    return struct.pack("<II", 12346, count or len(containers)) + keys + offsets + values


def runs(cardinality, *numbers):
    header = struct.pack("<IBHHH", 12347, 1, 0, cardinality - 1, len(numbers) // 2)
    return header + struct.pack(f"<{len(numbers)}H", *numbers)


def buckets(*keys, count=None):
    contents = b"".join(struct.pack("<I", key) + arrays((0, [1])) for key in keys)
    return struct.pack("<Q", count or len(keys)) + contents


DAMAGED = {
    "cookie.roaring": (buckets(0), ".roaring64"),
    "count.roaring": (arrays(count=65537), "too many"),
    "keys.roaring": (arrays((1, [1]), (1, [2])), "keys"),
    "offset.roaring": (arrays((0, [1]), shift=2), "not where"),
    "order.roaring": (arrays((0, [2, 1])), "out of order"),
    "repeat.roaring": (arrays((0, [1, 1])), "out of order"),
    "bitset.roaring": (arrays((0, [0] * 4097))[:-2], "miscounted"),
    "overlap.roaring": (runs(6, 0, 3, 2, 3), "out of order"),
    "overrun.roaring": (runs(2, 65535, 1), "out of range"),
    "no_runs.roaring": (runs(1), "miscounted"),
    "tail.roaring": (arrays((0, [1])) + b"\0", "more follows"),
    "buckets.roaring64": (buckets(0, 0), "buckets"),
    "count.roaring64": (buckets(0, count=2**63), "truncated"),
    "narrow.roaring64": (arrays((0, [1, 2, 3])), "32-bit"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_roaring_mask_is_an_error(bitfilter, tmp_path, name):
    stored, says = DAMAGED[name]
    save_rows(tmp_path, 2 * WINDOW)
    (tmp_path / name).write_bytes(stored)
    bitfilter.fails("--mask", name, "-c", "in.npy", says=[name, says])


@pytest.mark.parametrize(
    ("name", "whole"), [("m.roaring", runs(5, 0, 3, 9, 0)), ("m.roaring64", buckets(0))]
)
def test_every_truncation_is_noticed(bitfilter, tmp_path, name, whole):
    save_rows(tmp_path, 10)
    for size in range(len(whole)):
        (tmp_path / name).write_bytes(whole[:size])
        bitfilter.fails("--mask", name, "-c", "in.npy", says=[name, "truncated"])
    (tmp_path / name).write_bytes(whole)
    assert masked_rows(bitfilter, name) in ([0, 1, 2, 3, 9], [1])


@pytest.mark.parametrize("form", FORMS)
def test_a_summary_has_no_row_positions(bitfilter, form):
    bitfilter.fails("--count-by", "x", "--to", form, stdin="x\n1\n", says=form)
